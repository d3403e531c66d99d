"""An experiment together with the data that it describes. Only a consistent one can be built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core import naming, prepare, references
from nmf_core.dataset import Array
from nmf_core.methods.placing import on_data
from nmf_core.model import spikes_of
from nmf_core.model.survey import mostly_negative
from nmf_core.options import MAX_RANK
from nmf_core.prepare import Progress
from nmf_ui.state import amounts
from nmf_ui.state.experiment import MOST_STEPS, Arrays, Experiment, References, Step
from nmf_ui.state.sources import Source, suggested_rank

FEW_REFERENCES = 8  # up to so many are taken to be all in the data; more are a library to search


@dataclass(frozen=True, eq=False)
class Prepared:
    """A source's data, as read (``raw``) and after the preparation (``data``).

    Attributes:
        dropped: for each of ``steps``, the names of the samples that it dropped.
    """

    source: Source
    raw: nmf.Dataset
    data: nmf.Dataset
    dropped: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        _ = self.is_mostly_negative, self.spikes("auto")  # now, while this runs in the background

    @classmethod
    def read(cls, source: Source) -> Prepared:
        raw = source.load()
        return cls(source, raw, raw, ())

    @cached_property
    def is_mostly_negative(self) -> bool:
        return mostly_negative(self.data.matrix)

    @cached_property
    def spikes(self) -> Callable[[str], Array]:
        """The entries that each value of the option sets aside."""
        return cache(partial(spikes_of, self.data))

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps taken here. A saved run's data may have been through others before."""
        return self.data.preparation[len(self.raw.preparation) :]

    @property
    def kept(self) -> Array:
        """Each sample's place among those that were read."""
        places = np.arange(len(self.raw.matrix))
        for step in () if self.raw.map_shape else self.steps:  # A map keeps its dropped pixels, as missing.
            places = np.delete(places, list(step.get("indices", ())))
        return places

    def then(self, step: Step, progress: Progress = None) -> Prepared:
        if len(self.steps) >= MOST_STEPS:
            raise nmf.InputError(f"The limit is {MOST_STEPS} preparation steps. Remove one first.")
        if progress:
            progress(0)
        data = prepare.apply(self.data, [step], progress)
        names = tuple(map(self.data.sample_name, data.preparation[-1].get("indices", ())))
        return Prepared(self.source, self.raw, data, (*self.dropped, names))


def prepared_for(
    source: Source, steps: Sequence[Step], earlier: Sequence[Prepared] = (), progress: Progress = None
) -> Prepared:
    """Take the steps, starting from whichever of the ``earlier`` data has come furthest along them."""
    same = [other for other in earlier if other.source == source]
    on_the_way = [other for other in same if other.steps == tuple(steps[: len(other.steps)])]
    if on_the_way:
        prepared = max(on_the_way, key=lambda other: len(other.steps))
    elif same:
        prepared = Prepared(source, same[0].raw, same[0].raw, ())
    else:
        prepared = Prepared.read(source)
    for step in steps[len(prepared.steps) :]:
        prepared = prepared.then(step, progress)
    return prepared


def known_for(chosen: References | None, prepared: Prepared) -> nmf.Dataset | None:
    """The references in use, on the data's features."""
    if chosen is None or not chosen.chosen:
        return None
    every = chosen.source.data
    known = replace(every, errors=None).take(np.array(chosen.chosen))
    return references.prepared_like(known, prepared.raw, prepared.data, chosen.prepared, chosen.steps_taken)


def allowed_ranks(data: nmf.Dataset, known: nmf.Dataset | None, experiment: Experiment) -> range:
    """Each known amount needs its component. Only held spectra may outnumber the samples."""
    samples, features = data.matrix.shape
    fewest = max((k + 1 for k, _ in amounts.in_use(experiment.amounts)), default=1)
    most = max(samples, len(known.matrix)) if known and experiment["use_known"] == "hold" else samples
    return range(fewest, min(most, features, MAX_RANK) + 1)


