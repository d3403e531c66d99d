"""WITec's projects (wip) and data (wid), through witio."""

import struct
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, begins
from nmf_core.readers.spectra import numbered, pick, spectra

AXES = {"rel. 1/cm": ("Raman shift", "cm-1"), "1/cm": ("Wavenumber", "cm-1"), "nm": ("Wavelength", "nm")}
AXES |= {"um": ("Wavelength", "µm"), "eV": ("Energy", "eV"), "meV": ("Energy", "meV"), "a.u.": ("Channel", "")}
_SINGLES = "All single spectra"


def _read(file: File, options: Options) -> list[Dataset]:
    import witio

    content = file.read()
    _check(content)
    found = witio.read_bytes(content).find("TDGraph")
    graphs = dict(zip(numbered(str(graph.caption) for graph in found), found, strict=True))
    shapes = {name: _shape(graph) for name, graph in graphs.items()}
    singles = [name for name, shape in shapes.items() if shape[:2] == (1, 1)]
    largest_first = sorted(shapes, key=lambda name: -shapes[name][0] * shapes[name][1])
    blocks = {_SINGLES: str(len(singles))} if len(singles) > 1 else {}
    chosen = pick(blocks | {name: " × ".join(str(n) for n in shapes[name] if n > 1) for name in largest_first}, options)
    names = singles if chosen == _SINGLES else [chosen]
    limits.check_entries(sum(int(np.prod(shapes[name], dtype=object)) for name in names), "The spectra")
    return [_spectra(graphs[name], name) for name in names]


def _shape(graph: Any) -> tuple[int, ...]:
    return tuple(int(graph.payload[key].scalar()) for key in ("SizeY", "SizeX", "SizeGraph"))


def _spectra(graph: Any, title: str) -> Dataset:
    cube = graph.array().swapaxes(0, 1)  # (y, x, channel), as WITec shows it
    axis, unit = graph.x_axis()
    name, unit = AXES.get(unit, ("", unit))
    fields: dict[str, Any] = {"axis": axis, "axis_name": name, "axis_unit": unit, "value_name": "Intensity"}
    if min(cube.shape[:2]) > 1:
        fields["map_shape"] = cube.shape[:2]
    elif max(cube.shape[:2]) > 1:
        fields |= _along_line(graph, max(cube.shape[:2]))
    return spectra(cube.astype(float, order="C").reshape(-1, cube.shape[2]), f"from {title}", title, **fields)


def _along_line(graph: Any, count: int) -> dict[str, Any]:
    """A line scan's distances. A series at one place has its times in a second transformation."""

    def linked(tag: str) -> Any:
        own = graph.payload.find(tag)
        return own and graph.project.find_by_id(own.scalar())

    if (timing := linked("SecondaryTransformationID")) and timing.class_name in (
        "TDLinearTransformation",
        "TDLUTTransformation",
    ):
        values, unit = timing.apply_transform(np.arange(count))
        return {"sample_axis": values, "sample_axis_name": "Time" * (unit == "s"), "sample_axis_unit": unit}
    if not (space := linked("SpaceTransformationID")):
        return {}
    places, _ = space.apply_space_transform(
        np.outer(np.arange(count), [1, 0, 0] if _shape(graph)[1] > 1 else [0, 1, 0])
    )
    distances = np.linalg.norm(places - places[0], axis=1)
    return {"sample_axis": distances, "sample_axis_name": "Distance", "sample_axis_unit": "µm"}


def _check(content: bytes) -> None:
    """Each tag's contents must follow it. The library goes wherever a tag points, if need be in a circle."""
    at, stop = 8, len(content)
    while at < stop:
        is_root = at == 8
        at += 4 + struct.unpack_from("<I", content, at)[0] + 20
        kind, start, end = struct.unpack_from("<IQQ", content, at - 20)
        if not at == start <= end <= len(content):
            raise Damaged("a block stops short")
        at, stop = end if kind else start, end if is_root else stop  # A tag of kind 0 holds other tags.


FORMAT = Format("WITec", (".wip", ".wid"), begins(b"WIT_(PR|DA)"), _read)
