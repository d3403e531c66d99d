"""The overrides of ``read``, and the question it asks where a file leaves one open."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from nmf_core.errors import InputError

ORIENTATIONS = {"rows": "Each row is a sample", "columns": "Each column is a sample"}
DECIMALS = {".": "Decimal point (1.5)", ",": "Decimal comma (1,5)"}
STACKS = ("samples", "cube")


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
    """The keyword arguments of ``read``, checked and turned into plain JSON data."""

    orientation: str | None = None
    axis: Any = None
    leave_out: Any = None
    map_shape: Any = None
    image_shape: Any = None
    variable: str | None = None
    colour: bool | None = None
    size: int | None = None
    patch: int | None = None
    stack: str | None = None
    decimal: str | None = None
    errors: str | None = None  # the name of a file or a sheet

    def __post_init__(self) -> None:
        if isinstance(self.leave_out, str):
            self.leave_out = [self.leave_out]
        for name, value in self.given().items():
            try:
                setattr(self, name, _plain(name, value))
            except (TypeError, ValueError) as error:
                raise InputError(f"{name} cannot be {value!r:.60}: {error}.") from error

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def orientation_for(self, shape: tuple[int, ...]) -> str | None:
        """The orientation that was given, or the only one in which a table fits the other options."""
        if self.orientation or shape[0] == shape[1]:
            return self.orientation
        if self.map_shape:
            return dict(zip(shape, ("rows", "columns"), strict=True)).get(int(np.prod(self.map_shape)))
        features = len(self.axis) if isinstance(self.axis, list) else np.prod(self.image_shape or 0)
        return dict(zip(shape, ("columns", "rows"), strict=True)).get(int(features))


def _plain(name: str, value: Any) -> Any:
    allowed: dict[str, Any] = {
        "orientation": ORIENTATIONS,
        "decimal": DECIMALS,
        "stack": STACKS,
        "colour": (True, False),
    }
    if name in allowed:
        if value not in allowed[name]:
            raise ValueError(f"use {' or '.join(map(repr, allowed[name]))}")
        return bool(value) if name == "colour" else value
    if name in ("size", "patch"):
        return _count(value)
    if name.endswith("shape"):
        if len(value) != 2:
            raise ValueError("give (rows, columns)")
        return [_count(side) for side in value]
    if name == "leave_out":
        return [str(column) for column in value]
    if name == "axis" and not isinstance(value, str):
        positions = np.asarray(value, dtype=float)
        if positions.ndim != 1 or not positions.size or not np.isfinite(positions).all():
            raise ValueError("give a name, 'none' or one finite number a channel")
        return positions.tolist()
    return str(value)


def _count(value: Any) -> int:
    if not isinstance(value, Integral) or not 0 < int(value) < 2**31:
        raise ValueError("use whole numbers from 1")
    return int(value)
