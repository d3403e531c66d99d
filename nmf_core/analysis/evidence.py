"""The marginal likelihood of the Bayesian model, by annealed importance sampling."""

from typing import Any, cast

import numpy as np

from nmf_core.dataset import Array
from nmf_core.loop import Loop
from nmf_core.methods.base import noise_scale
from nmf_core.settings import MAX_STEPS, Settings


def annealing(data: Any, rank: int, steps: int, **options: Any) -> Loop:
    """A run whose chains each pass from the prior to the posterior in ``steps`` sweeps."""
    from nmf_core.methods.gibbs.annealed import Annealed

    return Loop(data, Settings(rank, "gibbs", max_iter=steps, tol=0, warmup=MAX_STEPS, **options), Annealed)


def log_weights(run: Loop) -> Array:
    """Each finished chain's estimate of log p(data), with σ² integrated out of every ratio."""
    from scipy.special import gammaln

    shape, scale, count = (
        run.settings.noise_shape,
        noise_scale(run.problem, run.settings),
        run.problem.grid.observed,
    )
    heats, errors = cast(Any, run.solver).heats(np.arange(1, run.steps + 1)), run.working_traces[:, :-1, 0]

    def tempered(heat: Array) -> Array:
        power = shape + heat * count / 2
        return gammaln(power) - power * np.log(scale + heat * errors / 2)

    constant = -count * (np.log(2 * np.pi) / 2 + np.log(run.problem.scale))
    return (tempered(heats[1:]) - tempered(heats[:-1])).sum(axis=1) + constant


def combine(weights: Array) -> tuple[float, float]:
    """The log of the mean weight, and its Monte Carlo error."""
    mean = np.logaddexp.reduce(weights) - np.log(len(weights))
    return float(mean), float(np.std(weights, ddof=1) / np.sqrt(len(weights)))
