"""The one loop. Play, Step, ``fit``, comparisons and rank scans all advance a solver through it."""

import time
from collections.abc import Callable
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np

from nmf_core.dataset import Array, as_dataset
from nmf_core.errors import InputError
from nmf_core.interrupts import uninterrupted
from nmf_core.matching import normalised
from nmf_core.methods.base import CHAINS_CONVERGED, CONVERGED, EXACT_FIT, Solver
from nmf_core.methods.placing import on_data
from nmf_core.methods.settings import Settings
from nmf_core.model import Model
from nmf_core.options import MAX_STEPS
from nmf_core.threads import cores

_SLICE = 3e8  # nanoseconds of compiled code at a time, so that Ctrl-C is heard


class Loop:
    """Owns the step count, the seed, the traces and stopping.

    Args:
        model: what is assumed. By default it follows from the data and the settings.
        kind: a solver other than the method's own.

    Attributes:
        settings: as given, but with the loss that the model has, so that they repeat the run anywhere.
        steps: how many have been taken.
        max_iter: the count at which the run ends if nothing ends it sooner.
        threads: how many cores it may use. Results do not depend on it.
        clock: (steps, seconds spent computing them), a pair for each stretch.
    """

    def __init__(
        self, data: Any, settings: Settings, model: Model | None = None, kind: type[Solver] | None = None
    ) -> None:
        self.data, kind = as_dataset(data), kind or settings.declared_method.solver
        settings = on_data(settings, self.data)
        self.model = model or Model.of(self.data, settings)
        self.settings = settings.but(loss="kl" if self.model.is_counts else "squared")
        samples, features = self.data.matrix.shape
        if settings.rank > (features if self.model.held == settings.rank else min(samples, features)):
            raise InputError(
                f"Rank {settings.rank} is above the smaller side of the data ({samples} samples × {features} "
                f"features). Choose a rank of at most {min(samples, features)}, or load more samples."
            )
        self.problem = kind.problem_for(self.data.matrix, self.model)
        self.solver = kind(self.problem, self.settings, np.random.default_rng(settings.seed))
        self.max_iter = self.solver.budget() if settings.max_iter is None else settings.max_iter
        self.steps, self.threads, self.clock = 0, cores(), [(0, 0.0)]
        self.verdict: str | None = None  # the solver's reason for stopping here
        self._traces = [self.solver.advance(0, 0, 1)]
        self._cache: dict[Any, Any] = {}
        self.least = 0  # steps before which it may not stop

    @property
    def finished(self) -> bool:
        return self.verdict is not None or self.steps >= self.max_iter

    @property
    def stop_reason(self) -> str | None:
        """Why the run ended, in a sentence; None while it has not."""
        if not self.finished:
            return None
        if "shortfall" not in self._cache:
            is_in_doubt = self.steps and not self.converged
            self._cache["shortfall"] = self.solver.shortfall(self.working_traces) if is_in_doubt else None
        reason = self.verdict or f"It reached its limit of {self.max_iter:,} steps."
        return " ".join(filter(None, [reason, self._cache["shortfall"]]))

    @property
    def converged(self) -> bool:
        return bool(self.verdict and self.verdict.startswith((CONVERGED, EXACT_FIT, CHAINS_CONVERGED)))

    @property
    def falls_short(self) -> bool:
        """Whether it has ended well above a cost that HALS can reach from there."""
        return bool(self.stop_reason and self._cache.get("shortfall"))

    def advance(self, steps: int = 1) -> Self:
        """Take exactly ``steps`` more steps, even if the run has finished."""
        if not isinstance(steps, Integral) or not 0 <= steps <= MAX_STEPS - self.steps:
            raise InputError(f"A run takes a whole number of steps, up to {MAX_STEPS:,} in all; got {steps!r} more.")
        target = self.steps + int(steps)
        while self.steps < target:
            count, began = min(target - self.steps, max(int(_SLICE / self.solver.cost), 1)), time.perf_counter()
            with uninterrupted():
                self._traces.append(self.solver.advance(self.steps, count, self.threads))
                self.steps, self.verdict, self._cache = self.steps + count, None, {}
                self.clock.append((self.steps, self.seconds + time.perf_counter() - began))
        return self

    def proceed(self, at_most: int = MAX_STEPS) -> Self:
        """Go on until the run finishes, but for no more than ``at_most`` steps."""
        target = min(self.steps + at_most, self.max_iter)
        while self.steps < target and not self.verdict:
            check = self.solver.next_check(self.steps) if self.settings.tol else MAX_STEPS + 1
            self.advance(min(check, target) - self.steps)
            if self.steps == check >= self.least:
                self.verdict = self.solver.reason_to_stop(self.working_traces)
        return self

    def complete(self, progress: Callable[[float], None] | None) -> Self:
        """Proceed to the end, calling ``progress`` several times a second. It may raise to cancel."""
        while not self.finished:
            if progress:
                progress(self.steps / self.max_iter)
            self.proceed(max(int(_SLICE / 3 / self.solver.cost), 1))
        return self

    def extend(self, steps: int, must: bool = False) -> Self:
        """Allow ``steps`` more. :meth:`proceed` then goes on, and stops sooner if it can, unless it ``must`` not."""
        self.max_iter, self.verdict = min(self.steps + steps, MAX_STEPS), None
        self.least = self.max_iter if must else min(self.least, self.steps)
        self._cache.pop("estimate", None)  # a short Gibbs run averages its draws only while it counts as finished
        return self

    @property
    def nbytes(self) -> int:
        """About how much memory the run holds, apart from its data."""
        return self.problem.nbytes + self.solver.nbytes + 16 * self.steps * self.settings.chains

    @property
    def seconds(self) -> float:
        return self.clock[-1][1]

    @property
    def working_traces(self) -> Array:
        if len(self._traces) > 1:
            self._traces = [np.concatenate(self._traces, axis=-2)]
        return self._traces[0]

    @property
    def trace(self) -> dict[str, Array]:
        """A value a step (for Gibbs, a row a chain), in the data's units."""
        traces, units = self.working_traces, self.problem.trace_units
        return {name: traces[..., i] * units[name] for i, name in enumerate(self.solver.traces)}

    def relative_errors(self, trace: dict[str, Array]) -> Array:
        """‖V − WH‖ / ‖V‖ at each step of a :attr:`trace`, weighted by any errors; for Gibbs, the first chain's."""
        problem = self.problem
        squares = trace["sigma2"] * problem.grid.observed if self.model.is_counts else trace["objective"]
        return np.sqrt(np.atleast_2d(squares)[0] / problem.grid.energy) / problem.noise_unit

    def _for_user(self, weights: Array, bases: Array) -> tuple[Array, Array]:
        weights, bases = normalised(weights, bases)
        return self.problem.weights_out(weights), self.problem.bases_out(bases)

    def current(self) -> tuple[Array, Array]:
        """(weights, bases) at this very step; for Gibbs, the first chain's draw."""
        return self._for_user(*self.solver.current())

    def _estimate(self) -> tuple[Array, Array]:
        if "estimate" not in self._cache:
            self._cache["estimate"] = self._for_user(*self.solver.estimate(self.working_traces, self.finished))
        return self._cache["estimate"]

    @property
    def weights(self) -> Array:
        """(samples, rank), in the data's units."""
        return self._estimate()[0].copy()

    @property
    def bases(self) -> Array:
        """(rank, features), each of unit Euclidean length."""
        return self._estimate()[1].copy()

    def copy(self) -> Self:
        """A run in the same state, which goes on without touching this one. They share only the data."""
        kind, arguments, state = self._parts()
        (twin := kind(*arguments)).__setstate__(state)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        self.check_data_unchanged()
        return self._parts()

    def _parts(self) -> tuple[Any, ...]:
        """A solver holds addresses of compiled code, so a copy or a pickle makes a new one and gives it the state."""
        place = {name: copy(getattr(self, name)) for name in ("max_iter", "least", "verdict", "clock", "threads")}
        arguments = self.data, self.settings, self.model, type(self.solver)
        return type(self), arguments, (self.working_traces, self.solver.state(), place)

    def __setstate__(self, state: tuple[Array, dict[str, Array], dict[str, Any]]) -> None:
        traces, arrays, place = state
        self.resume(traces, arrays)
        vars(self).update(place)

    def check_data_unchanged(self) -> None:
        """A run shares its matrix with the caller, who may have written to it since."""
        now, then = self.solver.problem_for(self.data.matrix, self.model), self.problem
        has_same_errors = now.precision is None or np.array_equal(now.precision, then.weighted.precision)
        if now.scale != then.scale or not np.array_equal(now.grid.values, then.grid.values) or not has_same_errors:
            raise InputError("The data were changed in place after the run began. Fit a copy, or undo the change.")

    def resume(self, traces: Array, state: dict[str, Array]) -> None:
        """Take up a saved run's place."""
        if (*traces.shape[:-2], 0, traces.shape[-1]) != self.working_traces.shape or traces.dtype != float:
            raise ValueError("the traces do not fit the method")
        if self.solver.samples and not np.isfinite(traces).all():
            raise ValueError("some traces are not numbers")
        self.solver.restore(state, traces.shape[-2])
        self._traces, self.steps, self._cache = [traces], traces.shape[-2], {}
