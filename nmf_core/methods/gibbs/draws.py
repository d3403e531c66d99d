"""The sampler's own one-dimensional draws, in bulk, for teaching and testing."""

import numpy as np

from nmf_core.compiled import kernel
from nmf_core.compiled.random import new_state, positive_normals
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.conditionals import draw_variance


@kernel
def _entries(state: Array, means: Array, out: Array) -> None:
    positive_normals(state, means, out)


@kernel
def _variances(state: Array, shape: float, scale: float, count: float, error: float, out: Array) -> None:
    for i in range(len(out)):
        out[i] = draw_variance(state, shape, scale, count, error)


def entries(mean: float, sd: float, size: int, seed: int = 0) -> Array:
    """From N(mean, sd²) truncated to [0, ∞)."""
    _entries(new_state(seed), np.full(size, mean / sd), out := np.empty(size))
    return out * sd


def variances(shape: float, scale: float, count: float, error: float, size: int, seed: int = 0) -> Array:
    """σ², given its prior and the squared ``error`` of ``count`` entries."""
    _variances(new_state(seed), float(shape), float(scale), float(count), float(error), out := np.empty(size))
    return out
