"""Generated data with known truth."""

from itertools import product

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


def swimmer() -> Dataset:
    """Every pose of a figure whose torso never moves, so that any share of it can hide in a limb's basis."""
    torso, limbs, reach = np.zeros((20, 17)), np.zeros((4, 4, 20, 17)), np.arange(1, 6)
    torso[6:14, 8] = torso[[6, 13], 7:10] = 1
    joints = [(6, 7, -1, -1), (6, 9, -1, 1), (13, 7, 1, -1), (13, 9, 1, 1)]  # row, column, and which way is outwards
    positions = [(reach, 0 * reach), (reach, reach), (0 * reach, reach), (-((reach + 1) // 2), reach)]
    for limb, (row, column, down, right) in zip(limbs, joints, strict=True):
        for picture, (rows, columns) in zip(limb, positions, strict=True):
            picture[row + down * rows, column + right * columns] = 1
    poses = np.array(list(product(range(4), repeat=4)))
    weights = np.column_stack([np.ones(len(poses)), np.eye(4)[poses].reshape(len(poses), -1)])
    bases = np.concatenate([torso[None], *limbs]).reshape(17, -1)
    matrix, truth = _observe(weights, bases, 0.0, np.random.default_rng(0))
    return Dataset(matrix, image_shape=torso.shape, value_name="Brightness", truth=truth)


def _bells(x: Array, *peaks: tuple[float, float, float]) -> Array:
    """A sum of Gaussian peaks, each given as (height, centre, standard deviation)."""
    return np.sum([height * np.exp(-0.5 * ((x - centre) / width) ** 2) for height, centre, width in peaks], axis=0)


def chromatogram(noise: float = 0.002, seed: int = 0) -> Dataset:
    """Three broad spectra whose peaks in time overlap, so that the middle compound is never seen alone."""
    minutes, wavelengths = np.linspace(4, 7, 61), np.arange(210.0, 370, 2)
    _check(len(minutes), len(wavelengths), 3, noise)
    weights = np.column_stack(
        [_bells(minutes, peak) for peak in ((1, 5.05, 0.24), (0.8, 5.5, 0.26), (0.9, 5.95, 0.28))]
    )
    bases = np.array(
        [
            _bells(wavelengths, (1, 215, 18), (0.8, 262, 17), (0.12, 300, 50)),
            _bells(wavelengths, (0.7, 225, 20), (1, 295, 22), (0.12, 280, 60)),
            _bells(wavelengths, (0.8, 212, 22), (0.35, 262, 25), (0.8, 330, 24)),
        ]
    )
    matrix, truth = _observe(weights, bases, noise, np.random.default_rng(seed))
    return Dataset(
        matrix,
        axis=wavelengths,
        axis_name="Wavelength",
        axis_unit="nm",
        value_name="Absorbance",
        sample_names=tuple(f"{time:.2f} min" for time in minutes),
        sample_axis=minutes,
        sample_axis_name="Time",
        sample_axis_unit="min",
        truth=truth,
    )


def counts(dose: int = 300, seed: int = 0) -> Dataset:
    """Poisson counts on a map. A bright pixel expects ``dose`` of them, and one of a particle 8% of that."""
    if not 0 < dose <= 10**9:
        raise InputError("Choose a dose above 0, and of at most a billion counts.")
    energies, side = np.linspace(1, 8.9, 80), 20
    lines = [[(1, 1.74), (0.15, 2.7)], [(1, 6.4), (0.15, 7.06)], [(1, 3.7), (0.3, 4.5), (0.6, 8.05)]]  # height, keV
    bases = np.array([_bells(energies, *((height, at, 0.1 + at / 100) for height, at in own)) for own in lines]) + 5e-4
    bases /= bases.sum(axis=1, keepdims=True)
    y, x = np.indices((side, side)).reshape(2, -1) / (side - 1)
    left = 1 / (1 + np.exp(20 * (x + 0.15 * np.sin(6 * y) - 0.5)))
    particles = np.any(
        [np.hypot(x - across, y - down) < 0.13 for across, down in ((0.2, 0.25), (0.7, 0.75), (0.8, 0.2))], 0
    )
    weights = dose * np.column_stack([left * ~particles, (1 - left) * ~particles, 0.08 * particles])
    expected, (scaled, unit) = weights @ bases, normalised(weights.T, bases)
    return Dataset(
        np.random.default_rng(seed).poisson(expected).astype(float),
        axis=energies,
        axis_name="Energy",
        axis_unit="keV",
        value_name="Counts",
        map_shape=(side, side),
        truth=Truth(unit, scaled.T, float(expected.mean())),
    )
