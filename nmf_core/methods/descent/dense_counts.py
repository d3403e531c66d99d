"""Multiplicative updates for the Kullback–Leibler divergence Σ V log(V/WH) − V + WH, the loss for counts.

    W ← W ⊙ ((V/WH) Hᵀ) / (1 Hᵀ)        and likewise for H

A gap counts as V = WH. Lee & Seung (2001), "Algorithms for non-negative matrix factorization", NIPS 13.
"""

import math
from typing import ClassVar

import numpy as np

from nmf_core.compiled import helper, inlined, kernel
from nmf_core.compiled.blocks import clear, dot, model_block, set_gaps, total
from nmf_core.compiled.products import add_product, row_products
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.sweep import Side, Work, add_sparsity, forget_penalties, sparsity_cost
from nmf_core.model.problem import Grid, Problem
from nmf_core.settings import Settings

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def _log(x: float) -> float:
    """log x for positive x, in a form that vectorises, which the C library's does not."""
    word = np.float64(x).view(np.int64)
    exponent = (word - _ROOT_HALF) >> 52
    mantissa = np.int64(word - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17 + q / 19))))
    return np.int32(exponent) * math.log(2) + 2 * s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail))))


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
                divergence += seen[j] * _log(max(seen[j], 1e-100) / max(model[j], 1e-100)) - seen[j] + model[j]
                error += (seen[j] - model[j]) ** 2
    return max(divergence, 0.0), error


@kernel
def _steps(grid: Grid, work: Work, traces: Array) -> None:
    long, short = work.long, work.short
    for step in range(len(traces)):
        row, violation = traces[step], 0.0
        for turn in range(2):
            if (turn == 0) != work.short_first:
                _prepare(long, short)
                violation += _pass(grid, work, True, not work.short_first)
            else:
                if work.short_first:
                    _pass(grid, work, False, True)
                _prepare(short, long)
                violation += _multiply(short, 0, grid.width, work.floor)
        forget_penalties(long)
        forget_penalties(short)
        divergence, error = _losses(grid, work)
        row[0], row[1], row[2] = divergence, error / grid.observed, math.sqrt(violation / grid.energy)
        row[3] = divergence + (sparsity_cost(long, short) + sparsity_cost(short, long)) / 2


class KullbackLeibler(Optimiser):
    traces: ClassVar = {"objective": 1, "sigma2": 2, "kkt": 0, "cost": 1}
    passes = 0

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        if problem.grid.values.min() < 0:
            raise InputError(
                "The Kullback–Leibler loss is for counts, and these data have negative values. Use the squared loss."
            )
        super().__init__(problem, settings, rng)

    def steps(self, work: Work, traces: Array) -> None:
        _steps(self.problem.grid, work, traces)


SOLVER = KullbackLeibler
