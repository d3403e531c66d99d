"""MATLAB files, as a flat dict of arrays; the field b of a struct a is named "a.b", and a cell of c is "c{2}".

Version 5 is read here, after MathWorks' "MAT-File Format", because scipy.io.loadmat neither bounds what
it unpacks nor survives every damaged file.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.readers.arrays import from_variables
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, begins
from nmf_core.readers.spectra import pick, spectra
from nmf_core.readers.tables.evidence import split_unit

TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
TYPES |= {16: "u1", 17: "u2", 18: "u4"}  # text
MATRIX, COMPRESSED, UTF8 = 14, 15, 16
CELL, STRUCT, OBJECT, CHAR, SPARSE, LAST_NUMERIC, OPAQUE = 1, 2, 3, 4, 5, 15, 17
_MOST_SETTINGS = 12  # a cell array with more single words and numbers is a sheet of data
#: Each variable's name, with its array or, if it cannot be read, what it is.
Variables = Iterator[tuple[str, Array | str]]


def _read(file: File, options: Options) -> list[Dataset]:
    content = file.read()
    order = "<" if content[126:128] == b"IM" else ">"
    is_hdf5 = struct.unpack_from(order + "H", content, 124)[0] == 0x200
    found = dict(_hdf5(content) if is_hdf5 else _version5(memoryview(content)[128:], order))
    arrays = {name: value for name, value in found.items() if not isinstance(value, str)}
    unread = {name: value for name, value in found.items() if isinstance(value, str)}
    objects = [name.removesuffix(".datasetversion") for name in arrays if name.endswith(".datasetversion")]
    objects = [name for name in objects if f"{name}.data" in arrays and arrays[f"{name}.data"].ndim == 2]
    if objects:
        plain = [name for name in arrays if not name.startswith(tuple(f"{own}." for own in objects))]
        tables = {name: name for name in plain if arrays[name].squeeze().ndim > 1} | {f"{n}.data": n for n in objects}
        chosen = pick({name: " × ".join(map(str, arrays[name].shape)) for name in tables}, options)
        if tables[chosen] in objects:
            return [_dataset_object(tables[chosen], arrays)]
        arrays, options = {name: arrays[name] for name in plain}, replace(options, variable=chosen)
    return [from_variables(arrays, options, column_major=True, unread=unread)]


def _dataset_object(name: str, arrays: dict[str, Array]) -> Dataset:
    """Eigenvector's DataSet object, which WITec exports too. Its samples are its rows.

    Its cells of labels and of axes have a row for each dimension, and hold the values and then their title.
    """

    def field(key: str) -> Array | None:
        return arrays[f"{name}.{key}"].ravel() if f"{name}.{key}" in arrays else None

    def title(key: str) -> tuple[str, str]:
        words = field(key)
        return ("", "") if words is None else split_unit(str(words[0]).replace(" / ", " (") + ")" * (" / " in words[0]))

    described: dict[str, Any] = {"axis": field("axisscale{2}"), "sample_axis": field("axisscale{1}")}
    described["axis_name"], described["axis_unit"] = title("axisscale{4}")
    described["sample_axis_name"], described["sample_axis_unit"] = title("axisscale{3}")
    for key, names in (("sample_names", field("label{1}")), ("feature_names", field("label{2}"))):
        described[key] = () if names is None or (key == "feature_names" and described["axis"] is not None) else names
    if (size := field("imagesize")) is not None and len(size) == 2 and size.min() > 1:
        described |= {"map_shape": (int(size[1]), int(size[0])), "map_transposed": True}
    return spectra(arrays[f"{name}.data"], f"from {name}", **described)


def _hdf5(content: bytes) -> Variables:
    import h5py

    total, items = 0, 0

    def values(item: Any) -> Array:
        nonlocal total
        total += item.nbytes
        limits.check_entries(max(item.size, math.prod(item.chunks or ())), "A variable")
        limits.check_bytes(total, "The variables")
        if item.external or item.is_virtual:
            raise Damaged("it refers to other files")
        return np.asarray(item[()]).T

    def variables(name: str, item: Any) -> Variables:
        nonlocal items
        limits.check_files(items := items + 1)  # Cells can refer to each other in a circle.
        kind = bytes(item.attrs.get("MATLAB_class", b"")).decode("latin-1")
        if "MATLAB_object_decode" in item.attrs and not isinstance(item, h5py.Group):
            yield name, f"a MATLAB {kind}"
        elif "MATLAB_sparse" in item.attrs and "data" in item:
            rows, starts, entries = (values(inside(item)[part]).ravel() for part in ("ir", "jc", "data"))
            yield name, _dense((int(item.attrs["MATLAB_sparse"]), len(starts) - 1), rows, starts, entries)
        elif isinstance(item, h5py.Group):
            for key, member in inside(item).items():
                yield from variables(f"{name}.{key}" if name else key, member)
        elif item.attrs.get("MATLAB_empty"):
            return
        elif item.dtype == h5py.ref_dtype:
            cells = enumerate(values(item).ravel(order="F"), 1)
            yield from _cells(
                name, item.shape[::-1], [own for i, ref in cells for own in variables(f"{name}{{{i}}}", root[ref])]
            )
        elif kind == "char":
            yield name, _lines(values(item))
        elif item.dtype.names == ("real", "imag"):
            yield name, (parts := values(item))["real"] + 1j * parts["imag"]
        elif item.dtype.kind in "iuf":
            yield name, values(item)

    def inside(group: Any) -> dict[str, Any]:
        """Links to other files are never followed, and names that begin with # are MATLAB's own."""
        return {
            key: group[key]
            for key in group
            if key[0] != "#" and isinstance(group.get(key, getlink=True), h5py.HardLink)
        }

    with h5py.File(io.BytesIO(content)) as root:
        yield from variables("", root)


