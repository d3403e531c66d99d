"""Fit many settings on all cores, and score each. Other threads may read the trials as they fill in."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from nmf_core.analysis.comparison import sparseness
from nmf_core.dataset import Array, Dataset, as_dataset
from nmf_core.errors import InputError
from nmf_core.methods.settings import Settings
from nmf_core.model import spikes_of, without
from nmf_core.naming import Component
from nmf_core.run import Run
from nmf_core.threads import cores, spread
from nmf_core.tuning import scores
from nmf_core.tuning.baselines import BASELINES
from nmf_core.tuning.scores import SCORES, Factors

MOST_TRIALS = 400
REFITTED = ("held_out", "instability")  # the scores that need further fits


@dataclass(eq=False)
class Trial:
    """One fit and its scores.

    Attributes:
        values: the settings that tell it from the others.
        method: the settings of NMF, or the name of a baseline. For a baseline, ``values`` holds the rank.
        scores: by their names in ``SCORES``. Each appears once it is known.
        bases, components: None and empty until it is fitted.
        failure: why it could not be fitted, if so.
    """

    values: dict[str, Any]
    method: Settings | str
    scores: dict[str, float] = field(default_factory=dict)
    bases: Array | None = None
    components: list[Component] = field(default_factory=list)
    converged: bool = True
    failure: str | None = None

    @property
    def rank(self) -> int:
        return int(self.values["rank"] if isinstance(self.method, str) else self.method.rank)


class Search:
    """
    Args:
        label: the data's label that accuracy is scored by; by default the first that sorts the samples into classes.
        refits: which of ``REFITTED`` to work out. They wait until every trial has its own fit.
        first: a score that is not to wait.
    """

    def __init__(
        self,
        data: Dataset,
        trials: Sequence[Trial],
        label: str | None = None,
        refits: Iterable[str] = REFITTED,
        first: str = "",
    ) -> None:
        self.data, self.trials, self.refits, self._first = data, list(trials), list(refits), first
        self.label = label or next(iter(scores.class_labels(data)), None)
        if not 0 < len(self.trials) <= MOST_TRIALS:
            raise InputError(
                f"A search takes from 1 to {MOST_TRIALS} runs, and this one has {'more' if self.trials else 'none'}."
            )
        if self.label is not None and self.label not in data.labels:
            raise InputError(f"The data have no label {self.label!r}. Choose from {list(data.labels)}.")
        if not set(self.refits) <= set(REFITTED):
            raise InputError(f"refits may list {' and '.join(REFITTED)}; got {self.refits}.")
        self.progress, self.cancelled = 0.0, False

    def cancel(self) -> None:
        self.cancelled = True

    def run(self, threads: int | None = None) -> Self:
        """If cancelled, it keeps the scores that are done."""
        # One set of entries judges all trials. It lacks the spikes, unless every trial fits them.
        choices = {trial.method.spikes for trial in self.trials if isinstance(trial.method, Settings)}
        spikes = spikes_of(self.data, next((own for own in ("remove", "auto") if own in choices), "keep"))
        self._scored = without(self.data.matrix, spikes)
        quickest_first = sorted(self.trials, key=lambda trial: trial.rank)
        later = [name for name in self.refits if name != self._first]
        stages: list[list[Callable[[], None]]] = [[partial(self._fit, trial) for trial in quickest_first]]
        stages.append([partial(self._refit, trial, name) for name in later for trial in quickest_first])
        with suppress(CancelledError):
            for jobs in stages:
                list(spread(partial(self._do, 1 / sum(map(len, stages))), jobs, threads or cores()))
            self.progress = 1.0
        del self._scored
        return self

    def best(self, score: str) -> Trial:
        """Of those that have this score so far. In a tie, the first."""
        if score not in SCORES or not (scored := [t for t in self.trials if np.isfinite(t.scores.get(score, np.nan))]):
            raise InputError(f"No run has the score {score!r}. The scores are {', '.join(SCORES)}.")
        return min(scored, key=lambda trial: trial.scores[score] * (-1 if SCORES[score].is_higher_better else 1))

    def _check(self, _share: float = 0) -> None:
        if self.cancelled:
            raise CancelledError

    def _do(self, share: float, job: Callable[[], None]) -> None:
        self._check()
        job()
        self.progress += share

    def _run(self, settings: Settings, data: Dataset, start: int) -> Run:
        run = Run(data, settings.but(seed=(settings.seed + 1000 * start) % 2**63, init="random") if start else settings)
        run.threads = 1
        return run.complete(self._check)

    def _factors(self, trial: Trial, data: Dataset, start: int) -> Factors:
        if isinstance(trial.method, str):
            matrix = np.where(np.isnan(self._scored), np.nan, data.matrix)
            if trial.rank > min(matrix.shape):
                raise InputError(f"These data allow no rank above {min(matrix.shape)}.")
            return BASELINES[trial.method](matrix, trial.rank, start, self._check)
        run = self._run(trial.method, data, start)
        return Factors(run.weights, run.bases)

    def _fit(self, trial: Trial) -> None:
        if trial.failure:
            return
        began = time.perf_counter()
        try:
            if isinstance(trial.method, str):
                factors = self._factors(trial, self.data, 0)
                seconds, components = time.perf_counter() - began, list(map(Component, range(len(factors.bases))))
            else:
                run = self._run(trial.method, self.data, 0)
                factors, seconds, components = Factors(run.weights, run.bases), run.seconds, run.components()
                trial.converged = run.converged
        except InputError as error:
            trial.failure = str(error)
            return
        found = {"error": scores.error(self._scored, factors, self.data.errors), "seconds": seconds}
        found["sparseness"] = sparseness(np.abs(factors.bases))
        found |= {"accuracy": scores.accuracy(factors, self.data, self.label)} if self.label else {}
        trial.components, trial.bases, trial.scores = components, factors.bases, found
        if self._first in self.refits:
            self._refit(trial, self._first)

    def _refit(self, trial: Trial, name: str) -> None:
        if trial.bases is None:
            return
        fit = partial(self._factors, trial)
        try:
            if name == "held_out":
                value = scores.held_out(fit, self.data, self._scored)
            else:
                value = scores.instability(fit, self.data, trial.bases)
        except InputError:  # Very small data may be left with too few entries.
            value = np.nan
        trial.scores = trial.scores | {name: value}


def search(
    data: Any,
    grid: Mapping[str, Iterable[Any]],
    *,
    baselines: bool = False,
    label: str | None = None,
    refits: Iterable[str] = REFITTED,
    **options: Any,
) -> Search:
    """Fit every combination of the ``grid``'s values, and score each. ``search(...).best("held_out")`` picks one.

    Args:
        grid: values for options of ``fit``, such as ``{"rank": [4, 9], "bases_sparsity": [0, 0.4]}``.
        baselines: add PCA and k-means at each rank.
        label, refits: see :class:`Search`.
        **options: the other options of ``fit``, which all runs share.
    """
    if "rank" not in {*grid, *options}:
        raise InputError("Give the rank, in the grid or as an option.")
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"The grid must list values for {name}, such as [{values!r:.60}].")
    enough = [itertools.islice(values, MOST_TRIALS + 1) for values in grid.values()]
    combinations = itertools.islice(itertools.product(*enough), MOST_TRIALS + 1)
    cells = [dict(zip(grid, values, strict=True)) for values in combinations]
    trials = [Trial(values, Settings(**options | values)) for values in cells]
    if baselines:
        trials += [Trial({"rank": rank}, name) for rank in sorted({own.rank for own in trials}) for name in BASELINES]
    return Search(as_dataset(data), trials, label, refits).run()
