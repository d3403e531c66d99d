"""A sweep within what the user knows about the amounts, under any likelihood.

Here ``work.long`` is always the bases and ``work.short`` the weights, which go last, so that a sweep ends within the
limits. Every likelihood gives each column of a factor a quadratic, in the side's ``grams`` and ``cross``. The
limits tie the columns together, so this sweep runs on one thread.
"""

import numpy as np

from nmf_core.compiled import by_type, helper
from nmf_core.compiled import weighted as passes
from nmf_core.compiled.blocks import project, residuals
from nmf_core.compiled.calls import pointed_at
from nmf_core.compiled.counts import exposure, line_means, losses
from nmf_core.compiled.products import row_products
from nmf_core.compiled.purity import write_sums
from nmf_core.compiled.unimodal import TABLE_ROWS
from nmf_core.compiled.weighted import pair
from nmf_core.dataset import Array
from nmf_core.methods.descent import amounts, counts, squared, weighted
from nmf_core.methods.descent.sharing import MOMENTUM, PULL, Job
from nmf_core.methods.descent.work import MULTIPLICATIVE, Side, Work, add_sparsity, extrapolate, finish
from nmf_core.model.gauge import limits_of
from nmf_core.model.layouts import Constrained, Counts, Grid, Weighted
from nmf_core.model.problem import Problem

_LEAST_FIT = 1e-6  # of a count: Newton's step only doubles a mean that is far too low, so it starts no lower


def constrain(problem: Problem, rank: int) -> Constrained:
    """Gaps are weighted by zero, since filling them would need a pass of its own."""
    limits, samples = limits_of(problem, rank), len(problem.samples)
    return Constrained(
        data=problem.unfilled_layout,
        bases_are_long=problem.bases_are_long,
        limits=limits,
        multipliers=np.zeros(samples),
        pinned=limits.pinned.copy(),
        before=np.zeros((rank, samples)),
        sums=np.zeros(rank),
        by_component=np.zeros((2, rank)),
        by_sample=np.zeros((4, samples)),
        tables=np.zeros((2, TABLE_ROWS, len(limits.order))),
    )


@helper
def _even_quadratics(grid: Grid, work: Work, is_long: bool, side: Side, other: Side) -> None:
    squared.gram(other.factor, other.gram, work.square)
    for k in range(len(side.factor)):
        for c in range(k + 1):
            row, value = side.grams[pair(k, c)], other.gram[k, c]
            for i in range(len(row)):
                row[i] = value
    if not is_long:
        project(grid, work.filled, other.factor, side.cross, work.double.block)
        return
    for start in range(0, len(grid.values), len(work.double.block)):
        stop = min(start + len(work.double.block), len(grid.values))
        row_products(other.factor, grid.values[start:stop, : grid.width], side.cross[:, start:stop])


@helper
def _weighted_quadratics(data: Weighted, work: Work, is_long: bool, side: Side, other: Side) -> None:
    passes.products(data, is_long, other.factor, other.grams, side.grams, side.cross, len(work.double.block))


@helper
def _count_quadratics(data: Counts, work: Work, is_long: bool, side: Side, other: Side) -> None:
    """Newton's, damped as in :mod:`counts`. For the multiplicative rule, the diagonal one of the textbook."""
    lines, rank, totals = data.long if is_long else data.short, len(side.factor), work.totals
    means, ratios = work.means[0], work.means[1]
    write_sums(other.factor, totals)
    for line in range(side.factor.shape[1]):
        first, last = lines.starts[line], lines.starts[line + 1]
        places, values, own = lines.places[first:last], lines.values[first:last], side.factor[:, line]
        line_means(places, side.factor, line, other.factor, means)
        for p in range(len(places)):
            means[p] = 1 / max(means[p], _LEAST_FIT * values[p])
        for k in range(rank):
            gain, steepest, price = 0.0, 0.0, exposure(lines, line, other.factor[k], totals[k])
            for p in range(len(places)):
                ratio = other.factor[k, places[p]] * means[p]
                gain, steepest, ratios[p] = gain + values[p] * ratio, max(steepest, ratio), values[p] * ratio * means[p]
            for c in range(k + 1):
                curvature = 0.0
                if work.rule != MULTIPLICATIVE:
                    for p in range(len(places)):
                        curvature += ratios[p] * other.factor[c, places[p]]
                side.grams[pair(k, c), line] = curvature
            if work.rule == MULTIPLICATIVE:
                side.grams[pair(k, k), line] = price / max(own[k], 1e-100)
            else:  # the second term keeps a component without any counts from having no curvature
                side.grams[pair(k, k), line] += max(price - gain, 0.0) * steepest + _LEAST_FIT * price
            side.cross[k, line] = gain - price
        for k in range(rank):
            for c in range(rank):
                side.cross[k, line] += side.grams[pair(k, c), line] * own[c]


