"""Multiplicative updates for the Kullback–Leibler divergence Σ V log(V/WH) − V + WH, the loss for counts.

    W ← W ⊙ ((V/WH) Hᵀ) / (1 Hᵀ)        and likewise for H

A gap counts as V = WH. The pass that measures a step's divergence also forms the next step's first numerator.
Lee & Seung (2001), "Algorithms for non-negative matrix factorization", NIPS 13.
"""

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import clear, copy, copy_columns, dot, flat, model_rows, set_gaps, total
from nmf_core.compiled.calls import pointed_at
from nmf_core.compiled.counts import LEAST_MEAN
from nmf_core.compiled.crew import bounds
from nmf_core.compiled.logarithm import log
from nmf_core.compiled.products import add_product, row_products
from nmf_core.dataset import Array
from nmf_core.methods.descent import precision
from nmf_core.methods.descent.precision import IS_SINGLE
from nmf_core.methods.descent.sharing import LOSS, SQUARES, VIOLATION, Job, gather, share, summed
from nmf_core.methods.descent.work import Desk, Side, add_sparsity, finish
from nmf_core.model.layouts import Grid

_UPDATE_LONG, _UPDATE_SHORT, _MEASURE = range(3)  # the tasks
_RUN = 1024  # entries that are summed in the desk's precision before their sum goes into a double


@helper
def _to_ratios(grid: Grid, start: int, stop: int, block: Array, is_measured: bool) -> tuple[float, float]:
    """Turn the model in ``block`` into V/WH. Returns the divergence and the squared error, if they are measured."""
    least, one, divergence, error = block.dtype.type(LEAST_MEAN), block.dtype.type(1), 0.0, 0.0
    set_gaps(grid, start, stop, block, 0.0)
    size = (stop - start) * block.shape[1]
    values, models = flat(grid.values[start:], size)[0], flat(block, size)[0]  # both are zero past the grid's width
    for first in range(0, size, _RUN):
        seen, row = values[first : first + _RUN], models[first : first + _RUN]
        if not is_measured:
            for j in range(len(row)):
                row[j] = seen[j] / max(row[j], least)
            continue
        misses = squares = logs = block.dtype.type(0)
        for j in range(len(row)):
            mean = row[j]
            row[j] = seen[j] / max(mean, least)
            misses += max(mean, least) * (
                one - row[j]
            )  # μ − v by the rounded ratio, whose error then cancels the logarithm's
            squares += (mean - seen[j]) * (mean - seen[j])
        for j in range(len(row)):  # apart from the division, so that neither waits for the other
            logs += seen[j] * log(max(row[j], least))
        divergence, error = divergence + misses + logs, error + squares
    set_gaps(grid, start, stop, block, 1.0)
    return divergence, error


@helper
def prepare(side: Side, other: Side) -> None:
    """Set the denominators of a half-step."""
    add_sparsity(side, other)
    for k in range(len(side.factor)):
        side.shift[k] += total(other.factor[k])
        side.gram[k, k] = dot(other.factor[k], other.factor[k])


@helper
def multiply(side: Side, start: int, stop: int, floor: float) -> float:
    """Update some columns from their numerators in ``side.cross``. Returns their squared KKT residual from before."""
    violation = 0.0
    for k in range(side.held, len(side.factor)):
        values, cross = side.factor[k, start:stop], side.cross[k, start:stop]
        shift, ridge, own = side.shift[k], side.ridge[k, k], max(side.gram[k, k], 1e-280)
        for i in range(len(values)):
            down = max(shift + ridge * values[i], 1e-280)
            violation += min(values[i] * own, down - cross[i]) ** 2 / own
            values[i] = max(values[i] * cross[i] / down, floor)
    return violation


def do_part(job: Job, desk: Desk, task: int, part: int) -> None:
    work = pointed_at(job)[1]
    team, grid, long = work.team, desk.grid, work.long
    violation = divergence = error = 0.0
    if task == _UPDATE_SHORT:
        first, last = bounds(part, team.short_parts, grid.width)
        gather(team.crosses, work.short.cross, first, last)
        team.sums[part, VIOLATION] = multiply(work.short, first, last, work.floor)
        copy_columns(work.short.factor, first, last, desk.short, first)
        return
    first, last = bounds(part, team.long_parts, len(grid.values))
    is_for_long = (task == _UPDATE_LONG) == work.short_first  # whose numerator this pass forms
    if not is_for_long:
        clear(team.crosses[part], grid.width)
    for start in range(first, last, len(desk.block)):
        stop = min(start + len(desk.block), last)
        if task == _UPDATE_LONG and not is_for_long:
            violation += multiply(long, start, stop, work.floor)
        copy_columns(long.factor, start, stop, desk.columns, 0)
        model_rows(desk.columns, desk.short, 0, stop - start, desk.block)
        own_divergence, own_error = _to_ratios(grid, start, stop, desk.block, task == _MEASURE)
        divergence, error, ratios = divergence + own_divergence, error + own_error, desk.block[: stop - start]
        if is_for_long:
            row_products(desk.short, ratios[:, : grid.width], long.cross[:, start:stop])
        else:
            add_product(desk.columns, ratios[:, : grid.width], team.crosses[part])
        if task == _UPDATE_LONG and is_for_long:
            violation += multiply(long, start, stop, work.floor)
    team.sums[part, VIOLATION], team.sums[part, LOSS], team.sums[part, SQUARES] = violation, divergence, error


def sweep(job: Job, traces: Array) -> None:
    data, work = pointed_at(job)
    team, grid, violation, was_single = work.team, data.grid, 0.0, work.precision[IS_SINGLE]
    if not work.is_primed[0]:
        copy(work.short.factor, work.double.short)
        copy(work.short.factor, work.single.short)
        share(job, _MEASURE, team.long_parts)
    for turn in range(2):
        is_long = (turn == 0) != work.short_first
        side, other = (work.long, work.short) if is_long else (work.short, work.long)
        parts = team.long_parts if is_long else team.short_parts
        prepare(side, other)
        share(job, _UPDATE_LONG if is_long else _UPDATE_SHORT, parts)
        violation += summed(team.sums, VIOLATION, parts)
    share(job, _MEASURE, team.long_parts)
    divergence, error = max(summed(team.sums, LOSS, team.long_parts), 0.0), summed(team.sums, SQUARES, team.long_parts)
    precision.review(work.precision, precision.OF_OBJECTIVE, divergence / grid.energy)
    work.is_primed[0] = work.precision[IS_SINGLE] == was_single
    finish(work, divergence, error / grid.observed, violation / grid.energy, traces)
