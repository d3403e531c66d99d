"""A sweep over both factors for least squares with even noise.

The long factor is updated a block at a time, and the short one's products are formed while that block is in cache.
"""

import numpy as np

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.blocks import (
    clear,
    copy,
    copy_columns,
    fill_block,
    model_block,
    model_rows,
    quick_error,
    refill_rows,
)
from nmf_core.compiled.calls import pointed_at
from nmf_core.compiled.crew import bounds
from nmf_core.compiled.products import add_product, row_products, set_product
from nmf_core.dataset import Array
from nmf_core.methods.descent import precision
from nmf_core.methods.descent.exact import solve_column
from nmf_core.methods.descent.precision import IS_SINGLE, WAS_SINGLE
from nmf_core.methods.descent.sharing import LOSS, MOMENTUM, PULL, VIOLATION, Job, do_alone, gather, share, summed
from nmf_core.methods.descent.work import EXACT, MULTIPLICATIVE, Desk, Side, Work, add_sparsity, extrapolate, finish
from nmf_core.model.layouts import Grid

_SHORT_GRAM, _UPDATE_LONG, _GATHER, _UPDATE_SHORT, _REFILL, _MEASURE, _PROJECT = range(7)  # the tasks
_STRIP = 12  # rows of a Gram matrix at a time, so that little above its diagonal is worked out


@helper
def _multiply(
    side: Side, start: int, stop: int, crosses: Array, models: Array, curvature: Array, floor: float
) -> float:
    violation = 0.0
    for k in range(side.held, len(side.factor)):
        values, cross, model = side.factor[k, start:stop], crosses[k], models[k]
        own, shift, squares = curvature[k, k], side.shift[k], 0.0
        for i in range(len(values)):
            target = cross[i] - shift
            squares += min(values[i] * own, model[i] - target) ** 2
            values[i] = max(values[i] * max(target, 0.0) / max(model[i], 1e-280), floor)
        violation += squares / max(own, 1e-280)
    return violation


@helper
def _descend(side: Side, desk: Desk, start: int, stop: int, crosses: Array, slopes: Array, pull: float) -> float:
    """One pass over the components. ``desk.columns`` holds a copy of these columns, and is kept current."""
    width, violation, slope = stop - start, 0.0, slopes[0]
    for k in range(side.held, len(side.factor)):
        own, copied = desk.curvature[k, k], desk.columns[k]
        if own < 1e-200:  # the other half of this component is dead; keep this half, so that it can revive
            continue
        values, cross, shift, squares = side.factor[k, start:stop], crosses[k], side.shift[k], 0.0
        set_product(desk.curvature[k : k + 1], desk.columns[:, :width], slopes[:1])
        if pull > 0:
            rates = side.rates[k, start:stop]
            for i in range(width):
                slope[i] += pull * rates[i]
        for i in range(width):
            step = min(values[i], (slope[i] + shift - cross[i]) / own)
            copied[i] = values[i] = values[i] - step
            squares += step * step
        violation += squares * own
    return violation


@inlined
def _improve(work: Work, desk: Desk, side: Side, start: int, stop: int) -> float:
    """Update a block of columns, given ``work.products``. Returns their squared KKT residual from before."""
    copy_columns(side.factor, start, stop, desk.columns, 0)
    if work.rule == MULTIPLICATIVE:
        set_product(desk.curvature, desk.columns[:, : stop - start], work.slope)
        return _multiply(side, start, stop, work.products, work.slope, work.curvature, work.floor)
    violation, pull = 0.0, work.team.orders[PULL]
    for _ in range(work.passes):
        violation = max(violation, _descend(side, desk, start, stop, work.products, work.slope, pull))
    if work.rule == EXACT:
        for i in range(start, stop):
            solve_column(side, i, work.curvature, work.products[:, i - start], pull, work.solving, work.free)
    return violation


@helper
def _add_gram(columns: Array, out: Array, scratch: Array) -> None:
    """To the lower triangle of ``out``."""
    for first in range(0, len(out), _STRIP):
        stop = min(first + _STRIP, len(out))
        row_products(columns[first:stop], columns[:stop], scratch[first:stop])
        for k in range(first, stop):
            own, new = out[k], scratch[k]
            for c in range(k + 1):
                own[c] += new[c]


@helper
def _add(first: Array, second: Array, out: Array) -> None:
    for k in range(len(out)):
        x, y, row = first[k], second[k], out[k]
        for c in range(len(row)):
            row[c] = x[c] + y[c]


@helper
def _mirror(gram: Array) -> None:
    for k in range(len(gram)):
        for c in range(k):
            gram[c, k] = gram[k, c]


@helper
def gram(factor: Array, out: Array, scratch: Array) -> None:
    clear(out, len(out))
    for start in range(0, factor.shape[1], 1024):
        _add_gram(factor[:, start : start + 1024], out, scratch)
    _mirror(out)


@helper
def _squared_residuals(grid: Grid, long: Array, short: Array, start: int, stop: int, block: Array) -> float:
    model_block(grid, long, short, start, stop, block)
    error = 0.0
    for i in range(start, stop):
        seen, model = grid.values[i], block[i - start]
        for j in range(grid.width):
            error += (seen[j] - model[j]) ** 2
    return error


