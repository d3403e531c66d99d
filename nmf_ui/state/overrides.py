"""The reader's overrides, in the words of the page."""

from collections.abc import Mapping
from typing import Any

from nmf_core.readers.options import FIRST_ROW, NONE, NUMBERS, OF_ERRORS, WORDS
from nmf_core.words import listing

#: What the form calls each of the reader's overrides.
LABELS = {
    "kind": "Files to read",
    "variable": "Data set, variable or sheet",
    "orientation": "Orientation",
    "axis": "Axis",
    "columns": "Read only these columns",
    "leave_out": "Columns to leave out",
    "decimal": "Decimal mark",
    "errors": "Errors (standard deviations) are in",
    "stack": "Read the stack as",
    "colour": "Colour",
    "alpha": "The last band",
    "size": "Reduce images to (pixels a side)",
    "patch": "Cut into patches of (pixels a side)",
    "map_shape": "Grid of the spectra (rows × columns)",
    "image_shape": "Each sample is an image of (height × width)",
    "scan": "The file runs",
    "flip": "Mirror",
    "transpose": "Rows and columns of the picture",
    "sample_axis": "The samples lie along",
    "axis_name": "Name of the axis",
    "axis_unit": "Unit of the axis",
    "value_name": "Name of the values",
    "sample_axis_name": "Name of the series",
    "sample_axis_unit": "Unit of the series",
}
_WORDS: dict[str, Mapping[Any, str]] = WORDS | {
    "axis": {FIRST_ROW: "The first row", NUMBERS: "Number the channels instead", NONE: "The file has no axis"},
    "errors": {NONE: "Nowhere: fit without errors"},
    "sample_axis": {NONE: "Nothing: they are separate"},
}


def label(name: str) -> str:
    own = name.removeprefix(OF_ERRORS)
    return LABELS[own] if own == name else f"Errors' file: {LABELS[own].lower()}"


def in_words(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return " × ".join(map(str, value)) if name.endswith("shape") else listing(list(map(str, value)))
    return _WORDS.get(name.removeprefix(OF_ERRORS), {}).get(value, str(value))


def described(options: Mapping[str, Any]) -> str:
    return "; ".join(f"{label(name)}: {in_words(name, value)}" for name, value in options.items())