def _lines(codes: Array) -> Array:
    """A matrix of character codes as a string for each row."""
    return np.array([line.astype("<u2").tobytes().decode("utf-16-le", "replace").strip() for line in codes])


def _dense(shape: Any, rows: Array, starts: Array, entries: Array) -> Array:
    """From a sparse matrix's entries, their rows, and where each column starts among them."""
    limits.check_entries(math.prod(shape), "The sparse matrix")
    dense, entries = np.zeros(shape, complex if entries.dtype.kind == "c" else float), entries[: starts[-1]]
    dense[rows[: len(entries)], np.searchsorted(starts, np.arange(len(entries)), "right") - 1] = entries
    return dense


def _cells(name: str, shape: Any, cells: list[tuple[str, Array | str]]) -> list[tuple[str, Array | str]]:
    """Cells that are all words, all single numbers, or all vectors of one length make one array."""
    arrays = [value.squeeze() for _, value in cells if not isinstance(value, str)]
    kinds, shapes = {array.dtype.kind == "U" for array in arrays}, {array.shape for array in arrays}
    if len(arrays) == math.prod(shape) > 1 and all(own.endswith("}") for own, _ in cells) and len(kinds) == 1:
        if shapes == {()}:
            return [(name, np.array(arrays).reshape(shape, order="F"))]
        if kinds == {False} and len(shapes) == 1 and arrays[0].ndim == 1:
            return [(name, np.array(arrays))]
    is_a_sheet = shapes == {()} and False in kinds and len(arrays) > _MOST_SETTINGS
    return [(name, "a cell array of words and numbers")] if is_a_sheet else cells


class _Elements:
    """A cursor over tagged elements."""

    def __init__(self, content: memoryview, order: str) -> None:
        self.content, self.order, self.at = content, order, 0

    def tag(self) -> tuple[int, int]:
        """The next element's kind and size, leaving the cursor on its contents."""
        kind, size = struct.unpack_from(self.order + "II", self.content, self.at)
        is_small = kind >> 16  # Up to four bytes share eight with their tag.
        self.at += 4 if is_small else 8
        return (kind & 0xFFFF, kind >> 16) if is_small else (kind, size)

    def take(self) -> tuple[int, memoryview]:
        begin = self.at
        kind, size = self.tag()
        start, self.at = self.at, self.at + size
        if self.at > len(self.content):
            raise Damaged("a variable stops short")
        self.at += 0 if kind == COMPRESSED else (begin - self.at) % 8
        return kind, self.content[start : start + size]

    def numbers(self) -> Array:
        kind, content = self.take()
        return np.frombuffer(content, self.order + TYPES[kind])

    def text(self) -> str:
        return bytes(self.take()[1]).decode("latin-1")


def _version5(content: memoryview, order: str) -> Variables:
    elements, total = _Elements(content, order), 0
    while elements.at + 8 <= len(content):
        kind, body = elements.take()
        if kind == COMPRESSED:
            inflater = zlib.decompressobj()
            kind, size = struct.unpack(order + "II", inflater.decompress(body, 8))
            total += size
            limits.check_bytes(total, "The variables")
            body = memoryview(inflater.decompress(inflater.unconsumed_tail, size + 8))
            if not inflater.eof:
                raise Damaged("a variable stops short")
        if kind == MATRIX:
            yield from _arrays(_Elements(body, order), len(body))


def _arrays(elements: _Elements, size: int, name: str = "") -> Variables:
    """The variable of ``size`` bytes at the cursor. Its members are counted instead, since WITec misstates sizes."""

    def member(own: str) -> Variables:
        return _arrays(elements, elements.tag()[1], own)

    def values() -> Array:
        return elements.numbers() + 1j * elements.numbers() if flags & 0x800 else elements.numbers()

    end = elements.at + size
    flags = int(elements.numbers()[0]) if size else 0
    kind = flags & 0xFF
    if kind == OPAQUE:
        own, _, what = (elements.text() for _ in range(3))
        yield name or own, f"a MATLAB {what}"
    if not CELL <= kind <= LAST_NUMERIC:
        elements.at = end
        return
    shape, own = elements.numbers().tolist(), elements.text()
    name, count = name or own, math.prod(shape)
    limits.check_entries(count, name)
    if kind in (STRUCT, OBJECT):
        if kind == OBJECT:
            elements.take()  # its class
        length, names = int(elements.numbers()[0]), elements.text()
        fields = [names[at : at + length].partition("\0")[0] for at in range(0, len(names), length or 1)]
        if fields:
            for index in range(count):
                for field in fields:
                    yield from member(f"{name}({index + 1}).{field}" if count > 1 else f"{name}.{field}")
        return
    if kind == CELL:
        yield from _cells(name, shape, [item for i in range(count) for item in member(f"{name}{{{i + 1}}}")])
        return
    if name and count and kind == CHAR:
        coding, content = elements.take()
        codes = np.frombuffer(content, elements.order + TYPES[coding])
        if coding == UTF8 and codes.size != count:
            codes = np.frombuffer(bytes(content).decode(errors="replace").encode("utf-16-le"), "<u2")
        if codes.size == count:
            yield name, _lines(codes.reshape(shape[0], -1, order="F"))
    elif name and count and kind == SPARSE:
        yield name, _dense(shape, elements.numbers(), elements.numbers(), values())
    elif name and count:
        yield name, values().reshape(shape, order="F")
    elements.at = end + -end % 8


FORMAT = Format("MATLAB", (".mat",), begins(rb".{124}(\0[\x01\x02]IM|[\x01\x02]\0MI)"), _read)
