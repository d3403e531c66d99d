"""Scores that judge NMF, PCA and k-means alike."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.matching import unit
from nmf_core.model.memory import slabs

HIDDEN = 0.1  # the share of the entries that is held out
OTHER_STARTS = 2
_MOST_JUDGED = 2000  # samples whose class is predicted; all the others serve as neighbours


@dataclass(frozen=True)
class Score:
    title: str
    is_higher_better: bool
    about: str


SCORES = {
    "held_out": Score(
        "Held-out error (%)", False, "The error on a tenth of the entries, in a fit that never saw them."
    ),
    "accuracy": Score("Accuracy (%)", True, "How often the nearest other sample, by its weights, has the same label."),
    "instability": Score("Instability (°)", False, "The mean angle to the bases of two fits from random starts."),
    "sparseness": Score("Sparsity of bases", True, "Hoyer's measure: 0 for a flat basis, and 1 for a single spike."),
    "error": Score("Relative error (%)", False, "On the fitted entries. It always favours a higher rank."),
    "seconds": Score("Seconds", False, "Of computing, for the fit itself."),
}


@dataclass(frozen=True, eq=False)
class Factors:
    """``matrix ≈ weights @ bases + offset``.

    Attributes:
        places: what tells the samples apart, if not their weights.
    """

    weights: Array
    bases: Array
    offset: Array | float = 0.0
    places: Array | None = None

    def fitted(self, rows: slice) -> Array:
        return self.weights[rows] @ self.bases + self.offset


#: Fits these data. The second argument is 0 for the usual start, and 1, 2… for other random ones.
Fit = Callable[[Dataset, int], Factors]


def hidden_entries(shape: tuple[int, ...]) -> Array:
    """The same for every fit of one size, so that their errors differ by the fits alone."""
    return np.random.default_rng(0).random(shape, dtype=np.float32) < HIDDEN


def error(matrix: Array, factors: Factors, errors: Array | None = None, among: Array | None = None) -> float:
    """100 ‖V − WH‖ / ‖V‖ over the entries ``among`` those that are not NaN, each in units of any ``errors``."""
    misfit = size = 0.0
    for rows in slabs(*matrix.shape):
        with np.errstate(divide="ignore", invalid="ignore"):
            units = 1 if errors is None else errors[rows]
            seen, fitted = matrix[rows] / units, factors.fitted(rows) / units
        is_scored = np.isfinite(seen) if among is None else np.isfinite(seen) & among[rows]
        misfit += ((seen - fitted)[is_scored] ** 2).sum()
        size += (seen[is_scored] ** 2).sum()
    return float(100 * np.sqrt(misfit / size)) if size else np.nan


def held_out(fit: Fit, data: Dataset, scored: Array) -> float:
    """``scored`` is the data's matrix, with NaN for entries that no fit should be judged by, such as spikes."""
    is_hidden = hidden_entries(data.matrix.shape)
    factors = fit(replace(data, matrix=np.where(is_hidden, np.nan, data.matrix)), 0)
    return error(scored, factors, data.errors, is_hidden)


def instability(fit: Fit, data: Dataset, bases: Array) -> float:
    from scipy.optimize import linear_sum_assignment

    angles = []
    for start in range(1, OTHER_STARTS + 1):
        cosines = np.abs(unit(bases) @ unit(fit(data, start).bases).T)  # The sign of a principal component is free.
        angles.append(np.degrees(np.arccos(cosines[linear_sum_assignment(cosines, maximize=True)].clip(0, 1))))
    return float(np.mean(angles))


def class_labels(data: Dataset) -> list[str]:
    """The labels that sort the samples into classes: words or whole numbers, with two samples a class on average."""

    def sorts(values: list[Any]) -> bool:
        classes = set(filter(_is_given, values))
        is_named = all(isinstance(value, str) or value % 1 == 0 for value in classes)
        return is_named and 1 < len(classes) <= len(values) / 2

    places = {name for name in data.labels if data.map_shape and re.match(r"(?i)[xy]\b", name)}
    return [name for name, values in data.labels.items() if name not in places and sorts(values)]


def _is_given(label: Any) -> bool:
    return label not in (None, "") and label == label  # NaN differs from itself.


def accuracy(factors: Factors, data: Dataset, label: str) -> float:
    """The percentage of samples whose nearest neighbour is of their class: leave-one-out cross-validation.

    Bases have unit length, so a distance between weights is in the data's units. The fit never sees the labels.
    """
    if label not in data.labels:
        raise InputError(f"The data have no label {label!r}. Choose from {list(data.labels)}.")
    is_known = np.array(list(map(_is_given, data.labels[label])))
    is_known &= ~np.isnan(data.matrix).all(axis=1)
    if is_known.sum() < 2:
        return np.nan
    classes = np.unique(np.array(data.labels[label], str)[is_known], return_inverse=True)[1]
    points = (factors.weights if factors.places is None else factors.places)[is_known]
    points = points - points.mean(axis=0)
    judged, lengths = np.random.default_rng(0).permutation(len(points))[:_MOST_JUDGED], (points**2).sum(axis=1)
    hits = 0
    for some in np.array_split(judged, 1 + len(judged) * len(points) // 4_000_000):
        distances = lengths - 2 * points[some] @ points.T  # squared, less each row's own length
        distances[np.arange(len(some)), some] = np.inf
        hits += (classes[distances.argmin(axis=1)] == classes[some]).sum()
    return float(100 * hits / len(judged))
