"""The options that say what is assumed. :class:`nmf_core.model.Model` is made from them."""

from functools import partial
from typing import Any

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.options import Option, non_negative


def _rate(name: str, value: Any) -> Array:
    rate = non_negative(np.atleast_2d(value), name)
    if not rate.all():
        raise InputError(f"{name} must be above zero. Use a small rate for a weak prior.")
    return rate


#: For every method.
LIKELIHOOD = (
    Option(
        "loss",
        "Loss",
        "auto",
        "Squared error suits even noise or given errors, and Kullback–Leibler suits counts. "
        "Automatic takes the second for spectra whose whole numbers scatter as counts do.",
        choices={"auto": "Automatic", "squared": "Squared error", "kl": "Counts (Kullback–Leibler)"},
        panel="noise",
    ),
    Option(
        "spikes",
        "Spikes",
        "auto",
        "Cosmic rays can be set aside as missing entries. Automatic does so in spectra, but not in images or tables.",
        choices={"auto": "Automatic", "remove": "Set aside", "keep": "Fit them"},
        panel="noise",
    ),
)
KNOWLEDGE = (
    Option("known", "Known spectra", None, "Reference spectra, as a Dataset or as rows.", convert=lambda rows: rows),
    Option("known_names", "Their names", (), "Taken from a Dataset.", convert=lambda names: tuple(map(str, names))),
    Option(
        "use_known",
        "Use them to",
        "hold",
        "Known spectra can stay fixed, serve as the start, or only be drawn beside the result.",
        choices={"hold": "Hold fixed", "start": "Start from", "match": "Compare only"},
        panel="known",
    ),
)

#: For the methods that ask for them.
UNEVEN_NOISE = Option(
    "noise",
    "Noise",
    "single",
    "Give each channel or each sample its own σ² when some are noisier than others.",
    choices={"single": "One σ² for all", "feature": "One σ² for each feature", "sample": "One σ² for each sample"},
    panel="noise",
    is_binding=True,
)
PRIORS = (
    Option(
        "prior_strength",
        "Prior strength",
        1.0,
        "Multiplies the rates of the exponential priors: larger values pull bases and weights towards zero.",
        limits=(1e-6, 1e6),
        panel="noise",
        offered=(0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0),
        sweep=True,
    ),
    Option(
        "noise_shape",
        "Shape of the prior on σ²",
        1.0,
        "Each unit counts like two extra entries with no error, so large values favour a small σ².",
        limits=(1e-3, 1e12),
        panel="noise",
        offered=(0.1, 1.0, 10.0, 100.0, 1000.0),
    ),
    Option("noise_scale", "Scale of the prior on σ²", None, "θ₀, in the units of σ².", limits=(1e-300, 1e300)),
    *(
        Option(name, f"Rate of the {factor}", None, "A number, or one for each entry.", convert=partial(_rate, name))
        for factor in ("bases", "weights")
        for name in [f"{factor}_rate"]
    ),
)
SPARSITY = tuple(
    Option(
        f"{factor}_sparsity",
        f"Sparsity of the {factor}",
        0.0,
        f"Larger values {effect}, at some cost in fit.",
        limits=(0.0, 1.0),
        panel="more",
        span=(0.0, 1.0, 0.05),
        sweep=(0.0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8),
        is_binding=True,
    )
    for factor, effect in (
        ("bases", "set more of each basis to zero"),
        ("weights", "explain each sample with fewer components"),
    )
)

#: The names of all of them.
NAMES = frozenset(option.name for option in (*LIKELIHOOD, *KNOWLEDGE, UNEVEN_NOISE, *PRIORS, *SPARSITY))
