"""Starts that suit what the user knows about the amounts.

A few known amounts can fix the rotation of all components, but steps would find it only slowly, since every other
sample resists. So the start is turned there at once.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from nmf_core.dataset import Array
from nmf_core.matching import normalised
from nmf_core.methods import starts
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import Factors
from nmf_core.model.gauge import gains
from nmf_core.model.knowledge import Knowledge
from nmf_core.model.problem import Problem

_TIGHTEST_STEPS = 120  # of minimum volume, by when its cone has closed around the data
_TIGHTEST_VOLUME = 3.0  # above the default, since a fit widens bases that are too tight, but not the reverse
_TRIAL_STEPS = 10  # after which a turned start is compared with the one that was only put in order
_MOST_SWAPS = 6  # every pair at rank 4
_RELUCTANCE = 1e-3  # to turn a profile: what a change counts, against the same miss of a known amount
_FAINT = 1e-3  # a component that closure has no use for starts with this mean amount


def is_informed(problem: Problem, settings: Settings) -> bool:
    """Whether the start is the tightest fit, which itself begins from the purest samples."""
    return bool(problem.model.knowledge.kinds) and isinstance(settings.init, str) and settings.init == "auto"


def start(problem: Problem, settings: Settings, default: str, rng: np.random.Generator) -> Factors:
    """The start that the settings ask for. With knowledge of the amounts, the default is the tightest fit."""
    if not problem.model.knowledge.kinds:
        return starts.start(problem, settings, default, rng)
    if is_informed(problem, settings):
        return conform(problem, *tightest_fit(problem, settings.rank, settings.seed))
    first = starts.start(problem, settings, default, rng)
    return conform(problem, *first) if isinstance(settings.init, str) else in_gauge(problem, *normalised(*first))


def quick_fit(
    problem: Problem, rank: int, method: str, steps: int, first: Factors | None = None, **options: Any
) -> Factors:
    """Working factors after so many steps of an optimiser, with no search for better ones and no verdict."""
    settings = Settings(rank, method, tol=0, **options)
    solver = settings.declared_method.solver(problem, settings, np.random.default_rng(settings.seed), first)
    solver.advance_unreviewed(0, steps)
    return solver.current()


def tightest_fit(problem: Problem, rank: int, seed: int) -> Factors:
    """The bases tightest around the data, whatever is known of the amounts."""
    return quick_fit(problem.knowing(Knowledge()), rank, "minvol", _TIGHTEST_STEPS, volume=_TIGHTEST_VOLUME, seed=seed)


def conform(problem: Problem, weights: Array, bases: Array) -> Factors:
    """About the same product, in the order, rotation and scale that the knowledge implies."""
    weights, bases = normalised(weights, bases)
    if (amounts := problem.model.knowledge.amounts) is None:
        order = np.arange(len(bases))
        if problem.model.knowledge.groups is not None and problem.model.known is None:  # in order of appearance
            order = np.argsort(weights @ np.arange(weights.shape[1]) / (weights.sum(axis=1) + 1e-300), kind="stable")
        return in_gauge(problem, weights[order], bases[order])
    orders = _orders(problem, weights, amounts[problem.samples].T)
    return min((tried(problem, weights[order], bases[order]) for order in orders), key=lambda each: each.misfit).start


class Trial(NamedTuple):
    misfit: float
    start: Factors


def tried(problem: Problem, weights: Array, bases: Array) -> Trial:
    """A start with the components in this order, turned to the known amounts or not, and the misfit it leads to."""
    known, held = np.asarray(problem.model.knowledge.amounts)[problem.samples].T, problem.model.held
    turn = _turn(weights, known, held)
    turned = np.maximum(turn @ weights, 0), np.maximum(np.linalg.pinv(turn).T @ bases, 0)
    turned[1][:held] = bases[:held]
    firsts = [in_gauge(problem, *factors) for factors in ((weights, bases), normalised(*turned))]
    errors = [problem.error(*quick_fit(problem, len(bases), "hals", _TRIAL_STEPS, first)) for first in firsts]
    return Trial(min(errors), firsts[int(np.argmin(errors))])


def _misses(problem: Problem, weights: Array, known: Array) -> Array:
    """(rank, rank): how unlike each row of ``known`` each component's profile is."""
    is_known, amounts = ~np.isnan(known), np.nan_to_num(known)
    profiles = weights / (weights.max(axis=1, keepdims=True) + 1e-300)
    if problem.model.knowledge.closure:
        profiles = problem.knowing(Knowledge(closure=True)).amount_scales(weights)[:, None] * weights
    squares, products, sizes = is_known @ (profiles**2).T, amounts @ profiles.T, (amounts**2).sum(axis=1)[:, None]
    if problem.model.knowledge.closure:
        return squares - 2 * products
    # Each profile at the scale that suits best; among equals, the one that is strongest there.
    unlike = 1 - products**2 / (squares * sizes + 1e-300) - 1e-3 * squares / (is_known.sum(axis=1)[:, None] + 1)
    return np.where(sizes > 0, unlike, squares / (is_known.sum(axis=1)[:, None] + 1e-300))


