"""A walk by shears through the factorisations of one product that noise cannot tell from non-negative ones.

The shear (k, c, t) adds t × basis c to basis k, and takes t × weights k from weights c. Each step goes as far as
the tests in :func:`_is_allowed` let it, and the envelope of those ends is the band.
"""

import math
from typing import NamedTuple

from nmf_core.compiled import helper, inlined, kernel
from nmf_core.compiled.blocks import dot, scale
from nmf_core.compiled.random import uniform
from nmf_core.dataset import Array

_SHORTEST, _LONGEST, _HALVINGS = 1e-7, 1e2, 11  # of a shear; halving its logarithm's range finds its end to 1%
_LEANING = 0.8  # within a round each pair mostly goes one way, which carries the walk into corners
_SHORT_STEPS = 0.2  # the share that stop anywhere on their way, since an entry of a unit basis may peak between ends
_ASTRAY = 10.0  # times the squares of the better start: three times as far below zero
_MOST_DOUBT = 0.95  # a standard that noise could hide leaves amounts unbounded; their band then ends 20 times up
_POOLS = 20  # of samples in a run, for the second look at its valleys
#: The rows of ``Rules.allowances``: how badly a component may fail each test, since it did at the start.
BASES_BELOW, WEIGHTS_BELOW, VALLEY, MISS, IMPURITY, TESTS = range(6)


class Side(NamedTuple):
    """One factor. Its entries are divided by their ``level``, so that a whole row has one standard error."""

    values: Array  # (rank, size)
    covariance: Array  # (rank, rank)
    level: Array
    envelope: Array  # (lower or upper, rank, size), in the units of ``values``


class Walker(NamedTuple):
    """A factorisation with bases of unit length, and what is kept current beside it."""

    bases: Side
    weights: Side
    gram: Array  # of the bases
    sums: Array  # of each basis
    cosines: Array  # (rank, rank): of each basis that is shown with each of these
    scales: Array  # the amount in a weight of one; 0 where amounts are not defined
    amounts: Array  # their envelope, like the weights'; empty if none are defined
    angles: Array  # the largest so far from the basis shown, with its noise, in radians
    leanings: Array  # scratch, (pairs,)
    state: Array  # of the random generator


class Rules(NamedTuple):
    """What a factorisation must meet. Samples are in order of their runs."""

    z: float  # standard errors that the level stands for
    allowances: Array  # (5, rank)
    least: Array  # (2, rank): the first two allowances shrink as the walk improves, but no further than this
    largest_error: float  # of a weight: a typical sample's length
    closure: bool
    run_starts: Array  # for unimodal profiles, where each run begins and the last ends; else empty
    purity_gains: Array  # level / total signal of each sample, and 0 for a dim one; empty if purity is not known
    known_starts: Array  # component k has ``known_amounts[known_starts[k] : known_starts[k + 1]]``
    known_samples: Array
    known_amounts: Array  # divided by their samples' levels


@helper
def _error(side: Side, k: int, c: int, t: float) -> float:
    """The standard error of row k plus t × row c."""
    own, mixed, added = side.covariance[k, k], side.covariance[k, c], side.covariance[c, c]
    return math.sqrt(max(own + t * (2 * mixed + t * added), 1e-30))


@helper
def chi_squared_limit(count: float, z: float) -> float:
    """The most that unit noise gives a sum of ``count`` squares."""
    return count + z * math.sqrt(2 * count) + z * z


@helper
def _below(side: Side, k: int, c: int, t: float, z: float) -> float:
    """The squares of the row's negative entries in standard errors, over the most that noise gives so many zeros."""
    row, added, squares, count = side.values[k], side.values[c], 0.0, 0.0
    for i in range(len(row)):
        value = row[i] + t * added[i]
        squares += value * value if value < 0 else 0.0
        count += 1.0 if value < 0 else 0.0
    return squares / (_error(side, k, c, t) ** 2 * chi_squared_limit(count, z))


