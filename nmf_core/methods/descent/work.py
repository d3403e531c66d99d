"""The arrays of an optimiser, and what its sweeps share under every likelihood: penalties and extrapolation.

A half-step lowers ``½ fᵀ(C + ridge)f − (d − shift − pull·rates)ᵀf`` for each column ``f`` of one factor,
where C is the other factor's Gram matrix and ``d`` its product with the data. The methods differ in the
rule that does so and in the ridge, shift and pull that they add. For counts, the divergence stands in
for the terms in C and ``d``.
"""

import math
from typing import Any, NamedTuple

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import clear, copy, dot, scale, total
from nmf_core.dataset import Array
from nmf_core.methods.base import OBJECTIVE, VARIANCE
from nmf_core.methods.descent.precision import IS_BEST_ROUNDED, OF_COST, WAS_SINGLE, doubt, review
from nmf_core.model.layouts import Grid

#: The rules of a half-step. ``EXACT`` solves for all components at once, which no likeness among them slows.
MULTIPLICATIVE, COORDINATE, EXACT = range(3)
#: The further columns of an optimiser's traces. The cost is the objective plus all penalties.
KKT, COST = range(VARIANCE + 1, VARIANCE + 3)
#: The places of ``Momentum.numbers``.
LENGTH, CEILING, LAST_COST = range(3)


class Side(NamedTuple):
    """One factor, and the terms of its half-step."""

    factor: Array  # (rank, size)
    gram: Array  # factor @ factor.T
    cross: Array  # the other factor times the data; empty where only a block's worth is needed at a time
    held: int  # the first rows, which never change
    sparsity: float  # the weight of Σ_k ‖this_k‖₁ ‖other_k‖₂
    ridge: Array
    shift: Array
    rates: Array  # the prior's, (rank, size); empty without a prior
    previous: Array  # the last update before extrapolation; empty without extrapolation
    errors: Array  # scratch, (size,)
    grams: Array  # with a precision for each entry, C for each column; else empty


class Desk(NamedTuple):
    """The operands of the products, all in single or all in double precision."""

    grid: Grid
    short: Array  # a copy of the short factor
    curvature: Array  # a copy of ``Work.curvature``
    columns: Array  # scratch for some columns of a factor, (rank, a block's height)
    block: Array  # scratch for as many rows of the data


class Team(NamedTuple):
    """What the threads of a run share; see :mod:`sharing`."""

    board: Array
    orders: Array  # the present task, its pull and its momentum
    long_parts: int  # into which each factor's columns are divided
    short_parts: int
    sums: Array  # (parts, 3 or more): each part's KKT residual, objective and the like
    crosses: Array  # (parts, rank, width): each part's share of the short side's ``cross``
    grams: Array  # (parts, rank, rank): and of a Gram matrix
    sweep: Any  # the addresses of the layout's ``sweep``, and of its ``do_part`` in each precision
    do_double: Any
    do_single: Any


class Work(NamedTuple):
    """Both factors, the rule that updates them, and scratch space."""

    long: Side
    short: Side
    filled: Array
    is_scalable: Array  # (rank,): neither a held basis nor the amounts fix the component's scale
    rule: int
    passes: int  # of coordinate descent in a half-step
    penalty_scale: float  # 1 where the objective is a sum of squares; ½ for the divergence, which is half of one
    floor: float
    short_first: bool
    curvature: Array
    totals: Array  # for counts, the sum of each row of the other factor
    turned: Array  # for sparse counts under the multiplicative rule, the other factor as (size, rank); else empty
    precision: Array  # see :mod:`precision`
    is_primed: Array  # (1,): whether the last sweep has left the products that the next begins with
    team: Team
    double: Desk  # Each thread has its own of all scratch from here on.
    single: Desk
    slope: Array
    products: Array  # a block's worth of the long side's ``cross``
    square: Array  # (rank, rank)
    solving: Array  # for the exact rule, (rank + 2, rank)
    free: Array  # likewise, (rank,) indices
    means: Array  # for counts, (2, the longer side)


@helper
def extrapolate(side: Side, start: int, stop: int, momentum: float) -> None:
    """Go on past the latest update, along the line from the one before it."""
    for k in range(side.held, len(side.previous)):
        values, previous = side.factor[k, start:stop], side.previous[k, start:stop]
        for i in range(len(values)):
            values[i], previous[i] = max(values[i] + momentum * (values[i] - previous[i]), 0.0), values[i]


