"""Gibbs sweeps that lead from the prior to the posterior, for annealed importance sampling.

Neal (2001), "Annealed importance sampling", Statistics and Computing 11(2).
"""

import numpy as np

from nmf_core.dataset import Array
from nmf_core.methods.gibbs.chain import COLLAPSED
from nmf_core.methods.gibbs.method import Gibbs


class Annealed(Gibbs):
    def heats(self, sweeps: Array) -> Array:
        """The first sweep draws from the prior; the likelihood's power then rises as t⁴ to one."""
        return np.maximum(((sweeps - 1) / ((self.settings.max_iter or 2) - 1)) ** 4, 1e-60)

    def all_moves(self) -> Array:
        mix = super().all_moves()
        mix[COLLAPSED:] = 0
        return mix

    def adapt(self, done: int) -> None:
        """The importance weights hold only for moves that were fixed in advance."""
