"""What is assumed: the likelihood, the priors, and what the user knows.

Solvers, the MAP, residual checks, predictions and rank scans all take a run's :class:`Model`; none builds its own.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.model.counts import scatter_as_counts
from nmf_core.model.knowledge import Knowledge
from nmf_core.model.spikes import NO_SPIKES, find_spikes

#: Gaussian with one σ², one a feature or one a sample; Gaussian with given errors times one σ; or Poisson.
Noise = Literal["single", "feature", "sample", "errors", "counts"]


@dataclass(frozen=True, eq=False)
class Priors:
    """The options of the same names. Rates and the scale are None where the data are to set them."""

    strength: float = 1.0
    bases_rate: Array | None = None
    weights_rate: Array | None = None
    noise_shape: float = 1.0
    noise_scale: float | None = None
    bases_sparsity: float = 0.0
    weights_sparsity: float = 0.0


@dataclass(frozen=True, eq=False)
class Model:
    """
    Attributes:
        errors: with ``noise="errors"``, a standard deviation for each entry.
        spikes: (count, 2): the (sample, feature) of each entry that is treated as missing.
        known: (count, features): spectra that enter the fit as its first components, of which ``held`` stay fixed.
        knowledge: what the user knows about the amounts.
        notes: what was decided for the user, in sentences.
    """

    noise: Noise = "single"
    errors: Array | None = None
    spikes: Array = field(default_factory=lambda: NO_SPIKES)
    priors: Priors = field(default_factory=Priors)
    known: Array | None = None
    held: int = 0
    knowledge: Knowledge = field(default_factory=Knowledge)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Dataset, settings: Any, spikes: Array | None = None) -> Model:
        """Decide what the settings leave to the data. ``spikes`` are given by a saved run, and else looked for."""
        if spikes is None:
            spikes = spikes_of(data, settings.spikes)
        noise, notes = _noise(data, settings, spikes)
        known = None if settings.use_known == "match" else settings.known
        if known is not None and settings.use_only is not None:
            known = known[list(settings.use_only)] if settings.use_only else None
        priors = Priors(
            strength=settings.prior_strength,
            bases_rate=settings.bases_rate,
            weights_rate=settings.weights_rate,
            noise_shape=settings.noise_shape,
            noise_scale=settings.noise_scale,
            bases_sparsity=settings.bases_sparsity,
            weights_sparsity=settings.weights_sparsity,
        )
        held = len(known) if known is not None and settings.use_known == "hold" else 0
        errors, knowledge = data.errors if noise == "errors" else None, Knowledge.of(data, settings)
        return cls(
            noise=noise,
            errors=errors,
            spikes=spikes,
            priors=priors,
            known=known,
            held=held,
            knowledge=knowledge,
            notes=(*notes, *knowledge.notes),
        )

    @property
    def is_counts(self) -> bool:
        return self.noise == "counts"

    def observed_sample(self, matrix: Array, sample: int) -> Array:
        """One row of :meth:`observed`, without copying the rest."""
        row = matrix[sample].copy()
        row[self.spikes[self.spikes[:, 0] == sample, 1]] = np.nan
        return row if self.errors is None else np.where(np.isfinite(self.errors[sample]), row, np.nan)

    def observed(self, matrix: Array) -> Array:
        """The entries that are fitted, with NaN for spikes and for those whose error is unknown."""
        unknown = None if self.errors is None else ~np.isfinite(self.errors)
        return without(
            matrix if unknown is None or not unknown.any() else np.where(unknown, np.nan, matrix), self.spikes
        )


def without(matrix: Array, spikes: Array | None) -> Array:
    """With NaN at each row and column of ``spikes``. It is a copy only if there are any."""
    if spikes is not None and len(spikes):
        matrix = matrix.copy()
        matrix[tuple(spikes.T)] = np.nan
    return matrix


def seeks_spikes(data: Dataset, choice: str) -> bool:
    return choice == "remove" or (choice == "auto" and data.is_spectra)


def spikes_of(data: Dataset, choice: str) -> Array:
    """The entries that this value of the option ``spikes`` sets aside in these data."""
    return find_spikes(data.matrix, are_expected=choice == "remove") if seeks_spikes(data, choice) else NO_SPIKES


def _noise(data: Dataset, settings: Any, spikes: Array) -> tuple[Noise, tuple[str, ...]]:
    if settings.noise != "single":
        if settings.loss == "kl":
            raise InputError("Counts have no σ² to choose. Use one σ² for all, or the squared loss.")
        unused = (f"The given errors are not used, since each {settings.noise} has a σ² of its own.",)
        return settings.noise, unused if data.errors is not None else ()
    if settings.loss == "kl":
        return "counts", ("The given errors are not used, since counts imply their own.",) * (data.errors is not None)
    if data.errors is not None:
        return "errors", ("Each entry is weighted by its given error, and σ² multiplies their squares.",)
    if settings.loss == "auto" and data.is_spectra and scatter_as_counts(data.matrix, spikes):
        return "counts", ("These whole numbers scatter as counts do, so they are fitted as Poisson counts.",)
    return "single", ()
