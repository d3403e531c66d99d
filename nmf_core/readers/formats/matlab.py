"""MATLAB files, as a flat dict of arrays; the field b of a struct a is named "a.b".

Version 5 is read here, after MathWorks' "MAT-File Format", because scipy.io.loadmat neither bounds what
it unpacks nor survives every damaged file.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File
from nmf_core.readers.formats.arrays import from_variables
from nmf_core.readers.options import Options

TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
TYPES |= {16: "u1", 17: "u2", 18: "u4"}  # text
MATRIX, COMPRESSED = 14, 15
CELL, STRUCT, OBJECT, CHAR, SPARSE, LAST_NUMERIC = 1, 2, 3, 4, 5, 15


def read_matlab(file: File, options: Options) -> list[Dataset]:
    content = file.read()
    order = {b"IM": "<", b"MI": ">"}.get(content[126:128])
    if order is None:
        raise InputError("This is not a MATLAB file of version 5 or later. Save it again with -v7.")
    hdf5 = struct.unpack_from(order + "H", content, 124)[0] == 0x200
    variables = _hdf5(content) if hdf5 else dict(_version5(memoryview(content)[128:], order))
    return [from_variables(variables, options, column_major=True)]


def _hdf5(content: bytes) -> dict[str, Array]:
    import h5py

    variables: dict[str, Array] = {}

    def visit(name: str, item: Any) -> None:  # Links to other files are never visited.
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.dtype.kind not in "iuf":
            return
        if item.external or item.is_virtual or item.attrs.get("MATLAB_class") == b"char":
            return
        limits.check_entries(item.size, name)
        limits.check_entries(math.prod(item.chunks or ()), name)
        limits.check_bytes(item.nbytes + sum(array.nbytes for array in variables.values()), "The variables")
        variables[name.replace("/", ".")] = np.asarray(item[()]).T

    with h5py.File(io.BytesIO(content)) as root:
        root.visititems(visit)
    return variables


def _version5(content: memoryview, order: str) -> Iterator[tuple[str, Array]]:
    total = 0
    for kind, body in _elements(content, order):
        if kind == COMPRESSED:
            inflater = zlib.decompressobj()
            kind, size = struct.unpack(order + "II", inflater.decompress(body, 8))
            total += size
            limits.check_bytes(total, "The variables")
            body = memoryview(inflater.decompress(inflater.unconsumed_tail, size + 8))
            if not inflater.eof:
                raise ValueError("a variable stops short")
        if kind == MATRIX:
            yield from _arrays(body, order)


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(order + "II", content, at)
        if kind >> 16:  # Up to four bytes share eight with their tag.
            yield kind & 0xFFFF, content[at + 4 : at + 4 + (kind >> 16)]
            at += 8
            continue
        if at + 8 + size > len(content):
            raise ValueError("a variable stops short")
        yield kind, content[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == COMPRESSED else -size % 8)


def _arrays(body: memoryview, order: str, name: str = "") -> Iterator[tuple[str, Array]]:
    elements = _elements(body, order)

    def numbers() -> Array:
        kind, content = next(elements)
        return np.frombuffer(content, order + TYPES[kind])

    flags = int(numbers()[0]) if len(body) else 0
    kind = flags & 0xFF
    if not CELL <= kind <= LAST_NUMERIC:
        return
    shape, own = numbers().tolist(), numbers().tobytes().decode("latin-1")
    name = name or own
    limits.check_entries(math.prod(shape), name)
    if not name or 0 in shape:
        return
    if kind in (STRUCT, OBJECT):
        if kind == OBJECT:
            numbers()  # its class
        length = int(numbers()[0])
        fields = numbers().view(f"S{length}").astype(str)
        for index, (_, field) in enumerate(elements):
            place = f"({index // len(fields) + 1})" if math.prod(shape) > 1 else ""
            yield from _arrays(field, order, f"{name}{place}.{fields[index % len(fields)]}")
    elif kind == CELL:
        cells = [item for i, (_, c) in enumerate(elements) for item in _arrays(c, order, f"{name}{{{i + 1}}}")]
        words = [array.item() for _, array in cells if array.dtype.kind == "U" and array.size == 1]
        yield from [(name, np.array(words))] if len(words) == len(cells) else cells
    elif kind == CHAR:
        codes = numbers()
        if codes.size == math.prod(shape):
            lines = codes.reshape(shape[0], -1, order="F").tolist()
            yield name, np.array(["".join(map(chr, line)).strip() for line in lines])
    elif kind == SPARSE:
        rows, starts, dense = numbers(), numbers(), np.zeros(shape)
        values = numbers()[: starts[-1]]
        dense[rows[: len(values)], np.searchsorted(starts, np.arange(len(values)), "right") - 1] = values
        yield name, dense
    else:
        values = numbers() + 1j * numbers() if flags & 0x800 else numbers()
        yield name, values.reshape(shape, order="F")
