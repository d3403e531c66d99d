"""The Gibbs conditionals of the Bayesian model (Schmidt, Winther & Hansen 2009).

The noise precision of an entry is ``unit · long.precision[row] · short.precision[column]``. With one σ²
the two arrays hold ones; with one for each feature, the bases' side holds their inverses.
"""

import math
from typing import NamedTuple

from nmf_core.dataset import Array
from nmf_core.kernels import helper, inlined
from nmf_core.kernels.blocks import total
from nmf_core.kernels.products import add_product
from nmf_core.kernels.random import gamma, generalised_inverse_gaussian, normal, positive_normal
from nmf_core.problem import Grid

#: The shape of the inverse gamma that ties the features' variances to their shared scale.
TIE = 2.0


class Factor(NamedTuple):
    """One factor of a chain, and the terms of its conditional."""

    values: Array  # (rank, size)
    rates: Array  # of the exponential prior, (rank, size)
    held: int  # the first rows, which never change
    precision: Array  # (size,)
    counts: Array  # observed entries, (size,)
    errors: Array  # their squared residuals, (size,)
    gram: Array  # C: the other factor's precision-weighted Gram matrix
    cross: Array  # D: the other factor's precision-weighted product with the data
    scratch: Array  # (rank + 2, size)


@helper
def standardise_row(side: Factor, k: int, unit: float, start: int, stop: int) -> None:
    """Write μ/s of row ``k``'s conditionals to ``scratch[0]``, and 1/s to ``scratch[1]``.

    s² = σ² / C_kk and μ = (D_k − Σ_{l≠k} C_kl F_l − rate·σ²) / C_kk.
    """
    score, sharpness = side.scratch[0, start:stop], side.scratch[1, start:stop]
    cross, rates, precision = side.cross[k, start:stop], side.rates[k, start:stop], side.precision[start:stop]
    own = side.gram[k, k]
    for i in range(len(score)):
        score[i] = -cross[i]
    side.gram[k, k] = 0.0
    add_product(side.gram[k : k + 1], side.values[:, start:stop], side.scratch[:1, start:stop])
    side.gram[k, k] = own
    for i in range(len(score)):
        sharpness[i] = math.sqrt(max(unit * precision[i] * own, 1e-200))
        score[i] = (-score[i] * unit * precision[i] - rates[i]) / sharpness[i]


@inlined
def draw_entry(state: Array, score: float, sharpness: float) -> float:
    return max(positive_normal(state, score) / sharpness, 1e-150)


@helper
def draw_factor(state: Array, side: Factor, unit: float, skip: Array) -> None:
    """Draw each entry in turn from its truncated normal, except in the columns that ``skip`` marks."""
    rank, size = side.values.shape
    for start in range(0, size, 256):
        stop = min(start + 256, size)
        score, sharpness, done = side.scratch[0, start:stop], side.scratch[1, start:stop], skip[start:stop]
        for k in range(side.held, rank):
            standardise_row(side, k, unit, start, stop)
            values = side.values[k, start:stop]
            for i in range(len(values)):
                if not done[i]:
                    values[i] = draw_entry(state, score[i], sharpness[i])


@helper
def cholesky(matrix: Array, lower: Array) -> bool:
    """Factorise into ``lower``; False if the matrix is too close to singular."""
    for k in range(len(matrix)):
        for c in range(k + 1):
            rest = matrix[k, c]
            for p in range(c):
                rest -= lower[k, p] * lower[c, p]
            if c < k:
                lower[k, c] = rest / lower[c, c]
            elif rest > 1e-11 * matrix[k, k]:
                lower[k, k] = math.sqrt(rest)
            else:
                return False
    return True


@helper
def _eliminate(row: Array, weight: float, solved: Array) -> None:
    for i in range(len(row)):
        row[i] -= weight * solved[i]


@helper
def draw_columns(state: Array, side: Factor, unit: float, lower: Array, done: Array) -> int:
    """Draw whole columns from their untruncated Gaussians, keep the non-negative ones, and count them.

    Those are exact draws, however alike the components are. Whether a column is kept does not depend
    on its present value, so the others may be left to :func:`draw_factor`.
    """
    rank, size = side.values.shape
    if side.held or not cholesky(side.gram, lower):
        return 0
    trial, spread, least = side.scratch[2:], side.scratch[0], side.scratch[1]
    for i in range(size):
        spread[i], least[i] = 1 / math.sqrt(unit * side.precision[i]), 1.0
    for k in range(rank):
        row, cross, rates = trial[k], side.cross[k], side.rates[k]
        for i in range(size):
            row[i] = cross[i] - rates[i] * spread[i] ** 2
        for c in range(k):
            _eliminate(row, lower[k, c], trial[c])
        for i in range(size):
            row[i] /= lower[k, k]
    for k in range(rank - 1, -1, -1):
        row, pivot = trial[k], lower[k, k]
        for i in range(size):
            row[i] += normal(state) * spread[i]
        for c in range(k + 1, rank):
            _eliminate(row, lower[c, k], trial[c])
        for i in range(size):
            row[i] /= pivot
            least[i] = min(least[i], row[i])
    kept = 0
    for i in range(size):
        done[i] = least[i] > 0
        kept += done[i]
    for k in range(rank):
        row, values = trial[k], side.values[k]
        for i in range(size):
            values[i] = row[i] if least[i] > 0 else values[i]
    return kept


@helper
def draw_variance(state: Array, shape: float, scale: float, count: float, error: float) -> float:
    """σ² | rest ~ InvGamma(shape + count/2, scale + error/2)."""
    return (scale + error / 2) / max(gamma(state, shape + count / 2), 1e-100)


@helper
def draw_feature_variances(state: Array, bases: Factor, shape: float, scale: float, shared: float) -> float:
    """Draw σ²_i ~ InvGamma(TIE, TIE·shared) given the residuals, then return a new ``shared``.

    ``shared`` has the prior InvGamma(shape, scale).
    """
    for i in range(len(bases.precision)):
        bases.precision[i] = 1 / draw_variance(state, TIE, TIE * shared, bases.counts[i], bases.errors[i])
    power = TIE * len(bases.precision) - shape
    return generalised_inverse_gaussian(state, power, TIE * total(bases.precision), scale)


@helper
def draw_gaps(state: Array, grid: Grid, long: Factor, short: Factor, unit: float, filled: Array) -> None:
    """Add noise to the model's values at the missing entries."""
    spread = short.scratch[0]
    for j in range(grid.width):
        spread[j] = 1 / math.sqrt(unit * short.precision[j])
    for i in range(len(grid.values)):
        first, last = grid.starts[i], grid.starts[i + 1]
        columns, values, row_spread = (
            grid.columns[first:last],
            filled[first:last],
            1 / math.sqrt(long.precision[i]),
        )
        for g in range(len(columns)):
            values[g] += normal(state) * row_spread * spread[columns[g]]