_quadratics = by_type({Grid: _even_quadratics, Weighted: _weighted_quadratics, Counts: _count_quadratics})


@helper
def _gaussian_bases(data: Grid | Weighted, work: Work, is_long: bool) -> float:
    _quadratics(data, work, is_long, work.long, work.short)
    violation = weighted.improve(work, work.long, 0, work.long.factor.shape[1])
    extrapolate(work.long, 0, work.long.factor.shape[1], work.team.orders[MOMENTUM])
    return violation


@helper
def _keep_from_zero(side: Side) -> None:
    """Extrapolation must not leave a count without a mean."""
    for k in range(len(side.previous)):
        for i in range(side.previous.shape[1]):
            side.factor[k, i] = max(side.factor[k, i], side.previous[k, i] / 2)


@helper
def _count_bases(data: Counts, work: Work, is_long: bool) -> float:
    if work.rule == MULTIPLICATIVE:
        return _gaussian_bases(data, work, is_long)
    _keep_from_zero(work.short)
    write_sums(work.short.factor, work.totals)
    lines = data.long if is_long else data.short
    violation = counts.improve(lines, work, work.long, work.short, 0, work.long.factor.shape[1])
    extrapolate(work.long, 0, work.long.factor.shape[1], work.team.orders[MOMENTUM])
    _keep_from_zero(work.long)
    return violation


@helper
def _even_losses(grid: Grid, work: Work, rows: Side, columns: Side) -> tuple[float, float]:
    error = passes.quick_error(grid, work.short.factor, work.short.grams, work.short.cross)
    if error < 0:
        error = residuals(grid, rows.factor, columns.factor, rows.errors, columns.errors, work.double.block)
    return error, error


@helper
def _weighted_losses(data: Weighted, work: Work, rows: Side, columns: Side) -> tuple[float, float]:
    error = passes.quick_error(data, work.short.factor, work.short.grams, work.short.cross)
    if error < 0:
        error = passes.exact_error(data, rows.factor, columns.factor, work.double.block)
    return error, error


@helper
def _count_losses(data: Counts, work: Work, rows: Side, columns: Side) -> tuple[float, float]:
    return losses(data, rows.factor, columns.factor, work.means[0])


_improve_bases = by_type({Grid: _gaussian_bases, Weighted: _gaussian_bases, Counts: _count_bases})
#: The objective and the squared error, given the factors along the data's rows and columns.
_losses = by_type({Grid: _even_losses, Weighted: _weighted_losses, Counts: _count_losses})


def sweep(job: Job, traces: Array) -> None:
    known, work = pointed_at(job)
    data, bases, weights = known.data, work.long, work.short
    add_sparsity(bases, weights)
    violation = _improve_bases(data, work, known.bases_are_long)
    add_sparsity(weights, bases)
    _quadratics(data, work, not known.bases_are_long, weights, bases)
    violation += amounts.improve(known, work, weights, work.team.orders[PULL])
    rows, columns = (bases, weights) if known.bases_are_long else (weights, bases)
    objective, error = _losses(data, work, rows, columns)
    finish(work, objective, error / data.observed, violation / data.energy, traces)
