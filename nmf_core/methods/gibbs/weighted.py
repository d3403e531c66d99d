"""The conditionals where each entry has a precision of its own, so that each column has its own C.

They are the twins of those in :mod:`conditionals`.
"""

import math

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import cholesky
from nmf_core.compiled.random import normal
from nmf_core.compiled.weighted import pair
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.conditionals import COPY, SCORE, SPREAD, WeightedFactor


@helper
def standardise_row(side: WeightedFactor, k: int, unit: float, start: int, stop: int) -> None:
    """Write μ/s of row ``k``'s conditionals to ``scratch[SCORE]``, and s to ``scratch[SPREAD]``."""
    score, spread, cross = side.scratch[SCORE, start:stop], side.scratch[SPREAD, start:stop], side.cross[k, start:stop]
    for i in range(len(score)):
        score[i] = cross[i]
    for c in range(len(side.values)):
        if c != k:
            gram, values = side.grams[pair(k, c), start:stop], side.values[c, start:stop]
            for i in range(len(score)):
                score[i] -= gram[i] * values[i]
    own, rates = side.grams[pair(k, k), start:stop], side.rates[k, start:stop]
    for i in range(len(score)):
        spread[i] = 1 / math.sqrt(max(unit * own[i], 1e-200))
        score[i] = (score[i] * unit - rates[i]) * spread[i]


@helper
def draw_columns(state: Array, side: WeightedFactor, unit: float, square: Array) -> int:
    """Draw each column from its untruncated Gaussian, and keep it if non-negative. Lists and counts the others."""
    rank, count, spread = len(side.values), 0, 1 / math.sqrt(unit)
    trial = side.scratch[COPY:, 0]
    for i in range(side.values.shape[1]):
        for k in range(rank):
            for c in range(k + 1):
                square[k, c] = side.grams[pair(k, c), i]
        is_kept = side.held == 0 and cholesky(square, square)
        if is_kept:
            for k in range(rank):
                trial[k] = side.cross[k, i] - side.rates[k, i] / unit
                for c in range(k):
                    trial[k] -= square[k, c] * trial[c]
                trial[k] /= square[k, k]
            for k in range(rank - 1, -1, -1):
                for c in range(k + 1, rank):
                    trial[k] -= square[c, k] * trial[c]
                trial[k] = (trial[k] + normal(state) * spread) / square[k, k]
                is_kept = is_kept and trial[k] > 0
        if is_kept:
            for k in range(rank):
                side.values[k, i] = trial[k]
        else:
            side.indices[count], count = i, count + 1
    return count


@helper
def follow_shear(side: WeightedFactor, k: int, c: int, step: float) -> None:
    """Keep each C current after the other factor's row ``k`` has gained ``step`` times its row ``c``."""
    own, mixed, added = side.grams[pair(k, k)], side.grams[pair(k, c)], side.grams[pair(c, c)]
    for i in range(len(own)):
        own[i] = max(own[i] + step * (2 * mixed[i] + step * added[i]), 0.0)
    for p in range(len(side.values)):
        if p != k:
            row, added = side.grams[pair(k, p)], side.grams[pair(c, p)]
            for i in range(len(row)):
                row[i] += step * added[i]
