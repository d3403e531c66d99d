"""Bringing one data set onto the features of another: variables by their names, and spectra by their axes."""

from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset, as_dataset, as_matrix
from nmf_core.errors import InputError
from nmf_core.words import listing


def lined_up(part: Dataset, first: Dataset, what: str) -> Dataset:
    """``part`` with the named features of ``first``, in their order. If they share no name, they go by position.

    Raises:
        InputError: if it has some of them and lacks others. ``what`` names it there.
    """
    own, wanted = ([name.casefold() for name in data.feature_names] for data in (part, first))
    column_of = {name: column for column, name in enumerate(own)}
    if own == wanted or column_of.keys().isdisjoint(wanted):
        return part
    if lacking := [name for name in first.feature_names if own.count(name.casefold()) != 1]:
        raise InputError(f"{what} must have one column for each variable of the data. Check {listing(lacking)}.")
    order = [column_of[name] for name in wanted]
    errors = None if part.errors is None else part.errors[:, order]
    return replace(part, matrix=part.matrix[:, order], errors=errors, feature_names=first.feature_names)


def _in_holes(own: Array, axis: Array) -> Array:
    """Which positions of the axis lie where ``own`` takes a step over four times as long as those around it."""
    from scipy.ndimage import median_filter

    own = np.unique(own)
    steps = np.diff(own)
    usual = median_filter(steps, 7, mode="mirror")
    at = (np.searchsorted(own, axis) - 1).clip(0, len(steps) - 1)
    return (steps > 4 * usual)[at] & (np.minimum(axis - own[at], own[at + 1] - axis) > usual[at] / 2)


def interpolated(rows: Array, own: Array, axis: Array) -> Array:
    """Rows that were measured at the positions ``own``, in any order, at those of ``axis``.

    They are NaN in the holes of ``own``, and from one channel beyond its ends.
    """
    order, slack = np.argsort(own), np.ptp(own) / len(own)
    result = np.array([np.interp(axis, own[order], row[order]) for row in rows])
    result[:, (axis < own.min() - slack) | (axis > own.max() + slack) | _in_holes(own, axis)] = np.nan
    return result


def resampled(known: Dataset, data: Dataset) -> Array:
    """Known spectra or pictures at the data's positions, and NaN where they were not measured."""
    if has_features_of(known, data):
        return known.matrix
    if known.axis is None or data.axis is None or len(np.unique(known.axis)) < 2:
        raise InputError(
            f"The known spectra have {_size(known)}, but the data have {_size(data)}. "
            "Give one row for each, of the data's size, or files that both hold an axis."
        )
    return interpolated(known.matrix, known.axis, data.axis)


def as_known(given: Any) -> Dataset:
    """Known spectra from a Dataset, a DataFrame, one or several Series, or bare rows. Row numbers are no names."""
    if isinstance(given, Dataset):
        return given
    listed = given if isinstance(given, list | tuple) else [given]
    if listed and all(hasattr(own, "to_frame") for own in listed):
        import pandas as pd

        given = pd.concat(listed, axis=1).T
    if not hasattr(given, "columns"):
        return Dataset(as_matrix(np.atleast_2d(given), "Known spectra"))
    known = as_dataset(given)
    return replace(known, sample_names=()) if given.index.dtype.kind in "iu" else known


def on_features(known: Dataset, data: Dataset) -> Array:
    """Known spectra as complete, non-negative rows on the data's features."""
    rows = resampled(lined_up(known, data, "The known spectra"), data)
    if known.axis is not None and (lacking := np.isnan(rows).all(axis=0)).any():
        gap = data.positions[lacking]
        raise InputError(
            f"The known spectra have no values at {lacking.sum():,} of the data's channels, between {gap.min():g} "
            f"and {gap.max():g}. Crop the data to what they cover, or exclude the gap."
        )
    if not np.isfinite(rows).all() or (rows.sum(axis=1) <= 0).any():
        raise InputError(
            "Each known spectrum must be complete and mostly positive. Fill its gaps or remove its baseline."
        )
    return np.maximum(rows, 0)


def has_features_of(known: Dataset, data: Dataset) -> bool:
    if known.matrix.shape[1] != data.matrix.shape[1]:
        return False
    if known.image_shape and data.image_shape:
        return known.image_shape == data.image_shape
    return known.axis is None or data.axis is None or np.array_equal(known.axis, data.axis)


def _size(data: Dataset) -> str:
    return (
        f"{' × '.join(map(str, data.image_shape))} pixels" if data.image_shape else f"{data.matrix.shape[1]} channels"
    )
