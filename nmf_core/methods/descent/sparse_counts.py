"""The multiplicative updates of :mod:`dense_counts`, for counts without gaps of which most are zero.

Only the counts above zero are visited. Each needs one column of the other factor, so that is copied with its columns
contiguous. The pass that measures a step's divergence also forms the next step's first numerator.
"""

from nmf_core.compiled import helper
from nmf_core.compiled.calls import pointed_at
from nmf_core.compiled.counts import LEAST_MEAN, count_losses, empty_losses
from nmf_core.compiled.crew import bounds
from nmf_core.dataset import Array
from nmf_core.methods.descent.dense_counts import multiply, prepare
from nmf_core.methods.descent.sharing import LOSS, SQUARES, VIOLATION, Job, share, summed
from nmf_core.methods.descent.work import Desk, finish

_MULTIPLY, _SECOND_NUMERATOR, _MEASURE = range(3)  # the tasks. The first is for the side that goes first.


@helper
def _numerator(places: Array, values: Array, own: Array, turned: Array, means: Array, out: Array) -> None:
    """For one line whose factor is ``own``: the model at its counts, and Σ (count / mean) × the other factor."""
    for p in range(len(places)):
        column, mean = turned[places[p]], 0.0
        for k in range(len(own)):
            mean += own[k] * column[k]
        means[p] = mean
    for k in range(len(out)):
        out[k] = 0.0
    for p in range(len(places)):
        column, ratio = turned[places[p]], values[p] / max(means[p], LEAST_MEAN)
        for k in range(len(out)):
            out[k] += ratio * column[k]


def do_part(job: Job, desk: Desk, task: int, part: int) -> None:
    data, work = pointed_at(job)
    is_long, sums = (task == _SECOND_NUMERATOR) == work.short_first, work.team.sums[part]
    lines, side = (data.counts.long, work.long) if is_long else (data.counts.short, work.short)
    first, stop = bounds(part, work.team.long_parts, side.factor.shape[1])
    own, out, means, divergence, error = work.solving[0], work.solving[1], work.means[0], 0.0, 0.0
    if task == _MULTIPLY:  # the last step's measuring has left its numerator
        sums[VIOLATION] = multiply(side, first, stop, work.floor)
        return
    for line in range(first, stop):
        begin, end = lines.starts[line], lines.starts[line + 1]
        places, values = lines.places[begin:end], lines.values[begin:end]
        for k in range(len(own)):
            own[k] = side.factor[k, line]
        _numerator(places, values, own, work.turned, means, out)
        for k in range(len(own)):
            side.cross[k, line] = out[k]
        if task == _MEASURE:
            own_divergence, own_error = count_losses(values, means)
            divergence, error = divergence + own_divergence, error + own_error
    sums[LOSS], sums[SQUARES] = divergence, error
    if task == _SECOND_NUMERATOR:
        sums[VIOLATION] = multiply(side, first, stop, work.floor)


@helper
def _turn(factor: Array, turned: Array) -> None:
    for i in range(factor.shape[1]):
        for k in range(len(factor)):
            turned[i, k] = factor[k, i]


def sweep(job: Job, traces: Array) -> None:
    data, work = pointed_at(job)
    first, second = (work.short, work.long) if work.short_first else (work.long, work.short)
    counts, sums, parts = data.counts, work.team.sums, work.team.long_parts
    if not work.is_primed[0]:
        _turn(second.factor, work.turned)
        share(job, _MEASURE, parts)
        work.is_primed[0] = True
    prepare(first, second)
    share(job, _MULTIPLY, parts)
    violation = summed(sums, VIOLATION, parts)
    prepare(second, first)
    _turn(first.factor, work.turned)
    share(job, _SECOND_NUMERATOR, parts)
    violation += summed(sums, VIOLATION, parts)
    _turn(second.factor, work.turned)
    share(job, _MEASURE, parts)
    divergence, error = empty_losses(counts, work.long.factor, work.short.factor)
    divergence, error = max(divergence + summed(sums, LOSS, parts), 0.0), max(error + summed(sums, SQUARES, parts), 0.0)
    finish(work, divergence, error / counts.observed, violation / counts.energy, traces)
