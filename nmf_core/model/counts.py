"""Telling counts, whose variance equals their mean, from other whole numbers."""

import numpy as np

from nmf_core.dataset import Array

_LINES, _LENGTH = 250, 1000  # of the shorter and the longer side: what is looked at
_MOST_PATTERNS, _MOST_ROUNDS = 12, 40
_LEAST_ENTRIES = 200  # with fewer, a variance is too uncertain to tell
_TOLERANCE = 1.5  # on variance over mean. Detectors with a gain or an offset are usually far outside it.


def are_whole(matrix: Array) -> bool:
    """Whether every measured entry is a whole number from zero up. Most other data fail in their first row."""
    with np.errstate(invalid="ignore"):
        return not any(((part < 0) | (part % 1 > 0)).any() for part in (matrix[:1], *np.array_split(matrix, 64)))


def spread_evenly(size: int, most: int) -> Array:
    return np.unique(np.linspace(0, size - 1, min(size, most)).astype(int))


def scatter_as_counts(matrix: Array, spikes: Array) -> bool:
    """Whether these are whole numbers whose scatter about a low-rank fit is Poisson's, where dim and where bright."""
    if not are_whole(matrix):
        return False
    most = (_LINES, _LENGTH) if matrix.shape[0] < matrix.shape[1] else (_LENGTH, _LINES)
    rows, columns = (spread_evenly(size, limit) for size, limit in zip(matrix.shape, most, strict=True))
    part = matrix[np.ix_(rows, columns)]
    part[np.isin(np.add.outer(rows * matrix.shape[1], columns), spikes @ [matrix.shape[1], 1])] = np.nan
    part = part[np.nansum(part, axis=1) > 0][:, np.nansum(part, axis=0) > 0]
    seen = ~np.isnan(part)
    if seen.sum() < _LEAST_ENTRIES or min(part.shape) < 2:
        return False
    fitted, freedom = _low_rank(part, seen)
    means, squares = np.maximum(fitted, 0)[seen], ((part - fitted) ** 2 / freedom)[seen]
    # Thirds by the counts that they hold, not by entries, so that the zeros of a sparse map fill only the first.
    order = np.argsort(means)
    thirds = np.searchsorted(np.cumsum(means[order]), means.sum() * np.array([1 / 3, 2 / 3]))
    ratios = [squares[third].sum() / max(means[third].sum(), 1e-300) for third in np.split(order, thirds)]
    return all(1 / _TOLERANCE < ratio < _TOLERANCE for ratio in ratios)


def _low_rank(part: Array, seen: Array) -> tuple[Array, Array]:
    """A fit by the patterns that stand out of Poisson noise, and the share of each entry's variance that it leaves.

    Counts divided by √(row mean × column mean / mean) have a variance of about one, whatever their level.
    """
    typical = np.outer(np.nanmean(part, axis=1), np.nanmean(part, axis=0)) / np.nanmean(part)
    fitted, edge = typical, 1.2 * np.sqrt(part.shape).sum()
    for turn in range(_MOST_ROUNDS):  # gaps are filled from the round before, with few patterns at first
        before = fitted
        left, strengths, right = np.linalg.svd(np.where(seen, part, fitted) / np.sqrt(typical), full_matrices=False)
        most = min(_MOST_PATTERNS, min(part.shape) // 2, _MOST_PATTERNS if seen.all() else 2 + turn // 3)
        rank = int(np.clip((strengths > edge).sum(), 1, most))
        fitted = left[:, :rank] * strengths[:rank] @ right[:rank] * np.sqrt(typical)
        if seen.all() or (rank < most and np.mean(((fitted - before) ** 2 / typical)[~seen]) < 0.01):
            break
    return fitted, np.outer(1 - (left[:, :rank] ** 2).sum(axis=1), 1 - (right[:rank] ** 2).sum(axis=0)).clip(0.05)
