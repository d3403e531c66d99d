"""Renishaw WiRE's wdf, through renishawWiRE."""

import struct
from contextlib import closing
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Dataset, with_unit
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, begins
from nmf_core.readers.spectra import spectra

AXES = {1: ("Raman shift", "cm-1"), 2: ("Wavelength", "nm"), 3: ("Wavelength", "nm"), 4: ("Energy", "eV")}
AXES |= {5: ("Wavelength", "µm"), 16: ("Pixel", "")}
#: What it records about each spectrum, in the order in which one that varies is preferred as the sample axis.
ORIGINS = {9: "Temperature", 10: "Pressure", 5: "Z", 3: "X", 4: "Y", 18: "Time", 11: "Time"}


def _read(file: File, options: Options) -> list[Dataset]:
    from renishawWiRE import WDFReader

    class Reader(WDFReader):
        """Without the photograph and the outline of the map, which fail on sound files. The positions suffice."""

        def _parse_img(self) -> None: ...

        def _parse_wmap(self) -> None: ...

    _check(file)
    with file.on_disk() as path, closing(Reader(path)) as found:
        name, unit = AXES.get(found.xlist_unit, ("", ""))
        origins = {
            kind: (own_unit, values) for _, kind, own_unit, _, values in getattr(found, "origin_list_header", ())
        }
    varying = {
        kind: (title, str(origins[kind][0]).replace("um", "µm"), origins[kind][1])
        for kind, title in ORIGINS.items()
        if kind in origins and np.ptp(origins[kind][1]) > 0
    }
    fields: dict[str, Any] = {
        "labels": {with_unit(title, own): values.tolist() for title, own, values in varying.values()}
    }
    for title, own, values in varying.values():
        if abs(np.sign(np.diff(values)).sum()) == len(values) - 1:  # it runs one way
            fields |= {"sample_axis": values, "sample_axis_name": title, "sample_axis_unit": own}
            break
    if not found.is_completed:
        fields["notes"] = (f"The measurement was stopped after {found.count:,} of {found.capacity:,} spectra.",)
    matrix = found.spectra.reshape(found.count, -1)
    return [spectra(matrix, axis=found.xdata, axis_name=name, axis_unit=unit, value_name="Intensity", **fields)]


def _check(file: File) -> None:
    """The library walks the blocks for ever if one is empty, and allocates whatever the header declares."""
    sizes, at = {}, 0
    with file.open() as stream:
        while at + 16 <= file.size:
            stream.seek(at)
            name, size = struct.unpack("<4s4xQ", stream.read(16))
            if not name.isascii():
                break
            if size < 16:
                raise Damaged("a block has no length")
            sizes[name], at = min(size, file.size - at), at + size
    points, capacity, count, rows, channels, origins = struct.unpack_from("<IQQ4xIII", file.head, 0x3C)
    limits.check_entries(count * points, "The spectra")
    needed = {b"DATA": 16 + 4 * count * points, b"XLST": 24 + 4 * channels}
    needed |= {b"ORGN": 20 + origins * (24 + 8 * capacity)} if origins else {}
    if any(sizes.get(name, 0) < size for name, size in needed.items()) or 4 * rows > file.size or not points:
        raise Damaged("a block stops short")


FORMAT = Format("Renishaw", (".wdf",), begins(b"WDF1"), _read)
