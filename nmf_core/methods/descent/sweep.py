"""One least-squares sweep over both factors, shared by MU, HALS, ICM and minimum volume.

A half-step lowers ``½ fᵀ(C + ridge)f − (d − shift − pull·rates)ᵀf`` for each column ``f`` of one factor,
where C is the other factor's Gram matrix and ``d`` its product with the data. The methods differ in the
rule that does so and in the ridge, shift and pull that they add.
"""

import math
from typing import NamedTuple

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import clear, copy, dot, fill_block, quick_error, refill, residuals, scale, total
from nmf_core.compiled.products import add_product, row_products
from nmf_core.dataset import Array
from nmf_core.model.problem import Grid


class Side(NamedTuple):
    """One factor, and the terms of its half-step."""

    factor: Array  # (rank, size)
    gram: Array  # factor @ factor.T
    cross: Array  # the other factor times the data; for the long side, one block's worth
    held: int  # the first rows, which never change
    sparsity: float  # the weight of Σ_k ‖this_k‖₁ ‖other_k‖₂
    ridge: Array
    shift: Array
    rates: Array  # the prior's, (rank, size); empty without a prior
    previous: Array  # the last update before extrapolation; empty without extrapolation
    errors: Array  # scratch, (size,)


class Work(NamedTuple):
    """Both factors, the rule that updates them, and scratch space."""

    long: Side
    short: Side
    filled: Array
    passes: int  # of coordinate descent in a half-step; 0 for the multiplicative rule
    floor: float
    short_first: bool
    curvature: Array
    slope: Array
    block: Array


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
    if work.passes == 0:
        return _multiply(work, side, start, stop)
    violation = 0.0
    for _ in range(work.passes):
        violation = max(violation, _descend(work, side, start, stop, pull))
    return violation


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
    for k in range(len(side.factor) if side.sparsity > 0 else 0):
        cost += 2 * side.sparsity * total(side.factor[k]) * math.sqrt(dot(other.factor[k], other.factor[k]))
    return cost


@helper
def _prepare(work: Work, side: Side, other: Side) -> None:
    add_sparsity(side, other)
    for k in range(len(side.factor)):
        for c in range(len(side.factor)):
            work.curvature[k, c] = other.gram[k, c] + side.ridge[k, c]


@helper
def forget_penalties(side: Side) -> None:
    clear(side.ridge, len(side.ridge))
    scale(side.shift, 0.0)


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
def sweep(grid: Grid, work: Work, pull: float, momentum: float, traces: Array) -> float:
    """Update both factors. Writes J, J per entry, the KKT residual and the penalised J, and returns that.

    Ridges and shifts that the caller has set apply to this sweep alone. Gaps are filled from the model,
    which majorises the error on the observed entries.
    """
    long, short, violation = work.long, work.short, 0.0
    for turn in range(2):
        if (turn == 0) == work.short_first:
            _prepare(work, short, long)
            violation += _improve(work, short, 0, grid.width, pull)
        else:
            violation += _long_step(grid, work, pull, momentum)
    forget_penalties(long)
    forget_penalties(short)
    if not work.short_first:
        row_products(short.factor, short.factor, short.gram)
    gaps = refill(grid, long.factor, short.factor, work.filled, work.block)
    error = quick_error(grid, short.factor, short.cross, long.gram, short.gram, gaps)
    if error < 0:
        error = residuals(grid, long.factor, short.factor, long.errors, short.errors, work.block)
    traces[0], traces[1], traces[2] = error, error / grid.observed, math.sqrt(violation / grid.energy)
    traces[3] = error + sparsity_cost(long, short) + sparsity_cost(short, long)
    return traces[3]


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
def accelerate(work: Work, momentum: Momentum, traces: Array) -> None:
    """After a sweep: lengthen the next extrapolation if the cost fell, else restart it shorter.

    A sweep may overshoot, so the run shows the best factors so far, and their traces.
    """
    length, ceiling, last = momentum.numbers[0], momentum.numbers[1], momentum.numbers[2]
    if traces[3] <= momentum.best_traces[3]:
        copy(work.long.factor, momentum.best_long)
        copy(work.short.factor, momentum.best_short)
        for i in range(len(traces)):
            momentum.best_traces[i] = traces[i]
    if traces[3] <= last:
        extrapolate(work.short, 0, work.short.factor.shape[1], length)
        length, ceiling = min(length * 1.05, ceiling), min(ceiling * 1.01, 1.0)
    else:
        copy(work.long.previous, work.long.factor)
        copy(work.short.factor, work.short.previous)
        length, ceiling = length / 1.5, length
    momentum.numbers[0], momentum.numbers[1], momentum.numbers[2] = length, ceiling, traces[3]
    for i in range(len(traces)):
        traces[i] = momentum.best_traces[i]
