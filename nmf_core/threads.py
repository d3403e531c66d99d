"""Spreading independent jobs over the cores. Results never depend on how many there are."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread[T, R](job: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """``map``, on threads of the caller's own: a shared pool would queue small runs behind large ones."""
    if threads <= 1:
        yield from map(job, items)
        return
    with ThreadPoolExecutor(threads, thread_name_prefix="nmf-job") as pool:
        yield from pool.map(job, items)
