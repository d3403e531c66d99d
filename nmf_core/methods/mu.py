"""Multiplicative updates for ‖V − WH‖².

    H ← H ⊙ (WᵀV)₊ / (WᵀWH)        W ← W ⊙ (VHᵀ)₊ / (WHHᵀ)

The positive part keeps the objective from rising when the data dip below zero, and a floor keeps zeros
from locking. Lee & Seung (2001), "Algorithms for non-negative matrix factorization", NIPS 13.
"""

import numpy as np

from nmf_core.compiled import kernel
from nmf_core.dataset import Array
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.rescue import Descent
from nmf_core.methods.descent.sweep import sweep
from nmf_core.methods.descent.watched import Watched
from nmf_core.methods.descent.work import MULTIPLICATIVE, Work
from nmf_core.methods.registry import Method, Rule
from nmf_core.methods.starts import Factors
from nmf_core.model.layouts import DenseCounts, Layout, SparseCounts
from nmf_core.model.options import SPARSITY
from nmf_core.options import Option

_SPARSE = 0.08  # the share of counts above zero at which visiting only those is as fast as the full products
FLOOR = Option("floor", "Floor", 1e-12, "The least entry, relative to the data's scale.", limits=(0.0, 1e-3))


@kernel
def _steps(data: Layout, work: Work, traces: Array) -> None:
    for step in range(len(traces)):
        sweep(data, work, 0.0, 0.0, traces[step])


class MultiplicativeUpdates(Watched):
    rule = MULTIPLICATIVE
    takes_help = False  # it stays the textbook's rule, and says when that falls short

    def layout(self) -> Layout:
        problem = self.problem
        if not problem.model.is_counts:
            return problem.layout
        is_sparse = problem.non_zeros < _SPARSE * problem.grid.observed and not len(problem.grid.columns)
        return SparseCounts(problem.counts) if is_sparse else DenseCounts(problem.grid)

    def steps(self, work: Work, traces: Array) -> None:
        _steps(self.data, work, traces)

    def twin(self, factors: Factors) -> Optimiser:
        """The multiplicative rule hardly moves an entry near zero, so it cannot judge its own state."""
        (twin := Descent(self.problem, self.settings, np.random.default_rng(0), factors)).serve(self)
        return twin


METHOD = Method(
    name="mu",
    title="Multiplicative updates",
    use="the classic rule of Lee and Seung",
    place=1,
    solver=MultiplicativeUpdates,
    options=(*SPARSITY, FLOOR),
    rules={
        "squared": Rule(
            r"Lowers $\lVert V - WH \rVert^2$ by multiplying each entry by a ratio.",
            (
                r"H \leftarrow H \odot \frac{(W^\top V)_+}{W^\top W H}",
                r"W \leftarrow W \odot \frac{(V H^\top)_+}{W H H^\top}",
            ),
            "The positive part matters only where the data dip below zero.",
        ),
        "kl": Rule(
            r"Lowers $\sum V \log(V / WH) - V + WH$ by multiplying each entry by a ratio.",
            (
                r"H \leftarrow H \odot \frac{W^\top (V / WH)}{W^\top \mathbf 1}",
                r"W \leftarrow W \odot \frac{(V / WH)\, H^\top}{\mathbf 1\, H^\top}",
            ),
            "The divisions are entry by entry.",
        ),
    },
)
