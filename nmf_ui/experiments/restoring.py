"""Restoring a picture that has holes and noise, with a standard deviation for each pixel."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.tuning.baselines import pca

_MOST_PICTURES = 200
_MANY = 20  # pictures: fewer do not teach what another one looks like
_SIDES = {True: 40, False: 64}  # in pixels, for many pictures and for few: what a second of computing allows
_LEAST_SIDE, _MOST_STRETCH = 8, 5
SUITABLE = (
    f"pictures of at least {_LEAST_SIDE} pixels a side, and at most {_MOST_STRETCH} times as long as they are wide"
)
_MOST_RANK = 20
_FLOOR = 1e-6  # A fit passes over a pixel that is zero in every sample, but here black is evidence.
_SAMPLING: dict[str, Any] = {"chains": 1, "max_iter": 300, "tol": 0, "loss": "squared", "spikes": "keep"}


@dataclass(frozen=True)
class Repair:
    """Pictures of one shape. ``damaged`` is NaN in its holes, and ``sd`` is the doubt about ``restored``."""

    original: Array
    damaged: Array
    restored: Array
    sd: Array


class Album:
    """``pictures``: (count, height, width[, 3]), from 0 to 1."""

    def __init__(self, pictures: Array) -> None:
        self.pictures, self.is_many = pictures, len(pictures) >= _MANY
        self._learned = lru_cache(maxsize=8)(self._learn)
        self.repair = lru_cache(maxsize=8)(self._repair)

    @staticmethod
    def can_hold(data: nmf.Dataset) -> bool:
        """Images, or one picture that was read as pixels with their colours."""
        shape = data.image_shape or (data.is_colours and data.map_shape)
        return bool(shape and min(shape[:2]) >= _LEAST_SIDE and max(shape[:2]) <= _MOST_STRETCH * min(shape[:2]))

    @classmethod
    def of(cls, data: nmf.Dataset) -> Album:
        if data.image_shape:
            some = data.take(np.arange(min(len(data.matrix), _MOST_PICTURES)))
            small = nmf.prepare.resize(some, _SIDES[len(some.matrix) >= _MANY])
            pictures = small.matrix.reshape(-1, *small.image_shape or ())
        else:
            small = nmf.prepare.resize(data, _SIDES[False])
            pictures = np.moveaxis(small.as_maps(small.matrix), 0, -1)[None]
        pictures = np.nan_to_num(pictures).clip(0)
        return cls(pictures / (pictures.max() or 1))

    def _repair(self, index: int, holes: bytes, noise: float) -> Repair:
        """``holes`` is a (height, width) array of booleans as bytes, and ``noise`` a standard deviation."""
        original = self.pictures[index]
        damaged = original + np.random.default_rng(index).normal(0, noise, original.shape)
        damaged[np.frombuffer(holes, bool).reshape(original.shape[:2])] = np.nan
        if np.isfinite(damaged).mean() < 0.05:
            raise nmf.InputError("Too little of the picture is left to restore it from. Wipe off the paint.")
        fit = self._from_the_others if self.is_many else self._from_itself
        model, doubt, misfit = (part.reshape(original.shape) for part in fit(index, damaged + _FLOOR, noise))
        # The truth is the model plus a misfit. Where a pixel was seen, it tells of that misfit as far as noise allows.
        trust = np.where(np.isnan(damaged), 0, misfit / (misfit + noise**2))
        restored = model + trust * (np.nan_to_num(damaged) - model)
        return Repair(original, damaged, restored.clip(0, 1), np.sqrt((1 - trust) ** 2 * doubt + (1 - trust) * misfit))

    def _learn(self, index: int) -> tuple[Array, Array, Array]:
        """From the other pictures: bases, the mean weight of each, and each pixel's squared misfit."""
        others = np.delete(self.pictures, index, axis=0).reshape(len(self.pictures) - 1, -1) + _FLOOR
        run = nmf.fit(others, min(min(others.shape) // 5, _MOST_RANK), "hals", max_iter=30, loss="squared")
        alive = np.setdiff1d(np.arange(run.settings.rank), run.dead)
        misfit = np.mean((others - run.weights @ run.bases) ** 2, axis=0)
        return run.bases[alive], run.weights.mean(axis=0)[alive], misfit + 0.1 * misfit.mean() + _FLOOR**2

    def _from_the_others(self, index: int, damaged: Array, noise: float) -> tuple[Array, Array, Array]:
        """Each pixel's posterior mean and variance under the held bases, and the variance of its misfit."""
        bases, usual, misfit = self._learned(index)
        data = nmf.Dataset(damaged.reshape(1, -1), errors=np.sqrt(misfit + noise**2)[None])
        post = nmf.fit(data, len(bases), "gibbs", known=bases, weights_rate=1 / usual[None], **_SAMPLING).posterior()
        draws = post.weights.draws[0, :, 0] @ bases
        own = post.sigma2.mean * (misfit + noise**2) - noise**2  # A new picture fits worse than those learned from.
        return draws.mean(axis=0), draws.var(axis=0), np.maximum(own, misfit)

    def _from_itself(self, _index: int, damaged: Array, noise: float) -> tuple[Array, Array, Array]:
        """The same, where the picture's rows are the samples.

        The chain starts from a fit with each hole filled by a coarse PCA. From a random start, a spare component can
        settle wholly inside a hole.
        """
        from scipy.ndimage import distance_transform_edt

        rows, rank = damaged.reshape(len(damaged), -1), max(min(damaged.shape[:2]) // 6, 1)
        depth, edge = distance_transform_edt(np.isnan(np.atleast_3d(damaged)[..., 0]), return_indices=True)
        filled = damaged[tuple(edge)].reshape(rows.shape)
        is_unknown = np.isnan(rows).all(axis=1, keepdims=True) | np.isnan(rows).all(axis=0)  # nothing to fit there
        guess = np.where(is_unknown, filled, pca(rows, max(rank // 3, 1)).fitted(slice(None)).clip(0, 1))
        first = nmf.fit(np.where(np.isnan(rows), guess, rows), rank, "hals", max_iter=30, loss="squared")
        post = nmf.fit(rows, rank, "gibbs", init=(first.weights, first.bases), **_SAMPLING).posterior()
        weights, bases = post.pairs(60)
        draws = np.array(
            [post.problem.weights_out(w) @ post.problem.bases_out(b) for w, b in zip(weights, bases, strict=True)]
        )
        unseen = np.repeat(_strangeness(damaged, depth, noise), rows.shape[1] // depth.shape[1], axis=1)
        misfit = max(post.sigma2.mean - noise**2, 0.2 * post.sigma2.mean, _FLOOR**2)
        return np.where(is_unknown, filled, draws.mean(axis=0)), draws.var(axis=0), np.maximum(unseen, misfit)


def _strangeness(damaged: Array, depth: Array, noise: float) -> Array:
    """For each pixel at that ``depth`` in a hole, the mean squared difference between seen pixels so far apart.

    A hole can hide a thing that is nowhere else in the picture, which the model's own doubt does not allow for.
    """
    lags, squares = np.arange(min(int(depth.max()) + 2, min(depth.shape))), [0.0]
    for lag in lags[1:]:
        steps = np.concatenate([(own[lag:] - own[:-lag]).ravel() for own in (damaged, damaged.swapaxes(0, 1))])
        seen = steps[~np.isnan(steps)]
        squares.append(max(np.mean(seen**2) - 2 * noise**2 if len(seen) else 0, squares[-1]))
    return np.interp(depth, lags, squares)
