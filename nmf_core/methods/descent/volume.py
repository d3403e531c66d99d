"""The penalty λ log det(I + WᵀW/δ) on bases that each sum to one, which draws them tightly around the data.

The tangent of log det turns it into a ridge for HALS, and a shift removes the part of its gradient that would only
shrink W.
"""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from nmf_core.compiled import helper, kernel
from nmf_core.compiled.blocks import cholesky, dot, total
from nmf_core.compiled.products import row_products
from nmf_core.dataset import Array
from nmf_core.methods.base import OBJECTIVE
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.rescue import LEEWAY, extrapolated_steps
from nmf_core.methods.descent.sweep import sweep
from nmf_core.methods.descent.watched import Watched
from nmf_core.methods.descent.work import COST, LENGTH, Momentum, Side, Work, accelerate
from nmf_core.model.layouts import Layout

_WEIGHT = 0  # the place of λ in ``Tightening.penalty``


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
    data: Layout,
    work: Work,
    bases: Side,
    momentum: Momentum,
    penalty: Array,
    leeway: float,
    scratch: Array,
    traces: Array,
) -> None:
    weight, delta = penalty
    for step in range(len(traces)):
        _log_volume(bases, delta, scratch)
        _penalise(bases, weight, scratch)
        sweep(data, work, 0.0, momentum.numbers[LENGTH], traces[step])
        traces[step, COST] += work.penalty_scale * weight * _log_volume(bases, delta, scratch)
        accelerate(work, momentum, leeway, traces[step])


class Tightening(Watched):
    """Extrapolated coordinate descent, with the penalty if it ``tightens``."""

    extrapolates = True
    leeway = LEEWAY
    softening = 0.1  # δ, over the bases' mean squared length

    @property
    def tightens(self) -> bool:
        return True

    @property
    @abstractmethod
    def volume(self) -> float:
        """The penalty's strength, on the scale of the option of that name."""

    @cached_property
    def penalty(self) -> Array:
        """λ and δ."""
        return np.array([0.0, 1.0])

    def steps(self, work: Work, traces: Array) -> None:
        if not self.tightens:
            extrapolated_steps(self.data, work, self.momentum, traces)
            return
        scratch = np.zeros((4, self.settings.rank, self.settings.rank))
        _steps(self.data, work, self.bases, self.momentum, self.penalty, self.leeway, scratch, traces)

    def _weight_for(self, objective: float) -> float:
        return float(self.volume * 0.3 * objective / self.work.penalty_scale / self.settings.rank)

    def settled(self, traces: Array) -> None:
        """The error that the plain first steps reached sets λ."""
        super().settled(traces)
        if not self.tightens:
            return
        bases = self.current()[1]
        sums = np.maximum(bases.sum(axis=1), 1e-60)
        self.penalty[:] = (
            self._weight_for(traces[OBJECTIVE]),
            self.softening * np.mean((bases**2).sum(axis=1) / sums**2),
        )
        self.forget_best()

    def retune(self, twin: Optimiser, traces: Array, found_traces: Array) -> bool:
        """If the first steps were far from the best error, λ is too large and keeps the fit from it."""
        best = found_traces[OBJECTIVE]
        if (
            not self.tightens
            or traces[OBJECTIVE] <= 1.5 * best
            or self.penalty[_WEIGHT] <= 1.5 * self._weight_for(best)
        ):
            return False
        twin.settled(found_traces)
        return True

    def tuning(self) -> dict[str, Array]:
        return {"penalty": self.penalty} if self.tightens else {}
