"""A sweep over both factors for the Kullback–Leibler divergence, one entry at a time.

For an entry f whose partner row is h, the divergence has the slope g = S − A and the curvature B, where
S = Σ h, A = Σ v h/μ and B = Σ v (h/μ)² over the line's observed entries. Newton's step −g/B can overshoot
(Hsieh & Dhillon 2011, KDD), so each step here solves a bound on the slope instead, and never raises the cost.
"""

from nmf_core.compiled import helper
from nmf_core.compiled.calls import pointed_at
from nmf_core.compiled.counts import LEAST_MEAN, empty_losses, exposure, line_losses, line_means
from nmf_core.compiled.crew import bounds
from nmf_core.compiled.purity import write_sums
from nmf_core.dataset import Array
from nmf_core.methods.descent.sharing import LOSS, MOMENTUM, PULL, SQUARES, VIOLATION, Job, share, summed
from nmf_core.methods.descent.work import Desk, Side, Work, add_sparsity, extrapolate, finish
from nmf_core.model.layouts import Lines

_UPDATE_LONG, _UPDATE_SHORT, _MEASURE = range(3)  # the tasks


@helper
def _descend(work: Work, lines: Lines, side: Side, other: Side, line: int, pull: float) -> float:
    first, last, violation = lines.starts[line], lines.starts[line + 1], 0.0
    places, values, means, shares = lines.places[first:last], lines.values[first:last], work.means[0], work.means[1]
    own, totals = side.factor[:, line], work.totals
    line_means(places, side.factor, line, other.factor, means)
    for k in range(side.held, len(own)):
        row, gain, curvature, steepest = other.factor[k], 0.0, 0.0, 0.0
        for p in range(len(places)):
            shares[p] = row[places[p]]
        for p in range(len(places)):
            ratio = shares[p] / max(means[p], LEAST_MEAN)
            gain += values[p] * ratio
            curvature += values[p] * ratio * ratio
            steepest = max(steepest, ratio)
        price = (
            exposure(lines, line, row, totals[k]) + side.shift[k] + (pull * side.rates[k, line] if pull > 0 else 0.0)
        )
        for c in range(len(own)):
            price += side.ridge[k, c] * own[c]
        slope, ridge = price - gain, side.ridge[k, k]
        if slope > 0:  # downwards no μ shrinks faster than the steepest
            step = max(-slope / max(curvature + ridge + slope * steepest, 1e-280), -own[k])
        elif slope < 0:  # upwards Jensen's inequality bounds A from below; beside a ridge, Newton's step is safe
            step = -slope / (curvature + ridge if ridge > 0 or price <= 0 else curvature * price / gain)
        else:
            continue
        own[k] = max(own[k] + step, 0.0)
        for p in range(len(places)):
            means[p] += step * shares[p]
        violation += min(step * step * curvature, abs(slope * step))
    return violation


@helper
def improve(lines: Lines, work: Work, side: Side, other: Side, first: int, stop: int) -> float:
    """Update some columns of a factor, given ``work.totals``. Returns their squared KKT residual from before."""
    violation = 0.0
    for line in range(first, stop):
        worst = 0.0
        for _ in range(min(work.passes, 2)):  # a pass costs as much as the products do, so more gain little
            worst = max(worst, _descend(work, lines, side, other, line, work.team.orders[PULL]))
        violation += worst
    return violation


def do_part(job: Job, desk: Desk, task: int, part: int) -> None:
    data, work = pointed_at(job)
    sums, is_long = work.team.sums[part], task != _UPDATE_SHORT
    lines, side, other = (data.long, work.long, work.short) if is_long else (data.short, work.short, work.long)
    first, stop = bounds(part, work.team.long_parts, side.factor.shape[1])
    if task == _MEASURE:
        sums[LOSS], sums[SQUARES] = line_losses(lines, side.factor, other.factor, first, stop, work.means[0])
        return
    sums[VIOLATION] = improve(lines, work, side, other, first, stop)
    if is_long:
        extrapolate(side, first, stop, work.team.orders[MOMENTUM])


def sweep(job: Job, traces: Array) -> None:
    data, work = pointed_at(job)
    violation, sums, parts = 0.0, work.team.sums, work.team.long_parts
    for turn in range(2):
        is_long = (turn == 0) != work.short_first
        side, other = (work.long, work.short) if is_long else (work.short, work.long)
        add_sparsity(side, other)
        write_sums(other.factor, work.totals)
        share(job, _UPDATE_LONG if is_long else _UPDATE_SHORT, parts)
        violation += summed(sums, VIOLATION, parts)
    share(job, _MEASURE, parts)
    divergence, error = empty_losses(data, work.long.factor, work.short.factor)
    divergence, error = max(divergence + summed(sums, LOSS, parts), 0.0), max(error + summed(sums, SQUARES, parts), 0.0)
    finish(work, divergence, error / data.observed, violation / data.energy, traces)
