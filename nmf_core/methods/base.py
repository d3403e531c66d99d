"""What the loop asks of a solver."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.methods.starts import Factors
from nmf_core.model.problem import Problem
from nmf_core.settings import Settings


class Solver(ABC):
    """Knows how to start and how to step. Works in :class:`Problem`'s units, and keeps no count or history."""

    #: The name of each trace, and the power of the data's unit that it carries.
    traces: ClassVar[dict[str, int]]
    default_start: ClassVar[str] = "random"
    rounds_data: ClassVar[bool] = False

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        self.problem, self.settings = problem, settings
        holds = settings.known is not None and settings.use_known == "hold"
        self.held = len(settings.known) if holds else 0

    @property
    def cost(self) -> float:
        """About how many nanoseconds a step takes. A formula, so that no result depends on a clock."""
        return 2000 + self.problem.grid.values.size * (self.settings.rank + 2) * 0.05

    @property
    def nbytes(self) -> int:
        """About how much memory the solver holds."""
        return 48 * self.settings.rank * sum(self.problem.shape) + 12 * len(self.problem.grid.columns)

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

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """Every array that the next step depends on, by names that are part of the saved-file format."""

    def restore(self, saved: dict[str, Array]) -> None:
        for name, array in self.state().items():
            if saved[name].shape != array.shape or np.isnan(saved[name]).any():
                raise ValueError(f"{name} does not fit the data")
            array[...] = saved[name]


def prior_rates(problem: Problem, settings: Settings) -> Factors:
    """The exponential priors' rates for (weights, bases), a row for each component, in working units."""
    default, rank = np.sqrt(settings.rank / problem.mean), settings.rank
    rates = []
    for name, shape in (("weights_rate", (problem.shape[0], rank)), ("bases_rate", (rank, problem.shape[1]))):
        given = getattr(settings, name)
        try:
            rate = np.broadcast_to(default if given is None else given * np.sqrt(problem.scale), shape)
        except ValueError:
            raise InputError(f"{name} must be one number or have the shape {shape}; got {given.shape}.") from None
        kept = rate[problem.samples].T if name == "weights_rate" else rate[:, problem.features]
        rates.append(np.ascontiguousarray(kept * settings.prior_strength))
    return rates[0], rates[1]


def noise_scale(problem: Problem, settings: Settings) -> float:
    """θ₀ in working units. Any larger default would inflate σ² on clean data."""
    return 1e-9 if settings.noise_scale is None else settings.noise_scale / problem.scale**2
