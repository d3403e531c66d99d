"""The settings that the app offers. One table serves the widgets, the address bar and the sweeps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import nmf_core as nmf
from nmf_core.settings import MAX_RANK, MAX_STEPS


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

    def parse(self, text: str) -> Any:
        """The value that ``text`` spells. Raises ValueError if this control does not allow it."""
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
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "automatic" if value is None else str(value) if isinstance(value, int | str) else "given"


METHODS = {
    "mu": "Multiplicative updates",
    "gibbs": "Bayesian (Gibbs)",
    "hals": "HALS",
    "icm": "MAP estimate (ICM)",
    "minvol": "Minimum volume",
}
_POINT, _BAYES = ("mu", "hals", "icm", "minvol"), ("gibbs", "icm")

SETTINGS = {
    control.name: control
    for control in (
        Control(
            "method",
            "Method",
            "mu",
            "Multiplicative updates are the classic, Bayesian gives error bars, "
            "HALS is fastest, and minimum volume seeks pure spectra.",
            METHODS,
        ),
        Control("rank", "Rank", 3, "How many components to find; the Rank page helps you choose.", span=(1, MAX_RANK)),
        Control(
            "seed",
            "Seed",
            0,
            "Another seed gives another random start, and the same seed the same result.",
            span=(0, 10**9),
        ),
        Control(
            "init",
            "Start",
            "auto",
            "Where the factors begin: at random, from the SVD, or from the purest samples.",
            {"auto": "Default", "random": "Random", "nndsvd": "NNDSVD", "spa": "SPA"},
        ),
        Control(
            "max_iter",
            "Most steps",
            None,
            "The run ends here if it has not converged; leave it empty for a limit that suits the data.",
            span=(1, MAX_STEPS),
        ),
        Control(
            "prior_strength",
            "Prior strength",
            1.0,
            "Multiplies the rates of the exponential priors: larger values pull bases and weights towards zero.",
            (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0),
            methods=_BAYES,
        ),
        Control(
            "noise_shape",
            "Shape of the prior on σ²",
            1.0,
            "Each unit counts like two extra entries with no error, so large values favour a small σ².",
            (0.1, 1.0, 10.0, 100.0, 1000.0),
            methods=_BAYES,
        ),
        Control(
            "noise",
            "Noise",
            "single",
            "Give each channel or pixel its own σ² when some are noisier than others.",
            {"single": "One σ² for all", "feature": "One σ² for each feature"},
            methods=("gibbs",),
        ),
        Control(
            "moves",
            "Moves",
            "auto",
            "Automatic adds shear moves, which mix far faster than the textbook sampler on clean data.",
            {"auto": "Automatic", "textbook": "Textbook Gibbs"},
            methods=("gibbs",),
        ),
        Control(
            "chains",
            "Chains",
            4,
            "Independent samplers; it takes several to tell whether they have converged.",
            span=(1, 8),
            methods=("gibbs",),
        ),
        Control(
            "loss",
            "Loss",
            "squared",
            "Squared error suits even noise, and Kullback–Leibler suits counts.",
            {"squared": "Squared error", "kl": "Kullback–Leibler"},
            methods=("mu",),
        ),
        Control(
            "volume",
            "Volume penalty",
            1.0,
            "Larger values draw the bases more tightly around the samples.",
            (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
            methods=("minvol",),
        ),
        Control(
            "bases_sparsity",
            "Sparsity of the bases",
            0.0,
            "Larger values set more of each basis to zero, at some cost in fit.",
            span=(0.0, 1.0, 0.05),
            methods=_POINT,
        ),
        Control(
            "weights_sparsity",
            "Sparsity of the weights",
            0.0,
            "Larger values explain each sample with fewer components, at some cost in fit.",
            span=(0.0, 1.0, 0.05),
            methods=_POINT,
        ),
        Control(
            "tol",
            "Stop early",
            1e-6,
            "Whether the run ends once it has converged, or takes all its steps.",
            {1e-6: "When converged", 1e-9: "When tightly converged", 0.0: "Never"},
        ),
        Control(
            "use_known",
            "Use them to",
            "hold",
            "Known spectra can stay fixed, serve as the start, or only be drawn beside the result.",
            {"hold": "Hold fixed", "start": "Start from", "match": "Compare only"},
        ),
    )
}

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
    Control("seed", "Data seed", 0, "Another seed makes another data set of the same kind.", span=(0, 10**9)),
)


def generator_controls(example: str) -> list[Control]:
    """The controls of a generated data set, with its own defaults; none for a real one."""
    defaults = nmf.EXAMPLES[example].options
    return [replace(c, default=defaults[c.name]) for c in _GENERATOR if c.name in defaults]
