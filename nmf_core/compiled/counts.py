"""Passes over counts that visit only those above zero, and the gaps."""

import math

import numpy as np

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.blocks import dot, total
from nmf_core.dataset import Array
from nmf_core.model.layouts import Counts, Lines

LEAST_MEAN = 1e-30  # keeps a count that the model gives no chance from an infinite cost
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def log(x: float) -> float:
    """log x for positive x, in a form that vectorises, which the C library's does not."""
    word = np.float64(x).view(np.int64)
    exponent = (word - _ROOT_HALF) >> 52
    mantissa = np.int64(word - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17 + q / 19))))
    return np.int32(exponent) * math.log(2) + 2 * s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail))))


@helper
def line_means(places: Array, own: Array, line: int, other: Array, means: Array) -> None:
    """Write the model's values at some ``places`` of one line, whose factor is ``own``."""
    for p in range(len(places)):
        means[p] = 0.0
    for k in range(len(own)):
        weight, row = own[k, line], other[k]
        for p in range(len(places)):
            means[p] += weight * row[places[p]]


@inlined
def exposure(lines: Lines, line: int, row: Array, whole: float) -> float:
    """The sum of ``row`` over a line's observed places, given its ``whole`` sum."""
    for g in range(lines.gap_starts[line], lines.gap_starts[line + 1]):
        whole -= row[lines.gap_places[g]]
    return max(whole, 0.0)


@helper
def losses(data: Counts, long: Array, short: Array, means: Array) -> tuple[float, float]:
    """The divergence Σ v log(v/μ) − v + μ, and the squared error, over the observed entries."""
    lines, divergence, error = data.long, 0.0, data.energy
    for k in range(len(long)):  # as if every entry were an observed zero
        divergence += total(long[k]) * total(short[k])
        for c in range(k + 1):
            error += (1 if c == k else 2) * dot(long[k], long[c]) * dot(short[k], short[c])
    for line in range(long.shape[1]):
        values = lines.values[lines.starts[line] : lines.starts[line + 1]]
        line_means(lines.places[lines.starts[line] : lines.starts[line + 1]], long, line, short, means)
        for p in range(len(values)):
            divergence += values[p] * (log(values[p] / max(means[p], LEAST_MEAN)) - 1)
            error -= 2 * values[p] * means[p]
        gaps = lines.gap_places[lines.gap_starts[line] : lines.gap_starts[line + 1]]
        line_means(gaps, long, line, short, means)
        for p in range(len(gaps)):
            divergence -= means[p]
            error -= means[p] ** 2
    return max(divergence, 0.0), max(error, 0.0)
