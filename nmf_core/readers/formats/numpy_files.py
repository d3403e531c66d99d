"""NumPy's .npy and .npz. Pickles are never loaded."""

import io
import math
from typing import IO

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.arrays import from_variables
from nmf_core.readers.file import File, members, open_zip
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format


def _recognises(file: File) -> bool:
    names = members(file)
    return file.head.startswith(b"\x93NUMPY") or (bool(names) and all(name.endswith(".npy") for name in names))


def _read(file: File, options: Options) -> list[Dataset]:
    if file.head.startswith(b"PK"):
        archive = open_zip(file)
        found = {name.removesuffix(".npy"): _npy(archive.open(name)) for name in archive.namelist()}
    else:
        found = {"array": _npy(file.open())}
    variables = {name: array for name, array in found.items() if array is not None}
    if not variables:
        raise InputError("It holds only pickled objects, which are never loaded. Save plain numeric arrays.")
    return [
        from_variables(variables, options, unread={name: "a pickled object" for name in found if name not in variables})
    ]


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


FORMAT = Format("NumPy", (".npy", ".npz"), _recognises, _read)
