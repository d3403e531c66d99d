"""Change the size of images by averaging over areas."""

import numpy as np

from nmf_core.dataset import Array

SIZES = (1024, 512, 256, 128, 64, 32)  # longer sides worth proposing


def fitted(shape: tuple[int, ...], longest: int | None) -> tuple[int, int]:
    """(height, width) reduced in proportion until neither is over ``longest``."""
    scale = min(1, longest / max(shape[:2])) if longest else 1
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resample(values: Array, shape: tuple[int, ...]) -> Array:
    """Give the first dimensions this shape. Each value is the mean of those it covers that are not NaN."""
    if values.shape[: len(shape)] == shape:
        return values
    missing = np.isnan(values)
    if not missing.any():
        return _averaged(values, shape)
    with np.errstate(invalid="ignore"):
        return _averaged(np.where(missing, 0, values), shape) / _averaged(~missing, shape)


def resample_errors(errors: Array, shape: tuple[int, ...]) -> Array:
    """The standard deviations of :func:`resample`'s means, from those of independent values."""
    missing = np.isnan(errors)
    with np.errstate(invalid="ignore"):
        return np.sqrt(_averaged(np.where(missing, 0, errors**2), shape, power=2)) / _averaged(~missing, shape)


def _averaged(values: Array, shape: tuple[int, ...], power: int = 1) -> Array:
    from scipy.sparse import csr_array

    for dimension, new in enumerate(shape):
        lines = np.moveaxis(values, dimension, 0)
        old = len(lines)
        # In units of 1 / (old × new), each stretch between edges lies in one old and one new pixel.
        edges = np.union1d(np.arange(old + 1) * new, np.arange(new + 1) * old)
        shares = csr_array(((np.diff(edges) / old) ** power, (edges[:-1] // old, edges[:-1] // new)))
        values = np.moveaxis((shares @ lines.reshape(old, -1)).reshape(new, *lines.shape[1:]), 0, dimension)
    return values