def do_part(job: Job, desk: Desk, task: int, part: int) -> None:
    grid, work = pointed_at(job)
    team, long, short, is_long = work.team, work.long, work.short, task in (_UPDATE_LONG, _REFILL, _MEASURE, _PROJECT)
    side, parts = (long, team.long_parts) if is_long else (short, team.short_parts)
    first, last = bounds(part, parts, side.factor.shape[1])
    if task == _GATHER:
        gather(team.crosses, short.cross, first, last)
        return
    violation, loss, own_gram, own_cross = 0.0, 0.0, team.grams[part], team.crosses[part * is_long]
    if task in (_SHORT_GRAM, _UPDATE_LONG, _PROJECT):
        clear(own_gram, len(own_gram))
    if task in (_UPDATE_LONG, _PROJECT):
        clear(own_cross, grid.width)
    for start in range(first, last, len(desk.block)):
        stop = min(start + len(desk.block), last)
        columns = desk.columns[:, : stop - start]
        if task == _SHORT_GRAM:
            copy_columns(short.factor, start, stop, desk.short, start)
            _add_gram(desk.short[:, start:stop], own_gram, work.square)
        elif task == _MEASURE:
            loss += _squared_residuals(grid, long.factor, short.factor, start, stop, work.double.block)
        elif task == _REFILL:
            if grid.starts[start] < grid.starts[stop]:
                copy_columns(long.factor, start, stop, desk.columns, 0)
                model_rows(desk.columns, desk.short, 0, stop - start, desk.block)
                loss += refill_rows(grid, work.filled, start, stop, desk.block)
        else:
            has_gaps = is_long and fill_block(desk.grid, work.filled, start, stop, desk.block)
            rows = (desk.block[: stop - start] if has_gaps else desk.grid.values[start:stop])[:, : grid.width]
            if task == _UPDATE_LONG:
                row_products(desk.short, rows, work.products)
            elif task == _UPDATE_SHORT:
                copy_columns(short.cross, start, stop, work.products, 0)
            if task != _PROJECT:
                violation += _improve(work, desk, side, start, stop)
            if task == _UPDATE_LONG:
                extrapolate(long, start, stop, team.orders[MOMENTUM])
            if is_long:
                copy_columns(long.factor, start, stop, desk.columns, 0)
                add_product(columns, rows, own_cross)
                _add_gram(columns, own_gram, work.square)
    team.sums[part, VIOLATION], team.sums[part, LOSS] = violation, loss


@helper
def _short_gram(job: Job) -> None:
    """Also copies the short factor to the desk."""
    work = pointed_at(job)[1]
    for _ in range(2):  # once more in double, if single will not do
        share(job, _SHORT_GRAM, work.team.short_parts)
        gather(work.team.grams[: work.team.short_parts], work.short.gram, 0, len(work.short.gram))
        if not work.precision[IS_SINGLE] or precision.is_in_range(work.short.gram):
            break
        work.precision[IS_SINGLE] = 0
    _mirror(work.short.gram)


def sweep(job: Job, traces: Array) -> None:
    """Gaps are filled from the model, which majorises the error on the observed entries."""
    grid, work = pointed_at(job)
    team, long, short, violation, gaps = work.team, work.long, work.short, 0.0, 0.0
    for turn in range(2):
        is_long = (turn == 0) != work.short_first
        side, other = (long, short) if is_long else (short, long)
        if is_long and not work.is_primed[0]:
            _short_gram(job)
        elif not is_long and not precision.is_in_range(long.gram):
            work.precision[IS_SINGLE] = 0
        add_sparsity(side, other)
        _add(other.gram, side.ridge, work.curvature)
        copy(work.curvature, work.single.curvature)
        parts = team.long_parts if is_long else team.short_parts
        share(job, _UPDATE_LONG if is_long else _UPDATE_SHORT, parts)
        violation += summed(team.sums, VIOLATION, parts)
        if is_long:
            gather(team.grams[:parts], long.gram, 0, len(long.gram))
            _mirror(long.gram)
            share(job, _GATHER, team.short_parts)
    if not work.short_first:
        _short_gram(job)
    if len(work.filled):
        share(job, _REFILL, team.long_parts)
        gaps = summed(team.sums, LOSS, team.long_parts)
    error = quick_error(grid, short.factor, short.cross, long.gram, short.gram, gaps)
    is_audited = work.precision[WAS_SINGLE] and precision.needs_audit(
        work.precision, error / grid.energy, work.rule != MULTIPLICATIVE
    )
    if error < 0 or is_audited:
        share(job, _MEASURE, team.long_parts)
        rounded, error = error, summed(team.sums, LOSS, team.long_parts)
        if is_audited:
            precision.audit(work.precision, rounded / grid.energy, error / grid.energy)
    was_single = work.precision[IS_SINGLE]
    precision.review(work.precision, precision.OF_OBJECTIVE, error / grid.energy)
    # The other rules move the short factor between sweeps, so its Gram matrix would not last.
    work.is_primed[0] = work.rule == MULTIPLICATIVE and not work.short_first and work.precision[IS_SINGLE] == was_single
    finish(work, error, error / grid.observed, violation / grid.energy, traces)


def prime(grid: Grid, work: Work, places: Array, stand_ins: Array) -> None:
    """Form the products that a sweep expects the one before it to have left, with ``stand_ins`` at some gaps."""
    team = work.team
    if len(work.filled):
        work.double.short[:] = work.single.short[:] = work.short.factor
        do_alone(grid, work, _REFILL, team.long_parts)
        work.filled[places] = stand_ins
    do_alone(grid, work, _PROJECT, team.long_parts)
    lower = team.grams.sum(axis=0)
    work.short.cross[:], work.long.gram[:] = team.crosses.sum(axis=0), lower + np.tril(lower, -1).T
