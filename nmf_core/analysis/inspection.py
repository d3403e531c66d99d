"""What a close look at one basis or one sample asks: its peaks, its users, and how badly each sample fits."""

import numpy as np

from nmf_core.dataset import Array
from nmf_core.model import Model
from nmf_core.model.memory import slabs
from nmf_core.model.problem import deviance

_PROMINENT = 0.08  # of a basis's height: a lower bump is more likely noise than a band


def peaks(basis: Array, most: int = 6) -> Array:
    """The channels of its most prominent maxima, in their order along the axis."""
    from scipy.signal import find_peaks

    places, about = find_peaks(basis, prominence=_PROMINENT * np.ptp(basis), distance=max(len(basis) // 60, 1))
    return np.sort(places[np.argsort(-about["prominences"], kind="stable")[:most]])


def highest(values: Array, most: int) -> Array:
    """The indices of the largest values above zero, largest first. NaN is never among them."""
    values = np.nan_to_num(values)
    some = np.argpartition(-values, most)[:most] if len(values) > most else np.arange(len(values))
    some = some[np.lexsort((some, -values[some]))]
    return some[values[some] > 0]


def entry_misfits(seen: Array, fitted: Array, model: Model, rows: slice) -> Array:
    """For some rows: squared residuals, over any given errors, or deviances. Not finite where an error is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if model.is_counts:
            return deviance(seen, fitted)
        return ((seen - fitted) / (1 if model.errors is None else model.errors[rows])) ** 2


def misfits(matrix: Array, weights: Array, bases: Array, model: Model) -> Array:
    """Each sample's root mean square residual, over the entries that were fitted; NaN if none was.

    With given errors or counts it is in standard deviations, so that a bright sample does not seem to fit badly.
    """
    matrix, result = model.observed(matrix), np.empty(len(matrix))
    for rows in slabs(*matrix.shape):
        squares = entry_misfits(matrix[rows], weights[rows] @ bases, model, rows)
        with np.errstate(divide="ignore", invalid="ignore"):
            is_there = np.isfinite(squares)
            result[rows] = np.sqrt(np.where(is_there, squares, 0).sum(axis=1).clip(0) / is_there.sum(axis=1))
    return result
