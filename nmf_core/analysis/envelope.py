"""A walk through the factorisations that have the same product as a given one."""

import math

from nmf_core.compiled import helper, kernel
from nmf_core.compiled.blocks import dot, scale
from nmf_core.compiled.random import uniform
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.moves import room, slide


@helper
def _widen(row: Array, lower: Array, upper: Array) -> None:
    for i in range(len(row)):
        lower[i], upper[i] = min(lower[i], row[i]), max(upper[i], row[i])


@kernel
def walk(state: Array, weights: Array, bases: Array, pairs: Array, weights_range: Array, bases_range: Array) -> None:
    """Shear each pair (k, c) in turn, mostly as far as it goes, and widen the (lower, upper) ranges."""
    for step in range(len(pairs)):
        k, c = pairs[step, 0], pairs[step, 1]
        chance = uniform(state)
        limit = room(weights[c], -1.0, weights[k]) if chance < 0.5 else -room(bases[k], -1.0, bases[c])
        t = limit * min(8 * abs(chance - 0.5), 1.0)
        if abs(t) < 1e6:
            slide(bases[k], t, bases[c])
            slide(weights[c], -t, weights[k])
            length = math.sqrt(dot(bases[k], bases[k]))
            scale(bases[k], 1 / length)
            scale(weights[k], length)
            _widen(bases[k], bases_range[0, k], bases_range[1, k])
            _widen(weights[k], weights_range[0, k], weights_range[1, k])
            _widen(weights[c], weights_range[0, c], weights_range[1, c])
