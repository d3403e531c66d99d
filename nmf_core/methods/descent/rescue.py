"""Looking for much better factors than an optimiser has, which is what a flat cost cannot rule out.

The cost also goes flat where components are nearly alike, where one is dead, and where one is far smaller than the
others. Exact half-steps get past the first, and a fresh start, of the weakest component or of all, past the others.
"""

import numpy as np

from nmf_core.compiled import kernel
from nmf_core.dataset import Array
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.sweep import sweep
from nmf_core.methods.descent.work import COORDINATE, COST, EXACT, LENGTH, Momentum, Work, accelerate
from nmf_core.methods.informed import is_informed, start
from nmf_core.methods.starts import Factors
from nmf_core.model.layouts import Layout, pair_count
from nmf_core.model.problem import Problem

_ROUND, _MOST_ROUNDS = 12, 25  # steps at a time, for as long as a round gains ``_WORTH_A_ROUND`` of the cost
_WORTH_A_ROUND = 0.01
_STEPS_FOR_AN_SVD = 100  # the least work in which a fresh start can be made and can catch up
_STEPS_FOR_MORE_STARTS = 1000  # small problems can afford two more, which must halve the cost
LEEWAY = 1e4  # of a component's scale. Starts are balanced, and sound runs stay within about a hundred.
_SMALL = 2**21  # values: up to this size, gaps are weighted by zero, which converges far sooner than filling them


@kernel
def extrapolated_steps(data: Layout, work: Work, momentum: Momentum, traces: Array) -> None:
    for step in range(len(traces)):
        sweep(data, work, 0.0, momentum.numbers[LENGTH], traces[step])
        accelerate(work, momentum, LEEWAY, traces[step])


class Descent(Optimiser):
    """Extrapolated coordinate descent, with no prior and no rule for stopping."""

    passes = 3
    extrapolates = True

    def steps(self, work: Work, traces: Array) -> None:
        extrapolated_steps(self.data, work, self.momentum, traces)

    def next_check(self, done: int) -> int:
        return done + 1

    def reason_to_stop(self, traces: Array) -> None:
        return None


def search(solver: Optimiser, nanoseconds: float, seed: int) -> tuple[Array, Factors]:
    """The traces and the factors of the best that about so much work finds, from where ``solver`` is.

    A run gives each of its searches another ``seed``, so that none repeats a start that has already failed.
    """
    problem, (weights, bases) = solver.problem, solver.current()
    # Each start, and the share of the cost that it must get below. The more it changes what the components are, the
    # more it must gain, so that runs from different seeds stay different unless one is plainly stuck.
    starts = [((weights, bases), 1.0)]
    if solver.held < len(bases):
        is_one_dead = not (weights.any(axis=1) & bases.any(axis=1)).all()
        starts.append((_with_weakest_restarted(problem, weights, bases), 0.999 if is_one_dead else 0.99))
        if nanoseconds > _STEPS_FOR_AN_SVD * solver.cost and not is_informed(problem, solver.settings):
            starts.append((_fresh(solver, "spa", seed), 0.8))
        if nanoseconds > _STEPS_FOR_MORE_STARTS * solver.cost:
            starts += [(_fresh(solver, "nndsvd", seed), 0.5), (_fresh(solver, "random", seed), 0.5)]
    found = [_descend(solver, first, nanoseconds / len(starts)) for first, _ in starts]
    costs = [traces[COST] / bar for (traces, _), (_, bar) in zip(found, starts, strict=True)]
    return found[costs.index(min(costs))]


def _fresh(solver: Optimiser, init: str, seed: int) -> Factors:
    return start(solver.problem, solver.settings.but(init=init), init, np.random.default_rng(seed))


def _descend(solver: Optimiser, first: Factors, nanoseconds: float) -> tuple[Array, Factors]:
    problem, rank, cost = solver.problem, solver.settings.rank, solver.cost
    data = problem.layout
    has_few_pairs = pair_count(rank) * max(problem.shape) <= _SMALL
    if data is problem.grid and problem.has_gaps and data.values.size <= _SMALL and has_few_pairs:
        data, cost = problem.weighted, cost * (rank + 3) / 2
    descent = Descent(problem, solver.settings, np.random.default_rng(0), first, data)
    exact_cost = cost + sum(problem.shape) * (60 * rank + rank**3)
    is_exact = 4 * exact_cost <= nanoseconds and not problem.model.is_counts
    work = descent.work._replace(rule=EXACT, passes=1) if is_exact else descent.work._replace(rule=COORDINATE)
    left = int(np.clip(nanoseconds / (exact_cost if is_exact else cost), 3, _ROUND * _MOST_ROUNDS))
    descent.serve(solver, may_round=not is_exact)
    traces = np.empty((2, len(descent.traces)))
    descent.run_steps(work, traces)  # without extrapolation, as the start may be far off
    descent.start_extrapolating()
    while left > 0:
        before, traces = traces[-1, COST], np.empty((min(left, _ROUND), len(descent.traces)))
        descent.run_steps(work, traces)
        left = left - _ROUND if traces[-1, COST] < (1 - _WORTH_A_ROUND) * before else 0
    return traces[-1], descent.current()


def own_signal(problem: Problem, weights: Array, bases: Array) -> Array:
    """For each component, about how much the error would rise without it, once the others have taken over."""
    grams = [(scaled := factor * by) @ scaled.T for factor, by in zip((weights, bases), problem.whitening, strict=True)]
    signal = np.diag(grams[0]) * np.diag(grams[1])
    for gram in grams:
        lengths = np.sqrt(np.diag(gram)) + 1e-150
        signal = signal / np.diag(np.linalg.inv(gram / np.outer(lengths, lengths) + 1e-12 * np.eye(len(gram))))
    return signal


def _with_weakest_restarted(problem: Problem, weights: Array, bases: Array) -> Factors:
    """The least useful free component becomes what the worst-fitted line of the grid lacks without it."""
    held = problem.model.held
    weakest = held + int(own_signal(problem, weights, bases)[held:].argmin())
    worst = int(np.concatenate([misfit.sum(axis=1) for _, misfit in problem.misfits(weights, bases)]).argmax())
    long, short = (factor.copy() for factor in problem.sides(weights, bases))
    lacking = np.maximum(problem.grid.values[worst, : problem.grid.width] - long[:, worst] @ short, 0)
    size = np.sqrt(lacking.max())
    if size > 0:
        long[weakest], short[weakest] = 0.01 * size, lacking / size + 0.01 * size
        long[weakest, worst] = size
    return problem.sides(long, short)
