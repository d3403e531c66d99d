"""The weights of new samples on bases that are already known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nmf_core.analysis.result import Result
from nmf_core.dataset import Array, Dataset, as_dataset
from nmf_core.errors import InputError
from nmf_core.matching import match, normalised, unit
from nmf_core.methods.descent.optimiser import sparsity_weight
from nmf_core.methods.descent.rescue import Descent
from nmf_core.methods.descent.work import EXACT
from nmf_core.methods.informed import in_gauge
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import Factors
from nmf_core.model import Model, Noise, Priors, seeks_spikes
from nmf_core.model.knowledge import Knowledge
from nmf_core.model.layouts import Layout
from nmf_core.model.problem import Problem
from nmf_core.model.spikes import NO_SPIKES, find_new_spikes, usual_rises
from nmf_core.threads import cores

_ROUND, _MOST_ROUNDS = 10, 100  # steps of coordinate descent at a time
_MOST_WRITTEN_OUT = 2**24  # entries of a sparse matrix at a time
_SETTLED = 1e-9  # of a sample's largest weight: the most that a round may change any
_FAINT_START = 1e-9  # of a sample's size. A weight that its gaps leave open stays there, as good as zero.


class _Solver(Descent):
    """In double precision, and with gaps weighted by zero, so that one exact step solves each sample."""

    may_round = False

    def layout(self) -> Layout:
        return self.problem.unfilled_layout

    def solve(self) -> Factors:
        self.threads = cores()
        if is_iterative := self.problem.model.is_counts or self.problem.model.knowledge.closure:
            self.start_extrapolating()
        for turn in range(_MOST_ROUNDS):
            before, is_exact = self.weights.factor.copy(), turn > 0 and not is_iterative
            work = self.work._replace(rule=EXACT, passes=1) if is_exact else self.work
            self.run_steps(work, np.empty((1 if is_exact else _ROUND, len(self.traces))))
            if (np.abs(self.weights.factor - before) <= _SETTLED * before.max(axis=0)).all():
                break
        return self.current() if is_iterative else (self.weights.factor, self.bases.factor)


def _price(problem: Problem, level: float, rank: int) -> float:
    """What ``weights_sparsity`` charges for a weight of one, in the user's units."""
    return sparsity_weight(problem, level, len(problem.samples), rank) * problem.trace_units["cost"] / problem.scale


