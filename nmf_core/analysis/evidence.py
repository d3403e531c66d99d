"""The marginal likelihood of the Bayesian model, by annealed importance sampling."""

from typing import Any, cast

import numpy as np

from nmf_core.dataset import Array
from nmf_core.loop import Loop
from nmf_core.methods.base import OBJECTIVE
from nmf_core.methods.settings import Settings
from nmf_core.model import Model
from nmf_core.options import MAX_STEPS


def annealing(data: Any, rank: int, steps: int, model: Model | None = None, **options: Any) -> Loop:
    """A run whose chains each pass from the prior to the posterior in ``steps`` sweeps. The noise must be Gaussian."""
    from nmf_core.methods.gibbs.annealed import Annealed

    return Loop(data, Settings(rank, "gibbs", max_iter=steps, tol=0, warmup=MAX_STEPS, **options), model, Annealed)


def log_weights(run: Loop) -> Array:
    """Each finished chain's estimate of log p(data), with σ² integrated out of every ratio."""
    from scipy.special import gammaln

    problem = run.problem
    shape, scale, count = problem.model.priors.noise_shape, problem.noise_scale, problem.grid.observed
    heats, errors = cast(Any, run.solver).heats(np.arange(1, run.steps + 1)), run.working_traces[:, :-1, OBJECTIVE]

    def tempered(heat: Array) -> Array:
        power = shape + heat * count / 2
        return gammaln(power) - power * np.log(scale + heat * errors / 2)

    constant = -count * (np.log(2 * np.pi) / 2 + np.log(problem.scale))
    if problem.precision is not None:
        constant += np.log(problem.precision[problem.precision > 0]).sum() / 2
    return (tempered(heats[1:]) - tempered(heats[:-1])).sum(axis=1) + constant


def combine(weights: Array) -> tuple[float, float]:
    """The log of the mean weight, and its Monte Carlo error."""
    mean = np.logaddexp.reduce(weights) - np.log(len(weights))
    return float(mean), float(np.std(weights, ddof=1) / np.sqrt(len(weights)))
