"""Controls: those of the core's options, and of generated data. They serve the widgets, the address and searches."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import nmf_core as nmf
from nmf_core.methods import registry
from nmf_core.options import Option


@dataclass(frozen=True)
class Control:
    """A choice among ``options`` (a mapping to labels, or a tuple to slide along), or a number in ``span``."""

    name: str
    label: str
    default: Any
    help: str = ""
    options: Mapping[Any, str] | tuple[Any, ...] = ()
    span: tuple[Any, ...] = ()  # (low, high) to type a number, (low, high, step) to slide one
    methods: tuple[str, ...] = ()  # those it applies to; empty for all

    def applies(self, method: str) -> bool:
        return not self.methods or method in self.methods

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)

    def parse(self, text: str) -> Any:
        """The value that ``text`` spells. Raises ValueError if this control does not allow it."""
        if self.is_switch:
            return bool(("False", "True").index(text))
        value = type(self.span[0] if self.span else self.default)(text)
        if not (self.span[0] <= value <= self.span[1] if self.span else value in self.options):
            raise ValueError(text)
        return value

    def offers(self, value: Any) -> bool:
        """Whether the control can be set to this. A run saved from Python may hold other values."""
        try:
            return value == self.default or self.parse(str(value)) == value
        except ValueError:
            return False

    def describe(self, value: Any) -> str:
        """Different values get different words, since a widget tells its options apart by them."""
        return self.options[value] if isinstance(self.options, Mapping) and value in self.options else in_words(value)


def in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "automatic" if value is None else str(value) if isinstance(value, int | str) else "given"


def _control(option: Option) -> Control:
    offered = option.offered or option.choices
    return Control(
        name=option.name,
        label=option.label,
        default=option.default,
        help=option.help,
        options=offered or (),
        span=() if offered else option.span or option.limits,
        methods=tuple(name for name, method in registry.methods().items() if method.takes(option.name)),
    )


#: Both follow from the core's declarations, so a new method or option needs no change here.
METHODS = {name: method.title for name, method in registry.methods().items()}
SETTINGS = {name: _control(option) for name, option in registry.options().items() if option.panel}


def in_panel(panel: str) -> list[str]:
    return [name for name in SETTINGS if registry.options()[name].panel == panel]


_GENERATOR = (
    Control(
        "noise",
        "Noise (standard deviation)",
        0.01,
        "Gaussian noise added to every entry.",
        (0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0),
    ),
    Control(
        "overlap",
        "Overlap",
        0.0,
        "How much the true components share; more overlap makes them harder to tell apart.",
        span=(0.0, 1.0, 0.1),
    ),
    Control("rank", "True components", 3, "How many components the data are made from.", span=(1, 10)),
    Control("samples", "Samples", 40, "How many spectra or images to make.", span=(10, 2000)),
    Control("features", "Channels", 400, "The length of each spectrum.", span=(10, 2000)),
    Control("side", "Pixels a side", 16, "The size of each image.", span=(8, 48)),
    Control("dose", "Counts in a bright pixel", 300, "The fewer, the noisier.", (30, 100, 300, 1000, 3000)),
    Control("seed", "Data seed", 0, "Another seed makes another data set of the same kind.", span=(0, 10**9)),
)


def generator_controls(example: str) -> list[Control]:
    """The controls of a generated data set, with its own defaults; none for a real one."""
    defaults = nmf.EXAMPLES[example].options
    return [replace(c, default=defaults[c.name]) for c in _GENERATOR if c.name in defaults]