@dataclass(frozen=True, eq=False)
class Setup:
    """Everything that a run needs. Each result carries the set-up that made it.

    Attributes:
        known: the references in use, prepared as the experiment says.
    """

    experiment: Experiment
    prepared: Prepared
    known: nmf.Dataset | None

    @classmethod
    def of(cls, experiment: Experiment, prepared: Prepared) -> Setup:
        """The experiment on these data. Raises InputError if its references do not fit them."""
        experiment = replace(experiment, source=prepared.source, preparation=prepared.steps)
        return cls(experiment, prepared, known_for(experiment.references, prepared)).settled()

    def settled(self) -> Setup:
        """With the rank brought into the range that is allowed, and the known amounts on their components."""
        experiment, ranks = self.experiment, self.ranks
        if not ranks:
            samples, features = self.data.matrix.shape
            raise nmf.InputError(
                f"Amounts are known for component {ranks.start}, but data of {samples:,} × {features:,} allow no rank "
                "so high. Forget those amounts first."
            )
        count = len(self.known.matrix) if self.known and experiment["use_known"] != "match" else 0
        wanted = experiment.wanted_rank or max(
            suggested_rank(experiment.source, self.data), count * (count <= FEW_REFERENCES)
        )
        rank = min(max(wanted, ranks[0]), ranks[-1])
        new = replace(self, experiment=replace(experiment, settings={**experiment.settings, "rank": rank}))
        columns = amounts.followed(experiment.amounts, new.spectra_used, rank) if experiment.amounts else ()
        return replace(new, experiment=replace(new.experiment, amounts=columns))

    def with_settings(self, **settings: Any) -> Setup:
        new = replace(self, experiment=self.experiment.with_settings(**settings)).settled()
        return new if new.experiment["rank"] == self.experiment["rank"] else new.without_arrays()

    def knowing(self, **fields: Any) -> Setup:
        """With other ``amounts`` or ``runs``."""
        experiment = self.experiment.but(**fields)
        columns = amounts.tied(experiment.amounts, list(self.spectra_used))
        return replace(self, experiment=replace(experiment, amounts=columns)).with_settings()

    def for_method(self, method: str) -> Setup:
        """With that method, and without the knowledge that it cannot use."""
        experiment = self.experiment.with_settings(method=method)
        experiment = experiment.but(amounts=()) if "known_amounts" in experiment.refused else experiment
        return replace(self, experiment=experiment.without(experiment.refused)).settled()

    def without_arrays(self) -> Setup:
        """Without the settings that are shaped for one rank and one data set."""
        shaped = [name for name, value in self.experiment.settings.items() if isinstance(value, Arrays)]
        return replace(self, experiment=self.experiment.without(shaped)) if shaped else self

    @property
    def data(self) -> nmf.Dataset:
        return self.prepared.data

    @property
    def ranks(self) -> range:
        return allowed_ranks(self.data, self.known, self.experiment)

    @cached_property
    def spectra_used(self) -> dict[object, str]:
        """The known spectra that are the first components: each as its file and row, with its name."""
        known, experiment, given = self.known, self.experiment, self.experiment.references
        if known is None or given is None:
            return {}
        options = {
            name: v.value if isinstance(v, Arrays) else v
            for name, v in experiment.settings.items()
            if name.startswith("use_")
        }
        settings = on_data(nmf.Settings(experiment["rank"], known=known, **options), self.data)
        names = naming.reference_names(settings)
        return {(given.source, given.chosen[index]): names[index] for index in naming.used_references(settings)}

    @property
    def spikes(self) -> Array:
        """The entries that the experiment's run sets aside."""
        return self.prepared.spikes(self.experiment["spikes"])

    def settings(self) -> nmf.Settings:
        options = {n: v.value if isinstance(v, Arrays) else v for n, v in self.experiment.active_settings.items()}
        options |= amounts.options(self.experiment.amounts, self.experiment.runs, self.prepared.raw, self.prepared.kept)
        for k in range(min(len(self.spectra_used), len(options.get("amount_names", ())))):
            options["amount_names"][k] = ""  # the user has placed these, and the spectra name them
        return nmf.Settings(known=self.known, **options)

    def start(self) -> nmf.Run:
        """The experiment's run, before its first step."""
        return self.lengthen(nmf.Run(self.data, self.settings()))

    def lengthen(self, run: nmf.Run) -> nmf.Run:
        """Give the run the step limits of "Run longer", if the experiment has any."""
        if longer := self.experiment.longer:
            run.extend(longer.limit - run.steps)
            run.least = longer.least
        return run

    def holdings(self) -> dict[int, int]:
        """The bytes of each large object, by its id, so that what is shared is counted once."""
        given = self.experiment.references
        sets = [self.prepared.raw, self.data, *([given.source.data] if given else [])]
        sizes = {id(data.matrix): data.matrix.nbytes * (1 + (data.errors is not None)) for data in sets}
        return sizes | self.experiment.source.holdings() | (given.upload.holdings() if given and given.upload else {})
