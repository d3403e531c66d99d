"""Rotational ambiguity: the bases and weights that the data cannot tell apart, whatever the prior prefers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nmf_core.analysis.bands import Range
from nmf_core.dataset import Array

_DRAWS, _STEPS_A_PAIR = 100, 60
_WORK = 4e8  # entries touched in all; large problems get fewer draws and shorter walks


@dataclass(frozen=True)
class Ambiguity:
    """
    Attributes:
        ratio: the mean width of ``bases`` over that of the credible band.
        share: the part of that width which is there even when the product WH is held fixed.
    """

    bases: Range
    weights: Range
    ratio: float
    share: float

    @property
    def summary(self) -> str:
        """Which kind of uncertainty dominates, and what would narrow it."""
        if self.share >= 0.5:
            return (
                f"Ambiguity dominates: {self.share:.0%} of the outer band would be there without any noise. "
                "Purer samples or known spectra would narrow it."
            )
        return (
            f"Noise dominates: only {self.share:.0%} of the outer band comes from ambiguity. "
            "More samples or less noise would narrow it."
        )


def explore(
    draws: Callable[[int], tuple[Array, Array]],
    live: Array,
    held: int,
    level: float,
    seed: int,
    progress: Callable[[float], None] | None,
) -> tuple[Array, Array, float]:
    """Walk from each of some posterior draws, and return the outer quantiles of the walks' envelopes.

    Returns:
        For the weights and for the bases, an array (lower or upper, rank, size). Then the mean width of
        one walk's envelope of the bases.
    """
    from nmf_core.analysis.envelope import walk
    from nmf_core.compiled.random import new_state

    rng = np.random.default_rng(seed)
    state = new_state(seed)
    pairs = np.array([(k, c) for k in live for c in live if k != c and k >= held], np.int64).reshape(-1, 2)
    rank, size = (first := np.concatenate(draws(1), axis=2)).shape[1:]
    weights, bases = draws(int(np.clip(2**22 // first.size, 20, _DRAWS)))
    steps = int(min(_STEPS_A_PAIR * len(pairs), max(_WORK / size / len(bases), 2 * len(pairs))))
    depth = max(round((1 - level) / 2 * (len(bases) + 1)), 1)
    # Only the few most extreme envelopes matter. Lower ends are negated, so that both sort the same way.
    extremes = [np.full((depth, 2, rank, part.shape[2]), -np.inf) for part in (weights, bases)]
    width = 0.0
    for index, pair in enumerate(zip(weights, bases, strict=True)):
        factors = [part.astype(float) for part in pair]
        ranges = [np.array([part, part]) for part in factors]
        walk(state, *factors, pairs[rng.integers(max(len(pairs), 1), size=steps)], *ranges)
        width += np.diff(ranges[1][:, live], axis=0).mean() / len(bases)
        for kept, new in zip(extremes, ranges, strict=True):
            new[0] *= -1
            for place in kept:
                place[:], new = np.maximum(place, new), np.minimum(place, new)
        if progress:
            progress((index + 1) / len(bases))
    signs = np.array([-1, 1])[:, None, None]
    return extremes[0][-1] * signs, extremes[1][-1] * signs, width
