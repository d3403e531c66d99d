"""Gibbs moves within what the user knows about the amounts.

The prior is the usual one, given that the knowledge holds. Each move is one slice step along a line (Neal 2003, Annals
of Statistics 31(3)), whose ends keep entries non-negative and profiles unimodal. Purity is not a matter of ends, so
a step that would lose it is refused.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nmf_core.compiled import by_type, helper, inlined
from nmf_core.compiled.blocks import dot, scale
from nmf_core.compiled.purity import signal_share, write_sums
from nmf_core.compiled.random import exponential, uniform
from nmf_core.compiled.weighted import pair
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.conditionals import COPY, LONG, Factor, WeightedFactor
from nmf_core.methods.gibbs.moves import room, slide
from nmf_core.model.layouts import UNKNOWN, Limits

_BEFORE, _AFTER, _RUN = range(3)  # the rows of ``Within.neighbours``

_LEAST = 1e-150  # as for every entry of a chain
_MOST_TRIES = 100  # of a slice step; by then its bracket is narrower than rounding


class Free(NamedTuple):
    """Nothing is known of the amounts."""

    is_scalable: Array  # (rank,): the components that scale moves may touch


class Within(NamedTuple):
    """The limits, and one chain's scratch for keeping within them."""

    is_scalable: Array
    limits: Limits
    is_counts: bool  # a side's ``cross`` then holds its counts, and its scratch from row COPY on their exposures
    is_pinned: Array  # (rank,): some weight of the component is known
    neighbours: Array  # (3, samples): the one before in its run and the one after, or −1, and the run
    tops: Array  # (rank, runs): each profile's maximum
    sums: Array  # of each basis
    witnesses: Array  # (rank,): a sample in which each component was pure enough when last looked at
    saved: Array  # (2, samples)


def new_bounds(limits: Limits | None, rank: int, held: int, is_counts: bool) -> Free | Within:
    is_scalable = np.arange(rank) >= held
    if limits is None:
        return Free(is_scalable)
    is_pinned, samples = (limits.pinned != UNKNOWN).any(axis=1), limits.pinned.shape[1]
    neighbours = np.full((3, samples), -1)
    for run, places in enumerate(np.split(limits.order, limits.run_starts[1:-1])):
        neighbours[_BEFORE, places[1:]], neighbours[_AFTER, places[:-1]], neighbours[_RUN, places] = (
            places[:-1],
            places[1:],
            run,
        )
    return Within(
        is_scalable=is_scalable & ~is_pinned & (limits.total == 0),
        limits=limits,
        is_counts=is_counts,
        is_pinned=is_pinned,
        neighbours=neighbours,
        tops=np.zeros((rank, len(limits.run_starts) - 1)),
        sums=np.zeros(rank),
        witnesses=np.zeros(rank, np.int64),
        saved=np.zeros((2, samples)),
    )


@inlined
def _shared_terms(side: Factor, k: int, c: int, i: int) -> tuple[float, float]:
    return side.gram[k, c], side.precision[i]


@inlined
def _own_terms(side: WeightedFactor, k: int, c: int, i: int) -> tuple[float, float]:
    return side.grams[pair(k, c), i], 1.0


#: C_kc for column i, and the precision that multiplies both it and D.
_terms = by_type({Factor: _shared_terms, WeightedFactor: _own_terms})


@inlined
def _slope(side: Factor, k: int, i: int, unit: float) -> float:
    """Of the Gaussian log density in one entry."""
    rest = side.cross[k, i]
    for c in range(len(side.values)):
        rest -= _terms(side, k, c, i)[0] * side.values[c, i]
    return unit * _terms(side, k, k, i)[1] * rest - side.rates[k, i]


@inlined
def _slice_gaussian(state: Array, slope: float, curvature: float, low: float, high: float) -> float:
    """From t = 0, on exp(slope·t − curvature·t²/2), whose slice is known in closed form."""
    depth = exponential(state)
    far = abs(slope) + math.sqrt(slope * slope + 2 * curvature * depth) + 1e-300
    downhill, uphill = 2 * depth / far, min(far / max(curvature, 1e-300), 1e100)
    left, right = (max(low, -downhill), min(high, uphill)) if slope > 0 else (max(low, -uphill), min(high, downhill))
    return left + uniform(state) * (right - left)


