"""Galactic SPC files in the little-endian format of 1996, laid out as in its SPC.H."""

import io
import struct

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File
from nmf_core.readers.options import Options
from nmf_core.readers.spectra import spectra

SHORT, MULTIPLE, OWN_AXES, LISTED_AXIS = 0x01, 0x04, 0x40, 0x80  # flags
FLOATS = -128  # in place of an exponent
AXES = {
    1: ("Wavenumber", "cm-1"),
    2: ("Wavelength", "µm"),
    3: ("Wavelength", "nm"),
    4: ("Time", "s"),
    5: ("Time", "min"),
    6: ("Frequency", "Hz"),
    9: ("Mass", "m/z"),
    10: ("Chemical shift", "ppm"),
    13: ("Raman shift", "cm-1"),
    14: ("Energy", "eV"),
}
VALUES = {
    2: "Absorbance",
    4: "Counts",
    10: "log(1/R)",
    12: "Intensity",
    128: "Transmittance",
    129: "Reflectance",
}


def read_spc(file: File, options: Options) -> list[Dataset]:
    stream = io.BytesIO(file.read())

    def take(dtype: str, count: int) -> Array:
        return np.frombuffer(stream.read(count * np.dtype(dtype).itemsize), dtype, count).astype(float)

    header = stream.read(512)
    if header[1:2] != b"K":
        raise InputError("Only the new, little-endian SPC format is read. Save it so, or export it as text.")
    flags, exponent, points, first, last, count, x_type, y_type = struct.unpack_from("<BxxbIddIBB", header)
    count = count if flags & MULTIPLE else 1
    if not flags & OWN_AXES:
        limits.check_entries(count * points, "The spectra")
        if 2 * count * points > file.size or not count * points:
            raise ValueError(f"it is too short for {count} spectra of {points} points")
        axis = take("<f4", points) if flags & LISTED_AXIS else np.linspace(first, last, points)
    rows, axes = [], []
    for _ in range(count):
        own_exponent, own_points = struct.unpack("<xb14xI12x", stream.read(32))
        if flags & OWN_AXES:
            axis = take("<f4", own_points)
        power = own_exponent if flags & MULTIPLE else exponent
        bits = 16 if flags & SHORT else 32
        floats = FLOATS in (exponent, power)
        rows.append(take("<f4", len(axis)) if floats else np.ldexp(take(f"<i{bits // 8}", len(axis)), power - bits))
        axes.append(axis)
    name, unit = AXES.get(x_type, ("", ""))
    described = {"axis_name": name, "axis_unit": unit, "value_name": VALUES.get(y_type, "")}
    if flags & OWN_AXES:
        return [spectra(row[None], axis=own, **described) for row, own in zip(rows, axes, strict=True)]
    (planes,) = struct.unpack_from("<I", header, 316)  # A map stores each of its lines as a plane.
    grid = (planes, count // planes) if 1 < planes < count and count % planes == 0 else None
    return [spectra(np.array(rows), axis=axis, map_shape=grid, **described)]
