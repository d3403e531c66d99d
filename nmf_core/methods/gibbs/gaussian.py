"""A Gibbs sweep for Gaussian noise: even, uneven by feature or by sample, or with given errors."""

from typing import Any

from nmf_core.compiled import by_type, helper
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
    collapsed_shears,
    shears,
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
def _half_sweep(grid: Grid, chain: Chain, which: int, unit: float) -> None:
    """Draw the long (0) or the short (1) factor, then make the collapsed shears that integrate it out.

    Where nothing changes the long factor afterwards, each block of the data serves both sides' products.
    """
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
    collapsed_shears(chain, which, unit)


@helper
def measure(grid: Grid, chain: Chain, current: bool) -> None:
    """Find J and reset the gaps to the model. ``current``: the short side's products are up to date."""
    long, short, error = chain.long, chain.short, -1.0
    gaps = refill(grid, long.values, short.values, chain.filled, chain.block)
    if current and not chain.is_uneven:
        row_products(short.values, short.values, chain.square)
        error = quick_error(grid, short.values, short.cross, short.gram, chain.square, gaps)
    if error < 0:
        error = residuals(grid, long.values, short.values, long.errors, short.errors, chain.block)
    chain.numbers[ERROR] = error


@helper
def _draw_factors(grid: Grid, chain: Chain, unit: float) -> None:
    if len(chain.filled):
        draw_gaps(chain.state, grid, chain.long, chain.short, unit, not chain.is_uneven, chain.filled)
    for which in range(2):
        _half_sweep(grid, chain, which, unit)
    measure(grid, chain, True)


@helper
def measure_weighted(data: Weighted, chain: Chain, current: bool) -> None:
    short = chain.short
    error = passes.quick_error(data, short.values, short.grams, short.cross) if current else -1.0
    chain.numbers[ERROR] = (
        error if error >= 0 else passes.exact_error(data, chain.long.values, short.values, chain.block)
    )


@helper
def _draw_weighted_factors(data: Weighted, chain: Chain, unit: float) -> None:
    for which in range(2):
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
        collapsed_shears(chain, which, unit)
    measure_weighted(data, chain, True)


_factors_given_noise = by_type({Grid: _draw_factors, Weighted: _draw_weighted_factors})


@helper
def sweep(data: Any, chain: Chain, heat: float) -> float:
    """Draw the noise, the gaps and both factors, then make the extra moves. Returns the mean σ²."""
    shape, scale, numbers = chain.noise_shape, chain.noise_scale, chain.numbers
    if chain.is_uneven:
        side = chain.long if chain.uneven_is_long else chain.short
        numbers[SHARED_VARIANCE] = draw_own_variances(chain.state, side, shape, scale, numbers[SHARED_VARIANCE])
        unit, variance = 1.0, 0.0
        for i in range(len(side.precision)):
            variance += 1 / (side.precision[i] * len(side.precision))
    else:
        variance = draw_variance(chain.state, shape, scale, heat * data.observed, heat * numbers[ERROR])
        unit = heat / variance
    _factors_given_noise(data, chain, unit)
    shears(chain, unit)
    return variance
