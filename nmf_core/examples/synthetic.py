"""Generated data with known truth."""

import numpy as np

from nmf_core.dataset import Array, Dataset, Truth
from nmf_core.errors import InputError
from nmf_core.limits import MAX_ENTRIES
from nmf_core.matching import normalised


def _observe(weights: Array, bases: Array, noise: float, rng: np.random.Generator) -> tuple[Array, Truth]:
    matrix = weights @ bases + rng.normal(0, noise, (len(weights), bases.shape[1]))
    scaled, unit = normalised(weights.T, bases)
    return matrix, Truth(unit, scaled.T, noise**2)


def _check(samples: int, features: int, rank: int, noise: float, overlap: float = 0.0) -> None:
    if not (1 <= rank <= min(samples, features) and samples * features <= MAX_ENTRIES):
        raise InputError(f"Choose a rank from 1 to the smaller side, and at most {MAX_ENTRIES:,} entries.")
    if not (noise >= 0 and 0 <= overlap <= 1):
        raise InputError("Choose a noise level of 0 or more, and an overlap from 0 to 1.")


def toy(samples: int = 20, features: int = 100, rank: int = 3, noise: float = 1.0, seed: int = 0) -> Dataset:
    """Both factors drawn from Exp(1), plus Gaussian noise: the Bayesian model's own kind of data."""
    _check(samples, features, rank, noise)
    rng = np.random.default_rng(seed)
    matrix, truth = _observe(rng.exponential(size=(samples, rank)), rng.exponential(size=(rank, features)), noise, rng)
    return Dataset(matrix, truth=truth, value_name="Value")


def mixtures(
    samples: int = 40,
    features: int = 400,
    rank: int = 3,
    noise: float = 0.01,
    overlap: float = 0.0,
    seed: int = 0,
) -> Dataset:
    """Mixtures of spectra of five Lorentzian peaks. ``overlap`` broadens them and adds a common background."""
    _check(samples, features, rank, noise, overlap)
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, features)
    heights, centres = rng.uniform(0.3, 1, (rank, 5, 1)), rng.uniform(0.05, 0.95, (rank, 5, 1))
    widths = rng.uniform(0.008 + 0.042 * overlap, 0.03 + 0.09 * overlap, (rank, 5, 1))
    bases = (heights / (1 + ((axis - centres) / widths) ** 2)).sum(axis=1) + 0.1 * overlap
    matrix, truth = _observe(rng.dirichlet([2] * rank, samples), bases, noise, rng)
    return Dataset(matrix, axis=axis, axis_name="Position", value_name="Intensity", truth=truth)


def parts(
    samples: int = 100,
    side: int = 16,
    rank: int = 6,
    noise: float = 0.05,
    overlap: float = 0.2,
    seed: int = 0,
) -> Dataset:
    """Images that each show some of ``rank`` strokes around a circle. ``overlap`` lengthens and thickens them."""
    _check(samples, side * side, rank, noise, overlap)
    rng = np.random.default_rng(seed)
    y, x = (np.indices((side, side)).reshape(2, 1, -1) + 0.5) / side - 0.5
    angles = 2 * np.pi * (np.arange(rank) + rng.uniform())[:, None] / rank
    along, across = x * np.cos(angles) + y * np.sin(angles), y * np.cos(angles) - x * np.sin(angles)
    distance = np.hypot(along - along.clip(0.18 - 0.4 * overlap, 0.4), across)
    bases = np.clip((0.05 + 0.08 * overlap - distance) * side + 0.5, 0, 1)
    weights = rng.uniform(0.5, 1, (samples, rank)) * (rng.uniform(size=(samples, rank)) < 0.5)
    matrix, truth = _observe(weights, bases, noise, rng)
    return Dataset(matrix, image_shape=(side, side), value_name="Brightness", truth=truth)
