"""The weights' half-step within what the user knows. It starts anywhere, and ends within the limits.

Each sample's cost is a quadratic, given by the side's ``grams`` and ``cross``. Without unimodality the samples are
apart, and each is solved exactly. With it, each component's profile is solved in turn.
"""

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.blocks import copy
from nmf_core.compiled.purity import signal_share, write_sums
from nmf_core.compiled.unimodal import fit_unimodal
from nmf_core.compiled.weighted import pair
from nmf_core.methods.descent.exact import solve_column
from nmf_core.methods.descent.weighted import fitted
from nmf_core.methods.descent.work import MULTIPLICATIVE, Side, Work
from nmf_core.model.layouts import UNKNOWN, Constrained

#: An equation is a penalty so many times stiffer than the data (Heinz & Chang 2001). More would cost digits.
_STIFF = 1e5
_MOST_PASSES, _CLOSED = 300, 1e-8  # for unimodal profiles to sum to one, and how nearly they must
_PURITY_MARGIN = 1e-4  # of what is left below one, so that a penalty's slack does not end just short


@inlined
def _is_open(known: Constrained, sample: int) -> bool:
    """Whether closure applies. A sample that is wholly known stays as it was given."""
    unknown = 0
    for k in range(len(known.pinned)):
        unknown += known.pinned[k, sample] == UNKNOWN
    return unknown > 0 and known.limits.total > 0


@inlined
def _settle(known: Constrained, side: Side, sample: int) -> None:
    """Remove the slack that penalties leave."""
    values, pinned, left, free = side.factor[:, sample], known.pinned[:, sample], known.limits.total, 0.0
    for k in range(len(values)):
        if pinned[k] == UNKNOWN:
            free += values[k]
        else:
            values[k], left = pinned[k], left - pinned[k]
    for k in range(len(values)):
        if pinned[k] == UNKNOWN and known.limits.total > 0 and free > 0:
            values[k] *= max(left, 0.0) / free


@inlined
def _solve(known: Constrained, work: Work, side: Side, sample: int, pull: float, pure: int) -> None:
    """One sample's weights. Unless ``pure`` is −1, that component makes up just the share that purity asks."""
    rank, curvature, stiffness = len(side.factor), work.curvature, 1e-200
    shift, normal = known.by_component[0], known.by_component[1]
    for k in range(rank):
        shift[k] = side.shift[k]
        for c in range(rank):
            curvature[k, c] = side.grams[pair(k, c), sample] + side.ridge[k, c]
        stiffness = max(stiffness, _STIFF * curvature[k, k])
    closure = stiffness if _is_open(known, sample) else 0.0
    if pure >= 0:
        wanted, squares = known.limits.purity + _PURITY_MARGIN * (1 - known.limits.purity), 1e-100
        for k in range(rank):
            normal[k] = known.sums[k] * ((1.0 if k == pure else 0.0) - wanted)
            squares += normal[k] ** 2
        for k in range(rank):
            for c in range(rank):
                curvature[k, c] += _STIFF * stiffness * normal[k] * normal[c] / squares / 100
    for k in range(rank):
        side.shift[k] -= closure * known.limits.total
        for c in range(rank):
            curvature[k, c] += closure
        if known.pinned[k, sample] != UNKNOWN:
            curvature[k, k] += _STIFF * stiffness
            side.shift[k] -= _STIFF * stiffness * known.pinned[k, sample]
    solve_column(side, sample, curvature, side.cross[:, sample], pull, work.solving, work.free)
    for k in range(rank):
        side.shift[k] = shift[k]
    _settle(known, side, sample)


@inlined
def _multiply(known: Constrained, work: Work, side: Side, sample: int) -> None:
    """The multiplicative rule h ← h (d − λ)₊ / Ch, with the λ that makes the weights sum to their total."""
    values, rates, targets = side.factor[:, sample], known.by_component[0], known.by_component[1]
    rank, price = len(values), -1e300
    for k in range(rank):
        model = 1e-280
        for c in range(rank):
            model += (side.grams[pair(k, c), sample] + side.ridge[k, c]) * values[c]
        rates[k], targets[k] = min(values[k] / model, 1e100), side.cross[k, sample] - side.shift[k]
    for _ in range(rank):  # each round but the last drops a component
        rate, reached = 1e-300, 0.0
        for k in range(rank):
            if targets[k] > price:
                rate, reached = rate + rates[k], reached + rates[k] * targets[k]
        price = max(price, (reached - known.limits.total) / rate)
    for k in range(rank):
        values[k] = max(rates[k] * (targets[k] - price), work.floor)
    _settle(known, side, sample)


