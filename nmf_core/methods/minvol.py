"""Minimum-volume NMF: of the bases that fit, the tightest around the data.

    ‖V − WH‖² + λ log det(I + WᵀW/δ),        each column of W summing to one

The tangent of log det turns the penalty into a ridge for HALS, and a shift removes the part of its
gradient that would only shrink W. Leplat, Ang & Gillis (2019), "Minimum-volume rank-deficient
nonnegative matrix factorizations", ICASSP 2019.
"""

import math

import numpy as np

from nmf_core.compiled import helper, kernel
from nmf_core.compiled.blocks import dot, total
from nmf_core.compiled.products import row_products
from nmf_core.dataset import Array
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.sweep import Momentum, Side, Work, accelerate, sweep
from nmf_core.methods.gibbs.conditionals import cholesky
from nmf_core.model.problem import Grid, Problem
from nmf_core.settings import Settings


@helper
def _log_volume(bases: Side, delta: float, scratch: Array) -> float:
    """log det(I + G/δ) for the Gram matrix G of the bases at unit sum.

    Leaves G, the Cholesky factor of δI + G and the sums in ``scratch``.
    """
    rank, gram, lifted, lower, sums = len(bases.factor), scratch[0], scratch[1], scratch[2], scratch[3, 0]
    row_products(bases.factor, bases.factor, gram)
    for k in range(rank):
        sums[k] = max(total(bases.factor[k]), 1e-60)
    for k in range(rank):
        for c in range(rank):
            gram[k, c] /= sums[k] * sums[c]
            lifted[k, c] = gram[k, c] + (delta if k == c else 0.0)
    cholesky(lifted, lower)
    result = 0.0
    for k in range(rank):
        result += math.log(lower[k, k] ** 2 / delta)
    return result


@helper
def _penalise(bases: Side, weight: float, scratch: Array) -> None:
    """Set the ridge and the shift from what :func:`_log_volume` left."""
    rank, gram, inverse, lower, sums = len(bases.factor), scratch[0], scratch[1], scratch[2], scratch[3, 0]
    for k in range(rank):  # row k of the inverse, by substitution forwards and back
        row = inverse[k]
        for c in range(rank):
            row[c] = ((1.0 if c == k else 0.0) - dot(lower[c, :c], row[:c])) / lower[c, c]
        for c in range(rank - 1, -1, -1):
            for p in range(c + 1, rank):
                row[c] -= lower[p, c] * row[p]
            row[c] /= lower[c, c]
        for c in range(rank):
            bases.ridge[k, c] = weight * row[c] / (sums[k] * sums[c])
        bases.shift[k] = -weight * dot(gram[k], row) / sums[k]


@kernel
def _steps(
    grid: Grid, work: Work, bases: Side, momentum: Momentum, penalty: Array, scratch: Array, traces: Array
) -> None:
    weight, delta = penalty[0], penalty[1]
    for step in range(len(traces)):
        _log_volume(bases, delta, scratch)
        _penalise(bases, weight, scratch)
        sweep(grid, work, 0.0, momentum.numbers[0], traces[step])
        traces[step, 3] += weight * _log_volume(bases, delta, scratch)
        accelerate(work, momentum, traces[step])


class MinimumVolume(Optimiser):
    default_start = "spa"
    passes = 2
    extrapolates = True
    settling = 20

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        self.penalty = np.array([0.0, 1.0])  # λ and δ
        self.scratch = np.zeros((4, settings.rank, settings.rank))

    def steps(self, work: Work, traces: Array) -> None:
        _steps(self.problem.grid, work, self.bases, self.momentum, self.penalty, self.scratch, traces)

    def settled(self, traces: Array) -> None:
        """The error that the plain first steps reached sets λ."""
        super().settled(traces)
        bases = self.current()[1]
        sums = np.maximum(bases.sum(axis=1), 1e-60)
        self.penalty[:] = (
            self.settings.volume * 0.3 * traces[0] / len(bases),
            0.1 * np.mean((bases**2).sum(axis=1) / sums**2),
        )
        self.momentum.numbers[2] = self.momentum.best_traces[3] = np.inf

    def state(self) -> dict[str, Array]:
        return super().state() | {"penalty": self.penalty}


SOLVER = MinimumVolume
