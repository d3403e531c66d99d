"""Results made of several runs: rank scans, searches and races. Each carries the set-up that made it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import nmf_core as nmf
from nmf_core.methods import registry
from nmf_core.model import options as model_options
from nmf_core.threads import cores
from nmf_core.tuning.baselines import BASELINES
from nmf_core.tuning.search import Trial
from nmf_ui import engine
from nmf_ui.controls import SETTINGS
from nmf_ui.runtime.jobs import Job, fair_threads
from nmf_ui.runtime.player import Named, Player, expected_bytes
from nmf_ui.state import lists
from nmf_ui.state.experiment import Arrays, Experiment
from nmf_ui.state.setup import Setup

MOST_RUNS = 120  # of a search


class Study(ABC):
    """Made idle, so that its memory can be granted before :meth:`start`."""

    noun: ClassVar[str]

    def __init__(self, setup: Setup) -> None:
        self.setup = setup.with_settings()  # which leaves "Run longer" behind: that is about one run
        self.jobs: Sequence[Job] = ()

    @abstractmethod
    def start(self) -> Self: ...

    @abstractmethod
    def again(self) -> Study:
        """The same study, not yet started."""

    @abstractmethod
    def inputs(self, experiment: Experiment) -> object:
        """Those parts of an experiment that the study depends on."""

    @property
    @abstractmethod
    def is_complete(self) -> bool: ...

    @property
    @abstractmethod
    def working_bytes(self) -> int:
        """About what it needs while it runs."""

    def holdings(self) -> dict[int, int]:
        return {id(self): self.working_bytes if self.state == "running" else 0}

    def applies_to(self, setup: Setup) -> bool:
        """Whether starting it now, on that set-up, would give the same result."""
        return self.inputs(setup.experiment) == self.inputs(self.setup.experiment)

    def _running(self, result: nmf.RankScan | nmf.Search) -> Self:
        def work(_: Job) -> None:
            engine.wait()
            result.run(fair_threads())

        self.jobs = [Job(work, result.cancel)]
        return self

    def stop(self) -> None:
        for job in self.jobs:
            job.cancel()

    @property
    def error(self) -> str | None:
        return next((str(job.error) for job in self.jobs if job.error), None)

    @property
    def state(self) -> Literal["running", "failed", "stopped", "done"]:
        if any(job.running for job in self.jobs):
            return "running"
        return "failed" if self.error else "done" if self.is_complete else "stopped"


def _assumed(experiment: Experiment) -> dict[str, Any]:
    """The settings that a scan follows: those of the model that its sampler takes, and that suit every rank."""
    sampler = registry.methods()["gibbs"]
    return {
        name: value
        for name, value in experiment.active_settings.items()
        if name in model_options.NAMES - model_options.OF_AMOUNTS
        and sampler.takes(name)
        and not isinstance(value, Arrays)
        if not registry.options()[name].is_default(value)
    }


class Scan(Study):
    noun = "rank scan"

    def __init__(self, setup: Setup, ranks: Sequence[int]) -> None:
        super().__init__(setup)
        options: dict[str, Any] = _assumed(setup.experiment) | {"known": self.known_in(setup)}
        self.ranks, self.result = ranks, nmf.RankScan(setup.data, ranks, setup.experiment["seed"], **options)

    @staticmethod
    def known_in(setup: Setup) -> nmf.Dataset | None:
        """The references that every rank has. Which of a larger library are used depends on the rank, so none are."""
        is_used = setup.experiment["use_known"] != "match"
        return setup.known if is_used and setup.known and len(setup.known.matrix) <= setup.experiment["rank"] else None

    def __str__(self) -> str:
        return f"Ranks {lists.written(self.ranks)}"

    def start(self) -> Self:
        return self._running(self.result)

    def again(self) -> Scan:
        return Scan(self.setup, self.ranks)

    def inputs(self, experiment: Experiment) -> object:
        return (
            experiment.source,
            experiment.preparation,
            experiment.references,
            bool(experiment.references and len(experiment.references.chosen) > experiment["rank"]),
            experiment["seed"],
            _assumed(experiment),
        )

    @property
    def is_complete(self) -> bool:
        return len(self.result.scores) == len(self.ranks)

    @property
    def working_bytes(self) -> int:
        return 2 * cores() * self.setup.data.matrix.nbytes  # each thread hides entries in a copy, and fits a copy


class Search(Study):
    """A run for each combination of the values of one or two settings, with PCA and k-means at each rank.

    Attributes:
        cells: the trials as the heat map has them. The first setting runs along a row; the baselines' rows come last.
    """

    noun = "search"

    def __init__(self, setup: Setup, grid: Mapping[str, Sequence[Any]], label: str | None, first: str = "") -> None:
        super().__init__(setup)
        self.grid, self.first = dict(sorted(grid.items(), key=lambda item: item[0] != "rank")), first
        sides = [[{name: value} for value in values] for name, values in self.grid.items()]
        across, down = (sides + [[{}]] * 2)[:2]
        if (count := len(across) * len(down)) > MOST_RUNS:
            raise nmf.InputError(f"A search takes at most {MOST_RUNS} runs, and this one has {count:,}.")
        self.cells = [[self._trial(column | row) for column in across] for row in down]
        ranks = [column.get("rank", setup.experiment["rank"]) for column in across]
        for name in BASELINES:
            own = {rank: Trial({"rank": rank}, name) for rank in ranks}
            self.cells.append([own[rank] for rank in ranks])
        trials = list(dict.fromkeys(trial for row in self.cells for trial in row))
        self.result = nmf.Search(setup.data, trials, label, first=first)

    def _trial(self, values: dict[str, Any]) -> Trial:
        setup = self.setup.with_settings(**values)
        method = setup.experiment.method
        try:
            for name, value in (self.setup.experiment.active_settings | values).items():
                option = registry.options()[name]
                if (option.is_binding or name in values) and not (method.takes(name) or option.is_default(value)):
                    raise nmf.InputError(f"{method.title} has no setting “{option.label}”.")
            return Trial(values, setup.settings())
        except nmf.InputError as error:
            return Trial(values, nmf.Settings(setup.experiment["rank"]), failure=str(error))

    def __str__(self) -> str:
        def listed(name: str, values: Sequence[Any]) -> str:
            control = SETTINGS[name]
            words = ", ".join(map(control.describe, values)) if isinstance(values[0], str) else lists.written(values)
            return f"{control.label}: {words}"

        words = " × ".join(listed(name, values) for name, values in self.grid.items())
        return (words or "PCA and k-means") + (f", by {self.result.label}" if self.result.label else "")

    def start(self) -> Self:
        return self._running(self.result)

    def again(self) -> Self:
        return type(self)(self.setup, self.grid, self.result.label, self.first)

    def inputs(self, experiment: Experiment) -> object:
        return experiment.without(list(self.grid))

    @property
    def is_complete(self) -> bool:
        return self.result.progress == 1

    @property
    def working_bytes(self) -> int:
        """Each thread hides entries in a copy and fits that. The bases of all trials are kept."""
        ranks, matrix = [trial.rank for trial in self.result.trials], self.setup.data.matrix
        largest = expected_bytes(self.setup.with_settings(rank=max(ranks)))
        return cores() * (largest + 3 * matrix.nbytes) + 8 * sum(ranks) * matrix.shape[1]

    def holdings(self) -> dict[int, int]:
        kept = sum(trial.bases.nbytes for trial in self.result.trials if trial.bases is not None)
        return {id(self): self.working_bytes if self.state == "running" else kept}


class Baselines(Search):
    """The experiment's own run, PCA and k-means: a search with no setting to vary."""

    noun = "comparison"


class Race(Study):
    """Multiplicative updates and Gibbs, played side by side."""

    noun = "race"

    def __init__(self, setup: Setup, named: Named | None = None) -> None:
        super().__init__(setup)
        self.named = named
        self.setups = [setup.with_settings(method=method) for method in ("mu", "gibbs")]
        self.players: list[Player] = []

    def __str__(self) -> str:
        return "Multiplicative updates against Bayesian NMF"

    def start(self) -> Self:
        self.players = [Player(setup, earlier=self.named) for setup in self.setups]
        for player in self.players:
            player.play()
        self.jobs = [player.job for player in self.players]
        return self

    def again(self) -> Race:
        return Race(self.setup, self.named)

    def inputs(self, experiment: Experiment) -> object:
        return experiment.without(["method"])

    @property
    def is_complete(self) -> bool:
        return all(player.finished for player in self.players)

    @property
    def working_bytes(self) -> int:
        return sum(map(expected_bytes, self.setups))

    def holdings(self) -> dict[int, int]:
        return {id(player): player.nbytes for player in self.players}
