"""The nearest non-negative sequence with one maximum, in linear time.

Stout (2008), "Unimodal regression via prefix isotonic regression", Computational Statistics & Data Analysis 53(2).
"""

from nmf_core.compiled import helper
from nmf_core.dataset import Array

#: The rows of a table. Place i describes the best rising fit of the first i + 1 values: its last level stretch's
#: mean, weight, squared error about that mean and first place, and then the error of the whole fit.
_MEAN, _WEIGHT, _SCATTER, _FIRST, _ERROR, TABLE_ROWS = range(6)


@helper
def _rising_fits(targets: Array, weights: Array, places: Array, table: Array) -> None:
    for i in range(len(places)):
        mean, weight, scatter, first = targets[places[i]], weights[places[i]], 0.0, i
        while first > 0 and table[_MEAN, first - 1] >= mean:
            earlier, gap = table[_WEIGHT, first - 1], table[_MEAN, first - 1] - mean
            share = earlier / (earlier + weight)
            scatter += table[_SCATTER, first - 1] + share * weight * gap * gap
            mean, weight, first = mean + share * gap, weight + earlier, int(table[_FIRST, first - 1])
        table[_MEAN, i], table[_WEIGHT, i], table[_SCATTER, i], table[_FIRST, i] = mean, weight, scatter, first
        table[_ERROR, i] = scatter + weight * min(mean, 0.0) ** 2 + (table[_ERROR, first - 1] if first else 0.0)


@helper
def _write(table: Array, count: int, places: Array, out: Array) -> None:
    while count > 0:
        first = int(table[_FIRST, count - 1])
        for i in range(first, count):
            out[places[i]] = max(table[_MEAN, count - 1], 0.0)
        count = first


@helper
def fit_unimodal(targets: Array, weights: Array, places: Array, tables: Array, out: Array) -> None:
    """Minimise Σ weights (out − targets)² along ``places``. ``tables`` is scratch, (2, TABLE_ROWS, places or more)."""
    up, down, size = tables[0], tables[1], len(places)
    _rising_fits(targets, weights, places[::1], up)
    _rising_fits(targets, weights, places[::-1], down)
    rising, least = size, up[_ERROR, size - 1]
    for count in range(1, size):
        error = up[_ERROR, count - 1] + down[_ERROR, size - count - 1]
        if error < least:
            rising, least = count, error
    _write(up, rising, places[::1], out)
    _write(down, size - rising, places[::-1], out)
