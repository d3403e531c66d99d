"""Thermo OMNIC's spectra (spa) and groups (spg), through spectrochempy-omnic."""

import struct

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, begins
from nmf_core.readers.sample_axes import clocked
from nmf_core.readers.spectra import spectra

AXES = {"wavenumbers": "Wavenumber", "wavelengths": "Wavelength", "raman shift": "Raman shift"}
UNITS = {"cm^-1": "cm-1", "um": "µm"}
HEADER, VALUES, COMMENT, HISTORY, TITLE = 2, 3, 4, 27, 107  # kinds of entry in its directory


def _read(file: File, options: Options) -> list[Dataset]:
    from spectrochempy_omnic import OMNICReader

    content = file.read()
    kinds = _checked_kinds(content)
    is_group = kinds.count(HEADER) > 1 or (file.suffix == ".spg" and TITLE in kinds)
    # It reads a text up to the next zero, for ever if there is none.
    found = OMNICReader(content + bytes(2048), suffix="spg" if is_group else "spa")
    dates, titles = found.y_labels
    return [
        spectra(
            found.data,
            is_block=True,
            axis=found.x,
            axis_name=AXES.get(found.x_title, ""),
            axis_unit=UNITS.get(found.x_units, found.x_units or ""),
            value_name=found.title[0].upper() + found.title[1:] + " (%)" * (found.units == "percent"),
            sample_names=tuple(title.partition("\n")[0] for title in titles),
            **clocked([date.timestamp() for date in dates]),
        )
    ]


def _checked_kinds(content: bytes) -> list[int]:
    """The kinds of the directory's entries. The library allocates whatever sizes those declare."""
    (count,) = struct.unpack_from("<H", content, 294)
    entries = [struct.unpack_from("<BxII", content, 304 + 16 * index) for index in range(count)]
    for kind, at, size in entries:
        if kind in (HEADER, VALUES, COMMENT, HISTORY, TITLE) and at + size > len(content):
            raise Damaged("a block stops short")
    points = [struct.unpack_from("<I", content, at + 4)[0] for kind, at, _ in entries if kind == HEADER]
    if not points or points != [size // 4 for kind, _, size in entries if kind == VALUES]:
        raise Damaged("its headers and its spectra disagree")
    limits.check_entries(sum(points), "The spectra")
    return [kind for kind, _, _ in entries]


FORMAT = Format("OMNIC", (".spa", ".spg"), begins(b"Spectral Data File"), _read)
