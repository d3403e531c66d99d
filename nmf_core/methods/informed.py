"""Starts that suit what the user knows about the amounts.

A few known amounts can fix the rotation of all components, but steps would find it only slowly, since every other
sample resists. So the start is turned there at once.
"""

from typing import Any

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
    known = amounts[problem.samples].T
    order = _order(problem, weights, known)
    weights, bases = weights[order], bases[order]
    turn = _turn(weights, known, problem.model.held)
    turned = np.maximum(turn @ weights, 0), np.maximum(np.linalg.pinv(turn).T @ bases, 0)
    turned[1][: problem.model.held] = bases[: problem.model.held]
    firsts = [in_gauge(problem, *factors) for factors in ((weights, bases), normalised(*turned))]
    return min(firsts, key=lambda first: problem.error(*quick_fit(problem, len(bases), "hals", _TRIAL_STEPS, first)))


def _order(problem: Problem, weights: Array, known: Array) -> Array:
    """For each row of ``known``, the component whose profile is most like it. Known spectra keep their places."""
    from scipy.optimize import linear_sum_assignment

    named = 0 if problem.model.known is None else len(problem.model.known)
    is_known, amounts = ~np.isnan(known), np.nan_to_num(known)
    profiles = weights / (weights.max(axis=1, keepdims=True) + 1e-300)
    if problem.model.knowledge.closure:
        profiles = problem.knowing(Knowledge(closure=True)).amount_scales(weights)[:, None] * weights
    squares, products, sizes = is_known @ (profiles**2).T, amounts @ profiles.T, (amounts**2).sum(axis=1)[:, None]
    if problem.model.knowledge.closure:
        misses = squares - 2 * products
    else:  # each profile at the scale that suits best; among equals, the one that is strongest there
        unlike = 1 - products**2 / (squares * sizes + 1e-300) - 1e-3 * squares / (is_known.sum(axis=1)[:, None] + 1)
        misses = np.where(sizes > 0, unlike, squares / (is_known.sum(axis=1)[:, None] + 1e-300))
    return np.r_[np.arange(named), named + linear_sum_assignment(misses[named:, named:])[1]]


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
