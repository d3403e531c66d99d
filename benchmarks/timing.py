"""Timing, and printing table rows."""

import time
from collections.abc import Callable
from typing import Any


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def best_of(*works: Callable[[], Any], repeats: int = 3) -> list[float]:
    """The least time of each, taken in turns so that all meet the same noise."""
    return [min(times) for times in zip(*([timed(work)[0] for work in works] for _ in range(repeats)), strict=True)]


def duration(seconds: float) -> str:
    return (
        f"{seconds * 1e6:.3g} µs"
        if seconds < 1e-3
        else f"{seconds * 1e3:.3g} ms"
        if seconds < 1
        else f"{seconds:.3g} s"
    )


def row(what: str, ours: str, against: str = "", ratio: float | None = None) -> None:
    times = (
        "" if ratio is None else f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2f}×" if ratio < 2 else f"{ratio:.1f}×"
    )
    print(f"| {what} | {ours} | {against} | {times} |")


def versus(what: str, ours: float, peer: str, theirs: float) -> None:
    row(what, duration(ours), f"{peer} {duration(theirs)}", theirs / ours)
