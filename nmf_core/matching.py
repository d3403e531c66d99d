"""Comparing sets of bases, whose scale and order mean nothing."""

from typing import NamedTuple

import numpy as np

from nmf_core.dataset import Array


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
