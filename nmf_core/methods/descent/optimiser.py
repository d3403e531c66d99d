"""What the point-estimate methods share: their arrays, and when they stop."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from nmf_core.compiled import kernel
from nmf_core.compiled.blocks import project, refill
from nmf_core.dataset import Array
from nmf_core.methods.base import Solver
from nmf_core.methods.descent.sweep import Momentum, Side, Work, gram
from nmf_core.methods.starts import Factors, start
from nmf_core.model.problem import Grid, Problem, aligned
from nmf_core.settings import Settings

_NOTHING = np.zeros((0, 0))


@kernel
def _prime(grid: Grid, work: Work) -> None:
    """Form the products that a sweep expects the one before it to have left."""
    refill(grid, work.long.factor, work.short.factor, work.filled, work.block)
    project(grid, work.filled, work.long.factor, work.short.cross, work.block)
    gram(work.long.factor, work.long.gram, work.curvature)


class Optimiser(Solver):
    """A method that lowers a cost: the objective plus any penalty."""

    traces: ClassVar = {"objective": 2, "sigma2": 2, "kkt": 0, "cost": 2}
    passes = 1
    extrapolates = False
    #: How many first steps take one pass and do not extrapolate. Haste at the start leads to worse minima.
    settling = 0

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        rank, grid = settings.rank, problem.grid
        weights, bases = start(problem, settings, self.default_start, rng)
        weights_rates, bases_rates = self.rates()
        self.weights = self._side(weights, 0, settings.weights_sparsity, weights_rates)
        self.bases = self._side(bases, self.held, settings.bases_sparsity, bases_rates)
        long, short = problem.sides(self.weights, self.bases)
        block = problem.new_block(rank)
        # Weights go first, as in scikit-learn, unless there are gaps: those are refilled just before the long side.
        weights_first = problem.bases_are_long and not len(grid.columns)
        self.work = Work(
            long._replace(cross=aligned(rank, len(block))),
            short._replace(cross=aligned(rank, grid.width)),
            filled=np.zeros(len(grid.columns)),
            passes=self.passes,
            floor=settings.floor,
            short_first=weights_first and self.passes == 0,
            curvature=np.zeros((rank, rank)),
            slope=aligned(rank, max(len(block), grid.width)),
            block=block,
        )
        self.gentle = self.work._replace(passes=1, short_first=weights_first)
        self.momentum = Momentum(
            np.array([0, 0, np.inf]), np.full(4, np.inf), long.previous.copy(), short.previous.copy()
        )
        _prime(grid, self.work)

    def _side(self, values: Array, held: int, sparsity: float, rates: Array) -> Side:
        rank, size = values.shape
        factor = aligned(rank, size)
        factor[:] = values
        if self.passes == 0:
            np.maximum(factor[held:], self.settings.floor, out=factor[held:])
        # Against a unit-length partner, an entry's typical size is √(the other side's length / rank).
        threshold = sparsity**2 * np.sqrt(self.problem.grid.observed / size / rank)
        square, previous = np.zeros((rank, rank)), factor.copy() if self.extrapolates else _NOTHING
        return Side(
            factor,
            square,
            _NOTHING,
            held,
            threshold,
            square.copy(),
            np.zeros(rank),
            rates,
            previous,
            np.zeros(size),
        )

    def rates(self) -> Factors:
        return _NOTHING, _NOTHING

    @abstractmethod
    def steps(self, work: Work, traces: Array) -> None:
        """Take a step for each row of ``traces``, and fill it in."""

    def advance(self, done: int, count: int, threads: int) -> Array:
        traces, early = np.empty((count, len(self.traces))), max(self.settling - done, 0)
        if early:
            self.steps(self.gentle, traces[:early])
        if 0 < early <= count:
            self.settled(traces[early - 1])
        self.steps(self.work, traces[early:])
        return traces

    def settled(self, traces: Array) -> None:
        """Called with the traces of the last settling step."""
        self.momentum.numbers[:2] = 0.5, 1

    def current(self) -> Factors:
        if self.extrapolates:
            return self.problem.sides(self.momentum.best_long, self.momentum.best_short)
        return self.weights.factor, self.bases.factor

    def budget(self) -> int:
        return 1000

    def next_check(self, done: int) -> int:
        return done - done % 25 + 25

    def reason_to_stop(self, traces: Array) -> str | None:
        if traces[-1, 0] <= 1e-20 * self.problem.grid.energy:
            return "The fit is exact."
        if self.extrapolates and self.momentum.numbers[2] > traces[-1, 3] * (1 + 1e-4):
            return None  # the traces are flat only because the best factors stand still during an overshoot
        if len(traces) > 25 and abs(traces[-26, 3] - traces[-1, 3]) <= 25 * self.settings.tol * traces[-1, 3]:
            return f"It converged: the cost now falls by under {100 * self.settings.tol:.2g}% a step."
        return None

    def state(self) -> dict[str, Array]:
        work = self.work
        arrays = {"filled": work.filled, "cross": work.short.cross, "gram": work.long.gram}
        arrays |= {"weights": self.weights.factor, "bases": self.bases.factor}
        if self.extrapolates:
            arrays |= {"previous_weights": self.weights.previous, "previous_bases": self.bases.previous}
            arrays |= {f"momentum_{name}": array for name, array in self.momentum._asdict().items()}
        return arrays
