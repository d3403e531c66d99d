"""The options that say what is assumed. :class:`nmf_core.model.Model` is made from them."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from nmf_core.dataset import Array, as_matrix
from nmf_core.errors import InputError
from nmf_core.options import Option, non_negative


def _rate(name: str, value: Any) -> Array:
    rate = non_negative(np.atleast_2d(value), name)
    if not rate.all():
        raise InputError(f"{name} must be above zero. Use a small rate for a weak prior.")
    return rate


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r:.60}.")
    return bool(value)


def _groups(value: Any) -> str | Array:
    if not isinstance(value, str) and np.ndim(value) != 1:
        raise InputError(f"groups must be the name of a label, or a value for each sample; got {value!r:.60}.")
    if isinstance(value, str):
        return value
    values = np.array(value)
    return values if values.dtype.kind in "fiu" else values.astype(str)


def _names(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) or np.ndim(value) != 1:
        raise InputError(f"names must list a name for each component; got {value!r:.60}.")
    return tuple(" ".join(str(name).split()) for name in value)


def _indices(value: Any) -> tuple[int, ...]:
    if (
        np.ndim(value) != 1
        or not all(isinstance(i, Integral) and int(i) >= 0 for i in value)
        or len({*value}) < len(value)
    ):
        raise InputError(f"use_only must list different known spectra by their index, from 0; got {value!r:.60}.")
    return tuple(map(int, value))


def _known_amounts(value: Any) -> Array:
    if isinstance(value, Mapping):
        value = as_matrix(list(value.values()), "The known amounts").T
    elif getattr(value, "ndim", 2) == 1 or (isinstance(value, list | tuple) and all(map(np.isscalar, value))):
        value = np.asarray(value)[:, None]
    table = as_matrix(value, "The known amounts").copy()
    if np.isinf(table).any() or (table < 0).any():
        raise InputError("The known amounts must be zero or more, or NaN (an empty cell) where they are unknown.")
    if ((table > 1e60) | ((table > 0) & (table < 1e-60))).any():
        raise InputError("Some known amounts are too extreme to square. Give them in another unit.")
    return table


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
    Option("use_only", "Use only", None, "Indices of the known spectra to use; others are compared.", convert=_indices),
    Option(
        "closure",
        "Amounts sum to one",
        False,
        "For fractions, or a reaction in a closed vessel. It gives the amounts their scale.",
        convert=partial(_switch, "closure"),
        panel="amounts",
    ),
    Option("amount_rows", "Their samples", (), "Of the rows of known amounts.", convert=lambda v: tuple(map(str, v))),
    Option("amount_names", "Their names", (), "Of the columns of known amounts.", convert=lambda v: tuple(map(str, v))),
    Option("names", "Names", (), "The user's name for each component, or an empty one.", convert=_names),
    Option("groups", "Runs", None, "The name of a label, or a value for each sample.", convert=_groups),
)

#: For the methods that ask for them.
CONSTRAINTS = (
    Option(
        "unimodal",
        "Each profile has one maximum",
        False,
        "Within each run, an amount rises and then falls, as in chromatography.",
        convert=partial(_switch, "unimodal"),
        panel="amounts",
        is_binding=True,
    ),
    Option(
        "purity",
        "Nearly pure samples exist",
        0.0,
        "Each component makes up at least this much of some sample's signal. You need not know which sample.",
        limits=(0.0, 1.0),
        panel="amounts",
        offered={0.0: "Not known", **{share: f"At least {share:.0%}" for share in (0.7, 0.8, 0.9, 0.95, 0.99)}},
        is_binding=True,
    ),
    Option(
        "known_amounts",
        "Known amounts",
        None,
        "(samples, rank): NaN where unknown, and 0 where absent.",
        convert=_known_amounts,
        is_binding=True,
    ),
)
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

#: The names of those that speak of the amounts, and of all.
OF_AMOUNTS = frozenset({"closure", "groups", "amount_names", "amount_rows", *(option.name for option in CONSTRAINTS)})
NAMES = frozenset(option.name for option in (*LIKELIHOOD, *KNOWLEDGE, *CONSTRAINTS, UNEVEN_NOISE, *PRIORS, *SPARSITY))
