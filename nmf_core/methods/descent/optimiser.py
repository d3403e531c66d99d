"""A method that lowers a cost: its arrays, its steps, and their saved state."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nmf_core.compiled.crew import helped
from nmf_core.compiled.weighted import new_grams
from nmf_core.dataset import Array
from nmf_core.methods.base import Solver
from nmf_core.methods.descent import squared
from nmf_core.methods.descent.constrained import constrain
from nmf_core.methods.descent.precision import IS_SINGLE, is_worth_single
from nmf_core.methods.descent.sharing import assist
from nmf_core.methods.descent.work import (
    CEILING,
    COORDINATE,
    COST,
    LAST_COST,
    LENGTH,
    MULTIPLICATIVE,
    Momentum,
    Side,
    Work,
)
from nmf_core.methods.descent.workspace import new_work, own_scratch
from nmf_core.methods.informed import start
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import Factors
from nmf_core.model.layouts import Constrained, DenseCounts, Grid, Layout, Weighted
from nmf_core.model.memory import aligned
from nmf_core.model.problem import Problem

_NOTHING = np.zeros((0, 0))
#: A start says nothing about a spike's place, and filling it from there would send the run along another path. So for
#: these first steps its neighbours stand in for it.
_STAND_IN_STEPS = 24
_NANOSECONDS_A_THREAD = 4e5  # of work, which repays starting one


def sparsity_weight(problem: Problem, level: float, size: int, rank: int) -> float:
    """The penalty's weight in working units, for a factor of ``size`` columns.

    Against a unit-length partner, an entry's typical size is √(the other side's length / rank).
    """
    return float(level**2 * np.sqrt(problem.grid.observed / size / rank))


class Optimiser(Solver):
    """The cost is the objective plus any penalty. :class:`watched.Watched` adds when to stop.

    Args:
        first: working factors to start from, in place of the start that the settings name.
        data: the layout to work on, in place of the model's own. With knowledge of the amounts, it makes its own.
    """

    traces: ClassVar = ("objective", "sigma2", "kkt", "cost")
    rule = COORDINATE
    passes = 1
    extrapolates = False
    may_round = True  # its products may be in single precision
    #: How many first steps take one pass and do not extrapolate. Haste at the start leads to worse minima.
    settling = 0

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        rng: np.random.Generator,
        first: Factors | None = None,
        data: Layout | None = None,
    ) -> None:
        super().__init__(problem, settings, rng)
        rank, priors = settings.rank, problem.model.priors
        self.data = constrain(problem, rank) if problem.model.knowledge.kinds else data or self.layout()
        self._has_grams = isinstance(self.data, Weighted | Constrained)
        weights, bases = first or self.first_factors(rng)
        weights_rates, bases_rates = problem.prior_rates(rank) if self.uses_priors else (_NOTHING, _NOTHING)
        self.weights = self._side(weights, 0, priors.weights_sparsity, weights_rates)
        self.bases = self._side(bases, self.held, priors.bases_sparsity, bases_rates)
        long, short = self._sides(self.weights, self.bases)
        # Weights go first, as in scikit-learn, unless there are gaps: those are refilled just before the long side.
        weights_first = problem.bases_are_long and not problem.has_gaps
        is_single = self.may_round and isinstance(self.data, Grid | DenseCounts)
        is_single = is_single and is_worth_single(problem, rank, settings.floor)
        self.work = new_work(
            problem,
            self.data,
            long,
            short,
            self.cost,
            is_single,
            rule=self.rule,
            passes=self.passes,
            floor=settings.floor,
            short_first=weights_first and self.rule == MULTIPLICATIVE,
        )
        self.threads, self._helpers_scratch = 1, list[dict[str, Any]]()
        self.gentle = self.work._replace(passes=1, short_first=weights_first and self.settling > 0)
        self.momentum = Momentum(
            numbers=np.array([0, 0, np.inf]),
            best_traces=np.full(len(self.traces), np.inf),
            best_long=long.previous.copy(),
            best_short=short.previous.copy(),
        )
        is_fresh = first is None and isinstance(settings.init, str) and not settings.mu_steps
        is_fresh = is_fresh and self.rule == COORDINATE and isinstance(self.data, Grid)
        self._stand_ins = problem.spike_stand_ins if is_fresh else (np.zeros(0, int), np.zeros(0))
        if isinstance(self.data, Grid) and (self.work.short_first or self.gentle.short_first or len(self.work.filled)):
            squared.prime(self.data, self.work, *self._stand_ins)

    def _sides[T](self, first: T, second: T) -> tuple[T, T]:
        """Reorder (weights, bases) as the work's (long, short), or back."""
        return (second, first) if isinstance(self.data, Constrained) else self.problem.sides(first, second)

    def layout(self) -> Layout:
        return self.problem.layout

    def first_factors(self, rng: np.random.Generator) -> Factors:
        return start(self.problem, self.settings, self.default_start, rng)

    def _side(self, values: Array, held: int, sparsity: float, rates: Array) -> Side:
        rank, size = values.shape
        factor = aligned(rank, size)
        factor[:] = values
        if self.rule == MULTIPLICATIVE:
            np.maximum(factor[held:], self.settings.floor, out=factor[held:])
        return Side(
            factor=factor,
            gram=np.zeros((rank, rank)),
            cross=_NOTHING,
            held=held,
            sparsity=sparsity_weight(self.problem, sparsity, size, rank),
            ridge=np.zeros((rank, rank)),
            shift=np.zeros(rank),
            rates=rates,
            previous=factor.copy() if self.extrapolates else _NOTHING,
            errors=np.zeros(size),
            grams=new_grams(rank, size) if self._has_grams else _NOTHING,
        )

    @abstractmethod
    def steps(self, work: Work, traces: Array) -> None:
        """Take a step for each row of ``traces``, and fill it in."""

    def run_steps(self, work: Work, traces: Array) -> None:
        """:meth:`steps`, with as many of ``threads`` as there is work for."""
        helpers = min(self.threads, work.team.long_parts, int(len(traces) * self.cost / _NANOSECONDS_A_THREAD)) - 1
        while len(self._helpers_scratch) < helpers:
            self._helpers_scratch.append(own_scratch(work))
        seats = [work._replace(**scratch) for scratch in self._helpers_scratch[: max(helpers, 0)]]
        with helped(work.team.board, [partial(assist, self.data, seat) for seat in seats]):
            self.steps(work, traces)

    def serve(self, other: Optimiser, may_round: bool = True) -> None:
        """Take the threads of the solver that this one works for, and its precision unless that must be double."""
        self.threads = other.threads
        self.work.precision[IS_SINGLE] *= may_round and other.work.precision[IS_SINGLE]

    def merit(self, traces: Array) -> float:
        """From one step's traces: a positive number that the method lowers, for comparing two states."""
        return float(traces[COST])

    def advance(self, done: int, count: int, threads: int) -> Array:
        traces, step, self.threads = np.empty((count, len(self.traces))), done, threads
        while True:  # also for no steps, which compiles them
            is_settling, has_stand_ins = step < self.settling, step < _STAND_IN_STEPS and len(self._stand_ins[0])
            stop = min(step + 1 if has_stand_ins else self.settling if is_settling else done + count, done + count)
            if has_stand_ins and stop > step:
                np.put(self.work.filled, *self._stand_ins)
            self.run_steps(self.gentle if is_settling else self.work, traces[step - done : stop - done])
            if step < stop == self.settling:
                self.settled(traces[stop - done - 1])
            if (step := stop) == done + count:
                return traces

    def settled(self, traces: Array) -> None:
        """Called with the traces of the last settling step."""
        self.start_extrapolating()

    def start_extrapolating(self) -> None:
        self.momentum.numbers[[LENGTH, CEILING]] = 0.5, 1

    def forget_best(self) -> None:
        """For when the cost itself has changed, so that earlier costs no longer compare."""
        self.momentum.numbers[LAST_COST] = self.momentum.best_traces[COST] = np.inf

    def current(self) -> Factors:
        if self.extrapolates:
            return self._sides(self.momentum.best_long, self.momentum.best_short)
        return self.weights.factor, self.bases.factor

    def budget(self) -> int:
        return 1000

    def tuning(self) -> dict[str, Array]:
        """A method's own state besides its factors, such as a penalty's weight."""
        return {}

    def restore(self, saved: dict[str, Array], steps: int) -> None:
        can_round = self.work.precision[IS_SINGLE]  # compiled code for single precision is loaded only if so
        super().restore(saved, steps)
        self.work.precision[IS_SINGLE] = can_round and self.work.precision[IS_SINGLE] == 1

    def state(self) -> dict[str, Array]:
        work = self.work
        arrays = {"filled": work.filled, "cross": work.short.cross, "gram": work.long.gram, "precision": work.precision}
        arrays |= {"weights": self.weights.factor, "bases": self.bases.factor}
        if self.extrapolates:
            arrays |= {"previous_weights": self.weights.previous, "previous_bases": self.bases.previous}
            arrays |= {f"momentum_{name}": array for name, array in self.momentum._asdict().items()}
        if isinstance(self.data, Constrained):
            arrays["multipliers"] = self.data.multipliers
        return arrays | self.tuning()
