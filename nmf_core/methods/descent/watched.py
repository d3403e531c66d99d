"""When an optimiser may say that it has converged, and what it does when it is stuck."""

from functools import cached_property

import numpy as np

from nmf_core.dataset import Array
from nmf_core.matching import normalised
from nmf_core.methods.base import CONVERGED, EXACT_FIT, OBJECTIVE
from nmf_core.methods.descent import rescue
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.work import COST, LAST_COST
from nmf_core.methods.starts import Factors

CHECK = 25  # steps between reviews
_FIRST_SEARCH = 100  # steps; then at each doubling, whether or not the cost is flat
_SEARCH_NANOSECONDS, _SEARCH_SHARE = 2e7, 0.2  # a search may take so long, plus this share of the run so far
_GAIN = 0.01  # of the cost: a search that gains more is repeated at the next review, and rules out convergence
#: The places of ``Watched.memory``: the cost at the last review, whether to search at the next, and what it found.
_COST_THEN, _SEARCH_AGAIN, _FINDING = range(3)
_GOING, _SETTLED, _STUCK = range(3)


class Watched(Optimiser):
    """An optimiser that is reviewed every ``CHECK`` steps. Reviews are part of the steps, so pauses change nothing.

    It has converged when its cost is flat, each component meets the KKT conditions at its own scale, and a search
    finds nothing clearly better. If it ``takes_help``, it goes on from whatever better factors a search finds.
    """

    takes_help = True

    @cached_property
    def memory(self) -> Array:
        return np.array([np.inf, 0.0, _GOING])

    def advance(self, done: int, count: int, threads: int) -> Array:
        if not count:
            return super().advance(done, 0, threads)
        parts, end = [], done + count
        is_reviewed = self.takes_help or self.settings.tol > 0
        while done < end:
            stop = min(self.next_check(done), end) if is_reviewed else end
            parts.append(super().advance(done, stop - done, threads))
            done = stop
            if is_reviewed and done % CHECK == 0:
                self._review(done, parts[-1][-1])
        return np.concatenate(parts)

    def advance_unreviewed(self, done: int, count: int) -> Array:
        """Plain steps, for fits that serve another and need no verdict."""
        return super().advance(done, count, 1)

    def next_check(self, done: int) -> int:
        return done - done % CHECK + CHECK

    def _review(self, done: int, traces: Array) -> None:
        """Judge the state whose ``traces`` these are. If it is replaced by a better one, so are they."""
        tol, memory, rounds = self.settings.tol, self.memory, done // _FIRST_SEARCH
        # During an overshoot the traces stand still with the best factors, while the cost does not.
        overshoots = self.extrapolates and self.momentum.numbers[LAST_COST] > traces[COST] * (1 + 1e-4)
        is_flat = tol > 0 and abs(memory[_COST_THEN] - traces[COST]) <= CHECK * tol * traces[COST] and not overshoots
        is_due = self.takes_help and (memory[_SEARCH_AGAIN] or (done % _FIRST_SEARCH == 0 and rounds.bit_count() == 1))
        if is_flat and memory[_FINDING] != _GOING and not is_due:  # a run that is taken past its end: nothing is new
            memory[_COST_THEN] = traces[COST]
            return
        is_stationary = is_flat and self._movement() <= np.sqrt(tol)
        memory[[_SEARCH_AGAIN, _FINDING]] = False, _GOING
        if (is_due or is_stationary or (is_flat and not self.takes_help)) and not self._is_exact(traces):
            gain = self._search(done, traces)
            memory[_SEARCH_AGAIN] = self.takes_help and gain > _GAIN
            if gain <= max(_GAIN, CHECK * tol):
                memory[_FINDING] = _SETTLED if is_stationary and not self._was_moved(gain) else _GOING
            elif not self.takes_help:
                memory[_FINDING] = _STUCK
        memory[_COST_THEN] = traces[COST]

    def _was_moved(self, gain: float) -> bool:
        """Whether a search that gains so much is taken up. Less would only disturb the extrapolation."""
        return self.takes_help and gain > _GAIN / 10

    def twin(self, factors: Factors) -> Optimiser:
        """A solver of the same cost at these factors, whose steps go coordinate by coordinate."""
        twin = type(self)(self.problem, self.settings, np.random.default_rng(0), factors, self.data)
        twin.serve(self)
        for name, array in twin.tuning().items():
            array[...] = self.tuning()[name]
        return twin

    def _movement(self) -> float:
        """The KKT residual: how far one exact step in each entry moves any component, relative to its own size."""
        twin = self.twin(self.current())
        twin.serve(self, may_round=False)
        twin.run_steps(twin.gentle, np.empty((1, len(self.traces))))
        (weights, bases), (new_weights, new_bases) = normalised(*self.current()), normalised(*twin.current())
        sizes = np.maximum(np.linalg.norm(weights, axis=1), np.linalg.norm(new_weights, axis=1))
        moves = np.linalg.norm(new_weights - weights, axis=1) / np.where(sizes > 0, sizes, 1)
        return float(np.max((moves + np.linalg.norm(new_bases - bases, axis=1))[sizes > 0], initial=0))

    def _search(self, done: int, traces: Array) -> float:
        """The share of the cost that a search gains."""
        found_traces, found = rescue.search(self, _SEARCH_NANOSECONDS + _SEARCH_SHARE * done * self.cost, done)
        twin = self.twin(found)
        is_retuned = self.retune(twin, traces, found_traces)
        twin.run_steps(twin.gentle, after := np.empty((2, len(self.traces))))
        gain = 1.0 if is_retuned else 1 - self.merit(after[-1]) / max(self.merit(traces), 1e-300)
        if self._was_moved(gain):
            twin.start_extrapolating()
            own = self.state()
            for name, array in Optimiser.state(twin).items():
                own[name][...] = array
            traces[:] = after[-1]
        return gain

    def retune(self, twin: Optimiser, traces: Array, found_traces: Array) -> bool:
        """Suit the ``twin``'s tuning to what a search found. True if the cost changes, so that it must be taken."""
        return False

    def _is_exact(self, traces: Array) -> bool:
        return bool(traces[OBJECTIVE] <= 1e-20 * self.problem.grid.energy)

    def reason_to_stop(self, traces: Array) -> str | None:
        if self._is_exact(traces[-1]):
            return EXACT_FIT
        if self.memory[_FINDING] == _STUCK:
            return "It is stuck: its steps no longer lower the cost."
        if self.memory[_FINDING] == _SETTLED:
            return f"{CONVERGED}: the cost is flat, and no component can move to lower it."
        return None

    def shortfall(self, traces: Array) -> str | None:
        if self.takes_help or self._is_exact(traces[-1]):
            return None
        gain = self._search(len(traces), traces[-1].copy())
        by = f"{1 / max(1 - gain, 1e-9):,.0f} times lower" if gain > 2 / 3 else f"{gain:.0%} lower"
        return f"From here, the fastest fit (HALS) soon finds a cost {by}." if gain > _GAIN else None

    def state(self) -> dict[str, Array]:
        return super().state() | {"review": self.memory}
