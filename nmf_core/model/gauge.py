"""What is known of the amounts, in the solvers' units. There a weight is its amount times its component's gain."""

import numpy as np

from nmf_core.dataset import Array
from nmf_core.model.knowledge import DIM
from nmf_core.model.layouts import UNKNOWN, Limits
from nmf_core.model.problem import Problem


def gains(problem: Problem, rank: int) -> Array:
    """(rank,): the working weight of an amount of one, or NaN where the scale is free.

    They make a typical weight as large as a typical entry of a basis, which is what the default priors expect.
    """
    knowledge, typical = problem.model.knowledge, np.sqrt(problem.mean / rank)
    if knowledge.closure:
        return np.full(rank, rank * typical)
    known = np.zeros((1, rank)) if knowledge.amounts is None else np.nan_to_num(knowledge.amounts[problem.samples])
    return np.divide(
        typical * (known > 0).sum(axis=0), known.sum(axis=0), out=np.full(rank, np.nan), where=known.any(axis=0)
    )


def limits_of(problem: Problem, rank: int) -> Limits:
    knowledge, own = problem.model.knowledge.of_part(problem.samples, np.arange(rank)), gains(problem, rank)
    pinned = np.full((rank, len(problem.samples)), UNKNOWN)
    if knowledge.amounts is not None:
        pinned[:] = np.nan_to_num(knowledge.amounts.T * np.nan_to_num(own)[:, None], nan=UNKNOWN)
    groups = np.zeros(0, np.int64) if knowledge.groups is None else knowledge.groups
    signal = problem.grid.values.sum(axis=0 if problem.bases_are_long else 1)[: len(problem.samples)]
    return Limits(
        total=float(own[0]) if knowledge.closure else 0.0,
        pinned=pinned,
        order=np.argsort(groups, kind="stable"),
        run_starts=np.r_[0, np.unique(groups, return_counts=True)[1].cumsum()],
        purity=knowledge.purity,
        is_bright=signal > DIM * signal.mean(),
    )
