"""Arrays that start on a cache line, and passes over a matrix a cache-sized slab of rows at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nmf_core.dataset import Array
from nmf_core.threads import cores, spread

LINE = 8  # float64 values in a cache line


def aligned(rows: int, columns: int, number: Any = float) -> Array:
    """Zeros that start on a cache line, which vector loads are quickest from."""
    room = np.zeros(rows * columns + 2 * LINE, number)
    return room[-room.ctypes.data % 64 // room.itemsize :][: rows * columns].reshape(rows, columns)


def aligned_like(matrix: Array, number: Any = None) -> Array:
    return aligned(len(matrix), matrix.shape[1], number or matrix.dtype)


def slabs(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows small enough that temporaries stay in cache."""
    height = max(1, 2**17 // width)
    return (slice(start, start + height) for start in range(0, rows, height))


def in_slabs[T](job: Callable[[slice], T], shape: tuple[int, ...]) -> list[T]:
    """What ``job`` gives for each of the :func:`slabs`, worked out on all cores."""
    every = list(slabs(*shape))
    runs = [every[start : start + 4] for start in range(0, len(every), 4)]
    done = spread(lambda run: [job(rows) for rows in run], runs, min(cores(), len(runs)))
    return [result for run in done for result in run]