@helper
def _slice_counts(
    state: Array, slope: float, gaining: tuple[float, float], losing: tuple[float, float], low: float, high: float
) -> float:
    """From t = 0, on exp(slope·t) (1 + t/a)^m (1 − t/b)^n, where ``gaining`` is (a, m) and ``losing`` (b, n)."""
    (a, m), (b, n), level = gaining, losing, -exponential(state)
    if high == math.inf:  # the density is log-concave, so a bracket may grow until it holds the whole slice
        high = (1 + m) / -slope
        while slope * high + m * math.log1p(high / a) > level:
            high *= 2
    for _ in range(_MOST_TRIES):
        t = low + uniform(state) * (high - low)
        if slope * t + (m * math.log1p(t / a) if m else 0.0) + (n * math.log1p(-t / b) if n else 0.0) > level:
            return t
        low, high = (t, high) if t < 0 else (low, t)
    return 0.0


@inlined
def _beside(within: Within, row: Array, i: int) -> tuple[float, float]:
    """The lower and the higher of a sample's neighbours. A run begins and ends at zero."""
    before, after = within.neighbours[_BEFORE, i], within.neighbours[_AFTER, i]
    left, right = row[before] if before >= 0 else 0.0, row[after] if after >= 0 else 0.0
    return min(left, right), max(left, right)


@inlined
def _leeway(within: Within, side: Factor, k: int, i: int, is_unimodal: bool) -> tuple[float, float]:
    """How far an entry may fall and rise. Only at or beside a profile's maximum may it become the maximum."""
    value = side.values[k, i]
    if not is_unimodal:
        return value, math.inf
    lower, higher = _beside(within, side.values[k], i)
    is_at_top = max(higher, value) >= within.tops[k, within.neighbours[_RUN, i]]
    return max(value - lower, 0.0), math.inf if is_at_top else max(higher - value, 0.0)


@helper
def _is_pure(within: Within, weights: Array) -> bool:
    """Whether each component is pure enough in some sample."""
    limits, samples = within.limits, weights.shape[1]
    if limits.purity > 0:
        for k in range(len(weights)):
            sample, tries = within.witnesses[k], 0
            while not (limits.is_bright[sample] and signal_share(weights, within.sums, k, sample) >= limits.purity):
                sample, tries = (sample + 1) % samples, tries + 1
                if tries == samples:
                    return False
            within.witnesses[k] = sample
    return True


@helper
def _move(
    within: Within, state: Array, side: Factor, weights: Factor, is_weights: bool, place: Any, unit: float
) -> None:
    """``place`` is (k, c, i): in column i, entry k gains what entry c loses times a ratio. If c = k, none loses."""
    (k, c, i), values, is_unimodal = place, side.values, is_weights and len(within.limits.order) > 0
    own, precision = _terms(side, k, k, i)
    mixed, other = _terms(side, k, c, i)[0], _terms(side, c, c, i)[0]
    # Without closure, the ratio is the one that the data resist least.
    ratio = 0.0 if c == k else 1.0 if within.limits.total > 0 else max(mixed / (other + 1e-300), 1e-100)
    (fall, rise), (other_fall, other_rise) = (
        _leeway(within, side, k, i, is_unimodal),
        _leeway(within, side, c, i, is_unimodal),
    )
    low, high = (-fall, rise) if c == k else (-min(fall, other_rise / ratio), min(rise, other_fall / ratio))
    if within.is_counts:
        slope = ratio * (side.rates[c, i] + side.scratch[COPY + c, i]) - side.rates[k, i] - side.scratch[COPY + k, i]
        losing = values[c, i], side.cross[c, i] if c != k else 0.0
        t = _slice_counts(state, slope, (values[k, i], side.cross[k, i]), losing, low, high)
    else:
        curvature = unit * precision * max(own - ratio * (2 * mixed - ratio * other), 0.0)
        t = _slice_gaussian(state, _slope(side, k, i, unit) - ratio * _slope(side, c, i, unit), curvature, low, high)
    gaining, losing_value, basis_sum = values[k, i], values[c, i], within.sums[k]
    values[c, i] = max(losing_value - ratio * t, _LEAST)
    values[k, i] = max(gaining + t, _LEAST)
    within.sums[k] += 0.0 if is_weights else t
    if not _is_pure(within, weights.values):
        values[c, i], values[k, i], within.sums[k] = losing_value, gaining, basis_sum
        return
    for moved, its_rise in ((k, rise), (c, other_rise)):
        if is_unimodal and its_rise == math.inf:
            within.tops[moved, within.neighbours[_RUN, i]] = max(values[moved, i], _beside(within, values[moved], i)[1])


