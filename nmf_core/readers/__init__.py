"""Read the spectra and images that instruments and cameras save."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import Dataset
from nmf_core.errors import InputError
from nmf_core.readers.choosing import read_files
from nmf_core.readers.file import File, naming
from nmf_core.readers.gathering import gather, readable
from nmf_core.readers.options import NAMES, NONE, NUMBERS, OF_ERRORS, TITLES, Ambiguous, Options
from nmf_core.readers.sample_axes import with_sample_axis
from nmf_core.readers.shaping import shaped, suggestion, upright_shape
from nmf_core.readers.uncertainties import with_errors
from nmf_core.words import listing

__all__ = ["Ambiguous", "read"]

#: The overrides that say how a file holds its numbers. A file of errors has the data's, unless it is given its own.
_OF_LAYOUT = ("orientation", "axis", "columns", "leave_out", "decimal", "stack", "colour", "alpha", "size", "patch")


def read(source: Any, *, errors: Any = None, **overrides: Any) -> Dataset:
    """Read a file, folder or zip, or a list of paths or of uploads (with ``name`` and ``getvalue()``).

    ``notes[0]`` of the result says what was understood, and ``source["choices"]`` lists the overrides that could
    correct it. With "errors_" before its name, an override applies to the file of errors.

    Args:
        errors: a standard deviation for each value: the name of one of the files or sheets, another file, an
            array, or "none".
        kind: "images", "spectra" or a format's name, where there are files of several kinds.
        variable: the array, sheet, block or data set, where a file holds several.
        orientation: "rows" or "columns", where one sample lies.
        axis: the name of a column or variable; "first row"; "numbers", to number the channels instead; "none", if
            the file has no axis; or one number a channel.
        columns, leave_out: names of the only columns to read as values, or of columns to ignore. One without a
            name is "column 3".
        decimal: "." or ",".
        stack: "samples" or "cube", for several images or a 3-D array; for an array also "bands first", "bands
            middle" or "bands last".
        colour: whether images have three channels or one; by default as the files do.
        alpha: whether a band that a TIFF marks as transparency is that, and not data.
        size: the longer side, in pixels, that images are reduced to.
        patch: the side of the square patches that images are cut into.
        map_shape: (rows, columns) of the scene that the spectra fill.
        image_shape: (height, width), where each sample of a table is a flattened image.
        scan: "rows" or "columns", along which those two run; by default, whichever keeps neighbours together.
        transpose, flip: True to swap a map's or an image's rows and columns; "vertical", "horizontal" or "both"
            to mirror it after that.
        sample_axis: the name of a label, "none", or one number a sample.
        axis_name, axis_unit, value_name, sample_axis_name, sample_axis_unit: what charts and exports call them.

    Raises:
        Ambiguous: where two readings are equally likely. It names the override that decides.
        InputError: for anything else that cannot be read.
    """
    for name in overrides.keys() - {*NAMES, *(OF_ERRORS + name for name in (*_OF_LAYOUT, "variable"))}:
        raise TypeError(f"read() got an unexpected keyword argument {name!r}")
    is_in_memory = not (errors is None or isinstance(errors, str | os.PathLike) or hasattr(errors, "getvalue"))
    if isinstance(source, Iterator) and not hasattr(source, "getvalue"):  # such as Path.glob's, which runs only once
        source = list(source)
    names, files = gather(source)
    named = None if errors is None else NONE if is_in_memory else _name_among(errors, source, names)
    options = Options(errors=named, **{name: value for name, value in overrides.items() if name in NAMES})
    of_errors = Options(**{name.removeprefix(OF_ERRORS): v for name, v in overrides.items() if name not in NAMES})
    of_values = [name for name in names if name != named] or names
    name = readable(of_values[0]) if len(of_values) == 1 else f"{len(of_values)} files"
    try:
        with np.errstate(all="ignore"):  # Files may hold any value.
            data = _with_errors(files, errors, options, of_errors)
            if is_in_memory:
                data = replace(data, errors=errors.matrix if isinstance(errors, Dataset) else errors)
            with naming(name):
                data = _finite(_overridden(data, options))
            suggested = suggestion(data)
    except InputError as error:
        error.offered = options.offered
        raise
    given = options.given() | {OF_ERRORS + name: value for name, value in of_errors.given().items()}
    # No script could read an array of errors again, so it is left to take the data from the saved run.
    described: dict[str, Any] = {} if is_in_memory else {"files": names, "options": given}
    described["choices"], notes = options.offered, [_summary(data), *data.notes]
    if suggested:
        described["suggested"], reason = suggested
        notes.append(reason)
    return replace(data, name=name, notes=tuple(notes), source=described)


def _with_errors(files: list[File], errors: Any, options: Options, own: Options) -> Dataset:
    """Read the files, and then any file of errors with its ``own`` overrides. A workbook finds a sheet of errors."""
    among = [file for file in files if file.name == options.errors] if len(files) > 1 else []
    data = read_files(
        [file for file in files if file not in among], replace(options, errors=NONE) if among else options
    )
    if options.errors in (None, NONE) or data.errors is not None:
        return data
    if len(files) == 2:
        options.offered["errors"] = [*(file.name for file in files), NONE]
    inherited = {name: value for name, value in options.given().items() if name in (*_OF_LAYOUT, "map_shape")}
    own = Options(errors=NONE, **inherited | own.given())
    try:
        return with_errors(data, read_files(among or gather(errors)[1], own), str(options.errors))
    except Ambiguous as doubt:
        raise Ambiguous(doubt.args[0], OF_ERRORS + doubt.option, doubt.choices) from None
    finally:
        options.offer(**{OF_ERRORS + n: v for n, v in own.offered.items() if n in (*_OF_LAYOUT, "variable")})


def _name_among(errors: Any, source: Any, names: list[str]) -> str:
    """What the reading calls the file of errors, which is its short name if it is one of the listed paths."""
    if hasattr(errors, "getvalue"):
        return str(errors.name)
    paths = [os.path.abspath(item) for item in source if isinstance(item, str | os.PathLike)] if len(names) > 1 else []
    return dict(zip(paths, names, strict=False)).get(os.path.abspath(errors), str(errors))


def _overridden(data: Dataset, options: Options) -> Dataset:
    if not data.image_shape:
        options.offer("map_shape")
        if options.axis in (NONE, NUMBERS):
            data = replace(data, axis=None, axis_name="", axis_unit="")
        elif isinstance(options.axis, list):
            data = replace(data, axis=np.array(options.axis), feature_names=())
        options.offer(axis=[NUMBERS])
    data = with_sample_axis(shaped(data, options), options)
    applicable = [
        name
        for name in TITLES
        if name == "value_name" or (data.sample_axis is not None if "sample" in name else not data.image_shape)
    ]
    options.offer(*applicable)
    titles = {name: value for name, value in options.given().items() if name in TITLES}
    return replace(data, **titles) if titles else data


def _finite(data: Dataset) -> Dataset:
    """``data`` with a matrix of its own, in which whatever is not finite is NaN."""
    matrix = np.require(data.matrix, requirements=["C", "W"])
    if data.axis is not None and not np.isfinite(data.axis).all():
        raise InputError("Some positions of the axis are not numbers. Choose another axis, or number the channels.")
    if np.isfinite(np.einsum("ij->", matrix)):  # one quick pass, which makes no copy
        return replace(data, matrix=matrix)
    missing = ~np.isfinite(matrix)
    if missing.all():
        raise InputError("Every value is missing. Check that this is the right file.")
    matrix[missing] = np.nan
    note = f"Values that are empty, infinite or marked as missing: {missing.sum():,}."
    return replace(data, matrix=matrix, notes=(*data.notes, note) if missing.any() else data.notes)


def _summary(data: Dataset) -> str:
    samples, features = data.matrix.shape
    if data.image_shape:
        height, width, *colour = data.image_shape
        noun = f"{'colour' if colour else 'grey'} image{'s' * (samples > 1)}"
        parts = [f"{samples:,} {noun} of {height} × {width} pixels"]
    elif data.is_colours and data.map_shape:
        parts = [f"{samples:,} pixels × 3 colours"]
    elif data.feature_names:
        parts = [f"{samples:,} sample{'s' * (samples > 1)} × {features:,} named variables"]
    else:
        parts = [f"{samples:,} {'spectra' if samples > 1 else 'spectrum'} × {features:,} channels"]
    parts += filter(None, [data.source.get("layout")])
    if data.map_shape:
        parts.append("on a grid of {} × {}".format(*upright_shape(data)))
    if data.sample_axis is not None:
        along = f" in {data.sample_axis_name}" if data.sample_axis_name else ""
        ends = (
            f"{end:.4g}" if abs(end) < 1e4 else f"{end:.0f}" for end in (data.sample_axis.min(), data.sample_axis.max())
        )
        span = f"{' to '.join(ends)} {data.sample_axis_unit}".strip()
        parts.append(f"a series{along} from {span}")
    kept = f"; {listing(list(data.labels))} kept as labels" if data.labels else ""
    return ", ".join(parts) + kept
