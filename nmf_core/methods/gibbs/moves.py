"""Moves along the directions that leave WH unchanged, where plain Gibbs crawls.

Each is an exact draw along a line, so each leaves the posterior as it is. docs/methods.md derives them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nmf_core.compiled import by_type, helper, inlined
from nmf_core.compiled.blocks import dot, scale
from nmf_core.compiled.random import bounded_exponential, exponential, generalised_inverse_gaussian, uniform
from nmf_core.dataset import Array
from nmf_core.methods.gibbs import conditionals, weighted
from nmf_core.methods.gibbs.conditionals import SCORE, SPARE, SPREAD, Factor, WeightedFactor, draw_row

standardise_row = by_type({Factor: conditionals.standardise_row, WeightedFactor: weighted.standardise_row})
_follow_shear = by_type({Factor: conditionals.follow_shear, WeightedFactor: weighted.follow_shear})

_LOW, _HIGH, _KNOTS = -36.0, 8.0, 32  # log Φ is tabulated on this range, at so many knots a unit


def _log_cdf_table() -> Array:
    """Cubic Hermite pieces, good to 1e-9: a row of coefficients for each interval."""
    z = np.arange(_LOW * _KNOTS, _HIGH * _KNOTS + 1) / _KNOTS
    value = np.log([math.erfc(-x / math.sqrt(2)) / 2 for x in z])
    slope = np.exp(-(z**2) / 2 - value) / math.sqrt(2 * math.pi) / _KNOTS
    rise, left, right = np.diff(value), slope[:-1], slope[1:]
    return np.column_stack([value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise])


_TABLE = _log_cdf_table()


@inlined
def log_cdf(z: float) -> float:
    """log Φ(z)."""
    if z > _LOW:
        position = (min(z, _HIGH - 1e-9) - _LOW) * _KNOTS
        piece = np.uint32(position)
        t = position - piece
        return _TABLE[piece, 0] + t * (_TABLE[piece, 1] + t * (_TABLE[piece, 2] + t * _TABLE[piece, 3]))
    inverse = 1 / (z * z)
    return -0.5 * z * z - math.log(-z * math.sqrt(2 * math.pi)) - inverse * (1 - inverse * (2.5 - 12.3 * inverse))


@helper
def room(row: Array, weight: float, direction: Array) -> float:
    """The largest t for which ``row + t·weight·direction`` stays non-negative; infinite if there is none."""
    steepest: Any = 0  # non-negative floats order as their bits do, and an integer maximum vectorises
    for i in range(len(row)):
        steepest = max(steepest, np.float64(-weight * direction[i] / max(row[i], 1e-150)).view(np.int64))
    return 1 / np.int64(steepest).view(np.float64)


@helper
def slide(row: Array, t: float, direction: Array) -> None:
    for i in range(len(row)):
        row[i] = max(row[i] + t * direction[i], 1e-150)


@helper
def scale_move(state: Array, one: Factor, two: Factor, k: int) -> None:
    """one_k ← c·one_k and two_k ← two_k / c."""
    power = one.values.shape[1] - two.values.shape[1]
    a, b = dot(one.rates[k], one.values[k]), dot(two.rates[k], two.values[k])
    factor = generalised_inverse_gaussian(state, float(power), a, b)
    scale(one.values[k], factor)
    scale(two.values[k], 1 / factor)


class Line(NamedTuple):
    """The shear two_c ← two_c − t·(u·two_a + v·two_b), one_a ← one_a + t·u·one_c, one_b ← one_b + t·v·one_c."""

    c: int
    a: int
    b: int
    u: float
    v: float
    tilt: float  # λ: how fast the priors' log density falls with t
    low: float  # the range of t that keeps ``one`` non-negative
    high: float


@helper
def line_through(one: Factor, two: Factor, c: int, a: int, b: int, direction: Array) -> Line:
    """The plain shear if ``a == b``; else the blend of two along which the priors are level.

    The priors press a component into a corner of the non-negative region. Where that leaves it a long,
    thin edge to lie on, plain shears zigzag and the level one runs along it. Nothing that sets the
    direction changes along the line. Writes u·two_a + v·two_b to ``direction``.
    """
    tilt = dot(one.rates[a], one.values[c]) - dot(two.rates[c], two.values[a])
    u, v = 1.0, 0.0
    if a != b:
        u = dot(one.rates[b], one.values[c]) - dot(two.rates[c], two.values[b])
        size = abs(u) + abs(tilt) + 1e-300
        u, v, tilt = u / size, -tilt / size, 0.0
    first, second = two.values[a], two.values[b]
    for j in range(len(direction)):
        direction[j] = u * first[j] + v * second[j]
    low, high = -math.inf, math.inf
    for k, weight in ((a, u), (b, v)):
        if weight > 0:
            low = max(low, -room(one.values[k], -weight, one.values[c]))
        elif weight < 0:
            high = min(high, room(one.values[k], weight, one.values[c]))
    return Line(c=c, a=a, b=b, u=u, v=v, tilt=tilt, low=low, high=high)


@helper
def shear(state: Array, one: Factor, two: Factor, c: int, a: int, b: int) -> float:
    """Draw t along a line, where the density is exp(−λt). Returns t² ‖direction‖²."""
    direction = two.scratch[SPARE]
    line = line_through(one, two, c, a, b, direction)
    low = line.low if a == b else max(line.low, -room(two.values[c], 1.0, direction))
    t = bounded_exponential(state, line.tilt, low, min(line.high, room(two.values[c], -1.0, direction)))
    if not abs(t) < 1e100:
        return 0.0
    slide(one.values[a], t * line.u, one.values[c])
    if a != b:
        slide(one.values[b], t * line.v, one.values[c])
    slide(two.values[c], -t, direction)
    return t * t * dot(direction, direction)


@helper
def _log_density(t: float, tilt: float, near: Array, count: int) -> float:
    result, score, speed = -tilt * t, near[0], near[1]
    for j in range(count):
        result += log_cdf(score[j] - t * speed[j])
    return result


@helper
def _slice_sample(state: Array, line: Line, score: Array, speed: Array, near: Array) -> float:
    """From t = 0, one slice step on exp(−λt) Π Φ(score − t·speed).

    The density is log-concave, so its slice is one interval. Once the bracket holds all of it, shrinking
    draws from it uniformly, and the first width may depend on the state.
    """
    for j in range(len(score)):
        near[0, j], near[1, j] = max(score[j], 0.0) + 2, abs(speed[j])
    width, depth = min(room(near[0], -1.0, near[1]), 1e50), exponential(state)
    left, right, count, level = max(-width, line.low), min(width, line.high), 0, 0.0
    for _ in range(200):
        count = 0
        for j in range(len(score)):  # gather the entries whose Φ differs from 1 somewhere in the bracket
            near[0, count], near[1, count] = score[j], speed[j]
            count += score[j] - max(left * speed[j], right * speed[j]) < _HIGH
        level = _log_density(0.0, line.tilt, near, count) - depth
        short_left = left > line.low and _log_density(left, line.tilt, near, count) > level
        short_right = right < line.high and _log_density(right, line.tilt, near, count) > level
        if not (short_left or short_right):
            break
        left, right = (
            max(left * (4 if short_left else 1), line.low),
            min(right * (4 if short_right else 1), line.high),
        )
    for _ in range(200):
        t = left + uniform(state) * (right - left)
        if _log_density(t, line.tilt, near, count) > level:
            return t
        left, right = (t, right) if t < 0 else (left, t)
    return 0.0


@helper
def collapsed_shear(state: Array, one: Factor, two: Factor, c: int, a: int, b: int, unit: float) -> float:
    """A shear with two_c integrated out and then redrawn. Keeps ``two``'s products current.

    Returns the squared jump in units of a plain Gibbs step.
    """
    size = two.values.shape[1]
    standardise_row(two, c, unit, 0, size)
    score, spread, speed = two.scratch[SCORE], two.scratch[SPREAD], two.values[c]  # the row to redraw is scratch
    line = line_through(one, two, c, a, b, speed)
    for j in range(size):
        speed[j] /= spread[j]
    t = _slice_sample(state, line, score, speed, two.scratch[SPARE:])
    jump = t * t * dot(speed, speed)
    for j in range(size):
        score[j] -= t * speed[j]
    draw_row(state, two, c, 0, size, size)
    for k, step in ((a, t * line.u), (b, t * line.v)):
        if step != 0:
            slide(one.values[k], step, one.values[c])
            cross, added = two.cross[k], two.cross[c]
            for j in range(size):
                cross[j] += step * added[j]
            _follow_shear(two, k, c, step)
    return jump
