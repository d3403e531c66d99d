"""A sweep over both factors for least squares with a precision for each entry."""

from nmf_core.compiled import helper
from nmf_core.compiled.calls import pointed_at
from nmf_core.compiled.crew import bounds
from nmf_core.compiled.weighted import exact_error, pair, pair_rows, quick_error, some_products
from nmf_core.dataset import Array
from nmf_core.methods.descent.exact import solve_column
from nmf_core.methods.descent.sharing import MOMENTUM, PULL, VIOLATION, Job, share, summed
from nmf_core.methods.descent.work import EXACT, MULTIPLICATIVE, Desk, Side, Work, add_sparsity, extrapolate, finish

_UPDATE_LONG, _UPDATE_SHORT = range(2)  # the tasks


@helper
def fitted(side: Side, k: int, start: int, out: Array) -> None:
    """Row ``k`` of (C + ridge) f, for the columns from ``start`` on."""
    for i in range(len(out)):
        out[i] = 0.0
    for c in range(len(side.factor)):
        gram, values, ridge = side.grams[pair(k, c), start:], side.factor[c, start:], side.ridge[k, c]
        for i in range(len(out)):
            out[i] += (gram[i] + ridge) * values[i]


@helper
def _multiply(work: Work, side: Side, start: int, stop: int) -> float:
    violation = 0.0
    for k in range(side.held, len(side.factor)):
        fitted(side, k, start, work.slope[k, : stop - start])
    for k in range(side.held, len(side.factor)):
        values, cross, model = side.factor[k, start:stop], side.cross[k, start:], work.slope[k]
        gram, ridge, shift = side.grams[pair(k, k), start:], side.ridge[k, k], side.shift[k]
        for i in range(len(values)):
            target, own = cross[i] - shift, max(gram[i] + ridge, 1e-280)
            violation += min(values[i] * own, model[i] - target) ** 2 / own
            values[i] = max(values[i] * max(target, 0.0) / max(model[i], 1e-280), work.floor)
    return violation


@helper
def _descend(work: Work, side: Side, start: int, stop: int, pull: float) -> float:
    violation, slope = 0.0, work.slope[0, : stop - start]
    for k in range(side.held, len(side.factor)):
        fitted(side, k, start, slope)
        if pull > 0:
            rates = side.rates[k, start:]
            for i in range(len(slope)):
                slope[i] += pull * rates[i]
        values, cross = side.factor[k, start:stop], side.cross[k, start:]
        gram, ridge, shift = side.grams[pair(k, k), start:], side.ridge[k, k], side.shift[k]
        for i in range(len(values)):
            own = gram[i] + ridge  # zero where the other half is dead; this half then stays, so that it can revive
            step = min(values[i], (slope[i] + shift - cross[i]) / own) if own > 1e-200 else 0.0
            values[i] -= step
            violation += step * step * own
    return violation


@helper
def improve(work: Work, side: Side, first: int, last: int) -> float:
    """Update some columns, given their ``grams`` and ``cross``. Returns their squared KKT residual from before."""
    rank, violation, pull = len(side.factor), 0.0, work.team.orders[PULL]
    for start in range(first, last, work.slope.shape[1]):
        stop, worst = min(start + work.slope.shape[1], last), 0.0
        if work.rule == MULTIPLICATIVE:
            worst = _multiply(work, side, start, stop)
        else:
            for _ in range(work.passes):
                worst = max(worst, _descend(work, side, start, stop, pull))
        violation += worst
    if work.rule == EXACT:
        for i in range(first, last):
            for k in range(rank):
                for c in range(rank):
                    work.square[k, c] = side.grams[pair(k, c), i] + side.ridge[k, c]
            solve_column(side, i, work.square, side.cross[:, i], pull, work.solving, work.free)
    return violation


def do_part(job: Job, desk: Desk, task: int, part: int) -> None:
    data, work = pointed_at(job)
    team, is_long = work.team, task == _UPDATE_LONG
    side, other = (work.long, work.short) if is_long else (work.short, work.long)
    first, last = bounds(part, team.long_parts if is_long else team.short_parts, side.factor.shape[1])
    some_products(data, is_long, other.factor, other.grams, side.grams, side.cross, len(desk.block), (first, last))
    team.sums[part, VIOLATION] = improve(work, side, first, last)
    if is_long:
        extrapolate(side, first, last, team.orders[MOMENTUM])


def sweep(job: Job, traces: Array) -> None:
    data, work = pointed_at(job)
    violation = 0.0
    for turn in range(2):
        is_long = (turn == 0) != work.short_first
        side, other = (work.long, work.short) if is_long else (work.short, work.long)
        parts = work.team.long_parts if is_long else work.team.short_parts
        add_sparsity(side, other)
        pair_rows(other.factor, other.grams)
        share(job, _UPDATE_LONG if is_long else _UPDATE_SHORT, parts)
        violation += summed(work.team.sums, VIOLATION, parts)
    last = work.long if work.short_first else work.short
    error = quick_error(data, last.factor, last.grams, last.cross)
    if error < 0:
        error = exact_error(data, work.long.factor, work.short.factor, work.double.block)
    finish(work, error, error / data.observed, violation / data.energy, traces)
