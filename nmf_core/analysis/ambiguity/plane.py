"""The best fit of the run's rank without signs, and the standard error of each of its entries.

Every factorisation that fits as well as the run does lies near this one's plane: it is (T·bases, T⁻ᵀ·weights) for
some matrix T. Entries may be slightly negative here, which lets a walk tell noise from a real boundary.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmf_core.analysis.result import Result
from nmf_core.dataset import Array
from nmf_core.model.memory import slabs

_ROUNDS = 4  # of alternating least squares. The run's factors are close already.
_PSEUDO_ENTRIES = 5  # with the common variance, which steady the residual level of each sample and feature
_LEAST_VARIANCE = 1e-14  # of data of unit size: what seven digits leave
_LEAST_COUNT_VARIANCE = 0.1  # of what sample and feature lead one to expect: a fitted mean of zero is not certain
_FEW_SPARE = 30  # degrees of freedom, below which the residual's own variance is in doubt
_LOOSENESS = 10.0  # where the data say nothing of an entry, its variance is so many times its row's mean square


@dataclass(frozen=True)
class Factor:
    """Entry (k, i) has a standard error of about √covariance[k, k] · level[i].

    Attributes:
        values: (rank, size).
        excess: (rank, size): by how much the exact standard error is larger, as where a gap hides a component.
        white_share: the part of a standard error that independent noise accounts for.
    """

    values: Array
    covariance: Array
    level: Array
    excess: Array
    white_share: float


@dataclass(frozen=True)
class Plane:
    """
    Attributes:
        supported: how many of its directions stand out from the noise.
        spare: the residual's degrees of freedom.
        hidden: the variance of what is not modelled within the bases' span, over the residual's.
        is_guessed: nothing but the roughness of the data told how noisy they are.
    """

    weights: Factor
    bases: Factor
    supported: int
    spare: int
    hidden: float
    is_guessed: bool

    @cached_property
    def lengths(self) -> Array:
        """Of each sample on the plane. But for noise, no weight of a non-negative unit basis is larger."""
        weights, bases = self.weights.values, self.bases.values
        return np.sqrt(np.maximum(np.einsum("kj,kj->j", bases @ bases.T @ weights, weights), 0))


@dataclass(frozen=True)
class _Solved:
    """A factor by least squares. Variances are for noise of unit variance."""

    values: Array
    covariance: Array
    level: Array
    variances: Array


def _precision(result: Result) -> Array | None:
    """Of each kept entry, (samples, features), up to a common factor; None if that is all there is."""
    problem, grid = result.problem, result.problem.grid
    if problem.precision is None and not len(grid.columns) and not result.model.is_counts:
        return None
    precision = (
        problem.precision[:, : grid.width] if problem.precision is not None else np.ones((len(grid.values), grid.width))
    )
    if result.model.is_counts:
        (long, short), (rows, columns) = problem.sides(*result.working), problem.sides(*problem.whitening)
        precision /= long.T @ short + _LEAST_COUNT_VARIANCE * problem.scale / np.outer(rows, columns) ** 2
    if problem.precision is None:
        precision[problem.gaps_in(slice(0, len(precision)))] = 0
    return precision.T if problem.bases_are_long else precision


def plane_of(result: Result, components: Array) -> Plane:
    """Through some of the result's components, of which the held ones come first."""
    problem, precision, (weights, bases) = result.problem, _precision(result), (f[components] for f in result.working)
    grid, held, rank = problem.grid, problem.model.held, len(bases)
    values = grid.values[:, : grid.width].T if problem.bases_are_long else grid.values[:, : grid.width]
    turned = None if precision is None else precision.T
    variance = max(float(np.mean(_residuals(values, precision, weights, bases) ** 2, dtype=float)), _LEAST_VARIANCE)
    for _ in range(_ROUNDS if held < rank else 1):
        weights = _solve(values, precision, bases, weights, 0, variance).values
        of_bases = _solve(values.T, turned, weights, bases, held, variance)
        bases = of_bases.values
    of_weights = _solve(values, precision, bases, weights, 0, variance)
    residuals = _residuals(values, precision, of_weights.values, bases)

    (samples, features), free = values.shape, rank - held
    seen = np.broadcast_to(True, values.shape) if precision is None else precision > 0
    counts = seen.sum(axis=1), seen.sum(axis=0)
    spare = max(samples - free, 0) * max(features - rank, 0) - int(values.size - counts[0].sum())  # degrees of freedom
    squares = [np.einsum("ij,ij->" + side, residuals, residuals, dtype=float) for side in "ij"]
    variance = max(squares[0].sum() / max(spare, 1), _LEAST_VARIANCE)
    white = min(max(_roughness(residuals) * counts[0].sum() / max(spare, 1), _LEAST_VARIANCE), variance)
    stated = (
        1 / problem.scale if result.model.is_counts else problem.noise_unit**-2 if result.model.noise == "errors" else 0
    )
    if spare < _FEW_SPARE:
        variance = white = _variance_from_little(values, variance, max(spare, 0), stated)
    edge = _noise_edge(max(samples - free, 1), max(features - rank, 1))
    # Structure that shows outside the bases' span is taken to be as large inside it, where it cannot show.
    missed = max(_largest_singular_value(residuals) ** 2 - white * edge, 0) / samples

    def factor(solved: _Solved, own_squares: Array, own_counts: Array, scale: float) -> Factor:
        usual = own_squares.sum() / own_counts.sum() + 1e-300
        residual_level = np.sqrt((own_squares / usual + _PSEUDO_ENTRIES) / (own_counts + _PSEUDO_ENTRIES))
        residual_level = residual_level if spare >= _FEW_SPARE else np.ones(len(own_counts))
        usual_errors = np.sqrt(np.diag(solved.covariance))[:, None] * solved.level
        excess = np.maximum(np.sqrt(solved.variances) - usual_errors, 0) * residual_level * np.sqrt(scale)
        level = solved.level * residual_level
        return Factor(
            values=solved.values,
            covariance=solved.covariance * scale,
            level=level,
            excess=excess,
            white_share=float(np.sqrt(white / scale)),
        )

    strengths = np.linalg.eigvals(np.linalg.solve(of_bases.covariance[held:, held:], _gram(bases[held:], of_bases)))
    return Plane(
        weights=factor(of_weights, squares[0], counts[0], variance + missed),
        bases=factor(of_bases, squares[1], counts[1], variance),
        supported=held + int((strengths.real > 1.1 * variance * _noise_edge(samples, features)).sum()),
        spare=max(int(spare), 1),
        is_guessed=spare <= 0 and not stated,
        hidden=1 + missed / variance,
    )


