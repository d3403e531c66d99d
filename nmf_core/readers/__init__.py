"""Read the spectra and images that instruments and cameras save."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.choosing import read_files
from nmf_core.readers.files import gather, naming
from nmf_core.readers.grids import on_grid
from nmf_core.readers.options import Ambiguous, Options
from nmf_core.readers.spectra import listing
from nmf_core.readers.uncertainties import NONE, with_errors

__all__ = ["Ambiguous", "read"]


def read(
    source: Any,
    *,
    orientation: str | None = None,
    axis: str | Sequence[float] | Array | None = None,
    leave_out: Sequence[str] | None = None,
    map_shape: Sequence[int] | None = None,
    image_shape: Sequence[int] | None = None,
    variable: str | None = None,
    colour: bool | None = None,
    size: int | None = None,
    patch: int | None = None,
    stack: str | None = None,
    decimal: str | None = None,
    errors: Any = None,
) -> Dataset:
    """Read a file, folder or zip, or a list of paths or of uploads (with ``name`` and ``getvalue()``).

    ``notes[0]`` of the result says what was understood, and ``source["choices"]`` lists the options
    that could correct it.

    Args:
        orientation: "rows" or "columns", where one sample lies.
        axis: the name of a column or variable, "first row", "none", or one number a channel.
        leave_out: names of columns to ignore; one without a name is "column 3".
        map_shape: (rows, columns) of the grid that the spectra fill, line by line in file order.
        image_shape: (height, width), where each sample of a table is a flattened image.
        variable: the array of a .mat or .npz file, or the sheet of a workbook.
        colour: whether images have three channels or one; by default as the files do.
        size: the longer side, in pixels, that images are reduced to.
        patch: the side of the square patches that images are cut into.
        stack: "samples" or "cube", for several images or a 3-D array.
        decimal: "." or ",".
        errors: a standard deviation for each value: the name of one of the files or sheets, another file, an
            array, or "none".

    Raises:
        Ambiguous: where two readings are equally likely. It names the option that decides.
        InputError: for anything else that cannot be read.
    """
    is_in_memory = not (errors is None or isinstance(errors, str | os.PathLike) or hasattr(errors, "getvalue"))
    names, files = gather(source)
    named = None if errors is None else NONE if is_in_memory else _name_among(errors, source, names)
    options = Options(
        orientation, axis, leave_out, map_shape, image_shape, variable, colour, size, patch, stack, decimal, named
    )
    with np.errstate(all="ignore"):  # Files may hold any value.
        data = read_files(files, options)
        if named not in (None, NONE) and data.errors is None:
            data = with_errors(
                data, read_files(gather(errors)[1], replace(options, errors=NONE, variable=None)), str(named)
            )
        elif is_in_memory:
            data = replace(data, errors=errors.matrix if isinstance(errors, Dataset) else errors)
    of_values = [name for name in names if name != named] or names
    name = of_values[0] if len(of_values) == 1 else f"{len(of_values)} files"
    with naming(name):
        data = _finite(_overridden(data, options))
    choices = data.source["choices"] | ({} if data.image_shape else {"map_shape": []})
    choices |= {option: [] for option in ("image_shape",) if option in options.given()}
    return replace(
        data,
        name=name,
        notes=(_summary(data), *data.notes),
        # No script could read an array of errors again, so it is left to take the data from the saved run.
        source={"choices": choices}
        if is_in_memory
        else {"files": names, "options": options.given(), "choices": choices},
    )


def _name_among(errors: Any, source: Any, names: list[str]) -> str:
    """What the reading calls the file of errors, which is its short name if it is one of the listed paths."""
    if hasattr(errors, "getvalue"):
        return str(errors.name)
    paths = [os.path.abspath(item) for item in source if isinstance(item, str | os.PathLike)] if len(names) > 1 else []
    return dict(zip(paths, names, strict=False)).get(os.path.abspath(errors), str(errors))


def _overridden(data: Dataset, options: Options) -> Dataset:
    if options.image_shape:
        return replace(data, image_shape=tuple(options.image_shape), axis=None, map_shape=None)
    if data.image_shape:
        return data
    if options.axis == "none":
        data = replace(data, axis=None, axis_name="", axis_unit="")
    elif isinstance(options.axis, list):
        data = replace(data, axis=np.array(options.axis))
    if options.map_shape and tuple(options.map_shape) != data.map_shape:
        return replace(data, map_shape=tuple(options.map_shape), map_transposed=False)
    return data if data.map_shape else on_grid(data)


def _finite(data: Dataset) -> Dataset:
    """``data`` with a matrix of its own, in which whatever is not finite is NaN."""
    matrix = np.require(data.matrix, requirements=["C", "W"])
    missing = ~np.isfinite(matrix)
    if missing.all():
        raise InputError("Every value is missing. Check that this is the right file.")
    if data.axis is not None and not np.isfinite(data.axis).all():
        raise InputError("Some positions of the axis are not numbers. Set the axis to 'none', or give one.")
    if not missing.any():
        return replace(data, matrix=matrix)
    matrix[missing] = np.nan
    note = f"Values that are empty, infinite or marked as missing: {missing.sum():,}."
    return replace(data, matrix=matrix, notes=(*data.notes, note))


def _summary(data: Dataset) -> str:
    samples, features = data.matrix.shape
    if data.image_shape:
        height, width, *colour = data.image_shape
        noun = f"{'colour' if colour else 'grey'} image{'s' * (samples > 1)}"
        parts = [f"{samples:,} {noun} of {height} × {width} pixels"]
    else:
        parts = [f"{samples:,} {'spectra' if samples > 1 else 'spectrum'} × {features:,} channels"]
    parts += filter(None, [data.source.get("layout")])
    if data.map_shape:
        height, width = data.map_shape[:: -1 if data.map_transposed else 1]
        parts.append(f"on a grid of {height} × {width}")
    kept = f"; {listing(list(data.labels))} kept as labels" if data.labels else ""
    return ", ".join(parts) + kept
