"""The weights of new samples on bases that are already known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nmf_core.analysis.result import Result
from nmf_core.dataset import Array, Dataset, as_dataset
from nmf_core.errors import InputError
from nmf_core.matching import normalised, unit
from nmf_core.methods.descent.rescue import Descent
from nmf_core.methods.descent.work import EXACT
from nmf_core.methods.informed import in_gauge
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import Factors
from nmf_core.model import Model, Priors, spikes_of
from nmf_core.model.knowledge import Knowledge
from nmf_core.model.layouts import Layout
from nmf_core.model.problem import Problem
from nmf_core.threads import cores

_ROUND, _MOST_ROUNDS = 10, 100  # steps of coordinate descent at a time
_SETTLED = 1e-9  # of the largest weight: the most that a round may change any


class _Solver(Descent):
    """In double precision, and with gaps weighted by zero, so that one exact step solves each sample."""

    may_round = False

    def layout(self) -> Layout:
        has_gaps = len(self.problem.grid.columns) and not self.problem.model.is_counts
        return self.problem.weighted if has_gaps else self.problem.layout

    def solve(self) -> Factors:
        self.threads = cores()
        if is_iterative := self.problem.model.is_counts or self.problem.model.knowledge.closure:
            self.start_extrapolating()
        for turn in range(_MOST_ROUNDS):
            before, is_exact = self.weights.factor.copy(), turn > 0 and not is_iterative
            work = self.work._replace(rule=EXACT, passes=1) if is_exact else self.work
            self.run_steps(work, np.empty((1 if is_exact else _ROUND, len(self.traces))))
            if np.abs(self.weights.factor - before).max() <= _SETTLED * before.max():
                break
        return self.current() if is_iterative else (self.weights.factor, self.bases.factor)


@dataclass(frozen=True, eq=False)
class Projection:
    """What a run has learned that applies to other samples. It holds none of the run's own.

    Attributes:
        bases: (rank, features), each at an amount of one if ``closure`` holds. A dead one is zero.
        feature_errors: (features,): each one's standard deviation, if the run estimated those.
        sparsity: the option ``weights_sparsity``, which is relative to ``scale``, the size of the run's data.
    """

    bases: Array
    axis: Array | None
    feature_names: tuple[str, ...]
    is_counts: bool
    feature_errors: Array | None
    spikes: str
    closure: bool
    sparsity: float
    scale: float

    @classmethod
    def of(cls, result: Result) -> Projection:
        model, bases = result.model, result.bases * result.weights.any(axis=0)[:, None]
        if model.knowledge.closure:
            amounts = np.asarray(result.amounts).sum(axis=0)
            bases *= np.divide(result.weights.sum(axis=0), amounts, out=np.zeros(len(bases)), where=amounts > 0)[
                :, None
            ]
        return cls(
            bases=bases,
            axis=result.data.axis,
            feature_names=result.data.feature_names,
            is_counts=model.is_counts,
            feature_errors=np.array(np.asarray(model.errors)[0]) if result.settings.noise == "feature" else None,
            spikes=result.settings.spikes,
            closure=model.knowledge.closure,
            sparsity=0.0 if result.settings.declared_method.samples else model.priors.weights_sparsity,
            scale=result.fitted.scale,
        )

    def weights(self, new: Any) -> Array:
        """(new samples, rank), for bases of unit length."""
        data = self._checked(as_dataset(np.atleast_2d(new) if getattr(new, "ndim", 2) == 1 else new))
        weights = np.zeros((len(data.matrix), len(self.bases)))
        is_seen = self.bases[:, ~np.isnan(data.matrix).all(axis=0)].any(axis=1)
        if is_seen.any() and (data.matrix > 0).any():
            weights[:, is_seen] = self._solved(data, self.bases[is_seen])
        return weights

    def _checked(self, data: Dataset) -> Dataset:
        advice = "Read and prepare them as you did the run's data."
        if (count := data.matrix.shape[1]) != self.bases.shape[1]:
            raise InputError(f"The new samples have {count:,} features, not {self.bases.shape[1]:,}. {advice}")
        if data.axis is not None and self.axis is not None and not np.allclose(data.axis, self.axis, atol=0):
            raise InputError(f"The new samples lie on another axis. {advice}")
        if data.feature_names and self.feature_names and data.feature_names != self.feature_names:
            raise InputError(f"The new samples have other variables, or have them in another order. {advice}")
        return data

    def _solved(self, data: Dataset, bases: Array) -> Array:
        errors = data.errors if self.feature_errors is None else np.broadcast_to(self.feature_errors, data.matrix.shape)
        model = Model(
            noise="counts" if self.is_counts else "single" if errors is None else "errors",
            errors=None if self.is_counts else errors,
            spikes=spikes_of(data, self.spikes),
            known=bases,
            held=len(bases),
            knowledge=Knowledge(closure=self.closure),
        )
        problem = Problem(data.matrix, model, with_zeros=True, may_be_negative=True)
        # The penalty must keep its size in the data's units. Against the divergence it has none.
        sparsity = self.sparsity * (1 if self.is_counts else np.sqrt(self.scale / problem.scale))
        problem.model = replace(model, priors=Priors(weights_sparsity=sparsity))
        first = np.ones((len(bases), len(problem.samples))), unit(bases[:, problem.features])
        first = in_gauge(problem, *first) if self.closure else first
        solver = _Solver(problem, Settings(len(bases), "hals"), np.random.default_rng(0), first)
        return problem.weights_out(normalised(*solver.solve())[0])
