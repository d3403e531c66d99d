"""ENVI cubes and spectral libraries: a text header, and a binary file of the same name."""

import math
import re
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.file import File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, text_begins
from nmf_core.readers.spectra import spectra
from nmf_core.readers.tables.evidence import UNIT, ordered, split_unit
from nmf_core.words import listing

BINARY_SUFFIXES = ("", ".dat", ".img", ".raw", ".bin", ".bsq", ".bil", ".bip", ".cube", ".envi", ".sli")
TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
INTERLEAVES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}  # of (lines, samples, bands)
Header = dict[str, str]
_begins = text_begins(rb"ENVI\s")


def _partners(name: str) -> list[str]:
    if name.endswith(".hdr"):
        return [name.removesuffix(".hdr") + suffix for suffix in BINARY_SUFFIXES]
    stem, point, suffix = name.rpartition(".")
    return [f"{stem}.hdr", f"{name}.hdr"] if point + suffix in BINARY_SUFFIXES or not point else []


def _read(file: File, options: Options) -> list[Dataset]:
    if file.partner is None:
        raise InputError("An ENVI header needs its binary file, of the same name. Give both together.")
    with file.open_text() as stream:
        text = re.sub(r"(?m)^[ \t]*;.*", "", stream.read(1 << 24))
    entries = re.findall(r"(?m)^([^=\n]+)=[ \t]*(\s*\{[^{}]*\}|.*)", text)
    header = {key.strip().lower(): value.strip("{} \t\n") for key, value in entries}
    cube = _stored(header, file.partner)
    is_library = "spectral library" in header.get("file type", "").lower()
    matrix = cube.reshape(len(cube), -1) if is_library else cube.reshape(-1, cube.shape[2])
    notes = _calibrate(matrix, header)
    described = _described(header, matrix.shape[1])
    if (is_good := _numbers(header, "bbl", matrix.shape[1])) is not None and not is_good.all():
        matrix, described = matrix[:, is_good != 0], _of_good_bands(described, is_good != 0)
        bad = listing([str(index + 1) for index in np.flatnonzero(is_good == 0)])
        notes.append(f"Left out the bands that the header marks as bad: {bad}.")
    if is_library:
        names = _names(header, "spectra names")
        return [spectra(matrix, sample_names=names * (len(names) == len(matrix)), notes=tuple(notes), **described)]
    return [spectra(matrix, map_shape=cube.shape[:2], notes=tuple(notes), **described)]


def _of_good_bands(described: dict[str, Any], is_good: Array) -> dict[str, Any]:
    """Bands without positions or names keep their numbers."""
    if not is_good.any():
        raise InputError("The header marks every band as bad. Correct or remove its “bbl” line.")
    for key in described.keys() & {"axis", "feature_names"}:
        return described | {key: np.asarray(described[key])[is_good]}
    return described | {"axis": np.flatnonzero(is_good), "axis_name": "Channel"}


def _stored(header: Header, binary: File) -> Array:
    """(lines, samples, bands), with NaN for the value that the header says to ignore."""
    if lacking := [key for key in ("lines", "samples", "bands", "data type", "interleave") if key not in header]:
        raise InputError(f"The ENVI header lacks {lacking[0]!r}. Export the cube again.")
    shape = [int(header[key]) for key in ("lines", "samples", "bands")]
    limits.check_entries(math.prod(shape), "The cube")
    order, code = INTERLEAVES.get(header["interleave"].lower()), TYPES.get(int(header["data type"]))
    if order is None or code is None:
        raise InputError("Only real numbers interleaved as BIP, BIL or BSQ can be read. Export the cube so.")
    dtype = np.dtype((">" if int(header.get("byte order", 0)) else "<") + code)
    offset, size = int(header.get("header offset", 0)), math.prod(shape) * dtype.itemsize
    if not 0 <= binary.size - offset - size < max(size / shape[0], 512):
        raise InputError(
            f"{binary.name} has {binary.size:,} bytes where the header describes {offset + size:,}. "
            "It is truncated or belongs to another header. Copy both again."
        )
    stored = np.frombuffer(binary.read(), dtype, math.prod(shape), offset).reshape([shape[i] for i in order])
    cube = stored.transpose(np.argsort(order)).astype(float, order="C")
    if re.search(r"\d", ignored := header.get("data ignore value", "")):
        cube[cube == (dtype.type(ignored) if dtype.kind == "f" else float(ignored))] = np.nan
    return cube


def _calibrate(matrix: Array, header: Header) -> list[str]:
    """Turn stored numbers into the file's units, in place, and say what was applied."""
    applied = []
    has_gains = header.keys() & {"data gain values", "data offset values"}
    prefix = "data " if has_gains else "data reflectance "
    for key, operation, neutral in ((prefix + "gain values", np.multiply, 1), (prefix + "offset values", np.add, 0)):
        if (values := _numbers(header, key, matrix.shape[1])) is not None and (values != neutral).any():
            operation(matrix, values, out=matrix)
            applied.append(key)
    if (scale := float(header.get("reflectance scale factor") or 1)) not in (0, 1):
        matrix /= scale
        applied.append("reflectance scale factor")
    return [f"Applied the header's {listing(applied)}."] if applied else []


def _numbers(header: Header, key: str, bands: int) -> Array | None:
    cells = header.get(key, "").replace(",", " ").split()
    if cells and len(cells) != bands:
        raise InputError(f"The header's “{key}” lists {len(cells):,} numbers for {bands:,} bands. Correct it.")
    return np.array(cells, dtype=float) if cells else None


def _names(header: Header, key: str) -> list[str]:
    return [" ".join(name.split()) for name in header[key].split(",")] if key in header else []


def _described(header: Header, bands: int) -> dict[str, Any]:
    """The axis, which may be hidden in names such as "400.0 Nanometers", or else the bands' own names."""
    title, _, value_name = header.get("z plot titles", "").partition(",")
    name, unit = split_unit(title)
    unit = unit or re.sub(r"(?i)unknown|<unspecified>", "", header.get("wavelength units", ""))
    name, unit = (name or "Wavenumber", "cm-1") if unit.lower() == "wavenumber" else (name, unit)
    axis, names = _numbers(header, "wavelength", bands), _names(header, "band names")
    if axis is None and len(names) == bands:
        pattern = re.compile(rf"(\d+\.?\d*) ?({UNIT})(?![a-z])|^(\d+\.?\d*)$", re.IGNORECASE)
        found = list(filter(None, map(pattern.search, names)))
        positions = np.array([own[1] or own[0] for own in found], float)
        if len(found) == bands and ordered(positions):
            axis, unit = positions, unit or found[0][2] or ""
        elif not all(re.fullmatch(r"(?i)band[ _]?\d+", own) for own in names):
            return {"feature_names": names, "value_name": value_name.strip()}
    if axis is None:
        return {"value_name": value_name.strip()}
    return {"axis": axis, "axis_name": name or "Wavelength", "axis_unit": unit, "value_name": value_name.strip()}


FORMAT = Format(
    "ENVI",
    (".hdr",),
    lambda file: file.suffix == ".hdr" and (_begins(file) or re.search(rb"(?im)^(samples|bands)\s*=", file.head)),
    _read,
    partners=_partners,
)
