"""Named arrays, as in MATLAB and NumPy files: choose the data, and read the rest as evidence."""

import io
import math
import re
from typing import IO, Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File, open_zip
from nmf_core.readers.options import ORIENTATIONS, STACKS, Ambiguous, Options
from nmf_core.readers.spectra import listing, spectra
from nmf_core.readers.tables.evidence import CHANNEL, SAMPLE, SPECTRAL, counts, guess_orientation, ordered

HEIGHT = re.compile(r"(.*\.)?(n|num)?_?(rows?|lines?|height|h|y|l|r)", re.IGNORECASE)
WIDTH = re.compile(r"(.*\.)?(n|num)?_?(cols?|columns?|samples|width|w|x|c)", re.IGNORECASE)


def read_numpy(file: File, options: Options) -> list[Dataset]:
    if file.read(2) == b"PK":
        archive = open_zip(file)
        found = {name.removesuffix(".npy"): _npy(archive.open(name)) for name in archive.namelist()}
    else:
        found = {"array": _npy(file.open())}
    variables = {name: array for name, array in found.items() if array is not None}
    if not variables:
        raise InputError("It holds only pickled objects, which are never loaded. Save plain numeric arrays.")
    return [from_variables(variables, options)]


def _npy(stream: IO[bytes]) -> Array | None:
    formats = np.lib.format
    with stream:
        old = formats.read_magic(stream) == (1, 0)
        shape, _, dtype = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(stream)
        if dtype.hasobject:
            return None
        limits.check_entries(math.prod(shape), "The array")
        limits.check_bytes(math.prod(shape) * dtype.itemsize, "The array")
        stream.seek(0, io.SEEK_SET)
        return formats.read_array(stream, allow_pickle=False)


def from_variables(variables: dict[str, Array], options: Options, column_major: bool = False) -> Dataset:
    variables = {name: array.squeeze() for name, array in variables.items()}
    name, candidates = _choose(variables, options.variable)
    array = np.atleast_2d(variables.pop(name))
    vectors = {key: v for key, v in variables.items() if v.ndim == 1 and len(v) in array.shape}
    axes = [key for key, v in vectors.items() if v.dtype.kind in "fiu" and np.isfinite(v).all()]
    axis = _axis(vectors, axes, options)
    choices: dict[str, list[Any]] = {"variable": candidates} if len(candidates) > 1 else {}
    choices |= {"axis": [*axes, "none"]} if axes else {}
    fields: dict[str, Any] = {}
    if array.ndim == 2:
        grid = _grid(variables, array.shape)
        way, notes = _orientation(array, vectors, axis, grid, options)
        matrix, layout = (array if way == "rows" else array.T), f"in {way}"
        if grid and math.prod(grid) == len(matrix):
            fields = {"map_shape": grid[::-1] if column_major else grid, "map_transposed": column_major}
        if column_major and options.image_shape and math.prod(options.image_shape) == matrix.shape[1]:
            matrix = matrix.reshape(-1, *options.image_shape[::-1]).swapaxes(1, 2).reshape(len(matrix), -1)
        fields["notes"] = tuple(notes)
        choices |= {"orientation": list(ORIENTATIONS), "image_shape": []}
    elif array.ndim == 3 and options.stack != "samples":
        if axis and len(vectors[axis]) != array.shape[2]:
            array = np.moveaxis(array, array.shape.index(len(vectors[axis])), 2)
        matrix, layout, fields = array.reshape(-1, array.shape[2]), "", {"map_shape": array.shape[:2]}
        choices["stack"] = list(STACKS)
    elif array.ndim == 3 or (array.ndim == 4 and array.shape[2 if column_major else 3] == 3):
        array = np.moveaxis(array, -1, 0) if column_major else array  # MATLAB stacks along the last index.
        matrix, layout, fields, axis = (
            array.reshape(len(array), -1),
            "",
            {"image_shape": array.shape[1:]},
            None,
        )
        choices |= {"stack": list(STACKS)} if array.ndim == 3 else {}
    else:
        raise InputError(f"{name} has the shape {array.shape}. Save a table, a cube or a stack of images.")
    if axis and (len(vectors[axis]) == matrix.shape[1] or axis == options.axis):
        fields |= {"axis": vectors.pop(axis), "axis_name": axis}
    labels = {key: v.tolist() for key, v in vectors.items() if len(v) == len(matrix) and _is_plain(v)}
    names = next((key for key, values in labels.items() if vectors[key].dtype.kind == "U"), None)
    if names and len(set(labels[names])) == len(matrix):
        fields["sample_names"] = tuple(labels.pop(names))
    layout = ", ".join(filter(None, [layout, f"from {name}" if variables else ""]))
    data = spectra(matrix, layout, labels=labels, **fields)
    data.source["choices"].update(choices)
    return data


def _is_plain(vector: Array) -> bool:
    return vector.dtype.kind in "biuU" or (vector.dtype.kind == "f" and bool(np.isfinite(vector).all()))


def _choose(variables: dict[str, Array], wanted: str | None) -> tuple[str, list[str]]:
    """The array to read, which unless named is by far the largest, and all that could be read."""
    numeric = [name for name, array in variables.items() if array.dtype.kind in "biufc" and array.size > 1]
    tables = [name for name in numeric if variables[name].ndim > 1]
    candidates = tables or [name for name in numeric if not SPECTRAL.search(name)] or numeric
    candidates.sort(key=lambda name: -variables[name].size)
    if not candidates:
        raise InputError("It holds no array of numbers. Save the data as a plain matrix.")
    if wanted is not None:
        if wanted not in numeric:
            raise InputError(f"It holds no array named {wanted!r}. Choose from {listing(candidates)}.")
        return wanted, candidates
    if len(candidates) > 1 and 2 * variables[candidates[1]].size > variables[candidates[0]].size:
        labels = {name: f"{name} ({' × '.join(map(str, variables[name].shape))})" for name in candidates[:12]}
        raise Ambiguous("Several arrays could be the data.", "variable", labels)
    return candidates[0], candidates


def _axis(vectors: dict[str, Array], axes: list[str], options: Options) -> str | None:
    if options.axis is not None:
        if not isinstance(options.axis, str) or options.axis == "none":
            return None
        if options.axis not in axes:
            raise InputError(f"No vector {options.axis!r} fits the data. Choose from {[*axes, 'none']}.")
        return str(options.axis)
    steady = [name for name in axes if ordered(vectors[name].astype(float))]
    named = [name for pattern in (SPECTRAL, CHANNEL) for name in steady if pattern.search(name)]
    others = [name for name in steady if not SAMPLE.search(name) and not counts(vectors[name])]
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
            else {len(v) for v in vectors.values() if v.dtype.kind == "U" or 2 * len(np.unique(v)) <= len(v)}
        )
        if len(lengths) == 1:
            return "rows" if len(array) in lengths else "columns", []
    return guess_orientation(spectra(array).matrix)
