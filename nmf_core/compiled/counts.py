"""Passes over counts that visit only those above zero, and the gaps."""

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.blocks import dot, total
from nmf_core.compiled.logarithm import log
from nmf_core.dataset import Array
from nmf_core.model.layouts import Counts, Lines

LEAST_MEAN = 1e-30  # keeps a count that the model gives no chance from an infinite cost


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
def empty_losses(data: Counts, long: Array, short: Array) -> tuple[float, float]:
    """The terms of :func:`losses` that need no entry: as if each were an observed zero, plus the data's energy."""
    divergence, error = 0.0, data.energy
    for k in range(len(long)):
        divergence += total(long[k]) * total(short[k])
        for c in range(k + 1):
            error += (1 if c == k else 2) * dot(long[k], long[c]) * dot(short[k], short[c])
    return divergence, error


@helper
def count_losses(values: Array, means: Array) -> tuple[float, float]:
    """What some counts above zero add to :func:`empty_losses`."""
    divergence = error = 0.0
    for p in range(len(values)):
        divergence += values[p] * (log(values[p] / max(means[p], LEAST_MEAN)) - 1)
        error -= 2 * values[p] * means[p]
    return divergence, error


@helper
def line_losses(lines: Lines, long: Array, short: Array, first: int, stop: int, means: Array) -> tuple[float, float]:
    """What the counts and the gaps of some lines add to :func:`empty_losses`."""
    divergence = error = 0.0
    for line in range(first, stop):
        line_means(lines.places[lines.starts[line] : lines.starts[line + 1]], long, line, short, means)
        own_divergence, own_error = count_losses(lines.values[lines.starts[line] : lines.starts[line + 1]], means)
        divergence, error = divergence + own_divergence, error + own_error
        gaps = lines.gap_places[lines.gap_starts[line] : lines.gap_starts[line + 1]]
        line_means(gaps, long, line, short, means)
        for p in range(len(gaps)):
            divergence -= means[p]
            error -= means[p] ** 2
    return divergence, error


@helper
def losses(data: Counts, long: Array, short: Array, means: Array) -> tuple[float, float]:
    """The divergence Σ v log(v/μ) − v + μ, and the squared error, over the observed entries."""
    empty, added = empty_losses(data, long, short), line_losses(data.long, long, short, 0, long.shape[1], means)
    return max(empty[0] + added[0], 0.0), max(empty[1] + added[1], 0.0)
