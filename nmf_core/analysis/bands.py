"""Summaries of draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.matching import match
from nmf_core.model.memory import slabs

_MEAN, _SD, _LOWER, _UPPER = range(4)  # the rows of a band's summary


@dataclass(frozen=True)
class Range:
    lower: Array
    upper: Array

    def coverage(self, truth: Array) -> float:
        """The share of ``truth`` that lies inside."""
        return float(np.mean((self.lower <= truth) & (truth <= self.upper)))

    @property
    def width(self) -> Array:
        return self.upper - self.lower


def truth_held(data: Dataset, bases: Array, band: Range) -> float:
    """For generated data: the share of the true bases' values inside a band around ``bases``."""
    if data.truth is None:
        raise InputError("Coverage needs the true bases, which only generated data have.")
    true, found, _ = match(bases, data.truth.bases)
    return Range(band.lower[found], band.upper[found]).coverage(data.truth.bases[true])


def summarise(draws: Array, chains: list[int], level: float) -> Array:
    """Mean, standard deviation, lower and upper quantile of (chain, draw, ...) over the given chains.

    Quantiles are read at rank p·(n + 1), where a further draw falls outside with probability exactly p.
    """
    flat, count = draws.reshape(*draws.shape[:2], -1), len(chains) * draws.shape[1]
    ranks = np.clip(np.array([1 - level, 1 + level]) / 2 * (count + 1) - 1, 0, count - 1)
    below, part = np.floor(ranks).astype(int), ranks % 1
    out = np.empty((4, flat.shape[2]))
    for entries in slabs(flat.shape[2], min(count, 2048)):
        block = flat[chains, :, entries].reshape(count, -1).T.copy()
        block.sort(axis=1)
        centred = block - block[:, count // 2, None]
        shift = centred.mean(axis=1, dtype=float)
        out[_MEAN, entries] = block[:, count // 2] + shift
        out[_SD, entries] = np.sqrt(np.maximum(np.einsum("ij,ij->i", centred, centred) / count - shift**2, 0))
        out[_LOWER:, entries] = (block[:, below] * (1 - part) + block[:, np.ceil(ranks).astype(int)] * part).T
    return out.reshape(4, *draws.shape[2:])


class Band:
    """The posterior of an array: ``mean``, ``sd``, the credible band ``lower`` to ``upper``, and ``draws``.

    ``draws`` is (chain, draw, ...) and holds every chain. The summaries use one solution's chains only.
    ``unmeasured`` indexes entries without any data, whose band spans all that the others of their component do.
    """

    def __init__(
        self,
        stored: Array,
        convert: Callable[[Array], Array],
        chains: list[int],
        level: float,
        unmeasured: tuple[int, Sequence[int]] = (0, ()),
    ) -> None:
        self.stored, self.convert, self._chains, self._level = stored, convert, chains, level
        self._unmeasured = unmeasured

    def __repr__(self) -> str:
        return (
            f"<{self._level * 100:g}% credible band of shape {self.mean.shape}: see mean, sd, lower, upper and draws>"
        )

    @cached_property
    def _summary(self) -> Array:
        summary = self.convert(summarise(self.stored, self._chains, self._level))
        summary[_SD] -= self.convert(np.zeros(self.stored.shape[2:]))  # a spread takes no offset
        axis, indices = self._unmeasured
        if len(indices):
            mean, sd, _, upper = np.moveaxis(summary, axis + 1, 1)
            free = sd.any(axis=0)
            sd[indices] = np.where(free, mean.std(axis=0), 0)
            upper[indices] = np.where(free, upper.max(axis=0), upper[indices])
        return summary

    mean = property(lambda self: self._summary[_MEAN])
    sd = property(lambda self: self._summary[_SD])
    lower = property(lambda self: self._summary[_LOWER])
    upper = property(lambda self: self._summary[_UPPER])

    @property
    def range(self) -> Range:
        return Range(self.lower, self.upper)

    @property
    def draws(self) -> Array:
        return self.convert(self.stored)


class Prediction(Band):
    """A band of simulated ``readings`` (draws, features), whose mean is the model's and so free of their noise."""

    def __init__(
        self, readings: Array, mean: Array, convert: Callable[[Array], Array], level: float, are_counts: bool
    ) -> None:
        super().__init__(readings[None], convert, [0], level)
        self._summary[_MEAN] = convert(mean)
        if are_counts:
            # Counts are whole, so a tail rarely holds just its share. What the lower one lacks goes to the upper.
            ranked, columns = np.sort(readings, axis=0), np.arange(readings.shape[1])
            lower = ranked[int((1 - level) / 2 * len(ranked))]
            place = (ranked < lower).sum(axis=0) + int(np.ceil(level * len(ranked))) - 1
            self._summary[_LOWER:] = convert(np.array([lower, ranked[np.minimum(place, len(ranked) - 1), columns]]))
