"""The steps of a Gibbs sweep for Gaussian noise: even, uneven by feature or by sample, or with given errors."""

from typing import Any

from nmf_core.compiled import helper
from nmf_core.compiled import weighted as passes
from nmf_core.compiled.blocks import cholesky, clear, fill_block, project, quick_error, refill, residuals, total
from nmf_core.compiled.products import add_product, row_products
from nmf_core.dataset import Array
from nmf_core.methods.gibbs import weighted as by_column
from nmf_core.methods.gibbs.chain import (
    COLLAPSED,
    COLUMNS,
    ERROR,
    LEVEL_COLLAPSED,
    SHARED_VARIANCE,
    Chain,
)
from nmf_core.methods.gibbs.conditionals import (
    COPY,
    LONG,
    Factor,
    draw_columns,
    draw_gaps,
    draw_own_variances,
    draw_row,
    draw_variance,
    standardise_row,
)
from nmf_core.methods.gibbs.constrained import draw_within
from nmf_core.model.layouts import Grid, Weighted


@helper
def _weigh(chain: Chain, factor: Factor, gram: Array) -> None:
    """Write a factor's Gram matrix. Uneven noise weighs its columns, and leaves that copy in its scratch."""
    weighted = factor.scratch[COPY:] if chain.is_uneven else factor.values
    if chain.is_uneven:
        for k in range(len(weighted)):
            row, values = weighted[k], factor.values[k]
            for i in range(len(row)):
                row[i] = values[i] * factor.precision[i]
    row_products(weighted, factor.values, gram)


@helper
def _draw(chain: Chain, side: Factor, which: int, unit: float, jointly: bool, start: int, stop: int) -> None:
    """Draw some columns of a factor, given its ``gram`` and ``cross``."""
    if draw_within(chain.bounds, chain, which, unit, start, stop):
        return
    count = stop - start
    if jointly:
        count = draw_columns(chain.state, side, unit, chain.square, start, stop)
        chain.gains[COLUMNS, which] += (stop - start - count) / len(side.precision)
    if count:
        for k in range(side.held, len(side.values)):
            standardise_row(side, k, unit, start, stop)
            draw_row(chain.state, side, k, start, stop, count)


@helper
def draw_factor(grid: Grid, chain: Chain, which: int, unit: float) -> None:
    """Where no collapsed shear changes the long factor afterwards, each block of the data serves both sides."""
    side, other = (chain.long, chain.short) if which == LONG else (chain.short, chain.long)
    _weigh(chain, other, side.gram)
    weighted = other.scratch[COPY:] if chain.is_uneven else other.values
    jointly = chain.mix[COLUMNS, which] > 0 and side.held == 0 and cholesky(side.gram, chain.square)
    one_pass = not (chain.is_uneven or chain.mix[COLLAPSED, LONG] or chain.mix[LEVEL_COLLAPSED, LONG])
    if which == LONG:
        clear(other.cross, grid.width)
        for start in range(0, len(grid.values), len(chain.block)):
            stop = min(start + len(chain.block), len(grid.values))
            has_gaps = fill_block(grid, chain.filled, start, stop, chain.block)
            rows = (chain.block[: stop - start] if has_gaps else grid.values[start:stop])[:, : grid.width]
            row_products(weighted, rows, side.cross[:, start:stop])
            _draw(chain, side, which, unit, jointly, start, stop)
            if one_pass:
                add_product(side.values[:, start:stop], rows, other.cross)
    else:
        if not one_pass:
            project(grid, chain.filled, weighted, side.cross, chain.block)
        _draw(chain, side, which, unit, jointly, 0, grid.width)


@helper
def measure(grid: Grid, chain: Chain, current: bool) -> float:
    """Also resets the gaps to the model."""
    long, short, error = chain.long, chain.short, -1.0
    gaps = refill(grid, long.values, short.values, chain.filled, chain.block)
    if current and not chain.is_uneven:
        row_products(short.values, short.values, chain.square)
        error = quick_error(grid, short.values, short.cross, short.gram, chain.square, gaps)
    if error < 0:
        error = residuals(grid, long.values, short.values, long.errors, short.errors, chain.block)
    chain.numbers[ERROR] = error
    return error / grid.observed


@helper
def measure_weighted(data: Weighted, chain: Chain, current: bool) -> float:
    short = chain.short
    error = passes.quick_error(data, short.values, short.grams, short.cross) if current else -1.0
    if error < 0:
        error = passes.exact_error(data, chain.long.values, short.values, chain.block)
    chain.numbers[ERROR] = error
    return error / data.observed


@helper
def draw_weighted_factor(data: Weighted, chain: Chain, which: int, unit: float) -> None:
    side, other = (chain.long, chain.short) if which == LONG else (chain.short, chain.long)
    size = count = side.values.shape[1]
    passes.products(data, which == LONG, other.values, other.grams, side.grams, side.cross, len(chain.block))
    if draw_within(chain.bounds, chain, which, unit, 0, size):
        count = 0
    elif chain.mix[COLUMNS, which] > 0:
        count = by_column.draw_columns(chain.state, side, unit, chain.square)
        chain.gains[COLUMNS, which] += (size - count) / size
    for k in range(side.held, len(side.values)):
        side.gram[k, k] = total(side.grams[passes.pair(k, k)]) / size  # by which a shear's jump is judged
        if count:
            by_column.standardise_row(side, k, unit, 0, size)
            draw_row(chain.state, side, k, 0, size, count)


@helper
def draw_noise(data: Any, chain: Chain, heat: float) -> tuple[float, float]:
    shape, scale, numbers = chain.noise_shape, chain.noise_scale, chain.numbers
    if not chain.is_uneven:
        variance = draw_variance(chain.state, shape, scale, heat * data.observed, heat * numbers[ERROR])
        return heat / variance, variance
    side, variance = chain.long if chain.uneven_is_long else chain.short, 0.0
    numbers[SHARED_VARIANCE] = draw_own_variances(chain.state, side, shape, scale, numbers[SHARED_VARIANCE])
    for i in range(len(side.precision)):
        variance += 1 / (side.precision[i] * len(side.precision))
    return 1.0, variance


@helper
def draw_noise_and_gaps(grid: Grid, chain: Chain, heat: float) -> tuple[float, float]:
    unit, variance = draw_noise(grid, chain, heat)
    if len(chain.filled):
        draw_gaps(chain.state, grid, chain.long, chain.short, unit, not chain.is_uneven, chain.filled)
    return unit, variance
