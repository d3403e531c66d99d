"""A first pass over a matrix: what it holds, and whether it can be factorised at all."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.model.memory import in_slabs, slabs


def negative_share(matrix: Array) -> float:
    """How much of the data's total magnitude lies below zero. NMF is refused from 0.47 on."""
    below = size = 0.0
    for rows in slabs(*matrix.shape):
        below -= np.fmin(matrix[rows], 0).sum()
        size += np.fmax(np.abs(matrix[rows]), 0).sum()
    return float(below / size) if size else 0.0


def mostly_negative(matrix: Array) -> bool:
    """Whether there is about as much below zero as above it, or more. Centred data count."""
    return negative_share(matrix) >= 0.47


class Survey(NamedTuple):
    by_sample: Array  # the largest magnitude in each
    has_signal: Array  # (features,): whether each has anything but zeros and gaps
    energy: float  # the sum of squares
    has_negatives: bool
    has_gaps: bool


def _of_slab(part: Array) -> Survey:
    part = np.ascontiguousarray(part)  # so that the order of its sums does not depend on how the matrix is stored
    least = part.min()
    has_gaps = bool(np.isnan(least))
    has_negatives = bool((part < 0).any() if has_gaps else least < 0)
    size = np.fmax(np.abs(part), 0) if has_gaps or has_negatives else part
    energy = float(np.einsum("ij,ij->", size, size))
    return Survey(
        by_sample=size.max(axis=1),
        has_signal=size.max(axis=0) > 0,
        energy=energy,
        has_negatives=has_negatives,
        has_gaps=has_gaps,
    )


def survey(matrix: Array, may_be_negative: bool) -> Survey:
    """Raises InputError if the matrix cannot be fitted."""
    parts = in_slabs(lambda rows: _of_slab(matrix[rows]), matrix.shape)
    whole = Survey(
        by_sample=np.concatenate([part.by_sample for part in parts]),
        has_signal=reduce(np.logical_or, (part.has_signal for part in parts)),
        energy=sum(part.energy for part in parts),
        has_negatives=any(part.has_negatives for part in parts),
        has_gaps=any(part.has_gaps for part in parts),
    )
    _check(matrix, whole.by_sample, whole.has_negatives and not may_be_negative)
    return whole


def _check(matrix: Array, by_sample: Array, has_negatives: bool) -> None:
    peak = by_sample.max()
    if np.isinf(peak):
        sample = int(by_sample.argmax())
        raise InputError(
            f"Sample {sample + 1}, feature {np.isinf(matrix[sample]).argmax() + 1} is infinite. "
            "Replace infinite values with NaN (an empty cell) to treat them as missing."
        )
    if peak == 0:
        raise InputError("The data are all zero or missing, so there is nothing to factorise. Check the file.")
    if not 1e-140 < peak < 1e140:
        raise InputError(f"The largest value is {peak:.3g}, too extreme to square. Change the data's units.")
    if has_negatives and mostly_negative(matrix):
        raise InputError(
            "The data are mostly negative, or centred on zero, and NMF adds up non-negative components. "
            "Remove the baseline, or use the values from before they were centred."
        )
