"""Hierarchical alternating least squares, with extrapolation.

    W_k ← max(0, W_k + (VHᵀ − WHHᵀ)_k / (HHᵀ)_kk)        and likewise for H

Cichocki & Phan (2009), IEICE Trans. Fundamentals E92-A(3); Ang & Gillis (2019), Neural Computation 31(2).
"""

from functools import cached_property

import numpy as np

from nmf_core.methods.descent.volume import Tightening
from nmf_core.methods.mu import FLOOR, MultiplicativeUpdates
from nmf_core.methods.registry import PRODUCTS, Method, Rule
from nmf_core.methods.starts import Factors, leading_singular
from nmf_core.model.options import CONSTRAINTS, SPARSITY
from nmf_core.options import MAX_STEPS, Option

_MOST_VOLUME = 1.0  # minvol's default; more would cost a visible part of the fit


class Hals(Tightening):
    passes = 3
    settling = 8
    softening = 1e-3

    @property
    def tightens(self) -> bool:
        has_residual = min(len(self.problem.samples), len(self.problem.features)) > self.settings.rank
        return self.problem.model.knowledge.groups is not None and has_residual

    @cached_property
    def volume(self) -> float:
        """Unimodal profiles fit a little more noise with each step that widens the bases, so a penalty holds them.

        For white noise it is 0.3 σ² for each sample. Noise that follows patterns is stronger within the bases' span,
        so the penalty grows with the strongest pattern that is left over, against the most that white noise gives.
        """
        problem, rank = self.problem, self.settings.rank
        samples, features = len(problem.samples) - rank, len(problem.features) - rank
        squares = leading_singular(problem, rank + 1, np.random.default_rng(0)).strengths ** 2
        variance = max(problem.grid.energy - squares[:rank].sum(), 1e-12 * problem.grid.energy) / (samples * features)
        pattern = max(squares[rank] / (variance * (np.sqrt(samples) + np.sqrt(features)) ** 2), 1)
        return float(min(rank / features * pattern**2, _MOST_VOLUME))

    def first_factors(self, rng: np.random.Generator) -> Factors:
        if not self.settings.mu_steps:
            return super().first_factors(rng)
        updates = MultiplicativeUpdates(self.problem, self.settings.but(tol=0), rng)
        updates.advance(0, self.settings.mu_steps, 1)
        return updates.current()


METHOD = Method(
    name="hals",
    title="Fastest fit (HALS)",
    use="solves for one basis at a time",
    place=3,
    solver=Hals,
    options=(
        *CONSTRAINTS,
        *SPARSITY,
        FLOOR,
        Option(
            "mu_steps",
            "Multiplicative steps first",
            0,
            "Starts where so many multiplicative updates end, and so finishes what they began.",
            limits=(0, MAX_STEPS),
            panel="more",
        ),
    ),
    rules={
        "squared": Rule(
            "Solves exactly for one basis at a time, then extrapolates.",
            (r"W_k \leftarrow \max\!\Big(0,\ \frac{D_k - \sum_{l \ne k} W_l\, C_{lk}}{C_{kk}}\Big)",),
            PRODUCTS,
        ),
        "kl": Rule(
            r"Lowers $\sum V \log(V / WH) - V + WH$ one entry at a time, then extrapolates.",
            (
                r"W_{ik} \leftarrow \max\!\Big(0,\ W_{ik} - \frac{\sum_j H_{kj} (1 - V_{ij}/\mu_{ij})}"
                r"{\sum_j V_{ij} H_{kj}^2 / \mu_{ij}^2}\Big)",
            ),
            r"With $\mu = WH$. This is Newton's step; the one taken is adjusted so that it cannot overshoot.",
        ),
    },
)
