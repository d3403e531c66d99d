"""Malvern Panalytical's XRDML: every scan of a diffractometer's measurement."""

from datetime import datetime
from typing import Any
from xml.etree import ElementTree

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.readers.file import Damaged, File, NotData
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, text_begins
from nmf_core.readers.sample_axes import clocked
from nmf_core.readers.spectra import spectra

AXES = {"2Theta": "2θ", "Omega": "ω", "Phi": "φ", "Chi": "χ", "Psi": "ψ"}
_POSITIONS = ("listPositions", "startPosition", "endPosition", "commonPosition")


def _read(file: File, options: Options) -> list[Dataset]:
    scans = [
        scan
        for scan in ElementTree.fromstring(file.read()).iterfind(".//{*}scan")
        if scan.find("{*}dataPoints") is not None
    ]
    if not scans:
        raise NotData("It holds no scan. Check that the measurement was completed.")
    parts = [_scan(scan) for scan in scans]
    limits.check_entries(sum(part.matrix.size for part in parts), "The scans")
    for title in {title for part in parts for title in part.labels}:  # Only what changes tells scans apart.
        if len({str(part.labels.get(title)) for part in parts}) == 1 and not title.startswith("Temperature"):
            for part in parts:
                del part.labels[title]
    return parts


def _numbers(parent: Any, tag: str) -> Array | None:
    text = parent.findtext(f"{{*}}{tag}")
    return None if text is None else np.array(text.split(), float)


def _scan(scan: Any) -> Dataset:
    points = scan.find("{*}dataPoints")
    values = _numbers(points, "intensities")
    if values is None:  # Version 2 stores raw counts, which attenuators have reduced.
        values, factors = _numbers(points, "counts"), _numbers(points, "beamAttenuationFactors")
        if values is None:
            raise Damaged("a scan has no counts")
        values = values if factors is None else values * factors
    times = _numbers(points, "countingTimes")
    is_rate = times is not None and np.ptp(times) > 0
    fields: dict[str, Any] = {"value_name": "Counts per second" if is_rate else "Counts", "labels": {}}
    for positions in points.iterfind("{*}positions"):
        name, unit = AXES.get(own := positions.get("axis"), own), positions.get("unit", "").replace("deg", "°")
        listed, start, end, fixed = (_numbers(positions, tag) for tag in _POSITIONS)
        if fixed is not None:
            fields["labels"][f"{name} ({unit})"] = fixed.tolist()
        elif "axis" not in fields:  # 2θ comes first
            axis = np.linspace(start[0], end[0], len(values)) if start is not None and end is not None else listed
            fields |= {"axis": axis, "axis_name": name, "axis_unit": unit}
    for condition in scan.iterfind("{*}nonAmbientPoints[@type='Temperature']"):
        if (temperatures := _numbers(condition, "nonAmbientValues")) is not None:
            fields["labels"][f"Temperature ({condition.get('unit', 'K')})"] = [float(temperatures.mean())]
    if began := scan.findtext("{*}header/{*}startTimeStamp"):
        fields |= clocked([datetime.fromisoformat(began.strip()).timestamp()])
    return spectra((values / times if is_rate else values)[None], **fields)


FORMAT = Format("XRDML", (".xrdml",), text_begins(rb"<.*<xrdMeasurements|<xrdMeasurements"), _read)