def swaps(problem: Problem, weights: Array) -> list[Array]:
    """The likeliest orders in which a component with known amounts changes places. Known spectra keep theirs."""
    known = np.asarray(problem.model.knowledge.amounts)[problem.samples].T
    misses, has_any = _misses(problem, weights, known), ~np.isnan(known).all(axis=1)
    pairs = [pair for pair in combinations(range(_named(problem), len(weights)), 2) if has_any[list(pair)].any()]
    pairs.sort(key=lambda pair: misses[pair].item() + misses[pair[::-1]].item() - np.diag(misses)[list(pair)].sum())
    return [np.array([{k: c, c: k}.get(i, i) for i in range(len(weights))]) for k, c in pairs[:_MOST_SWAPS]]


def _named(problem: Problem) -> int:
    return 0 if problem.model.known is None else len(problem.model.known)


def _orders(problem: Problem, weights: Array, known: Array) -> list[Array]:
    """The one that suits the known amounts best; and if those are too few to be sure, its neighbours."""
    from scipy.optimize import linear_sum_assignment

    named, counts = _named(problem), (~np.isnan(known)).sum(axis=1)
    best = np.r_[np.arange(named), named + linear_sum_assignment(_misses(problem, weights, known)[named:, named:])[1]]
    is_sure = ((counts == 0) | (counts > 2 * len(weights))).all()
    return [best, *([] if is_sure else (best[swap] for swap in swaps(problem, weights[best])))]


def _turn(weights: Array, known: Array, held: int) -> Array:
    """(rank, rank): the least change of each profile, by adding free ones to it, that meets its known amounts."""
    turn, gram = np.eye(len(weights)), weights @ weights.T / weights.shape[1]
    for k, amounts in enumerate(known):
        is_known, added = ~np.isnan(amounts), np.union1d(np.arange(held, len(weights)), [k]).astype(int)
        amounts, rows = amounts[is_known], weights[np.ix_(added, is_known)]
        wanted = amounts * (amounts @ weights[k, is_known]) / (amounts @ amounts + 1e-300)
        curvature = rows @ rows.T + _RELUCTANCE * gram[np.ix_(added, added)]
        turn[k, added] += np.linalg.lstsq(curvature, rows @ (wanted - weights[k, is_known]))[0]
    return turn


def in_gauge(problem: Problem, weights: Array, bases: Array) -> Factors:
    """From unit bases: each weight is its amount times its gain. Halves whose scale is free get equal sums."""
    sums = weights.sum(axis=1) + 1e-100
    scales, own = problem.amount_scales(weights), gains(problem, len(bases))
    scales = np.where(scales > 0, scales, _FAINT * weights.shape[1] / sums)
    factors = np.where(np.isnan(own), np.sqrt(bases.sum(axis=1) / sums), scales * own).clip(1e-8, 1e8)[:, None]
    return weights * factors, bases / factors
