"""The overrides of ``read``, and the question it asks where a file leaves one open."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

import numpy as np

from nmf_core.errors import InputError

NONE = "none"
FIRST_ROW, NUMBERS = "first row", "numbers"  # as ``axis``
OF_ERRORS = "errors_"  # before an override's name, it applies to the file of errors

ORIENTATIONS = {"rows": "Each row is a sample", "columns": "Each column is a sample"}
DECIMALS = {".": "Decimal point (1.5)", ",": "Decimal comma (1,5)"}
SCANS = {"rows": "Along the rows", "columns": "Down the columns"}
FLIPS = {"vertical": "Top to bottom", "horizontal": "Left to right", "both": "Both ways"}
STACKS = {
    "samples": "Separate images",
    "cube": "Pixels, each with its channels",
    "bands first": "A cube, with the bands in the first dimension",
    "bands middle": "A cube, with the bands in the second dimension",
    "bands last": "A cube, with the bands in the third dimension",
}
#: The overrides that take one of a few values, with each value in words.
WORDS: dict[str, Mapping[Any, str]] = {
    "orientation": ORIENTATIONS,
    "decimal": DECIMALS,
    "scan": SCANS,
    "flip": FLIPS,
    "stack": STACKS,
    "colour": {True: "Colour", False: "Grey"},
    "alpha": {False: "It is a band of data", True: "It is transparency"},
    "transpose": {True: "Swap them", False: "Leave them"},
}
TITLES = ("axis_name", "axis_unit", "value_name", "sample_axis_name", "sample_axis_unit")


class Ambiguous(InputError):
    """Several readings are equally likely. Read again with ``option`` set to a key of ``choices``."""

    def __init__(self, message: str, option: str, choices: dict[Any, str]) -> None:
        super().__init__(message, option, choices)
        self.option, self.choices = option, choices

    def __str__(self) -> str:
        return f"{self.args[0]} Set {self.option} to {' or '.join(map(repr, self.choices))}."


def ask_orientation(why: str) -> Ambiguous:
    return Ambiguous(f"The samples could be the rows or the columns: {why}.", "orientation", ORIENTATIONS)


@dataclass
class Options:
    """The overrides, checked and turned into plain JSON data. ``read`` says what each means.

    Attributes:
        offered: the overrides that apply to the files, each with the values worth trying. Readers add to it as
            they go, so it also serves a file that is refused halfway.
    """

    kind: str | None = None
    variable: str | None = None
    orientation: str | None = None
    axis: Any = None
    columns: Any = None
    leave_out: Any = None
    decimal: str | None = None
    errors: str | None = None  # the name of a file or a sheet
    stack: str | None = None
    colour: bool | None = None
    alpha: bool | None = None
    size: int | None = None
    patch: int | None = None
    map_shape: Any = None
    image_shape: Any = None
    scan: str | None = None
    flip: str | None = None
    transpose: bool | None = None
    sample_axis: Any = None
    axis_name: str | None = None
    axis_unit: str | None = None
    value_name: str | None = None
    sample_axis_name: str | None = None
    sample_axis_unit: str | None = None
    offered: dict[str, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            try:
                setattr(self, name, _plain(name, value))
            except (TypeError, ValueError) as error:
                raise InputError(f"{name} cannot be {value!r:.60}: {error}.") from error

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in NAMES if getattr(self, name) is not None}

    def offer(self, *names: str, **choices: Iterable[Any]) -> None:
        """Note that these overrides apply: ``names`` with all of their values, ``choices`` with those given."""
        for name, values in {**{name: WORDS.get(name, ()) for name in names}, **choices}.items():
            self.offered.setdefault(name, list(values))

    def orientation_for(self, shape: tuple[int, ...]) -> str | None:
        """The orientation that was given, or the only one in which a table fits the other options."""
        if self.orientation or shape[0] == shape[1]:
            return self.orientation
        if self.map_shape:
            return dict(zip(shape, ("rows", "columns"), strict=True)).get(int(np.prod(self.map_shape)))
        features = len(self.axis) if isinstance(self.axis, list) else np.prod(self.image_shape or 0)
        return dict(zip(shape, ("columns", "rows"), strict=True)).get(int(features))


NAMES = tuple(own.name for own in fields(Options) if own.name != "offered")


def _plain(name: str, value: Any) -> Any:
    if name in WORDS:
        if value not in WORDS[name]:
            raise ValueError(f"use {' or '.join(map(repr, WORDS[name]))}")
        return value if isinstance(value, str) else bool(value)
    if name in ("size", "patch"):
        return _count(value)
    if name.endswith("shape"):
        if len(value) != 2:
            raise ValueError("give (rows, columns)")
        return [_count(side) for side in value]
    if name in ("leave_out", "columns"):
        return [value] if isinstance(value, str) else [str(column) for column in value]
    if name in ("axis", "sample_axis") and not isinstance(value, str):
        positions = np.asarray(value, dtype=float)
        if positions.ndim != 1 or not positions.size or not np.isfinite(positions).all():
            raise ValueError("give a name, 'none' or a list of finite numbers")
        return positions.tolist()
    return str(value)


def _count(value: Any) -> int:
    if not isinstance(value, Integral) or not 0 < int(value) < 2**31:
        raise ValueError("use whole numbers from 1")
    return int(value)
