"""The Gibbs conditionals of the Bayesian model (Schmidt, Winther & Hansen 2009).

The noise precision of an entry is ``unit · long.precision[row] · short.precision[column]``. With one σ²
the two arrays hold ones; with one for each feature or each sample, that side holds their inverses.
"""

import math
from typing import NamedTuple

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.blocks import total
from nmf_core.compiled.products import add_product
from nmf_core.compiled.random import gamma, generalised_inverse_gaussian, normals, positive_normal, positive_normals
from nmf_core.dataset import Array
from nmf_core.model.layouts import Grid

#: The shape of the inverse gamma that ties the features' or samples' variances to their shared scale.
TIE = 2.0
#: Of a chain's two factors, the one along the data's longer side. The other is 1.
LONG = 0
#: The rows of ``Factor.scratch``: a row's conditionals as μ/s and s, a free row, and from ``COPY`` on, a whole factor.
SCORE, SPREAD, SPARE, COPY = range(4)


class Factor(NamedTuple):
    """One factor of a chain, and the terms of its conditional."""

    values: Array  # (rank, size)
    rates: Array  # of the exponential prior, (rank, size)
    held: int  # the first rows, which never change
    precision: Array  # (size,)
    spread: Array  # 1 / √precision
    counts: Array  # observed entries, (size,)
    errors: Array  # their squared residuals, (size,)
    gram: Array  # C: the other factor's precision-weighted Gram matrix
    cross: Array  # D: the other factor's precision-weighted product with the data
    scratch: Array  # (rank + 3, size)
    indices: Array  # scratch, (size,)
    grams: Array  # C for each column, in a WeightedFactor; else empty


class WeightedFactor(Factor):
    """A factor of data with given errors, each of whose columns has a conditional of its own."""


@inlined
def standardise_row(side: Factor, k: int, unit: float, start: int, stop: int) -> None:
    """Write μ/s of row ``k``'s conditionals to ``scratch[SCORE]``, and s to ``scratch[SPREAD]``.

    s² = σ² / C_kk and μ = (D_k − Σ_{l≠k} C_kl F_l − rate·σ²) / C_kk.
    """
    score, spread = side.scratch[SCORE, start:stop], side.scratch[SPREAD, start:stop]
    cross, rates, precision = side.cross[k, start:stop], side.rates[k, start:stop], side.precision[start:stop]
    own = side.gram[k, k]
    for i in range(len(score)):
        score[i] = -cross[i]
    side.gram[k, k] = 0.0
    add_product(side.gram[k : k + 1], side.values[:, start:stop], side.scratch[SCORE : SCORE + 1, start:stop])
    side.gram[k, k] = own
    common = 1 / math.sqrt(max(unit * own, 1e-200))
    own_spread = side.spread[start:stop]
    for i in range(len(score)):
        spread[i] = common * own_spread[i]
        score[i] = (-score[i] * unit * precision[i] - rates[i]) * spread[i]


@inlined
def draw_row(state: Array, side: Factor, k: int, start: int, stop: int, count: int) -> None:
    """Draw row ``k`` from what :func:`standardise_row` wrote: all of it, or the ``count`` columns in ``indices``."""
    score, spread, values = (
        side.scratch[SCORE, start:stop],
        side.scratch[SPREAD, start:stop],
        side.values[k, start:stop],
    )
    if count == len(values):
        positive_normals(state, score, values)
        for i in range(count):
            values[i] = max(values[i] * spread[i], 1e-150)
    else:
        for p in range(count):
            i = side.indices[p]
            values[i] = max(positive_normal(state, score[i]) * spread[i], 1e-150)


@helper
def _eliminate(row: Array, weight: float, solved: Array) -> None:
    for i in range(len(row)):
        row[i] -= weight * solved[i]


@helper
def draw_columns(state: Array, side: Factor, unit: float, lower: Array, start: int, stop: int) -> int:
    """Draw whole columns from their untruncated Gaussians, and keep the non-negative ones.

    Those are exact draws, however alike the components are. Whether a column is kept does not depend on
    its present value, so the others may be drawn entry by entry. Lists those in ``indices``, and counts them.
    """
    rank, size, own_spread = len(side.values), stop - start, side.spread[start:stop]
    trial, spread, least, noise = (
        side.scratch[COPY:],
        side.scratch[SPREAD],
        side.scratch[SCORE],
        side.scratch[SPARE, :size],
    )
    for i in range(size):
        spread[i], least[i] = own_spread[i] / math.sqrt(unit), 1.0
    for k in range(rank):
        row, cross, rates, pivot = trial[k, :size], side.cross[k, start:stop], side.rates[k, start:stop], lower[k, k]
        for i in range(size):
            row[i] = cross[i] - rates[i] * spread[i] ** 2
        for c in range(k):
            _eliminate(row, lower[k, c], trial[c])
        for i in range(size):
            row[i] /= pivot
    for k in range(rank - 1, -1, -1):
        row, pivot = trial[k, :size], lower[k, k]
        for c in range(k + 1, rank):
            _eliminate(row, lower[c, k], trial[c])
        normals(state, noise)
        for i in range(size):
            row[i] = (row[i] + noise[i] * spread[i]) / pivot
            least[i] = min(least[i], row[i])
    for k in range(rank):
        row, values = trial[k], side.values[k, start:stop]
        for i in range(size):
            values[i] = row[i] if least[i] > 0 else values[i]
    count, wanted = 0, side.indices
    for i in range(size):
        wanted[count] = i
        count += not least[i] > 0
    return count


@helper
def draw_variance(state: Array, shape: float, scale: float, count: float, error: float) -> float:
    """σ² | rest ~ InvGamma(shape + count/2, scale + error/2)."""
    return (scale + error / 2) / max(gamma(state, shape + count / 2), 1e-100)


@helper
def draw_own_variances(state: Array, side: Factor, shape: float, scale: float, shared: float) -> float:
    """Draw σ²_i ~ InvGamma(TIE, TIE·shared) given the residuals, then return a new ``shared``.

    ``shared`` has the prior InvGamma(shape, scale).
    """
    for i in range(len(side.precision)):
        side.precision[i] = 1 / draw_variance(state, TIE, TIE * shared, side.counts[i], side.errors[i])
        side.spread[i] = 1 / math.sqrt(side.precision[i])
    power = TIE * len(side.precision) - shape
    return generalised_inverse_gaussian(state, power, TIE * total(side.precision), scale)


@helper
def draw_gaps(state: Array, grid: Grid, long: Factor, short: Factor, unit: float, even: bool, filled: Array) -> None:
    """Add noise to the model's values at the missing entries. ``even``: all precisions are one."""
    noise, spread, row = long.scratch[SPARE], 1 / math.sqrt(unit), 0
    for start in range(0, len(filled), min(len(noise), 1024)):
        values = filled[start : start + min(len(noise), 1024)]
        normals(state, noise[: len(values)])
        if not even:
            for g in range(len(values)):
                while grid.starts[row + 1] <= start + g:
                    row += 1
                noise[g] *= long.spread[row] * short.spread[grid.columns[start + g]]
        for g in range(len(values)):
            values[g] += noise[g] * spread


@helper
def follow_shear(side: Factor, k: int, c: int, step: float) -> None:
    """Keep C current after the other factor's row ``k`` has gained ``step`` times its row ``c``."""
    for p in range(len(side.gram)):
        side.gram[k, p] += step * side.gram[c, p]
    for p in range(len(side.gram)):
        side.gram[p, k] += step * side.gram[p, c]
