"""Choosing among more known spectra than there are components."""

from dataclasses import dataclass

import numpy as np

from nmf_core.dataset import Array
from nmf_core.matching import unit

_MOST_SAMPLES = 100  # spread over the data; each costs a least-squares fit on the whole library
_LEAST_SHARE = 1e-3  # of the signal. Noise alone gives an absent spectrum about that.
_AS_GOOD = 1.5  # the best matches' residual over that of free components, up to which they are all that is there
_WITHIN_SPAN = 10.0  # degrees from the data's leading directions, beyond which a spectrum only stands in for another


@dataclass(frozen=True)
class Match:
    """Known spectrum ``index`` makes up ``share`` of the signal when all of them are fitted together."""

    index: int
    name: str
    share: float
    is_used: bool


def _rows(matrix: Array) -> Array:
    """Some samples, with gaps filled by their feature's mean."""
    rows = matrix[:: 1 + (len(matrix) - 1) // _MOST_SAMPLES]
    rows = np.where(np.isfinite(rows), rows, np.nan) / (np.abs(rows).max(initial=0, where=np.isfinite(rows)) or 1)
    return np.where(np.isnan(rows), np.nansum(rows, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1), rows)


def _amounts(known: Array, rows: Array) -> Array:
    from scipy.optimize import nnls

    basis, triangle = np.linalg.qr(known.T)
    return np.array([nnls(triangle, row, maxiter=100 * len(known))[0] for row in rows @ basis])


def shares(known: Array, matrix: Array) -> Array:
    """(known spectra,): each one's part of the data's signal, when all are fitted together."""
    signal = _amounts(unit(known), rows := _rows(matrix)).sum(axis=0) * unit(known).sum(axis=1)
    return signal / (max(signal.sum(), rows.sum()) or 1)


def best_matches(known: Array, matrix: Array, rank: int) -> tuple[int, ...]:
    """Up to ``rank`` of the known spectra that the data hold, best first. The other components stay free."""
    own, known, rows = shares(known, matrix), unit(known), _rows(matrix)
    order = np.argsort(-own, kind="stable")
    if len(rows) <= rank:  # too few samples for a free component to mean anything
        return tuple(order[:rank].tolist())
    order = order[own[order] >= _LEAST_SHARE]
    _, strengths, directions = np.linalg.svd(rows, full_matrices=False)
    best = known[order[:rank]]
    left = np.linalg.norm(rows - _amounts(best, rows) @ best) if len(best) else np.inf
    if left > _AS_GOOD * np.linalg.norm(strengths[rank:]):
        order = order[np.linalg.norm(known[order] @ directions[:rank].T, axis=1) >= np.cos(np.radians(_WITHIN_SPAN))]
    return tuple(order[:rank].tolist())
