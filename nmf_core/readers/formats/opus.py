"""Bruker OPUS, through brukeropus."""

import struct
from datetime import UTC
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, begins
from nmf_core.readers.sample_axes import clocked
from nmf_core.readers.spectra import numbered, pick, spectra

AXES = {"WN": ("Wavenumber", "cm-1"), "MI": ("Wavelength", "µm"), "MIN": ("Time", "min"), "PNT": ("Point", "")}
#: The kinds of block that a result is computed from: single channels, interferograms and phases.
_RAW = (1, 2, 3)
_SERIES = 2  # in the last of a block's six codes


def _read(file: File, options: Options) -> list[Dataset]:
    from brukeropus import read_opus

    _check(file.read())
    with file.on_disk() as path:
        found = list(read_opus(path).iter_all_data())
    if not found:
        raise Damaged("none of its blocks holds a whole spectrum")
    blocks = dict(zip(numbered(block.label for block in found), found, strict=True))
    results = [name for name, block in blocks.items() if block.block.type[3] % 32 not in _RAW]
    sizes = {name: " × ".join(map(str, block.y.shape)) for name, block in blocks.items()}
    block = blocks[chosen := pick(sizes, options, results[0] if len(results) == 1 else None)]
    limits.check_entries(block.y.size, "The spectra")
    name, unit = AXES.get(block.params.dxu, ("", ""))
    layout = f"from the {chosen} block" if len(blocks) > 1 else ""
    fields: dict[str, Any] = {"axis": block.x, "axis_name": name, "axis_unit": unit, "value_name": block.label}
    fields["is_block"] = True
    if block.y.ndim == 2:  # The library leaves a series unscaled.
        scales = np.where(block.params.csf == 0, 1, block.params.csf).reshape(-1, 1)
        return [spectra(block.y * scales, layout, **clocked(block.params.srt), **fields)]
    if block.datetime:
        fields |= clocked([block.datetime.replace(tzinfo=UTC).timestamp()])
    return [spectra(block.y[None], layout, **fields)]


def _check(content: bytes) -> None:
    """The library passes over blocks that were cut off, and trusts the sizes within the others."""
    from brukeropus.file.parse import parse_directory, parse_header

    _, start, most, _ = parse_header(content)
    for kind, size, at in parse_directory(content[start : start + 12 * most]):
        if size < 0 or at + size > len(content):
            raise Damaged("a block stops short")
        if kind[2] or kind == (0, 0, 0, 0, 0, 1):  # parameters, each with its length
            end = at + size
            while at + 8 <= end and content[at : at + 3] != b"END":
                if (length := struct.unpack_from("<h", content, at + 6)[0]) < 0:
                    raise Damaged("a parameter has a negative length")
                at += 8 + 2 * length
        elif kind[3] not in (0, 13) and kind[5] == _SERIES:
            count, _, each = struct.unpack_from("<3i", content, at + 4)
            limits.check_entries(count * each // 4, "The spectra")


FORMAT = Format("OPUS", (), begins(b"\n\n\xfe\xfe"), _read)
