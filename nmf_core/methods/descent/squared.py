"""A sweep over both factors for least squares with even noise."""

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import clear, fill_block, project, quick_error, refill, residuals
from nmf_core.compiled.products import add_product, row_products
from nmf_core.dataset import Array
from nmf_core.methods.descent.exact import solve_column
from nmf_core.methods.descent.work import EXACT, MULTIPLICATIVE, Side, Work, add_sparsity, extrapolate, finish
from nmf_core.model.layouts import Grid


@helper
def _multiply(work: Work, side: Side, start: int, stop: int) -> float:
    width, violation = stop - start, 0.0
    clear(work.slope, width)
    add_product(work.curvature, side.factor[:, start:stop], work.slope)
    for k in range(side.held, len(side.factor)):
        values, cross, model = side.factor[k, start:stop], side.cross[k], work.slope[k]
        own, shift, floor, squares = work.curvature[k, k], side.shift[k], work.floor, 0.0
        for i in range(width):
            target = cross[i] - shift
            squares += min(values[i] * own, model[i] - target) ** 2
            values[i] = max(values[i] * max(target, 0.0) / max(model[i], 1e-280), floor)
        violation += squares / max(own, 1e-280)
    return violation


@helper
def _descend(work: Work, side: Side, start: int, stop: int, pull: float) -> float:
    width, violation, slope = stop - start, 0.0, work.slope[0]
    for k in range(side.held, len(side.factor)):
        own = work.curvature[k, k]
        if own < 1e-200:  # the other half of this component is dead; keep this half, so that it can revive
            continue
        values, cross, shift, squares = side.factor[k, start:stop], side.cross[k], side.shift[k], 0.0
        for i in range(width):
            slope[i] = shift - cross[i]
        if pull > 0:
            rates = side.rates[k, start:stop]
            for i in range(width):
                slope[i] += pull * rates[i]
        add_product(work.curvature[k : k + 1], side.factor[:, start:stop], work.slope[:1])
        for i in range(width):
            step = min(values[i], slope[i] / own)
            values[i] -= step
            squares += step * step
        violation += squares * own
    return violation


@helper
def _improve(work: Work, side: Side, start: int, stop: int, pull: float) -> float:
    """Update columns of a factor. Returns their squared KKT residual from before the update."""
    if work.rule == MULTIPLICATIVE:
        return _multiply(work, side, start, stop)
    violation = 0.0
    for _ in range(work.passes):
        violation = max(violation, _descend(work, side, start, stop, pull))
    if work.rule == EXACT:
        for i in range(start, stop):
            solve_column(work, side, i, i - start, pull)
    return violation


@helper
def _prepare(work: Work, side: Side, other: Side) -> None:
    add_sparsity(side, other)
    for k in range(len(side.factor)):
        for c in range(len(side.factor)):
            work.curvature[k, c] = other.gram[k, c] + side.ridge[k, c]


@helper
def _long_step(grid: Grid, work: Work, pull: float, momentum: float) -> float:
    """Update the long factor block by block, and form the short one's products while each is in cache."""
    long, short, violation = work.long, work.short, 0.0
    row_products(short.factor, short.factor, short.gram)
    _prepare(work, long, short)
    clear(short.cross, grid.width)
    for start in range(0, len(grid.values), len(work.block)):
        stop = min(start + len(work.block), len(grid.values))
        has_gaps = fill_block(grid, work.filled, start, stop, work.block)
        rows = (work.block[: stop - start] if has_gaps else grid.values[start:stop])[:, : grid.width]
        row_products(short.factor, rows, long.cross)
        violation += _improve(work, long, start, stop, pull)
        extrapolate(long, start, stop, momentum)
        add_product(long.factor[:, start:stop], rows, short.cross)
    gram(long.factor, long.gram, work.curvature)
    return violation


@helper
def gram(factor: Array, out: Array, scratch: Array) -> None:
    clear(out, len(out))
    for start in range(0, factor.shape[1], 1024):
        row_products(factor[:, start : start + 1024], factor[:, start : start + 1024], scratch)
        for k in range(len(out)):
            for c in range(len(out)):
                out[k, c] += scratch[k, c]


@helper
def sweep(grid: Grid, work: Work, pull: float, momentum: float, traces: Array) -> None:
    """Gaps are filled from the model, which majorises the error on the observed entries."""
    long, short, violation = work.long, work.short, 0.0
    for turn in range(2):
        if (turn == 0) == work.short_first:
            _prepare(work, short, long)
            violation += _improve(work, short, 0, grid.width, pull)
        else:
            violation += _long_step(grid, work, pull, momentum)
    if not work.short_first:
        row_products(short.factor, short.factor, short.gram)
    gaps = refill(grid, long.factor, short.factor, work.filled, work.block)
    error = quick_error(grid, short.factor, short.cross, long.gram, short.gram, gaps)
    if error < 0:
        error = residuals(grid, long.factor, short.factor, long.errors, short.errors, work.block)
    finish(work, error, error / grid.observed, violation / grid.energy, traces)


@helper
def prime(grid: Grid, work: Work, places: Array, stand_ins: Array) -> None:
    """Form the products that a sweep expects the one before it to have left, with ``stand_ins`` at some gaps."""
    refill(grid, work.long.factor, work.short.factor, work.filled, work.block)
    for i in range(len(places)):
        work.filled[places[i]] = stand_ins[i]
    project(grid, work.filled, work.long.factor, work.short.cross, work.block)
    gram(work.long.factor, work.long.gram, work.curvature)
