"""Iterated conditional modes: the most probable factors and σ² of the Bayesian model.

Each Gibbs draw is replaced by its mode: max(μ, 0) for an entry, and (θ₀ + J/2) / (k₀ + N/2 + 1) for σ².
Schmidt, Winther & Hansen (2009), "Bayesian non-negative matrix factorization", ICA 2009.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmf_core.compiled import kernel
from nmf_core.compiled.blocks import dot
from nmf_core.dataset import Array
from nmf_core.methods.base import OBJECTIVE, VARIANCE
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.sweep import sweep
from nmf_core.methods.descent.watched import Watched
from nmf_core.methods.descent.work import COST, Work, rescale
from nmf_core.methods.registry import PRODUCTS, Method, Rule
from nmf_core.model.layouts import Layout
from nmf_core.model.options import CONSTRAINTS, PRIORS, SPARSITY


class Noise(NamedTuple):
    """What weighs the priors against the objective: σ², or for counts, which have none, a working value's inverse."""

    is_fitted: bool
    shape: float  # k₀ + N/2 + 1
    scale: float  # θ₀
    pull: Array  # (1,)


@kernel
def _steps(data: Layout, work: Work, noise: Noise, traces: Array) -> None:
    long, short = work.long, work.short
    for step in range(len(traces)):
        row = traces[step]
        sweep(data, work, noise.pull[0], 0.0, row)
        if noise.is_fitted:
            row[VARIANCE] = noise.pull[0] = (noise.scale + row[OBJECTIVE] / 2) / noise.shape
        for k in range(len(long.factor)):
            a, b = dot(long.rates[k], long.factor[k]), dot(short.rates[k], short.factor[k])
            if a * b > 0 and work.is_scalable[k]:  # the mode along the scale, which sweeps creep towards
                rescale(long, short, k, math.sqrt(b / a))
                a = b = math.sqrt(a * b)
            row[COST] += 2 * work.penalty_scale * noise.pull[0] * (a + b)


class ConditionalModes(Watched):
    passes = 2
    uses_priors = True

    @cached_property
    def noise(self) -> Noise:
        """σ² starts at zero, so that a poor start's large error cannot pull components to zero."""
        problem, is_counts = self.problem, self.problem.model.is_counts
        shape = problem.model.priors.noise_shape + problem.grid.observed / 2 + 1
        return Noise(not is_counts, shape, problem.noise_scale, np.array([1 / problem.scale if is_counts else 0.0]))

    def steps(self, work: Work, traces: Array) -> None:
        _steps(self.data, work, self.noise, traces)

    def merit(self, traces: Array) -> float:
        """The cost weighs the priors by its own σ². This is a power of the posterior's inverse, so states compare."""
        if not self.noise.is_fitted:
            return super().merit(traces)
        priors = (traces[COST] - traces[OBJECTIVE]) / (2 * traces[VARIANCE])
        return float(traces[VARIANCE] * math.exp(min(priors / self.noise.shape, 600)))

    def retune(self, twin: Optimiser, traces: Array, found_traces: Array) -> bool:
        """Better factors come with their own σ², since the old one would pull them back to zero."""
        if self.noise.is_fitted:
            twin.tuning()["variance"][0] = (self.noise.scale + found_traces[OBJECTIVE] / 2) / self.noise.shape
        return False

    def tuning(self) -> dict[str, Array]:
        return {"variance": self.noise.pull}


class NearestMode(ConditionalModes):
    """Climbs to the peak above its start, and looks for no other."""

    def advance(self, done: int, count: int, threads: int) -> Array:
        return self.advance_unreviewed(done, count)


METHOD = Method(
    name="icm",
    title="Most probable fit (ICM)",
    use="the peak of the Bayesian model",
    place=4,
    solver=ConditionalModes,
    options=(*PRIORS, *CONSTRAINTS, *SPARSITY),
    rules={
        "squared": Rule(
            "Replaces each Gibbs draw by its most probable value.",
            (
                r"W_k \leftarrow \max\!\Big(0,"
                r"\ \frac{D_k - \sum_{l \ne k} W_l\, C_{lk} - \alpha \sigma^2}{C_{kk}}\Big)",
                r"\sigma^2 \leftarrow \frac{\theta_0 + \lVert V - WH \rVert^2 / 2}{k_0 + mn/2 + 1}",
            ),
            PRODUCTS,
            "bayes",
        ),
        "kl": Rule(
            "Finds the most probable factors for Poisson counts, one entry at a time.",
            (r"\min\ \sum \big(WH - V \log WH\big) + \alpha \sum W + \beta \sum H",),
            "The steps are those of the fastest fit (HALS) for counts.",
            "bayes",
        ),
    },
)
