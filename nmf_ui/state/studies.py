"""Results made of several runs: rank scans, sweeps and races. Each carries the set-up that made it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import nmf_core as nmf
from nmf_core.methods import registry
from nmf_core.model import options as model_options
from nmf_core.threads import cores
from nmf_ui import engine
from nmf_ui.controls import SETTINGS
from nmf_ui.runtime.jobs import Job, fair_threads
from nmf_ui.runtime.player import Player, expected_bytes
from nmf_ui.state.experiment import Arrays, Experiment
from nmf_ui.state.kept import Kept
from nmf_ui.state.setup import Setup


class Study(ABC):
    """Made idle, so that its memory can be granted before :meth:`start`."""

    noun: ClassVar[str]

    def __init__(self, setup: Setup) -> None:
        self.setup = setup.with_settings()  # which leaves "Run longer" behind: that is about one run
        self.jobs: Sequence[Job] = ()

    @abstractmethod
    def start(self) -> Self: ...

    @abstractmethod
    def again(self) -> "Study":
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

    def __init__(self, setup: Setup, ranks: range) -> None:
        super().__init__(setup)
        options: dict[str, Any] = _assumed(setup.experiment) | {"known": self.known_in(setup)}
        self.ranks, self.result = ranks, nmf.RankScan(setup.data, ranks, setup.experiment["seed"], **options)

    @staticmethod
    def known_in(setup: Setup) -> nmf.Dataset | None:
        """The references that every rank has. Which of a larger library are used depends on the rank, so none are."""
        is_used = setup.experiment["use_known"] != "match"
        return setup.known if is_used and setup.known and len(setup.known.matrix) <= setup.experiment["rank"] else None

    def __str__(self) -> str:
        return f"Ranks {self.ranks[0]} to {self.ranks[-1]}"

    def start(self) -> Self:
        def work(_: Job) -> None:
            engine.wait()
            self.result.run(fair_threads())

        self.jobs = [Job(work, self.result.cancel)]
        return self

    def again(self) -> "Scan":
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


class Sweep(Study):
    """One run for each value of one setting."""

    noun = "sweep"

    def __init__(self, setup: Setup, setting: str, values: Sequence[Any]) -> None:
        super().__init__(setup)
        self.setting, self.values = setting, values
        self.results: list[Kept] = []

    def __str__(self) -> str:
        control = SETTINGS[self.setting]
        return f"{control.label}: {', '.join(map(control.describe, self.values))}"

    def start(self) -> Self:
        self.jobs = [Job(self._fit_each)]
        return self

    def _fit_each(self, job: Job) -> None:
        engine.wait()
        control = SETTINGS[self.setting]
        for number, value in enumerate(self.values, 1):
            setup = self.setup.with_settings(**{self.setting: value})
            run = setup.start()
            run.threads = fair_threads()
            run.complete(lambda share: job.report((len(self.results) + share) / len(self.values)))
            self.results.append(Kept.of(number, f"{control.label} {control.describe(value)}", setup, run))

    def again(self) -> "Sweep":
        return Sweep(self.setup, self.setting, self.values)

    def inputs(self, experiment: Experiment) -> object:
        return experiment.without([self.setting])

    @property
    def is_complete(self) -> bool:
        return len(self.results) == len(self.values)

    @property
    def working_bytes(self) -> int:
        return expected_bytes(self.setup)

    def holdings(self) -> dict[int, int]:
        return super().holdings() | {key: size for run in list(self.results) for key, size in run.holdings().items()}


class Race(Study):
    """Multiplicative updates and Gibbs, played side by side."""

    noun = "race"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.setups = [setup.with_settings(method=method) for method in ("mu", "gibbs")]
        self.players: list[Player] = []

    def __str__(self) -> str:
        return "MU against Gibbs"

    def start(self) -> Self:
        self.players = [Player(setup) for setup in self.setups]
        for player in self.players:
            player.play()
        self.jobs = [player.job for player in self.players]
        return self

    def again(self) -> "Race":
        return Race(self.setup)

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