@helper
def _find_tops(within: Within, weights: Array) -> None:
    limits = within.limits
    for k in range(len(weights)):
        for run in range(len(limits.run_starts) - 1):
            top = 0.0
            for p in range(limits.run_starts[run], limits.run_starts[run + 1]):
                top = max(top, weights[k, limits.order[p]])
            within.tops[k, run] = top


@helper
def _draw_within(within: Within, chain: Any, which: int, unit: float, start: int, stop: int) -> bool:
    side, is_weights = chain.long if which == LONG else chain.short, (which == LONG) != chain.bases_are_long
    bases, weights = (chain.long, chain.short) if chain.bases_are_long else (chain.short, chain.long)
    limits, state, rank = within.limits, chain.state, len(side.values)
    if not is_weights and limits.purity == 0:
        return False
    if start == 0:
        write_sums(bases.values, within.sums)
        _find_tops(within, weights.values)
    for i in range(start, stop):
        for k in range(side.held, rank):
            if is_weights and limits.pinned[k, i] != UNKNOWN:
                continue
            if not (is_weights and limits.total > 0):
                _move(within, state, side, weights, is_weights, (k, k, i), unit)
            if is_weights and rank > 1 and (limits.total > 0 or not within.is_counts):
                c = (k + 1 + int(uniform(state) * (rank - 1))) % rank
                if limits.pinned[c, i] == UNKNOWN:
                    _move(within, state, side, weights, is_weights, (k, c, i), unit)
    return True


@helper
def _leave_to_others(free: Free, chain: Any, which: int, unit: float, start: int, stop: int) -> bool:
    return False


#: Draws some columns of the long (0) or the short (1) factor if limits bear on it, and says whether it did.
draw_within = by_type({Free: _leave_to_others, Within: _draw_within})


@helper
def _is_unimodal(limits: Limits, row: Array) -> bool:
    for run in range(len(limits.run_starts) - 1):
        has_fallen = False
        for p in range(limits.run_starts[run] + 1, limits.run_starts[run + 1]):
            step = row[limits.order[p]] - row[limits.order[p - 1]]
            if has_fallen and step > 0:
                return False
            has_fallen = has_fallen or step < 0
    return True


@helper
def shear_within(within: Within, state: Array, bases: Factor, weights: Factor, k: int, c: int) -> None:
    """Basis k gains t × basis c, and weights c lose t × weights k, which keeps WH.

    Under closure, weights k then grow by g = 1 + t to keep the sums, and basis k shrinks by g. That has the Jacobian
    g^(samples − features), and t is uniform where the measure of the group is dt / g.
    """
    w, h, is_closed = bases.values, weights.values, within.limits.total > 0
    if k < bases.held or within.is_pinned[c] or (is_closed and within.is_pinned[k]):
        return
    write_sums(w, within.sums)
    low, high = max(-room(w[k], -1.0, w[c]), -1.0 if is_closed else -1e100), min(room(h[c], -1.0, h[k]), 1e100)
    own, added, own_sum = dot(bases.rates[k], w[k]), dot(bases.rates[k], w[c]), within.sums[k]
    taken, grown, level = dot(weights.rates[c], h[k]), dot(weights.rates[k], h[k]), -exponential(state)
    for j in range(h.shape[1]):
        within.saved[0, j], within.saved[1, j] = h[k, j], h[c, j]
    for _ in range(_MOST_TRIES):
        t = low + uniform(state) * (high - low)
        g = 1 + t if is_closed else 1.0
        gain = own - (own + t * added) / g + t * taken - (g - 1) * grown + (h.shape[1] - w.shape[1] - 1) * math.log(g)
        if gain > level:
            slide(h[c], -t, h[k])
            scale(h[k], g)
            within.sums[k] = (own_sum + t * within.sums[c]) / g
            if _is_unimodal(within.limits, h[c]) and _is_pure(within, h):
                slide(w[k], t, w[c])
                scale(w[k], 1 / g)
                return
            for j in range(h.shape[1]):
                h[k, j], h[c, j] = within.saved[0, j], within.saved[1, j]
        low, high = (t, high) if t < 0 else (low, t)