def _variance_from_little(values: Array, variance: float, spare: int, stated: float) -> float:
    """A cautious one where the residual has few degrees of freedom. ``stated`` is what errors or counts imply, or 0."""
    from scipy.special import stdtrit

    if stated:
        return max(stated, variance)
    if spare:
        return float(variance * (stdtrit(spare, 0.975) / 1.96) ** 2)
    # A second difference of white noise has 6 times its variance, and a square's median is 0.455 of its mean.
    bends = np.diff(values, 2, axis=1) if values.shape[1] > 2 else values
    return max(float(np.median(bends**2)) / (6 * 0.455), _LEAST_VARIANCE)


def _gram(rows: Array, solved: _Solved) -> Array:
    return (scaled := rows / solved.level) @ scaled.T


def _solve(values: Array, precision: Array | None, other: Array, own: Array, held: int, variance: float) -> _Solved:
    """Each row of ``values`` on the rows of ``other``, starting from ``own``, whose first ``held`` rows stay."""
    free, rank, size = other[held:], len(other), len(values)
    solved, variances, level = own.copy(), np.zeros(own.shape), np.ones(size)
    covariance = np.zeros((rank, rank))
    if not len(free):
        return _Solved(solved, covariance, level, variances)
    usual = (free if precision is None else free * precision.mean(axis=0)) @ free.T
    mean_squares = np.maximum(np.mean(own[held:] ** 2, axis=1), variance / np.diag(usual))
    ridge = np.diag(variance / (_LOOSENESS * mean_squares) + 1e-13 * np.diag(usual))
    covariance[held:, held:] = inverse = np.linalg.inv(usual + ridge)
    if precision is None:
        solved[held:] += inverse @ (free @ values.T - free @ other.T @ own)
        variances[held:] = np.diag(inverse)[:, None]
        return _Solved(solved, covariance, level, variances)
    for rows in slabs(size, max(len(free) ** 2 // 16, values.shape[1] // 16, 1)):
        grams = np.stack([precision[rows] @ (free * row).T for row in free], axis=1)
        inverses = np.linalg.inv(grams + ridge)
        slopes = (precision[rows] * (values[rows] - own[:, rows].T @ other)) @ free.T
        solved[held:, rows] += np.einsum("ikc,ic->ki", inverses, slopes)
        variances[held:, rows] = np.einsum("ikk->ki", inverses)
        level[rows] = np.sqrt(np.einsum("ikc,kc->i", inverses, usual + ridge) / len(free))
    return _Solved(solved, covariance, level, variances)


def _residuals(values: Array, precision: Array | None, weights: Array, bases: Array) -> Array:
    """In standard deviations, and in single precision, which halves the copy."""
    residuals = np.empty(values.shape, np.float32)
    for rows in slabs(*values.shape):
        part = values[rows] - weights[:, rows].T @ bases
        residuals[rows] = part if precision is None else part * np.sqrt(precision[rows])
    return residuals


def _roughness(residuals: Array) -> float:
    """Their mean square, were they as independent as the steps between neighbouring features suggest."""
    steps = np.diff(residuals[:: 1 + residuals.size // 2**22], axis=1)
    some = residuals[:: 1 + residuals.size // 2**22]
    ratio = np.sum(steps**2, dtype=float) / (2 * np.sum(some**2, dtype=float) + 1e-300) if steps.size else 1.0
    return float(ratio * np.einsum("ij,ij->", residuals, residuals, dtype=float) / max(np.count_nonzero(residuals), 1))


def _noise_edge(rows: int, columns: int) -> float:
    """The largest squared singular value that unit white noise reaches 19 times in 20 (Johnstone 2001)."""
    root = np.sqrt(rows) + np.sqrt(columns)
    return float(root**2 + root * (rows**-0.5 + columns**-0.5) ** (1 / 3))


def _largest_singular_value(matrix: Array) -> float:
    block = np.random.default_rng(0).standard_normal((matrix.shape[1], min(4, *matrix.shape)), np.float32)
    for _ in range(4):
        block = np.linalg.qr(matrix.T @ np.linalg.qr(matrix @ block)[0])[0]
    return float(np.linalg.norm(matrix @ block, 2))