@inlined
def _pooled(side: Side, k: int, c: int, t: float, first: int, size: int) -> tuple[float, float]:
    """The mean of some neighbouring entries of row k plus t × row c, and the level of its standard error."""
    value, squares = 0.0, 0.0
    for i in range(first, first + size):
        value += (side.values[k, i] + t * side.values[c, i]) * side.level[i]
        squares += side.level[i] ** 2
    return value / size, math.sqrt(squares) / size


@helper
def _deepest(side: Side, k: int, c: int, t: float, first: int, count: int, size: int) -> float:
    """The deepest valley among ``count`` pools of ``size`` samples, over its level."""
    top, peak, deepest = -math.inf, 0, 0.0
    for i in range(count):
        value = _pooled(side, k, c, t, first + i * size, size)[0]
        if value > top:
            top, peak = value, i
    for start, step in ((0, 1), (count - 1, -1)):
        rim, rim_level = -math.inf, 1.0
        for i in range(start, peak, step):
            value, level = _pooled(side, k, c, t, first + i * size, size)
            if value > rim:
                rim, rim_level = value, level
            deepest = max(deepest, 2 * (rim - value) / (rim_level + level))
    return deepest


@helper
def _valley(side: Side, rules: Rules, k: int, c: int, t: float) -> float:
    """The deepest valley within a run, in standard errors, over the deepest that noise digs in a flat stretch."""
    worst = 0.0
    for run in range(len(rules.run_starts) - 1):
        first, samples = rules.run_starts[run], rules.run_starts[run + 1] - rules.run_starts[run]
        for size in (1, max(samples // _POOLS, 2)):  # a broad, shallow valley shows only in means of several samples
            count = samples // size
            of_noise = max(2 * math.sqrt(2 * math.log(count + 1)) + rules.z - 3, 1.0)
            worst = max(worst, _deepest(side, k, c, t, first, count, size) / of_noise if count > 2 else 0.0)
    return worst / _error(side, k, c, t)


@helper
def _calibration(side: Side, rules: Rules, k: int, c: int, t: float) -> tuple[float, float]:
    """The amount in a weight of one that the known amounts imply, and the share by which noise could move its inverse.

    Both are 0 if no known amount is above zero.
    """
    squares, products = 0.0, 0.0
    for p in range(rules.known_starts[k], rules.known_starts[k + 1]):
        i, amount = rules.known_samples[p], rules.known_amounts[p]
        squares += amount * amount
        products += amount * (side.values[k, i] + t * side.values[c, i])
    leeway = rules.z * _error(side, k, c, t) * math.sqrt(squares)
    products = max(products, leeway / _MOST_DOUBT, 1e-30)
    return squares / products, leeway / products


@helper
def _miss(side: Side, rules: Rules, k: int, c: int, t: float, closure_scale: float) -> float:
    """The squared misses of the known amounts in standard errors, over the most that noise gives."""
    amount_scale = max(closure_scale if rules.closure else _calibration(side, rules, k, c, t)[0], 1e-30)
    first, stop, squares = rules.known_starts[k], rules.known_starts[k + 1], 0.0
    for p in range(first, stop):
        i = rules.known_samples[p]
        squares += (side.values[k, i] + t * side.values[c, i] - rules.known_amounts[p] / amount_scale) ** 2
    return squares / (_error(side, k, c, t) ** 2 * chi_squared_limit(stop - first, rules.z))


@helper
def _largest_share(side: Side, rules: Rules, k: int, c: int, t: float) -> float:
    """Of any sample's signal, were the basis to sum to one."""
    row, added, largest = side.values[k], side.values[c], 0.0
    for i in range(len(rules.purity_gains)):
        share = (row[i] + t * added[i]) * rules.purity_gains[i]
        largest = share if share > largest else largest
    return largest


@helper
def _is_allowed(walker: Walker, rules: Rules, k: int, c: int, t: float, own_share: float) -> bool:
    weights, allowed, scales = walker.weights, rules.allowances, walker.scales
    # As bases grow alike their errors swell and excuse anything, so a walk stops where an error is all the signal.
    if _error(weights, c, k, -t) > max(rules.largest_error, _error(weights, c, c, 0.0)):
        return False
    length = math.sqrt(max(walker.gram[k, k] + t * (2 * walker.gram[k, c] + t * walker.gram[c, c]), 0.0))
    if _error(weights, k, k, 0.0) * length > max(rules.largest_error, _error(weights, k, k, 0.0)):
        return False
    if rules.closure and scales[k] + t * scales[c] <= 0:
        return False
    if len(rules.purity_gains) and 1 - own_share * (walker.sums[k] + t * walker.sums[c]) > allowed[IMPURITY, k]:
        return False
    if (
        _below(walker.bases, k, c, t, rules.z) > allowed[BASES_BELOW, k]
        or _below(weights, c, k, -t, rules.z) > allowed[WEIGHTS_BELOW, c]
        or _miss(weights, rules, c, k, -t, scales[c]) > allowed[MISS, c]
        or (rules.closure and _miss(weights, rules, k, k, 0.0, scales[k] + t * scales[c]) > allowed[MISS, k])
    ):
        return False
    if len(rules.purity_gains) and 1 - _largest_share(weights, rules, c, k, -t) * walker.sums[c] > allowed[IMPURITY, c]:
        return False
    return _valley(weights, rules, c, k, -t) <= allowed[VALLEY, c]


@helper
def _add_row(matrix: Array, k: int, c: int, t: float) -> None:
    row, added = matrix[k], matrix[c]
    for i in range(len(row)):
        row[i] += t * added[i]


@helper
def _follow(square: Array, k: int, c: int, t: float) -> None:
    """Keep a covariance or a Gram matrix current after row k has gained t × row c. With c = k, that rescales it."""
    _add_row(square, k, c, t)
    for p in range(len(square)):
        square[p, k] += t * square[p, c]


@helper
def _shear(walker: Walker, rules: Rules, k: int, c: int, t: float) -> None:
    bases, weights = walker.bases, walker.weights
    _add_row(weights.values, c, k, -t)
    _follow(weights.covariance, c, k, -t)
    if rules.closure:
        walker.scales[k] += t * walker.scales[c]
    shrink = 1 / math.sqrt(walker.gram[k, k] + t * (2 * walker.gram[k, c] + t * walker.gram[c, c]))
    for other, step in ((c, t), (k, shrink - 1)):
        _add_row(bases.values, k, other, step)
        _follow(bases.covariance, k, other, step)
        _follow(walker.gram, k, other, step)
        walker.sums[k] += step * walker.sums[other]
        for p in range(len(walker.cosines)):
            walker.cosines[p, k] += step * walker.cosines[p, other]
    scale(weights.values[k], 1 / shrink)
    _follow(weights.covariance, k, k, 1 / shrink - 1)
    walker.scales[k] *= shrink
    calibration = _calibration(weights, rules, c, c, 0.0)[0]
    if calibration > 0 and not rules.closure:
        walker.scales[c] = calibration


@helper
def _tighten(side: Side, rules: Rules, test: int, k: int) -> None:
    if rules.allowances[test, k] > rules.least[test, k]:
        rules.allowances[test, k] = max(_below(side, k, k, 0.0, rules.z) * (1 + 1e-9), rules.least[test, k])


@helper
def _widen(envelope: Array, k: int, row: Array, margin: float, factor: float) -> None:
    lower, upper = envelope[0, k], envelope[1, k]
    for i in range(len(row)):
        low, high = (row[i] - margin) * factor, (max(row[i], 0.0) + margin) * factor
        lower[i], upper[i] = low if low < lower[i] else lower[i], high if high > upper[i] else upper[i]


@helper
def _record(walker: Walker, rules: Rules, k: int, with_basis: bool) -> None:
    bases, weights, z = walker.bases, walker.weights, rules.z
    margin = z * _error(weights, k, k, 0.0)
    _widen(weights.envelope, k, weights.values[k], margin, 1.0)
    if len(walker.amounts):
        scale_now, doubt = _calibration(weights, rules, k, k, 0.0)
        if rules.closure or scale_now == 0:
            scale_now, doubt = walker.scales[k], 0.0
        for factor in (scale_now / (1 + doubt), scale_now / (1 - doubt)):
            _widen(walker.amounts, k, weights.values[k], margin, factor)
    if with_basis:
        error = _error(bases, k, k, 0.0)
        _widen(bases.envelope, k, bases.values[k], z * error, 1.0)
        noise = error * math.sqrt(
            dot(bases.level, bases.level) * chi_squared_limit(len(bases.level), z) / len(bases.level)
        )
        angle = math.hypot(math.acos(max(min(walker.cosines[k, k], 1.0), -1.0)), noise)
        walker.angles[k] = max(walker.angles[k], angle)


@helper
def _arrive(walker: Walker, rules: Rules) -> bool:
    """Record every component, unless the walk still strays much further below zero than it has to."""
    for k in range(len(walker.sums)):
        for test in (BASES_BELOW, WEIGHTS_BELOW):
            if rules.allowances[test, k] > _ASTRAY * rules.least[test, k]:
                return False
    for k in range(len(walker.sums)):
        _record(walker, rules, k, True)
    return True


@kernel
def judge(walker: Walker, rules: Rules, failures: Array) -> None:
    """Write how the start fares in each test, shaped like ``rules.allowances``."""
    weights = walker.weights
    for k in range(len(walker.sums)):
        failures[BASES_BELOW, k] = _below(walker.bases, k, k, 0.0, rules.z)
        failures[WEIGHTS_BELOW, k] = _below(weights, k, k, 0.0, rules.z)
        failures[VALLEY, k] = _valley(weights, rules, k, k, 0.0)
        failures[MISS, k] = _miss(weights, rules, k, k, 0.0, walker.scales[k])
        failures[IMPURITY, k] = 1 - _largest_share(weights, rules, k, k, 0.0) * walker.sums[k]


@kernel
def walk(walker: Walker, rules: Rules, pairs: Array, rounds: int, steps_a_round: int) -> None:
    """Shear random ones of the ``pairs`` (k, c), and widen the envelopes."""
    state, leanings, has_arrived = walker.state, walker.leanings, _arrive(walker, rules)
    for _ in range(rounds):
        for p in range(len(pairs)):
            leanings[p] = 1.0 if uniform(state) < 0.5 else -1.0
        for _ in range(steps_a_round):
            p = int(uniform(state) * len(pairs))
            k, c, sign = pairs[p, 0], pairs[p, 1], leanings[p] if uniform(state) < _LEANING else -leanings[p]
            allowed, refused, own_share = _SHORTEST, _LONGEST, _largest_share(walker.weights, rules, k, k, 0.0)
            for _ in range(_HALVINGS):
                t = math.sqrt(allowed * refused)
                allowed, refused = (
                    (t, refused) if _is_allowed(walker, rules, k, c, sign * t, own_share) else (allowed, t)
                )
            if allowed > _SHORTEST:
                allowed *= uniform(state) if uniform(state) < _SHORT_STEPS else 1.0
                _shear(walker, rules, k, c, sign * allowed)
                _tighten(walker.bases, rules, BASES_BELOW, k)
                _tighten(walker.weights, rules, WEIGHTS_BELOW, c)
                if has_arrived:
                    _record(walker, rules, k, True)
                    _record(walker, rules, c, False)
                else:
                    has_arrived = _arrive(walker, rules)
