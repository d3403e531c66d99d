"""Multiplicative updates for ‖V − WH‖².

    H ← H ⊙ (WᵀV)₊ / (WᵀWH)        W ← W ⊙ (VHᵀ)₊ / (WHHᵀ)

The positive part keeps the objective from rising when the data dip below zero, and a floor keeps zeros
from locking. Lee & Seung (2001), "Algorithms for non-negative matrix factorization", NIPS 13.
"""

from nmf_core.compiled import kernel
from nmf_core.dataset import Array
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.sweep import Work, sweep
from nmf_core.model.problem import Grid


@kernel
def _steps(grid: Grid, work: Work, traces: Array) -> None:
    for step in range(len(traces)):
        sweep(grid, work, 0.0, 0.0, traces[step])


class MultiplicativeUpdates(Optimiser):
    passes = 0

    def steps(self, work: Work, traces: Array) -> None:
        _steps(self.problem.grid, work, traces)


SOLVER = MultiplicativeUpdates
