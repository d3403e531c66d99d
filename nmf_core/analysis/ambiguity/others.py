"""Other solutions than the run's own: where walks start, and what a band must take in."""

from collections.abc import Callable

import numpy as np

from nmf_core.analysis.ambiguity.plane import Plane
from nmf_core.analysis.result import Result
from nmf_core.dataset import Array
from nmf_core.matching import match
from nmf_core.methods.informed import in_gauge, swaps, tried
from nmf_core.methods.starts import Factors

_POLISHING_STEPS, _TIGHTEST_STEPS, _RESTART_STEPS, _RESTARTS = 60, 120, 100, 4
_OFF_PLANE, _DEGENERATE = 0.2, 1e4  # a unit basis's distance, and a condition number, from which a start is another fit
_AS_GOOD = 1.1  # another solution's misfit over the run's, up to which the band takes it in: 5% more residual
_UNSETTLED = 0.01  # of the misfit: how far apart two short fits of equal merit may end
_BY_CHANCE = 4.0  # times its variance: what noise may add to the misfit for each known amount


def lined_up(result: Result, factors: Factors) -> Factors:
    """With its components in the order of the result's. Those with an identity have it already."""
    order, amounts = np.arange(len(result.bases)), result.model.knowledge.amounts
    free = order[(order >= result.model.held) & (True if amounts is None else np.isnan(amounts).all(axis=0))]
    order[free] = free[match(factors[1][free], result.working[1][free]).bases] if len(free) else free
    return factors[0][order], factors[1][order]


def relabelled(result: Result, plane: Plane) -> list[Factors]:
    """Fits that are as good with the known amounts given to other components, as when there are very few."""
    problem, (weights, bases), amounts = result.problem, result.working, result.model.knowledge.amounts
    if amounts is None or not (orders := swaps(problem, weights)):
        return []

    def fit(first: Factors) -> Factors:
        return result.refit("hals", _POLISHING_STEPS, first)

    def misfits(factors: Factors) -> Array:
        """Of all samples, and of those with known amounts."""
        parts = [misfit.sum(axis=0 if problem.bases_are_long else 1) for _, misfit in problem.misfits(*factors)]
        by_sample = np.sum(parts, axis=0) if problem.bases_are_long else np.concatenate(parts)
        return np.array([by_sample.sum(), by_sample[is_known.any(axis=1)].sum()])

    is_known = ~np.isnan(amounts[problem.samples])
    own = misfits(fit(in_gauge(problem, weights, bases))) + 1e-12 * problem.grid.energy
    most = (
        own
        + [_UNSETTLED * own[0], 0]
        + _BY_CHANCE * (is_known.sum() + len(bases)) * plane.hidden * own[0] / plane.spare
    )
    fits = [fit(tried(problem, weights[order], bases[order]).start) for order in orders]
    is_new = [(match(new[1], bases).bases != np.arange(len(bases))).any() for new in fits]  # it may have turned back
    return [new for new, is_other in zip(fits, is_new, strict=True) if is_other and (misfits(new) <= most).all()]


def as_good(result: Result, others: list[Factors]) -> list[Factors]:
    most = _AS_GOOD * result.problem.error(*result.working) if others else 0
    return [lined_up(result, other) for other in others if result.problem.error(*other) <= most]


def turns(result: Result, live: Array, on_plane: Array, further: list[Factors]) -> list[Array]:
    """Where walks start. One from far outside the data may never find the bases tight around them, so there are two.

    A walk may stray as far below zero as its start does, so the run's own is first taken to its optimum.
    """
    held, unturned = result.model.held, np.eye(len(live))
    if len(live) in (1, held):
        return [unturned]
    first = in_gauge(result.problem, *result.working)
    tightest = result.refit("minvol", _TIGHTEST_STEPS, None if result.model.knowledge.amounts is None else first)
    found = []
    for factors in (result.refit("hals", _POLISHING_STEPS, first), tightest, *further):
        bases = lined_up(result, factors)[1][live]
        turn = bases @ np.linalg.pinv(on_plane)
        turn[:held] = unturned[:held]
        is_on_plane = np.linalg.norm(turn @ on_plane - bases, axis=1).max() < _OFF_PLANE
        found.append(turn if is_on_plane and np.linalg.cond(turn) < _DEGENERATE else unturned)
    return found


def restarts(result: Result, progress: Callable[[float], None]) -> list[Factors]:
    found = []
    for index in range(1, _RESTARTS + 1):
        found.append(result.refit("hals", _RESTART_STEPS, init="random", seed=(result.settings.seed + index) % 2**63))
        progress(index / _RESTARTS)
    return found
