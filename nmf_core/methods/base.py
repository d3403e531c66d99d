"""What the loop asks of a solver."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from nmf_core.dataset import Array
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import Factors
from nmf_core.model import Model
from nmf_core.model.layouts import pair_count
from nmf_core.model.problem import Problem

#: How a reason for stopping begins if the run has reached what it was after.
CONVERGED, EXACT_FIT, CHAINS_CONVERGED = "It converged", "The fit is exact.", "The chains converged."
#: The first columns of every solver's traces.
OBJECTIVE, VARIANCE = range(2)


class Solver(ABC):
    """Knows how to start and how to step. Works in :class:`Problem`'s units, and keeps no count or history."""

    traces: ClassVar[tuple[str, ...]]
    default_start: ClassVar[str] = "random"
    samples: ClassVar[bool] = False  # it draws from the posterior
    uses_priors: ClassVar[bool] = False

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        self.problem, self.settings, self.held = problem, settings, problem.model.held

    @classmethod
    def problem_for(cls, matrix: Array, model: Model) -> Problem:
        """Counts are whole in any case, so only other data are rounded for a sampler."""
        is_counts = model.is_counts
        return Problem(matrix, model, rounded=cls.samples and not is_counts, with_zeros=cls.uses_priors and is_counts)

    @property
    def cost(self) -> float:
        """About how many nanoseconds a step takes. A formula, so that no result depends on a clock."""
        problem, rank = self.problem, self.settings.rank
        fixed = 2000 + (len(problem.samples) * (100 * rank + rank**3) if problem.model.knowledge.kinds else 0)
        if problem.model.is_counts:
            return fixed + problem.non_zeros * (10 + 5 * rank)
        products = rank + 2 if problem.precision is None else rank * (rank + 3) / 2 + 6
        return fixed + problem.grid.values.size * products * 0.05

    @property
    def nbytes(self) -> int:
        """About how much memory the solver holds."""
        rank, problem = self.settings.rank, self.problem
        rows = 6 * rank + (pair_count(rank) if problem.precision is not None or problem.model.knowledge.kinds else 0)
        return 8 * rows * sum(problem.shape) + 12 * len(problem.grid.columns)

    @abstractmethod
    def budget(self) -> int:
        """The default ``max_iter``."""

    @abstractmethod
    def advance(self, done: int, count: int, threads: int) -> Array:
        """Take ``count`` steps after the first ``done``; return their traces as (..., count, trace)."""

    @abstractmethod
    def current(self) -> Factors:
        """The present (weights, bases), a row for each component."""

    def estimate(self, traces: Array, finished: bool) -> Factors:
        """The answer so far, where that is not simply the present state."""
        return self.current()

    def averages(self, steps: int, finished: bool) -> bool:
        """Whether :meth:`estimate` is a mean of draws by now."""
        return False

    @abstractmethod
    def next_check(self, done: int) -> int:
        """The next step count at which to ask :meth:`reason_to_stop`."""

    @abstractmethod
    def reason_to_stop(self, traces: Array) -> str | None:
        """Why the run may end, given all its traces so far."""

    def shortfall(self, traces: Array) -> str | None:
        """For a run that has ended: a sentence, if it is known to be well short of what the data allow."""
        return None

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """Every array that the next step depends on, by names that are part of the saved-file format."""

    def restore(self, saved: dict[str, Array], steps: int) -> None:
        """Take up the state after so many ``steps``. Raises ValueError or KeyError if it cannot be one."""
        for name, array in self.state().items():
            if (saved[name].shape, saved[name].dtype.kind) != (array.shape, array.dtype.kind) or np.isnan(
                saved[name]
            ).any():
                raise ValueError(f"{name} does not fit the data")
            array[...] = saved[name]
