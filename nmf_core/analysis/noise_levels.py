"""How the residuals' level varies over samples and features, and the patterns that stand out of it."""

from dataclasses import dataclass

import numpy as np

from nmf_core.dataset import Array

PATTERN = 1.3  # times the strongest pattern of independent noise, above which one counts as structure
_MOST_PATTERNS = 10  # beyond the rank, that are taken out before noise levels are measured


@dataclass(frozen=True)
class Levels:
    """Variances that are a sample's level times a feature's, and how many entries stand behind one of each."""

    samples: Array
    features: Array
    per_sample: float
    per_feature: float

    @property
    def squares(self) -> Array:
        return np.outer(self.samples, self.features)

    @property
    def entries(self) -> Array:
        return np.sqrt(self.squares)


def two_way(squares: Array) -> Levels:
    seen, squares = ~np.isnan(squares), np.fmax(squares, 0) + 1e-300
    per_sample, per_feature, features = seen.sum(axis=1).clip(1), seen.sum(axis=0).clip(1), np.ones(squares.shape[1])
    for _ in range(6):
        samples = squares @ (1 / features) / per_sample
        samples = np.maximum(samples, 1e-12 * samples.max())
        features = (1 / samples) @ squares / per_feature
        features = np.maximum(features, 1e-12 * features.max())
    return Levels(samples, features, float(np.median(per_sample)), float(np.median(per_feature)))


def noise_edge(shape: tuple[int, ...], rank: int) -> float:
    """The largest singular value that independent noise of unit variance leaves beyond a rank."""
    return float(np.sqrt(np.maximum(np.array(shape) - rank, 1)).sum())


def beyond(values: Array, guess: Array, rank: int, strong_too: bool = False) -> tuple[Array, Array]:
    """What the leading singular vectors leave, and the share of each entry's noise that is still in it.

    Gaps are filled from ``guess`` at first. ``strong_too`` also takes out any further pattern that stands out of
    noise of unit variance.
    """
    gaps = np.isnan(values)
    for _ in range(6 if gaps.any() else 1):
        left, strengths, right = np.linalg.svd(np.where(gaps, guess, values), full_matrices=False)
        strong = int((strengths > PATTERN * noise_edge(values.shape, 0)).sum()) if strong_too else 0
        count = int(np.clip(strong, rank, max(min(rank + _MOST_PATTERNS, min(values.shape) // 2), rank)))
        guess = left[:, :count] * strengths[:count] @ right[:count]
    shares = np.outer(1 - (left[:, :count] ** 2).sum(axis=1), 1 - (right[:count] ** 2).sum(axis=0))
    return values - guess, shares.clip(0.1)


def levels_of(seen: Array, fitted: Array, rank: int) -> Levels:
    """Each sample's and feature's noise, with the signal taken out under those very levels, so found by turns."""
    levels = two_way((seen - fitted) ** 2)
    for _ in range(5):
        sizes = levels.entries
        rest, shares = beyond(seen / sizes, fitted / sizes, rank, strong_too=True)
        levels = two_way((rest * sizes) ** 2 / shares)
    return levels
