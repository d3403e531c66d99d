"""Hierarchical alternating least squares, with extrapolation.

    W_k ← max(0, W_k + (VHᵀ − WHHᵀ)_k / (HHᵀ)_kk)        and likewise for H

Cichocki & Phan (2009), IEICE Trans. Fundamentals E92-A(3); Ang & Gillis (2019), Neural Computation 31(2).
"""

import numpy as np

from nmf_core.dataset import Array
from nmf_core.methods.descent.rescue import extrapolated_steps
from nmf_core.methods.descent.watched import Watched
from nmf_core.methods.descent.work import Work
from nmf_core.methods.mu import FLOOR, MultiplicativeUpdates
from nmf_core.methods.registry import PRODUCTS, Method, Rule
from nmf_core.methods.starts import Factors
from nmf_core.model.options import SPARSITY
from nmf_core.options import MAX_STEPS, Option


class Hals(Watched):
    passes = 3
    extrapolates = True
    settling = 8

    def first_factors(self, rng: np.random.Generator) -> Factors:
        if not self.settings.mu_steps:
            return super().first_factors(rng)
        updates = MultiplicativeUpdates(self.problem, self.settings.but(tol=0), rng)
        updates.advance(0, self.settings.mu_steps, 1)
        return updates.current()

    def steps(self, work: Work, traces: Array) -> None:
        extrapolated_steps(self.data, work, self.momentum, traces)


METHOD = Method(
    name="hals",
    title="HALS",
    use="the fastest",
    place=3,
    solver=Hals,
    options=(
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
