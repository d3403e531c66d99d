"""The data's singular values beside the most that noise alone would give: a first guess at the rank, at once."""

from dataclasses import dataclass

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.model import without

_MOST_SHORT, _MOST_LONG = 800, 12_000  # lines of each side that are looked at, which keeps it under a second
_FEW = 24  # values, of which half may well be signal
_MOST_REFILLED = 25  # the rank of the fit that fills gaps


@dataclass(frozen=True)
class Singular:
    """
    Attributes:
        values: largest first.
        floor: what the largest would be if the data were nothing but their noise, taken as even and independent.
        is_of_part: they are those of a random part of large data.
    """

    values: Array
    floor: float
    is_of_part: bool

    @property
    def above(self) -> int:
        return int((self.values > self.floor).sum())


def singular(data: Dataset, spikes: Array | None = None) -> Singular:
    """The noise is told from the median singular value, after Gavish & Donoho (2014), IEEE Trans. Inf. Theory 60.

    ``spikes``: the row and column of each entry to take as missing.
    """
    matrix = without(data.matrix, spikes)
    matrix = matrix if len(matrix) >= matrix.shape[1] else matrix.T
    rng, shape = np.random.default_rng(0), matrix.shape
    rows, columns = (
        np.sort(rng.permutation(n)[:most]) for n, most in zip(shape, (_MOST_LONG, _MOST_SHORT), strict=True)
    )
    matrix = matrix[np.ix_(rows, columns)]
    is_signal, is_of_part = np.nan_to_num(matrix) != 0, matrix.shape != shape
    if not is_signal.any():
        return Singular(np.zeros(1), 0.0, False)
    matrix, scale = matrix[is_signal.any(axis=1)][:, is_signal.any(axis=0)], np.nanmax(np.abs(matrix))
    matrix = (matrix if len(matrix) >= matrix.shape[1] else matrix.T) / scale
    gaps, rank = np.isnan(matrix), 0
    np.copyto(matrix, np.nanmean(matrix, axis=0), where=gaps)
    while True:  # Gaps are refilled from a fit whose rank grows until nothing else stands above the floor.
        squares, directions = np.linalg.eigh(matrix.T @ matrix)
        values = np.sqrt(squares[::-1].clip(0))
        floor = _floor(values, len(matrix)) / (1 - gaps.mean())  # Refilling draws noise up by about so much.
        above = int((values > floor).sum())
        if not gaps.any() or above <= rank or rank >= _MOST_REFILLED:
            return Singular(scale * values, float(scale * floor), is_of_part)
        rank = min(rank + 1 + rank * matrix.size // 2_000_000, above, _MOST_REFILLED)  # faster where rounds cost more
        _refill(matrix, gaps, directions[:, -rank:])


def _floor(values: Array, long: int) -> float:
    """Among few values the median may be signal. It is then taken again, of those that do not stand above."""
    signal, rounding = 0, 1e-6 * values[0]  # Below that, the Gram matrix has lost the values.
    while True:
        rows, columns = long - signal, len(values) - signal
        sigma = np.median(values[signal:]) / np.sqrt(rows * _median_of_noise(columns / rows))
        # The largest value of noise scatters about √rows + √columns, by a width that falls with the size.
        edge = np.sqrt(rows) + np.sqrt(columns) + (rows**-0.5 + columns**-0.5) ** (1 / 3)
        floor = float(max(sigma * edge, rounding))
        if len(values) > _FEW or not signal < (above := int((values > floor).sum())) < len(values):
            return floor
        signal = above


def _refill(matrix: Array, gaps: Array, directions: Array) -> None:
    for _ in range(int(np.clip(2e7 // matrix.size, 3, 15))):
        directions = np.linalg.qr(matrix.T @ (matrix @ directions))[0]
        np.copyto(matrix, matrix @ directions @ directions.T, where=gaps)


def _median_of_noise(ratio: float) -> float:
    """The median of the Marchenko–Pastur law, for a matrix whose sides are in this ratio of at most 1."""
    edges = np.linspace((1 - np.sqrt(ratio)) ** 2, (1 + np.sqrt(ratio)) ** 2, 2001)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sqrt((edges[-1] - middles) * (middles - edges[0])) / middles)
    return float(np.interp(0.5 * mass[-1], mass, edges[1:]))
