"""Galactic SPC files, in the format of 1996 and the one before it, laid out as in its SPC.H."""

import io
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format
from nmf_core.readers.spectra import spectra
from nmf_core.readers.tables.evidence import split_unit

SHORT, MULTIPLE, UNORDERED, UNEVEN, OWN_LABELS, OWN_AXES, LISTED_AXIS = (
    0x01,
    0x04,
    0x08,
    0x10,
    0x20,
    0x40,
    0x80,
)  # flags
FLOATS = -128  # in place of an exponent
NEW, BIG_ENDIAN, OLD = b"K", b"L", b"M"
SUBHEADER = 32  # bytes
AXES = {
    1: ("Wavenumber", "cm-1"),
    2: ("Wavelength", "µm"),
    3: ("Wavelength", "nm"),
    4: ("Time", "s"),
    5: ("Time", "min"),
    6: ("Frequency", "Hz"),
    7: ("Frequency", "kHz"),
    8: ("Frequency", "MHz"),
    9: ("Mass", "m/z"),
    10: ("Chemical shift", "ppm"),
    11: ("Time", "d"),
    12: ("Time", "years"),
    13: ("Raman shift", "cm-1"),
    14: ("Energy", "eV"),
    18: ("Angle", "°"),
    19: ("Temperature", "°F"),
    20: ("Temperature", "°C"),
    21: ("Temperature", "K"),
    23: ("Time", "ms"),
    24: ("Time", "µs"),
    25: ("Time", "ns"),
    27: ("Distance", "cm"),
    28: ("Distance", "m"),
    29: ("Distance", "mm"),
    30: ("Time", "h"),
}
VALUES = {2: "Absorbance", 3: "Kubelka-Munk", 4: "Counts", 10: "log(1/R)", 12: "Intensity"}
VALUES |= {128: "Transmittance", 129: "Reflectance", 131: "Emission"}


@dataclass(frozen=True)
class _Header:
    """
    Attributes:
        size: the bytes before the first axis or spectrum.
        points: of each spectrum; with ``OWN_AXES``, instead the place of a directory of the spectra, or 0.
        kinds: codes for the axis, the values and the sample axis, which ``labels`` may overrule.
        step, planes: the sample axis's step, and the lines of a map.
    """

    order: str
    size: int
    flags: int
    exponent: int
    points: int
    first: float
    last: float
    count: int
    kinds: tuple[int, int, int]
    labels: bytes
    step: float = 0
    planes: int = 0


def _recognises(file: File) -> bool:
    """Its only mark is one letter, so the rest must be binary, and the file named so or of just the right size."""
    if file.head[1:2] not in (NEW, BIG_ENDIAN, OLD) or len(file.head) < 256 + 4 or file.head[:256].count(0) < 40:
        return False
    if file.suffix == ".spc":
        return True
    header = _header(file.head.ljust(512, b"\0"), file.size)
    return 0 <= file.size - header.size - header.count * (SUBHEADER + 4 * header.points) < 4096 < 1000 * header.points


def _header(head: bytes, file_size: int) -> _Header:
    if head[1:2] == OLD:
        flags, exponent, points, first, last, x, y, year = struct.unpack_from("<BxhfffBBH", head)
        points = int(points) if 0 < points < 2**31 else 0
        each = SUBHEADER + points * (2 if flags & SHORT else 4)
        count = (file_size - 224) // each if flags & MULTIPLE else 1
        return _Header(
            order="<",
            size=224,
            flags=flags,
            exponent=exponent,
            points=points,
            first=first,
            last=last,
            count=count,
            kinds=(x, y, year >> 12),
            labels=head[194:224],
        )
    order = "<" if head[1:2] == NEW else ">"
    flags, exponent, points, first, last, count, x, y, z = struct.unpack_from(order + "BxxbIddIBBB", head)
    count = count if flags & MULTIPLE else 1
    step, planes = struct.unpack_from(order + "fI", head, 312)
    return _Header(
        order=order,
        size=512,
        flags=flags,
        exponent=exponent,
        points=points,
        first=first,
        last=last,
        count=count,
        kinds=(x, y, z),
        labels=head[218:248],
        step=step,
        planes=planes,
    )


