"""Hierarchical alternating least squares, with extrapolation.

    W_k ← max(0, W_k + (VHᵀ − WHHᵀ)_k / (HHᵀ)_kk)        and likewise for H

Cichocki & Phan (2009), IEICE Trans. Fundamentals E92-A(3); Ang & Gillis (2019), Neural Computation 31(2).
"""

from nmf_core.compiled import kernel
from nmf_core.dataset import Array
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.sweep import Momentum, Work, accelerate, sweep
from nmf_core.model.problem import Grid


@kernel
def _steps(grid: Grid, work: Work, momentum: Momentum, traces: Array) -> None:
    for step in range(len(traces)):
        sweep(grid, work, 0.0, momentum.numbers[0], traces[step])
        accelerate(work, momentum, traces[step])


class Hals(Optimiser):
    passes = 3
    extrapolates = True
    settling = 8

    def steps(self, work: Work, traces: Array) -> None:
        _steps(self.problem.grid, work, self.momentum, traces)


SOLVER = Hals
