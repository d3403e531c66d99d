"""Iterated conditional modes: the most probable factors and σ² of the Bayesian model.

Each Gibbs draw is replaced by its mode: max(μ, 0) for an entry, and (θ₀ + J/2) / (k₀ + N/2 + 1) for σ².
Schmidt, Winther & Hansen (2009), "Bayesian non-negative matrix factorization", ICA 2009.
"""

import math

import numpy as np

from nmf_core.compiled import kernel
from nmf_core.compiled.blocks import dot
from nmf_core.dataset import Array
from nmf_core.methods.base import noise_scale, prior_rates
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.sweep import Work, rescale, sweep
from nmf_core.methods.starts import Factors
from nmf_core.model.problem import Grid, Problem
from nmf_core.settings import Settings


@kernel
def _steps(grid: Grid, work: Work, shape: float, scale: float, variance: Array, traces: Array) -> None:
    long, short = work.long, work.short
    for step in range(len(traces)):
        row = traces[step]
        sweep(grid, work, variance[0], 0.0, row)
        row[1] = variance[0] = (scale + row[0] / 2) / (shape + grid.observed / 2 + 1)
        for k in range(len(long.factor)):
            a, b = dot(long.rates[k], long.factor[k]), dot(short.rates[k], short.factor[k])
            if a * b > 0 and k >= max(long.held, short.held):  # the mode along the scale, which sweeps creep towards
                rescale(long, short, k, math.sqrt(b / a))
                a = b = math.sqrt(a * b)
            row[3] += 2 * variance[0] * (a + b)


class ConditionalModes(Optimiser):
    passes = 2

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        self.variance = np.zeros(1)  # so that a poor start's large error cannot pull components to zero

    def rates(self) -> Factors:
        return prior_rates(self.problem, self.settings)

    def steps(self, work: Work, traces: Array) -> None:
        prior = self.settings.noise_shape, noise_scale(self.problem, self.settings)
        _steps(self.problem.grid, work, *prior, self.variance, traces)

    def state(self) -> dict[str, Array]:
        return super().state() | {"variance": self.variance}


SOLVER = ConditionalModes
