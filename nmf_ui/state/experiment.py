"""What the user asked for, as one frozen value. Controls show it, and a control that changes makes a new one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

from nmf_core.methods import registry
from nmf_core.model.knowledge import KINDS
from nmf_ui.controls import SETTINGS
from nmf_ui.state.amounts import Column, Runs, in_use
from nmf_ui.state.sources import FIRST_SOURCE, Loaded, Source, Upload

Step = Mapping[str, Any]  # as in ``Dataset.preparation``
MOST_STEPS = 50  # of preparation. The Data page and links share this limit.


@dataclass(frozen=True, eq=False)
class Arrays:
    """A setting that is an array or a pair of them, as a run saved from Python may have. It equals only itself."""

    value: Any


@dataclass(frozen=True)
class References:
    """Known spectra as they were read, the rows in use, and whether they take the data's preparation.

    Attributes:
        steps_taken: how many of its first steps they have been through already, as in a saved run.
        upload: the files that they were read from, so that the reading can be corrected.
    """

    source: Loaded
    chosen: tuple[int, ...]
    prepared: bool = True
    steps_taken: int = 0
    upload: Upload | None = None


@dataclass(frozen=True)
class Longer:
    """The step counts that "Run longer" set: the run may not stop before ``least``, and ends at ``limit``."""

    limit: int
    least: int = 0


@dataclass(frozen=True)
class Experiment:
    """
    Attributes:
        preparation: the steps to apply to the source's data.
        settings: a value for each control in ``SETTINGS``, and any other option that a saved run brought.
        amounts, runs: the known amounts and the runs of these samples.
        wanted_rank: the rank that the user chose, or None for one that suits the data. ``settings["rank"]`` is the
            nearest that the data and the references allow, so a limit of one data set never passes to the next.
    """

    source: Source = FIRST_SOURCE
    preparation: tuple[Step, ...] = ()
    references: References | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    amounts: tuple[Column, ...] = ()
    runs: Runs = None
    longer: Longer | None = None
    wanted_rank: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        defaults = {name: control.default for name, control in SETTINGS.items()}
        object.__setattr__(self, "settings", MappingProxyType(defaults | dict(self.settings)))

    def __getitem__(self, name: str) -> Any:
        return self.settings[name]

    def but(self, **fields: Any) -> Experiment:
        """A changed experiment. How much longer the old one ran says nothing about it."""
        return replace(self, longer=None, **fields)

    def with_settings(self, **settings: Any) -> Experiment:
        return self.but(settings={**self.settings, **settings}, wanted_rank=settings.get("rank", self.wanted_rank))

    @property
    def method(self) -> registry.Method:
        return registry.methods()[self.settings["method"]]

    @property
    def knowledge(self) -> list[str]:
        """The kinds of knowledge about the amounts that are given, by their options' names."""
        return [kind for kind in KINDS if (in_use(self.amounts) if kind == "known_amounts" else self[kind])]

    @property
    def refused(self) -> list[str]:
        """Those that the method cannot use. They are never passed over, so there is no run until that is settled."""
        return [kind for kind in self.knowledge if not self.method.takes(kind)]

    @property
    def from_python(self) -> dict[str, Any]:
        """The options that have no control."""
        return {name: value for name, value in self.settings.items() if name not in SETTINGS}

    def without(self, names: list[str]) -> Experiment:
        """With these settings back at their defaults."""
        return self.but(settings={name: value for name, value in self.settings.items() if name not in names})

    @property
    def active_settings(self) -> dict[str, Any]:
        """Those that the chosen method uses, or has to refuse."""
        return {name: value for name, value in self.settings.items() if self.method.takes(name) or name in KINDS}
