"""Copies of a chain's draws with unit-length bases in a steady order. The chain itself is left alone."""

import math
from typing import NamedTuple

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import dot
from nmf_core.compiled.products import row_products
from nmf_core.dataset import Array


class Tracker(NamedTuple):
    """Follows components through label switches: output ``k`` is the chain's component ``order[k]``."""

    reference: Array  # a running mean of the unit bases that favours recent draws
    order: Array
    seen: Array  # (1,): how many draws have been followed
    first_free: int  # components before this one have an identity and are never swapped
    lengths: Array
    likeness: Array
    features: Array  # the columns of the bases that diagnostics follow
    samples: Array  # and those of the weights


@helper
def follow(tracker: Tracker, bases: Array) -> None:
    """Swap labels until no swap brings the bases closer to the reference, then update the reference."""
    rank, order, likeness = len(bases), tracker.order, tracker.likeness
    for c in range(rank):
        tracker.lengths[c] = max(math.sqrt(dot(bases[c], bases[c])), 1e-150)
    tracker.seen[0] += 1
    period = 1 if bases.size < 2**15 else 8  # large bases are too well determined to swap from sweep to sweep
    if (tracker.seen[0] - 1) % period:
        return
    row_products(tracker.reference, bases, likeness)
    for c in range(rank):
        for k in range(rank):
            likeness[k, c] /= tracker.lengths[c]
    swapped = True
    while swapped:
        swapped = False
        for k in range(tracker.first_free, rank):
            for c in range(k + 1, rank):
                if (
                    likeness[k, order[c]] + likeness[c, order[k]]
                    > likeness[k, order[k]] + likeness[c, order[c]] + 1e-12
                ):
                    order[k], order[c], swapped = order[c], order[k], True
    share = 8 / ((tracker.seen[0] - 1) // period + 8)
    for k in range(rank):
        mean, basis, weight = tracker.reference[k], bases[order[k]], share / tracker.lengths[order[k]]
        for i in range(len(mean)):
            mean[i] = (1 - share) * mean[i] + weight * basis[i]


@helper
def write_rows(tracker: Tracker, factor: Array, power: float, out: Array) -> None:
    """Write a factor's rows in order, each times its basis's length to the given power."""
    for k in range(len(factor)):
        row, target = factor[tracker.order[k]], out[k]
        weight = tracker.lengths[tracker.order[k]] ** power
        for i in range(len(row)):
            target[i] = row[i] * weight


@helper
def write_probes(tracker: Tracker, bases: Array, weights: Array, out: Array) -> None:
    for k in range(len(bases)):
        own = tracker.order[k]
        for p in range(len(tracker.features)):
            out[k, p] = bases[own, tracker.features[p]] / tracker.lengths[own]
        for p in range(len(tracker.samples)):
            out[k, len(tracker.features) + p] = weights[own, tracker.samples[p]] * tracker.lengths[own]
