"""Multiplicative updates for the Kullback–Leibler divergence Σ V log(V/WH) − V + WH, the loss for counts.

    W ← W ⊙ ((V/WH) Hᵀ) / (1 Hᵀ)        and likewise for H

A gap counts as V = WH. Lee & Seung (2001), "Algorithms for non-negative matrix factorization", NIPS 13.
"""

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import clear, dot, model_block, set_gaps, total
from nmf_core.compiled.counts import log
from nmf_core.compiled.products import add_product, row_products
from nmf_core.dataset import Array
from nmf_core.methods.descent.work import Side, Work, add_sparsity, finish
from nmf_core.model.layouts import DenseCounts, Grid


@helper
def _ratios(grid: Grid, work: Work, start: int, stop: int) -> None:
    model_block(grid, work.long.factor, work.short.factor, start, stop, work.block)
    for i in range(start, stop):
        seen, row = grid.values[i], work.block[i - start]
        for j in range(grid.width):
            row[j] = seen[j] / max(row[j], 1e-100)
    set_gaps(grid, start, stop, work.block, 1.0)


@helper
def _prepare(side: Side, other: Side) -> None:
    add_sparsity(side, other)
    for k in range(len(side.factor)):
        side.shift[k] += total(other.factor[k])
        side.gram[k, k] = dot(other.factor[k], other.factor[k])


@helper
def _multiply(side: Side, start: int, stop: int, floor: float) -> float:
    violation = 0.0
    for k in range(side.held, len(side.factor)):
        values, cross, shift, ridge = (
            side.factor[k, start:stop],
            side.cross[k],
            side.shift[k],
            side.ridge[k, k],
        )
        own = max(side.gram[k, k], 1e-280)
        for i in range(len(values)):
            down = max(shift + ridge * values[i], 1e-280)
            violation += min(values[i] * own, down - cross[i]) ** 2 / own
            values[i] = max(values[i] * cross[i] / down, floor)
    return violation


@helper
def _pass(grid: Grid, work: Work, update: bool, gather: bool) -> float:
    """Update the long factor, gather the short one's numerator, or both."""
    long, short, violation = work.long, work.short, 0.0
    clear(short.cross, grid.width)
    for start in range(0, len(grid.values), len(work.block)):
        stop = min(start + len(work.block), len(grid.values))
        ratios = work.block[: stop - start, : grid.width]
        if update:
            _ratios(grid, work, start, stop)
            row_products(short.factor, ratios, long.cross)
            violation += _multiply(long, start, stop, work.floor)
        if gather:
            _ratios(grid, work, start, stop)
            add_product(long.factor[:, start:stop], ratios, short.cross)
    return violation


@helper
def _losses(grid: Grid, work: Work) -> tuple[float, float]:
    divergence = error = 0.0
    for start in range(0, len(grid.values), len(work.block)):
        stop = min(start + len(work.block), len(grid.values))
        model_block(grid, work.long.factor, work.short.factor, start, stop, work.block)
        for i in range(start, stop):
            seen, model = grid.values[i], work.block[i - start]
            for j in range(grid.width):
                divergence += seen[j] * log(max(seen[j], 1e-100) / max(model[j], 1e-100)) - seen[j] + model[j]
                error += (seen[j] - model[j]) ** 2
    return max(divergence, 0.0), error


@helper
def sweep(data: DenseCounts, work: Work, pull: float, momentum: float, traces: Array) -> None:
    grid, long, short, violation = data.grid, work.long, work.short, 0.0
    for turn in range(2):
        if (turn == 0) != work.short_first:
            _prepare(long, short)
            violation += _pass(grid, work, True, not work.short_first)
        else:
            if work.short_first:
                _pass(grid, work, False, True)
            _prepare(short, long)
            violation += _multiply(short, 0, grid.width, work.floor)
    divergence, error = _losses(grid, work)
    finish(work, divergence, error / grid.observed, violation / grid.energy, traces)
