"""Real pure spectra, mixed with known weights and then spoiled as real data are."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

import nmf_core as nmf
from benchmarks.problems import REFERENCES
from nmf_core.dataset import Array
from nmf_core.matching import unit


def mixture_design(name: str, rng: np.random.Generator) -> tuple[Array, Array]:
    """Known weights, and real pure spectra at unit length: "sugars", "kinetics", "elution", "scene" or "shore"."""
    source = {"elution": "HPLC", "scene": "Jasper Ridge", "shore": "Samson"}.get(name, "carbs")
    bases = unit(REFERENCES[source]()[:, :: 4 if source == "carbs" else 1])
    if name == "sugars":
        return rng.dirichlet(np.ones(3), 40), bases
    if name == "kinetics":  # A → B → C
        times, (slow, fast) = np.linspace(0, 1, 80), np.sort(rng.uniform(3, 12, 2))
        first, second = np.exp(-fast * times), fast / (fast - slow) * (np.exp(-slow * times) - np.exp(-fast * times))
        return np.c_[first, second, 1 - first - second], bases
    if name == "elution":
        offsets = np.linspace(0, 1, 120)[:, None] - np.linspace(0.3, 0.7, 4)
        return rng.uniform(0.5, 1, 4) * np.exp(-0.5 * (offsets / rng.uniform(0.07, 0.1, 4)) ** 2), bases
    samples = 600 if name == "scene" else 400
    return rng.dirichlet(np.full(len(bases), 0.3), samples) * rng.uniform(0.6, 1, (samples, 1)), bases


DESIGNS = ("sugars", "kinetics", "elution", "scene", "shore")


FLAWS = ("white", "smoothed", "drift", "shift", "vary", "counts", "bend")


def spoiled(weights: Array, bases: Array, flaw: str, rng: np.random.Generator) -> Array:
    """``weights @ bases`` with one of the ways in which real data depart from the model."""
    clean = weights @ bases
    size, channels = np.sqrt(np.mean(clean**2)), np.arange(clean.shape[1])

    def smooth(shape: tuple[int, ...], width: float) -> Array:
        curves = gaussian_filter1d(rng.normal(size=shape), width, axis=-1)
        return curves / curves.std()

    if flaw == "white":
        return clean + rng.normal(0, 0.01 * size, clean.shape)
    if flaw == "smoothed":
        return clean + 0.02 * size * smooth(clean.shape, 2)
    if flaw == "counts":
        return rng.poisson(clean * 200 / clean.mean()) * clean.mean() / 200
    if flaw == "drift":
        clean = clean + 0.02 * size * smooth(clean.shape, len(channels) / 8)
    elif flaw == "shift":
        clean = np.array([np.interp(channels + rng.normal(0, 0.2), channels, row) for row in clean])
    elif flaw == "vary":
        varied = bases * (1 + 0.03 * smooth((len(weights), *bases.shape), len(channels) / 10))
        clean = np.einsum("nk,nkm->nm", weights, varied)
    else:
        clean = clean * (1 - 0.08 * clean / clean.max())
    return clean + rng.normal(0, 0.005 * size, clean.shape)


def case(design: str, flaw: str, seed: int) -> tuple[Array, Array, Array]:
    """A spoiled matrix, and the weights and bases that it was made from."""
    rng = np.random.default_rng([seed, FLAWS.index(flaw)])
    weights, bases = mixture_design(design, rng)
    return spoiled(weights, bases, flaw, rng), weights, bases


def held_by(band: Any, bases: Array, true_bases: Array, true_weights: Array | None = None) -> dict[str, float]:
    """The shares of the truth that a band around ``bases`` holds, and its mean width over the true bases' mean."""
    true, order = unit(true_bases), nmf.match(bases, true_bases)[1]
    lower, upper, angles = band.bases.lower[order], band.bases.upper[order], nmf.match(bases, true_bases)[2]
    shares = {"bases": np.mean((lower <= true) & (true <= upper)), "width": np.mean(upper - lower) / true.mean()}
    shares["angles"] = np.mean(angles <= band.angles[order])
    if true_weights is not None:
        lower, upper = band.weights.lower[:, order], band.weights.upper[:, order]
        shares["weights"] = np.mean((lower <= true_weights) & (true_weights <= upper))
    return {name: float(share) for name, share in shares.items()}


def with_spikes(matrix: Array, rng: np.random.Generator) -> Array:
    """A copy with a spike in one spectrum of every 15, each 2 to 10 times the tallest peak."""
    rows, spiked = rng.choice(len(matrix), round(len(matrix) / 15), replace=False), matrix.copy()
    spiked[rows, rng.integers(matrix.shape[1], size=len(rows))] += rng.uniform(2, 10, len(rows)) * matrix.max()
    return spiked