@helper
def add_sparsity(side: Side, other: Side) -> None:
    """Add both factors' sparsity penalties to a half-step.

    Each is Σ_k ‖sparse_k‖₁ ‖other_k‖₂, which no rescaling of a component can lower. It is linear in the
    sparse factor, and a ridge majorises it in the other.
    """
    for k in range(len(side.factor)):
        if side.sparsity > 0:
            side.shift[k] += side.sparsity * math.sqrt(dot(other.factor[k], other.factor[k]))
        if other.sparsity > 0:
            length = math.sqrt(dot(side.factor[k], side.factor[k]))
            side.ridge[k, k] += other.sparsity * total(other.factor[k]) / max(length, 1e-100)


@helper
def sparsity_cost(side: Side, other: Side) -> float:
    cost = 0.0
    if side.sparsity > 0:
        for k in range(len(side.factor)):
            cost += 2 * side.sparsity * total(side.factor[k]) * math.sqrt(dot(other.factor[k], other.factor[k]))
    return cost


@helper
def forget_penalties(side: Side) -> None:
    clear(side.ridge, len(side.ridge))
    scale(side.shift, 0.0)


@helper
def finish(work: Work, objective: float, variance: float, violation: float, traces: Array) -> None:
    """End a sweep: forget its ridges and shifts, and write its traces."""
    long, short = work.long, work.short
    forget_penalties(long)
    forget_penalties(short)
    traces[OBJECTIVE], traces[VARIANCE], traces[KKT] = objective, variance, math.sqrt(violation)
    traces[COST] = objective + work.penalty_scale * (sparsity_cost(long, short) + sparsity_cost(short, long))


@helper
def rescale(side: Side, other: Side, k: int, factor: float) -> None:
    """Move scale from one half of component ``k`` to the other."""
    scale(side.factor[k], factor)
    scale(other.factor[k], 1 / factor)
    if len(side.previous):
        scale(side.previous[k], factor)
        scale(other.previous[k], 1 / factor)


class Momentum(NamedTuple):
    """The state of extrapolation (Ang & Gillis 2019), and the best factors so far."""

    numbers: Array  # the step length, its ceiling, and the last sweep's cost
    best_traces: Array
    best_long: Array
    best_short: Array


@helper
def _hold_scales(work: Work, leeway: float) -> None:
    """Stop scale from passing between a component's two halves, once their mean entries differ by ``leeway`` times.

    No cost sees such a drift. With both factors extrapolated by over half a step, it feeds itself until the component
    underflows. So the short half keeps the sum that its last update had, and the long half takes the difference.
    """
    long, short = work.long, work.short
    for k in range(len(short.factor)):
        before, after = total(short.previous[k]), total(short.factor[k])
        if not (work.is_scalable[k] and before > 0 and after > 0):
            continue
        ratio = total(long.factor[k]) / long.factor.shape[1] / (after / short.factor.shape[1])
        if not 1 / leeway < ratio < leeway:
            scale(short.factor[k], before / after)
            scale(long.factor[k], after / before)
            scale(long.previous[k], after / before)


@helper
def accelerate(work: Work, momentum: Momentum, leeway: float, traces: Array) -> None:
    """After a sweep: lengthen the next extrapolation if the cost fell, else restart it shorter.

    A sweep may overshoot, so the run shows the best factors so far, and their traces. ``leeway`` is that of
    :func:`_hold_scales`.
    """
    length, ceiling, last = momentum.numbers[LENGTH], momentum.numbers[CEILING], momentum.numbers[LAST_COST]
    state, energy = work.precision, work.double.grid.energy
    review(state, OF_COST, traces[COST] / energy)
    if length > 0:  # plain first steps reuse the last sweep's products
        _hold_scales(work, leeway)
    if traces[COST] <= momentum.best_traces[COST] + energy * doubt(state, (traces[COST] - last) / energy):
        state[IS_BEST_ROUNDED] = state[WAS_SINGLE]
        copy(work.long.factor, momentum.best_long)
        copy(work.short.factor, momentum.best_short)
        for i in range(len(traces)):
            momentum.best_traces[i] = traces[i]
    if traces[COST] <= last:
        extrapolate(work.short, 0, work.short.factor.shape[1], length)
        length, ceiling = min(length * 1.05, ceiling), min(ceiling * 1.01, 1.0)
    else:
        copy(work.long.previous, work.long.factor)
        copy(work.short.factor, work.short.previous)
        length, ceiling = length / 1.5, length
    momentum.numbers[LENGTH], momentum.numbers[CEILING], momentum.numbers[LAST_COST] = length, ceiling, traces[COST]
    for i in range(len(traces)):
        traces[i] = momentum.best_traces[i]
