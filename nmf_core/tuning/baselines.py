"""PCA and k-means, to set beside NMF. Both fit the entries that are there, by least squares."""

from collections.abc import Callable

import numpy as np

from nmf_core.dataset import Array
from nmf_core.tuning.scores import Factors

Check = Callable[[], object]  # is called between rounds, and may raise to cancel
_MOST_ROUNDS = 100
_SETTLED = 1e-4  # PCA with gaps stops once a round lowers its error by less than this share


def _with_means(matrix: Array) -> tuple[Array, Array]:
    """A copy whose gaps hold their feature's mean, and where those are."""
    gaps = np.isnan(matrix)
    means = np.where(gaps, 0, matrix).sum(axis=0) / (~gaps).sum(axis=0).clip(1)
    return np.where(gaps, means, matrix), gaps


def pca(matrix: Array, rank: int, start: int = 0, check: Check = lambda: None) -> Factors:
    """Gaps are refilled from the fit in rounds, each of which takes one step of subspace iteration.

    The rank then grows by degrees, since a spare component would learn the errors of the first filling.
    """
    filled, gaps = _with_means(matrix)
    size = 0 if gaps.any() else rank
    while True:
        size = min(size + max(size // 5, 1), rank)
        bases, last = _principal(filled - filled.mean(axis=0), size), np.inf
        for _ in range(_MOST_ROUNDS):
            check()
            mean = filled.mean(axis=0)
            centred = filled - mean
            bases = np.linalg.qr(centred.T @ (centred @ bases.T))[0].T
            weights = centred @ bases.T
            misfit = np.vdot(centred, centred) - np.vdot(weights, weights)
            if not gaps.any() or misfit >= (1 - _SETTLED * (1 if size == rank else 100)) * last:
                break
            np.copyto(filled, weights @ bases + mean, where=gaps)
            last = float(misfit)
        if size == rank:
            break
    signs = np.where(bases.max(axis=1) >= -bases.min(axis=1), 1, -1)  # each basis's largest entry is positive
    return Factors(weights * signs, bases * signs[:, None], mean)


def _principal(centred: Array, rank: int) -> Array:
    from scipy.linalg import eigh
    from scipy.sparse.linalg import svds

    short = min(centred.shape)
    if short > max(2000, 3 * rank):
        return svds(centred, rank, v0=np.ones(short))[2][::-1]
    is_wide = short < centred.shape[1]
    vectors = eigh(centred @ centred.T if is_wide else centred.T @ centred, subset_by_index=(short - rank, short - 1))[
        1
    ]
    return np.linalg.qr(centred.T @ vectors[:, ::-1])[0].T if is_wide else vectors[:, ::-1].T


def k_means(matrix: Array, rank: int, start: int = 0, check: Check = lambda: None) -> Factors:
    """Lloyd's rounds from a k-means++ start. A sample's weight is 1 for its centre; its places are its distances."""
    filled, gaps = _with_means(matrix)
    centres, nearest = _spread_out(filled, rank, np.random.default_rng(start)), np.full(len(filled), -1)
    seen, known = (np.where(gaps, 0, filled), (~gaps).astype(float)) if gaps.any() else (filled, None)
    lengths = np.einsum("ij,ij->i", seen, seen)[:, None]
    for _ in range(_MOST_ROUNDS):
        check()
        own = (centres**2).sum(axis=1) if known is None else known @ centres.T**2
        squares, before = lengths - 2 * seen @ centres.T + own, nearest
        nearest = squares.argmin(axis=1)
        members = (nearest[:, None] == np.arange(rank)).astype(float)
        if np.array_equal(nearest, before):
            break
        counts = members.sum(axis=0)[:, None] if known is None else members.T @ known
        centres = np.where(counts > 0, members.T @ seen / counts.clip(1), centres)
    return Factors(members, centres, places=np.sqrt(squares.clip(0)))


def _spread_out(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Each is drawn with a chance that grows with its squared distance from those before (Arthur & Vassilvitskii)."""
    lengths, chosen = np.einsum("ij,ij->i", points, points), [int(rng.integers(len(points)))]
    squares = np.full(len(points), np.inf)
    for _ in range(count - 1):
        squares = np.minimum(squares, (lengths - 2 * points @ points[chosen[-1]] + lengths[chosen[-1]]).clip(0))
        chosen.append(int(rng.choice(len(points), p=squares / squares.sum() if squares.any() else None)))
    return points[chosen]


BASELINES = {"PCA": pca, "k-means": k_means}
