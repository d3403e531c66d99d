"""A run as users meet it: the loop, together with what can be made of it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from os import PathLike
from typing import IO, TYPE_CHECKING, Any, cast

import numpy as np

from nmf_core import locating, naming, storage
from nmf_core.analysis import amounts, inspection
from nmf_core.analysis.ambiguity import Ambiguity, Progress, find
from nmf_core.analysis.areas import areas
from nmf_core.analysis.comparison import relative_error
from nmf_core.analysis.contradiction import KnowledgeCheck, check_knowledge
from nmf_core.analysis.posterior import Posterior
from nmf_core.analysis.projection import Projection
from nmf_core.analysis.residuals import ResidualCheck, check_residuals
from nmf_core.analysis.result import Result
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.loop import Loop
from nmf_core.methods.settings import Settings
from nmf_core.model import library
from nmf_core.model.knowledge import runs
from nmf_core.words import listing

if TYPE_CHECKING:
    from nmf_core.methods.gibbs.method import Gibbs

_DEAD = 1e-9  # of the signal: a share that only rounding or the floor of the multiplicative rule keeps above zero
_POOR_FIT = 0.2  # a relative error that few spectrometers' noise reaches
_FEWEST_SWEEPS = 8  # diagnostics need four draws after warm-up, which is half of a short run


class Run(Loop):
    """A factorisation ``data.matrix ≈ weights @ bases``, finished or on its way."""

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged" if self.finished else "unfinished"
        return (
            f"<Run of {self.settings.declared_method.title} on {self.data.name!r}: rank {self.settings.rank}, "
            f"{self.steps:,} steps, {state}, relative error {self.relative_error:.2%}>"
        )

    def transform(self, new: Any) -> Array:
        """(new samples, rank): the weights that fit other samples best, on this run's bases and under its noise."""
        return self.projection().weights(new)

    def projection(self) -> Projection:
        return Projection.of(self._result())

    def posterior(self, level: float = 0.95, solution: int = 0) -> Posterior:
        """For a Gibbs run: means, credible bands at ``level``, draws, and a verdict."""
        if "posterior" not in self._cache:
            self._cache["posterior"] = Posterior(self)
        return self._cache["posterior"].at(level, solution)

    @property
    def has_posterior(self) -> bool:
        """Whether this is a Gibbs run with draws enough for bands and a verdict."""
        return self.steps >= _FEWEST_SWEEPS and self.solver.averages(self.steps, finished=True)

    def ambiguity(self, level: float = 0.95, progress: Progress | None = None) -> Ambiguity:
        """The bases, weights and amounts that fit as well, given noise, rotation and what the model misses."""
        return self.band_finder(level)(progress)

    def band_finder(self, level: float = 0.95, solution: int = 0) -> Callable[[Progress | None], Ambiguity]:
        """A function that gives :meth:`ambiguity` as of this step, and may be called while the run goes on."""
        if self.has_posterior:
            return self.posterior(level, solution).ambiguity
        result, cache = self._result(), self._cache

        def band(progress: Progress | None) -> Ambiguity:
            if ("ambiguity", level) not in cache:
                cache["ambiguity", level] = find(result, level, progress)
            return cache["ambiguity", level]

        return band

    def _result(self, solution: int = 0) -> Result:
        if self.has_posterior:
            return self.posterior(solution=solution).result
        return Result(
            data=self.data,
            settings=self.settings,
            model=self.model,
            fitted=self.problem,
            weights=self.weights,
            bases=self.bases,
            dead=self.dead,
            threads=self.threads,
        )

    @property
    def amounts(self) -> Array | None:
        """(samples, rank) in the user's units, with NaN for a component that has none; None if none has."""
        return self.amounts_of(0)

    def amounts_of(self, solution: int) -> Array | None:
        return self._result(solution).amounts if any(self.amount_units) else None

    @property
    def runs(self) -> tuple[list[str], Array]:
        """The names of the runs that ``groups`` marks, and each sample's run, counted from 0."""
        return runs(self.data, self.settings.groups)

    def areas(self, values: Array | None = None) -> Array:
        """(runs, rank): under each profile of ``values``, by default the amounts, or the weights if some lack those."""
        if values is None:
            values = self.amounts if all(self.amount_units) else self.weights
        return areas(self.data, self.runs[1], cast(Array, values))

    @property
    def amount_units(self) -> list[str | None]:
        """For each component, what its amounts are; None if it has none."""
        return amounts.units(self.data, self.model, self.settings.rank)

    def components(self, solution: int = 0, by_share: bool = False) -> list[naming.Component]:
        """The components as pages and exports name them: by number, or with the largest share first."""
        weights, bases = self.solution(solution)
        return naming.components(self.data, self.settings, bases, weights, by_share)

    def rename(self, names: Sequence[str]) -> None:
        """Give each component a name, or "" for none. Exports, bands and the saved run then use them."""
        self.settings = self.settings.but(names=names)
        self._cache = {key: value for key, value in self._cache.items() if key in ("estimate", "shortfall", "surplus")}

    @property
    def misfits(self) -> Array:
        """Each sample's root mean square residual; with given errors or counts, in standard deviations."""
        if "misfits" not in self._cache:
            self._cache["misfits"] = inspection.misfits(self.data.matrix, self.weights, self.bases, self.model)
        return self._cache["misfits"].copy()

    def solution(self, index: int) -> tuple[Array, Array]:
        """(weights, bases) of one of the solutions that Gibbs chains found. The first is the run's own."""
        if index == 0:
            return self.weights, self.bases
        result = self.posterior(solution=index).result
        return result.weights.copy(), result.bases.copy()

    def finish(self) -> Run:
        """For multiplicative updates: a new run, in which HALS goes on from their end."""
        if not self.finishing_options:
            raise InputError('Only a run of method="mu" can be finished by the fastest fit (HALS).')
        return Run(self.data, self.settings.but(**self.finishing_options), self.model).proceed()

    @property
    def finishing_options(self) -> dict[str, Any]:
        """What :meth:`finish` changes in the settings; empty for a method that needs no finishing."""
        return {"method": "hals", "mu_steps": self.steps, "max_iter": None} if self.settings.method == "mu" else {}

    def check_residuals(self) -> ResidualCheck:
        """Whether what is left over looks like the noise that the model assumes."""
        if "residuals" not in self._cache:
            model = self.posterior().with_noise_fixed() if self.has_posterior else self.model
            self._cache["residuals"] = check_residuals(self, model)
        return self._cache["residuals"]

    def check_knowledge(self) -> KnowledgeCheck | None:
        """Whether the data agree with what is known of the amounts; None if nothing is."""
        if "knowledge" not in self._cache:
            self._cache["knowledge"] = check_knowledge(self._result()) if self.model.knowledge.kinds else None
        return self._cache["knowledge"]

    @cached_property
    def matches(self) -> list[library.Match]:
        """The known spectra, with the one that explains most of the data first."""
        if self.settings.known is None:
            return []
        shares, used = library.shares(self.settings.known, self.data.matrix), naming.used_references(self.settings)
        names = naming.reference_names(self.settings)
        found = [library.Match(i, names[i], float(share), i in used) for i, share in enumerate(shares)]
        return sorted(found, key=lambda each: -each.share)

    @property
    def shares(self) -> Array:
        """Each component's part of the model's total signal. They sum to one."""
        return naming.shares(self.weights, self.bases)

    @property
    def dead(self) -> Array:
        """The components that carry no signal: zero, or for Gibbs no more than noise would give."""
        if self.has_posterior:
            solver = cast("Gibbs", self.solver)
            if "surplus" not in self._cache:
                self._cache["surplus"] = solver.history.solutions(self.working_traces).surplus_in(0)
            return np.flatnonzero(self._cache["surplus"])
        return np.flatnonzero(self.shares < _DEAD)

    @property
    def stop_reason(self) -> str | None:
        """Why the run ended, and which components it ended without; None while it has not."""
        reason = "It collapsed." if self.finished and self._has_collapsed else super().stop_reason
        return f"{reason} {self._dead_note()}" if reason and not self.solver.samples and len(self.dead) else reason

    @property
    def _has_collapsed(self) -> bool:
        return not self.solver.samples and len(self.dead) == self.settings.rank

    @property
    def converged(self) -> bool:
        """Whether it stopped because it had reached what it was after."""
        return super().converged and not self._has_collapsed

    def _dead_note(self) -> str:
        dead, names = self.dead, listing([str(k + 1) for k in self.dead], 12)
        who = (
            "Every component is"
            if len(dead) == self.settings.rank
            else f"Components {names} are"
            if len(dead) > 1
            else f"Component {names} is"
        )
        what = "no more than noise would give" if self.has_posterior else "no signal"
        return f"{who} dead, with {what}. Lower the rank, or weaken any prior or sparsity."

    @property
    def spikes(self) -> Array:
        """(count, 2): the (sample, feature) of each entry that was set aside as a spike."""
        return self.model.spikes.copy()

    @property
    def relative_error(self) -> float:
        """‖V − WH‖ / ‖V‖ over the entries that were fitted."""
        return relative_error(self.model.observed(self.data.matrix), self.weights, self.bases)

    @property
    def blank_samples(self) -> Array:
        """Samples with nothing but zeros and gaps. They are left out of the fit, and their weights are zero."""
        return self.problem.blank_samples

    @property
    def blank_features(self) -> Array:
        return self.problem.blank_features

    @property
    def notes(self) -> list[str]:
        """What a reader of the results should know about the data, the model and the settings."""
        data = self.data
        notes = [] if data.source else list(data.notes)  # data made in memory have no reader to tell them
        empty = set(self.problem.unmeasured_samples)
        zeros, noun = [i for i in self.blank_samples if i not in empty], "pixel" if data.map_shape else "sample"
        for kind, outcome, blanks, place in (
            (f"blank {noun}", "shown as zero and not fitted", zeros, locating.sample_place),
            (f"excluded or unmeasured {noun}", "not fitted", self.problem.unmeasured_samples, locating.sample_place),
            ("blank feature", "shown as zero and not fitted", self.blank_features, locating.feature_place),
        ):
            if count := len(blanks):
                most = 2 if data.map_shape else 6
                some = ("; " if data.image_shape else ", ").join(place(data, i) for i in blanks[:most])
                notes.append(f"{count:,} {kind}{'s' * (count > 1)}, {outcome}: {some}{' and others' * (count > most)}.")
        if (missing := len(self.problem.grid.columns) - len(self.model.spikes)) > 0:
            notes.append(f"Missing entries, left out of the fit: {missing:,}.")
        notes += [
            *filter(None, [locating.spikes_note(data, self.model.spikes)]),
            *self.model.notes,
            *self.settings.notes,
        ]
        if (used := self.settings.use_only) is not None and self.settings.known is not None:
            names = naming.reference_names(self.settings)
            chosen = listing([names[i] for i in used], 12) if used else "none"
            notes.append(f"Of the {len(names):,} known spectra, the fit uses {chosen}. The others are only compared.")
        if amounts.AFTER_NORMALISING in self.amount_units:
            notes.append(
                "The samples were normalised, so amounts compare only within one. Leave that step out for multiples."
            )
        if self.finished and self.model.held == self.settings.rank and self.relative_error > _POOR_FIT:
            notes.append(
                f"The held spectra leave {self.relative_error:.0%} of the data unexplained. "
                "Unless that is noise, one is missing."
            )
        if self.steps and self.finished and (check := self.check_knowledge()) and check.contradicted:
            notes.append(str(check))
        return [*notes, self._dead_note()] if self.steps and len(self.dead) else notes

    def save(self, file: str | PathLike[str] | IO[bytes]) -> None:
        """Write the data, the settings and the run's whole state. If that fails, an existing file is kept."""
        storage.save(self, file)