@dataclass(frozen=True, eq=False)
class Projection:
    """What a run has learned that applies to other samples. It holds none of the run's own.

    Attributes:
        like: one blank sample with the run's axis, names and picture shape; and its errors, if all samples share them.
        bases: (rank, features), each at an amount of one if ``closure`` holds. A dead one is zero.
        noise: the run's.
        spikes: the run's option.
        usual: the narrow peaks that are no surprise in each channel, if spikes are set aside; else None.
        price: see :func:`_price`.
    """

    like: Dataset
    bases: Array
    noise: Noise
    spikes: str
    usual: Array | None
    closure: bool
    price: float

    @classmethod
    def of(cls, result: Result) -> Projection:
        data, model, errors = result.data, result.fitted.model, result.model.errors
        bases, spikes = result.bases * result.weights.any(axis=0)[:, None], result.settings.spikes
        if model.knowledge.closure:
            weights, amounts = result.weights.sum(axis=0), np.asarray(result.amounts).sum(axis=0)
            bases *= np.divide(weights, amounts, out=np.zeros(len(bases)), where=amounts > 0)[:, None]
        is_shared = errors is not None and model.noise != "sample" and bool((errors == errors[0]).all())
        like = Dataset(
            np.zeros((1, bases.shape[1])),
            axis=data.axis,
            feature_names=data.feature_names,
            image_shape=data.image_shape,
            errors=np.asarray(errors)[:1].copy() if is_shared else None,
        )
        return cls(
            like=like,
            bases=bases,
            noise=model.noise,
            spikes=spikes,
            usual=usual_rises(result.model.observed(data.matrix)) if seeks_spikes(data, spikes) else None,
            closure=model.knowledge.closure,
            price=_price(result.fitted, model.priors.weights_sparsity, len(bases)),
        )

    def onto(self, bases: Array) -> Projection:
        """With other bases. Each has the amount of one that the most similar of the run's has."""
        lengths = np.ones(len(bases))
        if self.closure:
            pairs = match(self.bases, bases)
            lengths[pairs.references] = np.linalg.norm(self.bases, axis=1)[pairs.bases]
        return replace(self, bases=unit(bases) * (lengths * bases.any(axis=1))[:, None])

    def weights(self, new: Any) -> Array:
        """(new samples, rank), for bases of unit length."""
        new, height = self._as_table(new), _MOST_WRITTEN_OUT // self.bases.shape[1] + 1
        if hasattr(new, "tocsr") and new.shape[0] > height:
            rows = new.tocsr()
            return np.vstack([self.weights(rows[start : start + height]) for start in range(0, rows.shape[0], height)])
        data = self._checked(as_dataset(new))
        weights = self._weights_without(NO_SPIKES, data)
        if self.usual is not None:
            spikes = find_new_spikes(data.matrix, weights @ unit(self.bases), self.usual, self.spikes == "remove")
            rows, spikes[:, 0] = np.unique(spikes[:, 0], return_inverse=True)
            if len(rows):
                weights[rows] = self._weights_without(spikes, data.take(rows))
        return weights

    def _weights_without(self, spikes: Array, data: Dataset) -> Array:
        """As in a run, a blank sample gets zeros, even under closure."""
        weights, is_measured = np.zeros((len(data.matrix), len(self.bases))), ~np.isnan(data.matrix)
        is_seen = self.bases[:, is_measured.any(axis=0)].any(axis=1)
        has_signal = data.matrix.any(axis=1, where=is_measured)
        if is_seen.any() and has_signal.any():
            weights[:, is_seen] = self._solved(data, self.bases[is_seen], spikes) * has_signal[:, None]
        return weights

    def _as_table(self, new: Any) -> Any:
        """A lone spectrum, picture or row of a DataFrame becomes a table of one."""
        if hasattr(new, "to_frame"):
            return new.to_frame().T.infer_objects()
        if hasattr(new, "iloc") or isinstance(new, Dataset):
            return new
        if hasattr(new, "tocsr"):
            return new.reshape(1 if new.ndim == 1 else new.shape[0], -1)
        is_list_of_numbers = isinstance(new, list | tuple) and all(map(np.isscalar, new))
        is_lone = getattr(new, "ndim", 2) == 1 or getattr(new, "shape", ()) == self.like.image_shape
        return np.asanyarray(new)[None] if is_lone or is_list_of_numbers else new

    def _checked(self, data: Dataset) -> Dataset:
        like, advice = self.like, "Read and prepare them as you did the run's data."
        if (count := data.matrix.shape[1]) != self.bases.shape[1]:
            raise InputError(f"The new samples have {count:,} features, not {self.bases.shape[1]:,}. {advice}")
        if data.axis is not None and like.axis is not None and not np.allclose(data.axis, like.axis, atol=0):
            raise InputError(f"The new samples lie on another axis. {advice}")
        if data.feature_names and like.feature_names and data.feature_names != like.feature_names:
            raise InputError(f"The new samples have other variables, or have them in another order. {advice}")
        if data.image_shape and like.image_shape and tuple(data.image_shape) != tuple(like.image_shape):
            raise InputError(f"The new pictures have the shape {data.image_shape}, not {like.image_shape}. {advice}")
        if self.noise == "errors" and data.errors is None and like.errors is None:
            raise InputError("The run weighs each entry by its error. Give the new samples' too: Dataset(…, errors=…).")
        if self.noise == "single" and data.errors is not None and self.price:
            raise InputError("The run's sparsity is set for data without errors. Leave the new samples' errors out.")
        return data

    def _solved(self, data: Dataset, bases: Array, spikes: Array) -> Array:
        errors = None if self.noise == "counts" else self.like.errors if data.errors is None else data.errors
        model = Model(
            noise="counts" if self.noise == "counts" else "single" if errors is None else "errors",
            errors=None if errors is None else np.broadcast_to(errors, data.matrix.shape),
            spikes=spikes,
            known=bases,
            held=len(bases),
            knowledge=Knowledge(closure=self.closure),
        )
        problem = Problem(data.matrix, model, with_zeros=True, is_projection=True)
        sparsity = np.sqrt(self.price / _price(problem, 1, len(bases)))  # the level at which the price is the run's
        problem.model = replace(model, priors=Priors(weights_sparsity=sparsity))
        if self.closure:
            first = in_gauge(problem, np.ones((len(bases), len(problem.samples))), unit(bases))
        else:
            sizes = np.nanmax(np.abs(data.matrix), axis=1, initial=0)[problem.samples] / problem.scale
            first = np.tile(sizes * (1 if model.is_counts else _FAINT_START), (len(bases), 1)), unit(bases)
        solver = _Solver(problem, Settings(len(bases), "hals"), np.random.default_rng(0), first)
        return problem.weights_out(normalised(*solver.solve())[0])
