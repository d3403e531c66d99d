"""ENVI cubes: a text header, and a binary file of the same name."""

import math
import re

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File
from nmf_core.readers.formats.text import open_text
from nmf_core.readers.spectra import spectra
from nmf_core.readers.tables.evidence import split_unit

BINARY_SUFFIXES = ("", ".dat", ".img", ".raw", ".bin", ".bsq", ".bil", ".bip", ".cube", ".envi", ".sli")
TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
INTERLEAVES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}  # of (lines, samples, bands)


def binary_for(header: File, files: list[File]) -> File | None:
    names = [(header.stem + suffix).lower() for suffix in BINARY_SUFFIXES]
    return next((file for file in files if file.name.lower() in names), None)


def read_envi(header: File, binary: File | None) -> Dataset:
    if binary is None:
        raise InputError("An ENVI header needs its binary file, of the same name. Give both together.")
    with open_text(header) as stream:
        entries = re.findall(r"(?m)^([^=;\n]+)=[ \t]*(\{[^{}]*\}|.*)", stream.read(1 << 24))
    fields = {key.strip().lower(): value.strip("{} \t\n") for key, value in entries}
    if lacking := [key for key in ("lines", "samples", "bands", "data type", "interleave") if key not in fields]:
        raise InputError(f"The ENVI header lacks {lacking[0]!r}. Export the cube again.")
    shape = [int(fields[key]) for key in ("lines", "samples", "bands")]
    limits.check_entries(math.prod(shape), "The cube")
    order, code = INTERLEAVES.get(fields["interleave"].lower()), TYPES.get(int(fields["data type"]))
    if order is None or code is None:
        raise InputError("Only real numbers interleaved as BIP, BIL or BSQ can be read. Export the cube so.")
    dtype = np.dtype((">" if int(fields.get("byte order", 0)) else "<") + code)
    offset, size = int(fields.get("header offset", 0)), math.prod(shape) * dtype.itemsize
    if not 0 <= binary.size - offset - size < max(size / shape[0], 512):
        raise InputError(
            f"{binary.name} has {binary.size:,} bytes where the header describes {offset + size:,}. "
            "It is truncated or belongs to another header. Copy both again."
        )
    stored = np.frombuffer(binary.read(), dtype, math.prod(shape), offset).reshape([shape[i] for i in order])
    matrix = stored.transpose(np.argsort(order)).astype(float, order="C").reshape(-1, shape[2])
    if ignored := fields.get("data ignore value"):
        matrix[matrix == (dtype.type(ignored) if dtype.kind == "f" else float(ignored))] = np.nan
    library = "spectral library" in fields.get("file type", "").lower()
    title, _, value_name = fields.get("z plot titles", "").partition(",")
    name, unit = split_unit(title)
    positions = fields.get("wavelength", "").replace(",", " ").split()
    return spectra(
        matrix.reshape(shape[0], -1) if library else matrix,
        axis=np.array(positions, dtype=float) if positions else None,
        axis_name=name or ("Wavelength" if positions else ""),
        axis_unit=unit or fields.get("wavelength units", "").replace("Unknown", ""),
        value_name=value_name.strip(),
        map_shape=None if library else (shape[0], shape[1]),
    )