def start(data: Any, rank: int, method: str = "mu", **options: Any) -> Run:
    """A run before its first step. Takes the same arguments as :func:`fit`."""
    return Run(data, Settings(rank, method, **options))


def fit(data: Any, rank: int, method: str = "mu", *, progress: bool = False, **options: Any) -> Run:
    """Factorise ``data`` as ``weights @ bases``, both non-negative.

    Args:
        data: a :class:`Dataset`, a dense or sparse matrix (samples, features), or pictures (samples, height,
            width). NaN is missing.
        rank: the number of components.
        method: "mu", "gibbs", "hals", "icm" or "minvol".
        progress: show a bar, if the fit takes over half a second.
        **options: those that docs/api.md lists, such as ``seed``, ``max_iter``, ``tol`` and ``init``.

    Raises:
        InputError: if the data or an option cannot be used.
    """
    run = start(data, rank, method, **options)
    if not progress:
        return run.proceed()
    from tqdm.auto import tqdm

    with tqdm(total=run.max_iter, desc=run.settings.declared_method.title, unit=" steps", delay=0.5) as bar:
        run.complete(lambda _share: bar.update(run.steps - bar.n))
        bar.total = run.steps  # it may have converged sooner
        bar.update(run.steps - bar.n)
    return run


def load(file: str | PathLike[str] | IO[bytes]) -> Run:
    """Open a saved run. It goes on exactly as it would have."""
    return storage.load(file, Run)
