"""An option of a fit, declared once. Validation, notes, the app's controls and links all derive from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from nmf_core.dataset import Array, as_matrix
from nmf_core.errors import InputError

MAX_RANK = 500
MAX_STEPS = 1_000_000


@dataclass(frozen=True, eq=False)
class Option:
    """
    Attributes:
        choices: the words that it takes, each with its label.
        limits: for a number, the least and the most. Whole limits make it a whole number.
        convert: checks and converts any other kind of value, or raises InputError.
        panel: where the app shows it; None if it is for Python alone.
        offered: what the app's control offers: labelled values, or stops to slide along. By default, ``choices``.
        span: for a control that takes any number, its (low, high) or (low, high, step). By default, ``limits``.
        sweep: values that a search tries at first; True for those on offer.
        is_binding: it changes what is assumed, so a method that lacks it refuses it instead of passing it over.
    """

    name: str
    label: str
    default: Any
    help: str
    choices: Mapping[str, str] = field(default_factory=dict)
    limits: tuple[Any, ...] = ()
    convert: Callable[[Any], Any] | None = None
    panel: Literal["main", "noise", "more", "known", "amounts"] | None = None
    offered: Mapping[Any, str] | tuple[Any, ...] = ()
    span: tuple[Any, ...] = ()
    sweep: tuple[Any, ...] | bool = False
    is_binding: bool = False

    def checked(self, value: Any) -> Any:
        if (value is None and self.default is None) or (isinstance(value, str) and value in self.choices):
            return value
        if self.convert:
            return self.convert(value)
        if self.choices:
            raise InputError(f"{self.name} must be one of {', '.join(self.choices)}; got {value!r:.60}.")
        low, high = self.limits
        is_whole = isinstance(low, int)
        is_number: bool = isinstance(value, Integral if is_whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            kind = "a whole number" if is_whole else "a number"
            raise InputError(f"{self.name} must be {kind} from {low:,} to {high:,}; got {value!r:.60}.")
        return int(value) if is_whole else float(value)

    def is_default(self, value: Any) -> bool:
        return not getattr(value, "ndim", 0) and bool(value == self.default)  # no default is an array or a table


def non_negative(values: Any, what: str) -> Array:
    matrix = as_matrix(values, what).copy()
    if not (np.isfinite(matrix).all() and (matrix >= 0).all()):
        raise InputError(f"{what} must be finite and non-negative.")
    return matrix
