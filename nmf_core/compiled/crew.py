"""Sharing a pass over the data among threads, without leaving compiled code.

A task has a fixed number of parts. Each part writes results of its own, which are then summed in order, so it makes no
difference which thread did it or how many there were. The leader takes parts like any helper, and waits only for those
that a helper has begun.

numba's own ``parallel`` is no choice: its one built-in pool aborts the process if two visitors use it at once.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import types

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.caching import IS_PLAIN
from nmf_core.compiled.calls import with_twin
from nmf_core.dataset import Array

#: The places of a board: how many parts nobody has taken, how many are not done, and whether helpers may leave.
_UNTAKEN, _UNDONE, _IS_CLOSED = range(3)
_SPINS = 2000  # looks at the board, about a microsecond, before a waiting thread offers its core to others
_offer_core = types.ExternalFunction("SwitchToThread" if os.name == "nt" else "sched_yield", types.int32())


def _atomic(operation: str, twin: Callable[[int, int], int]) -> Any:
    """``(board, place, value)`` changes that place at one stroke, and returns what it held."""

    def plain(board: Array, place: int, value: int) -> int:
        before, board[place] = int(board[place]), twin(board[place], value)
        return before

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw(operation, _pointer(context, builder, signature, values), values[2], "seq_cst")

    return with_twin(plain, lambda _, board, place, value: (types.int64(board, types.intp, types.int64), generate))


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(start, [values[1]], source_etype=context.get_value_type(types.int64))


def _generate_look(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _pointer(context, builder, signature, values)
    return builder.load_atomic(place, "acquire", 8, typ=context.get_value_type(types.int64))


_add, _set = _atomic("add", lambda old, value: old + value), _atomic("xchg", lambda _, value: value)
_look = with_twin(np.take, lambda _, board, place: (types.int64(board, types.intp), _generate_look))


def new_board() -> Array:
    return np.zeros(3, np.int64)


@inlined
def bounds(part: int, parts: int, size: int) -> tuple[int, int]:
    """A part's share of ``size`` rows or columns. It starts on a cache line, so no two threads write to one."""
    lines = (size + 15) // 16
    return min(lines * part // parts * 16, size), min(lines * (part + 1) // parts * 16, size)


@helper
def post(board: Array, parts: int) -> None:
    """Offer a task. What it is must be written down first, and stay so until :func:`await_parts` returns."""
    _set(board, _UNDONE, parts)
    _set(board, _UNTAKEN, parts)


@helper
def take(board: Array) -> int:
    """A part that nobody has, counting down to 0; negative if there is none."""
    return _add(board, _UNTAKEN, -1) - 1


@helper
def hand_in(board: Array) -> None:
    _add(board, _UNDONE, -1)


@helper
def await_parts(board: Array) -> None:
    looks = 0
    while _look(board, _UNDONE):
        looks += 1
        if looks % _SPINS == 0:
            _offer_core()


@helper
def await_task(board: Array) -> bool:
    """False once the helpers may leave."""
    looks = 0
    while _look(board, _UNTAKEN) <= 0:
        if _look(board, _IS_CLOSED):
            return False
        looks += 1
        if looks % _SPINS == 0:
            _offer_core()
    return True


@contextmanager
def helped(board: Array, helpers: Sequence[Callable[[], None]]) -> Iterator[None]:
    """Run each helper on a thread of its own meanwhile."""
    threads, board[_IS_CLOSED] = [], False
    try:
        for work in () if IS_PLAIN else helpers:
            (thread := threading.Thread(target=work, name="nmf-helper", daemon=True)).start()
            threads.append(thread)
        yield
    finally:
        board[_IS_CLOSED] = True
        for thread in threads:
            thread.join()
