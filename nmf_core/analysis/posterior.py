"""The posterior of a Gibbs run, and the verdict on whether to believe it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, cast

import numpy as np

from nmf_core import naming
from nmf_core.analysis.ambiguity import Ambiguity, find
from nmf_core.analysis.bands import Band, Prediction, Range, truth_held
from nmf_core.analysis.result import Result
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.loop import Loop
from nmf_core.matching import normalised
from nmf_core.methods.base import VARIANCE
from nmf_core.methods.gibbs.diagnostics import MAX_RHAT, MIN_ESS, Diagnostics, measure
from nmf_core.methods.gibbs.solutions import reorder
from nmf_core.model import Model

if TYPE_CHECKING:
    from nmf_core.methods.gibbs.method import Gibbs


@dataclass(eq=False)
class _Diagnosis:
    """Worked out when first asked for, and once for all levels of the same draws."""

    entries: Array
    variances: Array

    @cached_property
    def found(self) -> Diagnostics:
        return measure(self.entries, self.variances)


class Posterior:
    """Normalised, aligned draws from after warm-up. It does not change when the run goes on.

    Attributes:
        bases, weights, sigma2: a :class:`Band` each. With one σ² a feature or a sample, ``sigma2`` is their mean and
            ``feature_sigma2`` or ``sample_sigma2`` holds them all; otherwise those are None. With given errors it
            multiplies their squares. Counts have no σ², so for them it is the mean squared residual.
        solutions: the chains that found each solution, best fit first.
        solution, chains: the one that is summarised, and its chains.
    """

    def __init__(self, run: Loop) -> None:
        if not run.solver.samples:
            raise InputError('Only a Gibbs run has a posterior. Fit with method="gibbs".')
        history, traces = cast("Gibbs", run.solver).history, run.working_traces
        if not history.is_ready:
            raise InputError(f"After {run.steps} steps there are too few draws to summarise. Advance the run.")
        self.data, self.problem, self.settings, self.held = run.data, run.problem, run.settings, history.held
        self.model = run.model
        self.sweeps, self.warmup, self.seconds = run.steps, history.warmup(run.steps), run.seconds
        self.found = history.solutions(traces)
        self.solutions = self.found.groups
        self._diagnosis = _Diagnosis(*history.followed(traces, self.found))
        self.bases_sweeps, self.weights_sweeps = history.bases.sweeps, history.weights.sweeps
        self._bases, self._weights = (reorder(s.draws(), self.found.orders) for s in (history.bases, history.weights))
        self._variances, self._sigma2 = history.variances.draws(), traces[:, self.bases_sweeps - 1, VARIANCE]
        self._estimates = [normalised(*history.estimate(traces, self.found, i)) for i in range(len(self.solutions))]
        self._threads = run.threads
        self._results: dict[int, Result] = {}  # these three are shared with the same draws at other levels
        self._bands: dict[tuple[float, int], Ambiguity] = {}
        self._predictors: dict[int, tuple[Array, Array]] = {}
        self._choose(0.95, 0)

    def __repr__(self) -> str:
        return (
            f"<Posterior of {self.data.name!r}: rank {self.settings.rank}, {self.level * 100:g}% bands from "
            f"{len(self.chains)} of {self.settings.chains} chains after {self.sweeps:,} steps. {self.verdict}>"
        )

    def _choose(self, level: float, solution: int) -> None:
        if not 0 < level < 1:
            raise InputError(f"The credible level must lie between 0 and 1, such as 0.95; got {level}.")
        if solution not in range(len(self.solutions)):
            raise InputError(f"The chains found {len(self.solutions)} solution(s), counted from 0; got {solution}.")
        self.level, self.solution, self.chains = level, solution, self.solutions[solution]
        problem, square = self.problem, np.float64(self.problem.noise_unit**2)
        self.bases = Band(
            stored=self._bases,
            convert=problem.bases_out,
            chains=self.chains,
            level=level,
            unmeasured=(1, problem.unmeasured_features),
        )
        self.weights = Band(
            stored=self._weights,
            convert=problem.weights_out,
            chains=self.chains,
            level=level,
            unmeasured=(0, problem.unmeasured_samples),
        )
        self.sigma2 = Band(self._sigma2, partial(np.multiply, square), self.chains, level)
        self.feature_sigma2, self.sample_sigma2 = (
            Band(self._variances, partial(_in_units, spread, square), self.chains, level)
            if self.model.noise == noise
            else None
            for noise, spread in (("feature", problem.features_out), ("sample", problem.samples_out))
        )

    def at(self, level: float = 0.95, solution: int = 0) -> Posterior:
        """The same draws, summarised at another level or for another solution."""
        if (level, solution) == (self.level, self.solution):
            return self
        other = copy(self)
        other._choose(level, solution)
        return other

    def components(self, by_share: bool = False) -> list[naming.Component]:
        """The components as pages and exports name them: by number, or with the largest share first."""
        return naming.components(self.data, self.settings, self.bases.mean, self.weights.mean, by_share)

    @property
    def diagnostics(self) -> Diagnostics:
        """R-hat and ESS, over all chains."""
        return self._diagnosis.found

    @property
    def surplus(self) -> Array:
        """The components that explain no more than noise would. The verdict passes over them."""
        return np.flatnonzero(self.found.surplus_in(self.solution))

    @property
    def shared(self) -> Array:
        """The components that every chain found, to within 5°."""
        return np.flatnonzero(self.found.shared)

    @property
    def status(self) -> Literal["converged", "mixing", "different"]:
        if self.diagnostics.passed and len(self.solutions) == 1:
            return "converged"
        return "different" if self.found.distinct else "mixing"

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def sweeps_needed(self) -> int:
        """A rough estimate of how many more sweeps convergence would take."""
        more = 0 if self.converged else max(self.sweeps * (self.diagnostics.shortfall - 1), self.sweeps / 3, 500)
        return int(float(f"{more:.2g}"))

    @property
    def verdict(self) -> str:
        """Whether the chains have explored the posterior, in plain words. It does not say that the bases are right."""
        if self.converged:
            who = "The chains agree" if len(self.chains) > 1 else "The one chain agrees with itself"
            return f"Converged. {who}, with enough independent draws for the bands."
        if self.status == "different" and self.found.is_slight:
            where = _named(np.flatnonzero(self.found.apart))
            count = len(self.solutions)
            return f"The chains found {count} close solutions. They differ in {where}, by under 5°."
        if self.status == "different":
            shared = f"All chains share {_named(self.shared)}." if len(self.shared) else "They share no component."
            return f"The chains found {len(self.solutions)} different solutions, which are never averaged. {shared}"
        seconds = self.sweeps_needed * self.seconds / self.sweeps
        time = f"{seconds:.0f} s" if 1 <= seconds < 120 else f"{seconds / 60:.0f} min" if seconds > 1 else "1 s"
        return f"Still mixing. It needs roughly {self.sweeps_needed:,} more steps (about {time})."

    @property
    def reasons(self) -> list[str]:
        """What stands behind the verdict."""
        d, what = self.diagnostics, "factors" if self.held else "bases"
        reasons = [
            f"The chains' disagreement (R-hat) is {min(d.rhat, 99):.3f} for the {what} and "
            f"{min(d.sigma2_rhat, 99):.3f} for σ² "
            f"(at most {MAX_RHAT} is wanted).",
            f"The effective sample size is {d.ess:,.0f} for the {what} and {d.sigma2_ess:,.0f} for σ² "
            f"(at least {MIN_ESS} is wanted).",
        ]
        if len(self.solutions) > 1:
            reasons.append(f"The bands come from {_named(np.array(self.chains), 'chain')} alone.")
        if len(self.surplus):
            reasons.append(f"Surplus, and left out of the verdict: {_named(self.surplus)}. Try a lower rank.")
        if not self.converged and self.settings.moves == "textbook":
            reasons.append("Textbook Gibbs crawls on clean data. The automatic moves mix far faster.")
        return reasons

    def pairs(self, count: int) -> tuple[Array, Array]:
        """Up to ``count`` joint draws (weights, bases), spread over the solution's chains, in working units."""
        _, of_bases, of_weights = np.intersect1d(self.bases_sweeps, self.weights_sweeps, return_indices=True)
        total = len(self.chains) * len(of_bases)
        chain, draw = np.divmod(np.linspace(0, total - 1, min(count, total)).astype(int), len(of_bases))
        chain = np.array(self.chains)[chain]
        return self._weights[chain, of_weights[draw]], self._bases[chain, of_bases[draw]]

    @property
    def result(self) -> Result:
        """The solution's point estimate, with the others as its rivals."""
        if self.solution not in self._results:
            problem, estimates = self.problem, self._estimates
            weights, bases = estimates[self.solution]
            self._results[self.solution] = Result(
                data=self.data,
                settings=self.settings,
                model=self.with_noise_fixed(),
                fitted=problem,
                weights=problem.weights_out(weights),
                bases=problem.bases_out(bases),
                dead=self.surplus,
                rivals=[other for index, other in enumerate(estimates) if index != self.solution],
                threads=self._threads,
            )
        return self._results[self.solution]

    def ambiguity(self, progress: Callable[[float], None] | None = None) -> Ambiguity:
        """The range of bases, weights and amounts that fit equally well. It always holds the credible band."""
        if (key := (self.level, self.solution)) not in self._bands:
            self._bands[key] = find(self.result, self.level, progress, (self.weights.range, self.bases.range))
        return self._bands[key]

    def with_noise_fixed(self) -> Model:
        """The model with any uneven σ² at their posterior means, as given errors, which every method can fit."""
        if each := self.feature_sigma2 or self.sample_sigma2:
            errors = np.sqrt(each.mean if self.feature_sigma2 else each.mean[:, None])
            return replace(self.model, noise="errors", errors=np.broadcast_to(errors, self.problem.shape))
        return self.model

    def mode(self, progress: Callable[[float], None] | None = None) -> tuple[Array, Array]:
        """The point estimate (weights, bases): the peak that ICM climbs to from the posterior mean."""
        from nmf_core.methods.icm import NearestMode

        settings = self.settings.but(method="icm", init=(self.weights.mean, self.bases.mean), max_iter=300, tol=1e-6)
        model = self.with_noise_fixed()
        model = model if model.held else replace(model, known=None)  # spectra that were only a start
        return Loop(self.data, settings, model, NearestMode).complete(progress).current()

    def predict(self, sample: int, features: Array | None = None) -> Prediction:
        """What each entry of a sample would read if it were measured (again): the model plus its noise.

        It is NaN for a feature that no sample has, since the data say nothing about that. ``features`` picks some.
        """
        problem = self.problem
        if sample not in range(problem.shape[0]) or sample in problem.unmeasured_samples:
            raise InputError(f"Give the index, from 0, of a sample that has at least one measured entry; got {sample}.")
        if self.solution not in self._predictors:
            self._predictors[self.solution] = self.pairs(max(min(400, 2**22 // self._bases[0, 0].size), 40))
        wanted = np.arange(problem.shape[1]) if features is None else np.asarray(features)
        (weights, bases), is_kept = self._predictors[self.solution], np.isin(wanted, problem.features)
        columns = np.searchsorted(problem.features, wanted[is_kept])
        means = readings = np.zeros((len(bases), len(columns)))
        if sample not in problem.blank_samples:
            kept, rng = (
                int(np.searchsorted(problem.samples, sample)),
                np.random.default_rng([self.settings.seed, sample]),
            )
            means = np.einsum("dk,dkf->df", weights[:, :, kept], bases[:, :, columns], dtype=float) * problem.scale
            is_counts = self.model.is_counts
            readings = (
                rng.poisson(means).astype(float) if is_counts else means + self._noise(kept, columns, len(means), rng)
            )

        def convert(values: Array) -> Array:
            whole = np.zeros((*values.shape[:-1], len(wanted)))
            whole[..., is_kept], whole[..., np.isin(wanted, problem.unmeasured_features)] = values, np.nan
            return whole

        return Prediction(
            readings=readings,
            mean=means.mean(axis=0),
            convert=convert,
            level=self.level,
            are_counts=self.model.is_counts,
        )

    def _noise(self, kept: int, columns: Array, draws: int, rng: np.random.Generator) -> Array:
        """Draws of the Gaussian noise of one kept sample at some kept features, in the data's units."""
        problem, noise = self.problem, self.model.noise
        variances = {"feature": self._variances, "sample": self._variances[..., kept : kept + 1]}.get(
            noise, self._sigma2[..., None]
        )
        spread = np.sqrt(variances[rng.choice(self.chains, draws), rng.choice(variances.shape[1], draws)])
        spread = spread[:, columns] if noise == "feature" else spread
        if self.model.errors is not None:
            spread = spread * _errors_of(self.model.errors, problem.samples[kept], problem.features[columns])
        values = rng.standard_normal((draws, len(columns))) * spread * problem.noise_unit
        return values - values.mean(axis=0)

    def coverage(self, band: Range) -> float:
        """For generated data: the share of the true bases' values inside a band on the bases."""
        return truth_held(self.data, self.bases.mean, band)


def _errors_of(errors: Array, sample: int, features: Array) -> Array:
    """A sample's given errors. Where it has none, those usual for the feature."""
    own = errors[sample, features]
    for place in np.flatnonzero(~(np.isfinite(own) & (own > 0))):
        others = errors[:, features[place]]
        usable = others[np.isfinite(others) & (others > 0)]
        own[place] = np.median(usable) if len(usable) else 0
    return own


def _in_units(spread: Callable[[Array], Array], unit: float, values: Array) -> Array:
    return spread(values) * unit


def _named(indices: Array, noun: str = "component") -> str:
    return f"{noun}{'s' * (len(indices) > 1)} {', '.join(str(i + 1) for i in indices)}"