@helper
def _fit_profiles(known: Constrained, work: Work, side: Side, pull: float) -> None:
    """Closure couples the profiles, so it enters by an augmented Lagrangian, whose multipliers last between sweeps."""
    limits, (rank, samples) = known.limits, side.factor.shape
    targets, weights, stiffness, excess = known.by_sample[0], known.by_sample[1], known.by_sample[2], known.by_sample[3]
    for j in range(samples):
        stiffness[j], excess[j] = 0.0, -limits.total
        for k in range(rank):
            stiffness[j] += side.grams[pair(k, k), j] / rank
            excess[j] += side.factor[k, j]
        if not _is_open(known, j):
            stiffness[j] = known.multipliers[j] = 0.0
    for done in range(_MOST_PASSES):
        for k in range(rank):
            row, gram, pinned = side.factor[k], side.grams[pair(k, k)], known.pinned[k]
            fitted(side, k, 0, targets)
            for j in range(samples):
                slope = targets[j] + side.shift[k] - side.cross[k, j] + (pull * side.rates[k, j] if pull > 0 else 0.0)
                weights[j] = gram[j] + side.ridge[k, k] + stiffness[j] + 1e-100
                targets[j] = row[j] - (slope + known.multipliers[j] + stiffness[j] * excess[j]) / weights[j]
                if pinned[j] != UNKNOWN:
                    targets[j], weights[j] = pinned[j], _STIFF**3 * weights[j]
                excess[j] -= row[j]
            for run in range(len(limits.run_starts) - 1):
                places = limits.order[limits.run_starts[run] : limits.run_starts[run + 1]]
                fit_unimodal(targets, weights, places, known.tables, row)
            for j in range(samples):
                excess[j] += row[j]
        worst = 0.0
        for j in range(samples):
            known.multipliers[j] += stiffness[j] * excess[j]
            worst = max(worst, abs(excess[j]) if stiffness[j] > 0 else 0.0)
        if done + 1 >= work.passes and worst <= _CLOSED * limits.total:
            break
    for j in range(samples):
        _settle(known, side, j)


@helper
def _sample_to_purify(known: Constrained, side: Side, k: int) -> int:
    """The purest sample that is free to become purer; −1 if one is pure enough already, or none is free."""
    chosen, best = -1, -1.0
    for j in range(side.factor.shape[1]):
        share = signal_share(side.factor, known.sums, k, j) if known.limits.is_bright[j] else -1.0
        if share >= known.limits.purity:
            return -1
        is_free = share > best and known.pinned[k, j] == UNKNOWN
        for c in range(len(side.factor)):
            is_free = is_free and known.pinned[c, j] <= 0
        if is_free:
            chosen, best = j, share
    return chosen


@helper
def _purify(known: Constrained, work: Work, side: Side, pull: float) -> bool:
    """Give each component a sample as pure as is known, and pin it. The bases then follow. True if any needed it."""
    write_sums(work.long.factor, known.sums)
    was_needed = False
    for k in range(len(side.factor)):
        sample = _sample_to_purify(known, side, k)
        if sample >= 0:
            _solve(known, work, side, sample, pull, k)
            for c in range(len(side.factor)):
                known.pinned[c, sample] = side.factor[c, sample]
            was_needed = True
    return was_needed


@helper
def improve(known: Constrained, work: Work, side: Side, pull: float) -> float:
    """Returns the squared length of the step, in the cost's own measure."""
    is_unimodal, violation = len(known.limits.order) > 0, 0.0
    copy(side.factor, known.before)
    copy(known.limits.pinned, known.pinned)
    if not is_unimodal:
        for sample in range(side.factor.shape[1]):
            if work.rule == MULTIPLICATIVE:
                _multiply(known, work, side, sample)
            else:
                _solve(known, work, side, sample, pull, -1)
    if is_unimodal:
        _fit_profiles(known, work, side, pull)
    if known.limits.purity > 0:
        for _ in range(len(side.factor)):  # refitting may spoil another's pure sample
            if not (_purify(known, work, side, pull) and is_unimodal):
                break
            _fit_profiles(known, work, side, pull)
    for k in range(len(side.factor)):
        for j in range(side.factor.shape[1]):
            violation += side.grams[pair(k, k), j] * (side.factor[k, j] - known.before[k, j]) ** 2
    return violation
