"""Comparing sets of bases, whose scale and order mean nothing."""

from typing import Any, NamedTuple

import numpy as np

from nmf_core.dataset import Array, Dataset, as_matrix, interpolated
from nmf_core.errors import InputError


def unit(rows: Array) -> Array:
    """Rows scaled to unit Euclidean length. A row of zeros becomes flat."""
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.where(lengths > 0, rows / np.where(lengths > 0, lengths, 1), rows.shape[-1] ** -0.5)


def normalised(weights: Array, bases: Array) -> tuple[Array, Array]:
    """The same product with unit-length bases. Both factors have a row for each component."""
    return weights * np.linalg.norm(bases, axis=-1, keepdims=True), unit(bases)


class Pairs(NamedTuple):
    """In the references' order: each reference's index, its basis's, and their angle in degrees."""

    references: Array
    bases: Array
    angles: Array


def match(bases: Array, references: Array) -> Pairs:
    """Pair bases with references, one to one, so that the sum of their cosines is largest."""
    from scipy.optimize import linear_sum_assignment

    cosines = unit(np.asarray(references)) @ unit(np.asarray(bases)).T
    rows, columns = linear_sum_assignment(cosines, maximize=True)
    return Pairs(rows, columns, np.degrees(np.arccos(cosines[rows, columns].clip(-1, 1))))


def on_axis(known: Any, data: Dataset) -> Array:
    """Known spectra as non-negative rows on the data's features, interpolated where both have an axis."""
    rows = known.matrix if isinstance(known, Dataset) else as_matrix(np.atleast_2d(known), "Known spectra")
    axis = known.axis if isinstance(known, Dataset) else None
    if axis is not None and data.axis is not None and not np.array_equal(axis, data.axis):
        slack = np.ptp(axis) / len(axis)
        if data.axis.min() < axis.min() - slack or data.axis.max() > axis.max() + slack:
            raise InputError(
                f"The known spectra cover {axis.min():g} to {axis.max():g}, but the data cover "
                f"{data.axis.min():g} to {data.axis.max():g}. Crop the data to the common range."
            )
        rows = interpolated(rows, axis, data.axis)
    if rows.shape[1] != data.matrix.shape[1]:
        raise InputError(
            f"The known spectra have {rows.shape[1]} channels, but the data have {data.matrix.shape[1]}. "
            "Give one row for each, on the same channels, or files that both hold an axis."
        )
    if not np.isfinite(rows).all() or (rows.sum(axis=1) <= 0).any():
        raise InputError(
            "Each known spectrum must be complete and mostly positive. Fill its gaps or remove its baseline."
        )
    return np.maximum(rows, 0)
