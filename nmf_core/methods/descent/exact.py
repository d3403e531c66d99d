"""The exact half-step: non-negative least squares for one column, by active sets (Lawson & Hanson 1974).

Updating one component at a time crawls where components are nearly alike, as under a large constant.
"""

import math

from nmf_core.compiled import helper
from nmf_core.dataset import Array
from nmf_core.methods.descent.work import Side

_SINGULAR = 1e-14  # of a pivot, relative to its diagonal entry: below it, rounding is all that is left


@helper
def _newton_step(curvature: Array, slope: Array, free: Array, count: int, lower: Array, step: Array) -> None:
    """Solve ``curvature · step = −slope`` on the ``free`` components. One that the others span stays where it is."""
    for a in range(count):
        for b in range(a + 1):
            rest = curvature[free[a], free[b]]
            for p in range(b):
                rest -= lower[a, p] * lower[b, p]
            if b < a:
                lower[a, b] = rest / lower[b, b]
            else:
                lower[a, a] = math.sqrt(rest) if rest > _SINGULAR * curvature[free[a], free[a]] else 1e150
        rest = -slope[free[a]]
        for p in range(a):
            rest -= lower[a, p] * step[p]
        step[a] = rest / lower[a, a]
    for a in range(count - 1, -1, -1):
        for p in range(a + 1, count):
            step[a] -= lower[p, a] * step[p]
        step[a] /= lower[a, a]


@helper
def solve_column(
    side: Side, column: int, curvature: Array, cross: Array, pull: float, scratch: Array, free: Array
) -> None:
    """Minimise over a column, from where it is, given its ``curvature`` (rank, rank) and its ``cross`` (rank,)."""
    rank = len(side.factor)
    lower, slope, step = scratch[:rank], scratch[rank], scratch[rank + 1]
    values, is_level = side.factor[:, column], False
    for _ in range(3 * rank):
        count, entering, best = 0, -1, 0.0
        for k in range(side.held, rank):
            slope[k] = side.shift[k] - cross[k] + (pull * side.rates[k, column] if pull > 0 else 0.0)
            for c in range(rank):
                slope[k] += curvature[k, c] * values[c]
            if values[k] > 0:
                free[count], count = k, count + 1
            elif slope[k] < 0 < curvature[k, k] and slope[k] ** 2 / curvature[k, k] > best:
                entering, best = k, slope[k] ** 2 / curvature[k, k]
        if is_level:  # nothing more to gain among the positive ones, so free the most promising zero
            if entering < 0:
                return
            free[count], count = entering, count + 1
        _newton_step(curvature, slope, free, count, lower, step)
        length, blocking = 1.0, -1
        for a in range(count):
            if values[free[a]] + length * step[a] < 0:
                length, blocking = -values[free[a]] / step[a], a
        if length <= 0:
            return
        for a in range(count):
            values[free[a]] = 0.0 if a == blocking else max(values[free[a]] + length * step[a], 0.0)
        is_level = blocking < 0