def _read(file: File, options: Options) -> list[Dataset]:
    header, stream = _header(file.head, file.size), io.BytesIO(file.read())
    flags, order, count = header.flags, header.order, header.count

    def take(dtype: str, size: int) -> Array:
        if stream.tell() + size * np.dtype(dtype).itemsize > file.size:
            raise Damaged("a spectrum stops short")
        return np.frombuffer(stream.read(size * np.dtype(dtype).itemsize), order + dtype)

    def values(size: int, power: int) -> Array:
        if FLOATS in (header.exponent, power):
            return take("f4", size)
        if flags & SHORT:
            return np.ldexp(take("i2", size), power - 16, dtype=float)
        words = take("i4", size)
        if file.head[1:2] == OLD:  # Its more significant two bytes come first.
            words = words.view("<u2").reshape(-1, 2)[:, ::-1].copy().view("<i4")[:, 0]
        return np.ldexp(words, power - 32, dtype=float)

    limits.check_entries(count * (1 if flags & OWN_AXES else header.points), "The spectra")
    if not count or SUBHEADER * count + (0 if flags & OWN_AXES else 2 * count * header.points) > file.size:
        raise Damaged(f"it is too short for {count} spectra")
    places: list[Any] = [None] * count
    if flags & OWN_AXES and header.size < header.points <= file.size - 12 * count:
        stream.seek(header.points)
        listed = take("u4", 3 * count)[::3]  # each with its size and time
        # Some programs write a directory that points nowhere. Their spectra simply follow each other.
        places = listed.tolist() if header.size <= listed.min() <= listed.max() < file.size else places
    stream.seek(header.size)
    if not flags & OWN_AXES:
        axis = (
            take("f4", header.points) if flags & LISTED_AXIS else np.linspace(header.first, header.last, header.points)
        )
    rows, axes, times, total = [], [], [], 0
    for place in places:
        stream.seek(place or stream.tell())
        exponent, *own_times, points = struct.unpack(order + "xb2xff4xI12x", stream.read(SUBHEADER))
        if flags & OWN_AXES:
            limits.check_entries(total := total + points, "The spectra")
            axis = take("f4", points)
        rows.append(values(len(axis), exponent if flags & MULTIPLE else header.exponent))
        axes.append(axis)
        times.append(own_times)
    described, sample_axis = _described(header), _sample_axis(header, np.array(times))
    if flags & OWN_AXES:
        return _with_own_axes(rows, axes, sample_axis, described)
    grid = (header.planes, count // header.planes) if 1 < header.planes < count and count % header.planes == 0 else None
    return [spectra(np.array(rows, float), axis=axis, map_shape=grid, sample_axis=sample_axis, **described)]


def _described(header: _Header) -> dict[str, Any]:
    x, y, z = header.kinds
    own = [*header.labels.decode("cp1252", "replace").split("\0"), "", ""] if header.flags & OWN_LABELS else [""] * 3
    described = {"value_name": own[1].strip() or VALUES.get(y, "")}
    for key, label, kind in (("axis", own[0], x), ("sample_axis", own[2], z)):
        described[f"{key}_name"], described[f"{key}_unit"] = split_unit(label) if label else AXES.get(kind, ("", ""))
    return described


def _sample_axis(header: _Header, times: Array) -> Array | None:
    """From each spectrum's own time and the next one's. Unless a flag says otherwise, only the first pair counts."""
    axis = times[:, 0]
    if not header.flags & (UNORDERED | UNEVEN | OWN_AXES) and (step := header.step or times[0, 1] - times[0, 0]):
        axis = times[0, 0] + step * np.arange(len(times))
    *_, kind = header.kinds
    is_only_a_count = not kind and (np.diff(axis) == 1).all()
    return None if is_only_a_count else axis


def _with_own_axes(rows: list[Array], axes: list[Array], times: Array | None, described: Any) -> list[Dataset]:
    parts = []
    for index, (row, axis) in enumerate(zip(rows, axes, strict=True)):
        if not len(axis):  # a scan without peaks
            row, axis = np.zeros(1), next(own for own in axes if len(own))[:1]
        parts.append(spectra(row[None], axis=axis, sample_axis=None if times is None else times[[index]], **described))
        parts[-1].source["may list peaks"] = True
    return parts


FORMAT = Format("SPC", (".spc",), _recognises, _read)
