"""Named arrays, as in MATLAB and NumPy files: choose the data, and read the rest as evidence."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.options import NONE, NUMBERS, STACKS, Ambiguous, Options
from nmf_core.readers.spectra import MOST_ASKED, spectra
from nmf_core.readers.tables.evidence import (
    CHANNEL,
    SAMPLE,
    SERIES,
    SPECTRAL,
    counts,
    guess_orientation,
    ordered,
    roughness,
)
from nmf_core.words import listing

HEIGHT = re.compile(r"(.*\.)?(n|num)?_?(rows?|lines?|height|h|y|l|r)", re.IGNORECASE)
WIDTH = re.compile(r"(.*\.)?(n|num)?_?(cols?|columns?|samples|width|w|x|c)", re.IGNORECASE)
_BAND_DIMENSIONS = {"bands first": 0, "bands middle": 1, "bands last": 2}
_MOST_BLOCKS = 8  # in the last of four dimensions, as programs keep raw and processed cubes together


def from_variables(
    variables: Mapping[str, Array], options: Options, column_major: bool = False, unread: Mapping[str, str] = {}
) -> Dataset:
    """
    Args:
        column_major: flattened pictures run down their columns, as MATLAB's do.
        unread: the variables that could not be read, each with what it is, such as "a table".
    """
    variables = _split_blocks({name: array.squeeze() for name, array in variables.items()}, column_major)
    name = _choose(variables, options, unread)
    array = np.atleast_2d(variables.pop(name))
    vectors = {key: v for key, v in variables.items() if v.ndim == 1 and len(v) in array.shape}
    axes = [key for key, v in vectors.items() if v.dtype.kind in "fiu" and np.isfinite(v).all()]
    if axes:
        options.offer(axis=[*axes, NONE])
    axis = _axis(vectors, axes, options)
    notes = [f"Passed over {name}, which is {what}." for name, what in list(unread.items())[:3]]
    fields: dict[str, Any] = {}
    layout = ""
    if array.ndim == 2:
        options.offer("orientation", "image_shape")
        grid = _grid(variables, array.shape)
        way, reasons = _orientation(array, vectors, axis, grid, options)
        matrix, layout, notes = (array if way == "rows" else array.T), f"in {way}", reasons + notes
        if grid and math.prod(grid) == len(matrix):
            fields = {"map_shape": grid[::-1] if column_major else grid, "map_transposed": column_major}
    elif array.ndim == 3 or (array.ndim == 4 and array.shape[2 if column_major else 3] == 3):
        if array.ndim == 3:
            options.offer(stack=[stack for stack in STACKS if stack != "cube"])
        if array.ndim == 3 and options.stack != "samples":
            array = np.moveaxis(array, _band_dimension(array, len(vectors[axis]) if axis else None, options), 2)
            matrix, fields = array.reshape(-1, array.shape[2]), {"map_shape": array.shape[:2]}
        else:
            array = np.moveaxis(array, -1, 0) if column_major else array  # MATLAB stacks along the last index.
            matrix, fields, axis = array.reshape(len(array), -1), {"image_shape": array.shape[1:]}, None
    else:
        raise InputError(f"{name} has the shape {array.shape}. Save a table, a cube or a stack of images.")
    if axis and (len(vectors[axis]) == matrix.shape[1] or axis == options.axis):
        fields |= {"axis": vectors.pop(axis), "axis_name": axis}
    labels = {key: v.tolist() for key, v in vectors.items() if len(v) == len(matrix) and _is_plain(v)}
    if names := next((key for key in labels if vectors[key].dtype.kind == "U"), None):
        fields["sample_names"] = labels.pop(names) if len(set(labels[names])) == len(matrix) else labels[names]
    words = [v for v in vectors.values() if v.dtype.kind == "U" and len(v) == matrix.shape[1] != len(matrix)]
    if words and not {"axis", "image_shape"} & fields.keys():
        fields["feature_names"] = words[0]
    layout = ", ".join(filter(None, [layout, f"from {name}" if variables else ""]))
    data = spectra(matrix, layout, labels=labels, notes=tuple(notes), **fields)
    data.source["column major"] = column_major
    return data


def _split_blocks(variables: dict[str, Array], column_major: bool) -> dict[str, Array]:
    result: dict[str, Array] = {}
    for name, array in variables.items():
        is_colour = array.ndim == 4 and array.shape[2 if column_major else 3] == 3
        if array.ndim == 4 and array.shape[3] <= _MOST_BLOCKS and not is_colour:
            result |= {f"{name}, block {block + 1}": array[..., block] for block in range(array.shape[3])}
        else:
            result[name] = array
    return result


def _band_dimension(cube: Array, bands: int | None, options: Options) -> int:
    """The last, unless the axis fits another. Where sizes and values both point elsewhere, it asks."""
    if options.stack in _BAND_DIMENSIONS:
        return _BAND_DIMENSIONS[options.stack]
    if bands:
        return 2 if bands == cube.shape[2] else cube.shape.index(bands)
    # A scene's two sides are more alike than either is to the number of bands.
    unlike = [abs(math.log(cube.shape[other] / cube.shape[third])) for other, third in ((1, 2), (0, 2), (0, 1))]
    odd = int(np.argmin(unlike))
    if options.stack is None and unlike[2] > unlike[odd] + 0.4:
        last, other = (_lines_along(cube, dimension) for dimension in (2, odd))
        if roughness(other) < roughness(last) or _unexplained(other) < _unexplained(last):
            choices = {stack: f"{cube.shape[dimension]:,} bands" for stack, dimension in _BAND_DIMENSIONS.items()}
            sizes = " × ".join(map(str, cube.shape))
            raise Ambiguous(
                f"Nothing says which side of the {sizes} array holds the bands.",
                "stack",
                choices | {"samples": STACKS["samples"]},
            )
    return 2


def _lines_along(cube: Array, dimension: int) -> Array:
    """Up to 15 × 15 of the lines that run along this dimension."""
    lines = np.moveaxis(cube, dimension, 2)
    lines = lines[:: 1 + lines.shape[0] // 15, :: 1 + lines.shape[1] // 15, :5000]
    return np.nan_to_num(lines.reshape(-1, lines.shape[2]).astype(float), posinf=0, neginf=0)


def _unexplained(lines: Array) -> float:
    """The share of the lines that three components leave. It is small for the spectra of a scene."""
    energies = np.linalg.svd(lines / (np.abs(lines).max() or 1), compute_uv=False) ** 2
    return float(energies[3:].sum() / (energies.sum() or 1))


def _is_plain(vector: Array) -> bool:
    return vector.dtype.kind in "biuU" or (vector.dtype.kind == "f" and bool(np.isfinite(vector).all()))


def _choose(variables: dict[str, Array], options: Options, unread: Mapping[str, str]) -> str:
    """The array to read, which unless named is by far the largest. It is never a lone vector beside unread data."""
    numeric = [name for name, array in variables.items() if array.dtype.kind in "biufc" and array.size > 1]
    tables = [name for name in numeric if variables[name].ndim > 1]
    candidates = tables or [name for name in numeric if not SPECTRAL.search(name) or len(variables) == 1]
    candidates.sort(key=lambda name: -variables[name].size)
    if len(candidates) > 1 or (candidates and unread):
        options.offer(variable=candidates)
    chosen = options.variable
    if chosen in unread or (chosen is None and unread and not tables):
        name = chosen or next(iter(unread))
        raise InputError(f"{name} is {unread[name]}, which cannot be read. Save its numbers as a plain matrix.")
    if not candidates:
        raise InputError("It holds no array of numbers. Save the data as a plain matrix.")
    if chosen is not None and chosen not in numeric:
        raise InputError(f"It holds no array named {chosen!r}. Choose from {listing(candidates)}.")
    labels = {name: f"{name} ({' × '.join(map(str, variables[name].shape))})" for name in candidates[:MOST_ASKED]}
    if chosen is None and len(candidates) > 1 and 2 * variables[candidates[1]].size > variables[candidates[0]].size:
        raise Ambiguous("Several arrays could be the data.", "variable", labels)
    if variables[chosen := chosen or candidates[0]].dtype.kind == "c":
        raise InputError(f"{chosen} holds complex numbers. Save their magnitudes, or their real part.")
    return chosen


def _axis(vectors: dict[str, Array], axes: list[str], options: Options) -> str | None:
    if options.axis not in (None, NUMBERS):
        if not isinstance(options.axis, str) or options.axis == NONE:
            return None
        if options.axis not in axes:
            raise InputError(f"No vector {options.axis!r} fits the data. Choose from {listing([*axes, NONE])}.")
        return str(options.axis)
    steady = [name for name in axes if ordered(vectors[name].astype(float))]
    named = [name for pattern in (SPECTRAL, CHANNEL) for name in steady if pattern.search(name)]
    others = [name for name in steady if not (SAMPLE.search(name) or SERIES.search(name) or counts(vectors[name]))]
    others = [name for name in others if len(vectors[name]) > 7]
    return named[0] if named else others[0] if len(others) == 1 else None


def _grid(variables: dict[str, Array], shape: tuple[int, ...]) -> tuple[int, int] | None:
    """The height and width of the scene, if two named numbers multiply to a side of the table."""
    sizes = {n: int(v) for n, v in variables.items() if v.ndim == 0 and _is_plain(v) and v.dtype.kind != "U"}
    heights, widths = ([n for name, n in sizes.items() if way.fullmatch(name) and n > 1] for way in (HEIGHT, WIDTH))
    return next(((h, w) for h in heights for w in widths if h * w in shape), None)


def _orientation(
    array: Array, vectors: dict[str, Array], axis: str | None, grid: tuple[int, int] | None, options: Options
) -> tuple[str, list[str]]:
    if way := options.orientation_for(array.shape):
        return way, []
    if array.shape[0] != array.shape[1]:
        if axis:
            return "rows" if len(vectors[axis]) == array.shape[1] else "columns", []
        # Other vectors describe the samples, unless they are as smooth as a spectrum.
        lengths = (
            {math.prod(grid)}
            if grid
            else {
                len(v)
                for name, v in vectors.items()
                if v.dtype.kind == "U" or SERIES.search(name) or 2 * len(np.unique(v)) <= len(v)
            }
        )
        if len(lengths) == 1:
            return "rows" if len(array) in lengths else "columns", []
    return guess_orientation(spectra(array).matrix)
