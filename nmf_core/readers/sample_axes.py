"""Find the time, depth or temperature of each sample, in what a file says about them."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.options import NONE, Options
from nmf_core.readers.tables.evidence import SERIES, counts, positions_in, series_name, split_unit
from nmf_core.words import listing

CLOCK = "s since 1970"  # the unit in which readers give the time of day of each sample
_DATE = re.compile(
    r"(?:(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4}))?[ T]?(?:(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)? ?([AP]M)?Z?"
)


def clocked(seconds: Any) -> dict[str, Any]:
    """The fields of a part whose samples were measured at these POSIX times."""
    return {"sample_axis": seconds, "sample_axis_name": "Time", "sample_axis_unit": CLOCK}


def with_sample_axis(data: Dataset, options: Options) -> Dataset:
    numeric = {name: values for name, label in data.labels.items() if (values := _numbers(label)) is not None}
    if len(data.matrix) > 1 and not data.map_shape:
        options.offer(sample_axis=[*numeric, NONE])
    if isinstance(options.sample_axis, list):
        return _with(data, np.array(options.sample_axis), "", "")
    if options.sample_axis == NONE:
        return _with(data, None, "", "")
    if options.sample_axis is not None:
        if options.sample_axis not in numeric:
            others = f"Choose from {listing(list(numeric))}." if numeric else "These data have no such column."
            raise InputError(f"“{options.sample_axis}” does not give a number for each sample. {others}")
        return _with(data, numeric[options.sample_axis], *split_unit(options.sample_axis))
    if len(data.matrix) == 1 or data.map_shape:
        return _with(data, None, "", "")
    if data.sample_axis is not None and np.isfinite(data.sample_axis).all() and np.ptp(data.sample_axis) > 0:
        return _elapsed(data, data.sample_axis) if data.sample_axis_unit == CLOCK else data
    for title, values in numeric.items():
        name, unit = split_unit(title)
        name, unit = ("Time", name) if not unit and series_name(name) == "Time" else (name, unit)  # titled "min"
        if SERIES.search(name) and np.ptp(values) > 0:
            return _with(data, values, name, unit)
    if (first := numeric.get("column 1")) is not None and _is_measured(first):
        return _with(data, first, "", "")
    for cells in (data.sample_names, *data.labels.values()):
        if (seconds := _dates(cells)) is not None:
            return _elapsed(data, seconds)
    return _from_names(data)


def _with(data: Dataset, values: Array | None, name: str, unit: str) -> Dataset:
    if values is None and data.sample_axis is None and not data.sample_axis_name:
        return data
    return replace(data, sample_axis=values, sample_axis_name=name, sample_axis_unit=unit)


def _numbers(label: list[Any]) -> Array | None:
    values = np.asarray(label)
    return values.astype(float) if values.dtype.kind in "fi" else None


def _elapsed(data: Dataset, seconds: Array) -> Dataset:
    """The time since the earliest sample, in the largest unit of which five have passed."""
    units = {"d": 86_400, "h": 3600, "min": 60, "s": 1}
    unit = next((unit for unit, length in units.items() if np.ptp(seconds) >= 5 * length), "s")
    return _with(data, (seconds - seconds.min()) / units[unit], "Time", unit)


def _dates(cells: Any) -> Array | None:
    """POSIX times, if these are dates or times that rise, and in only one order of day, month and year."""
    if not len(cells) or not all(isinstance(cell, str) and cell and _DATE.fullmatch(cell) for cell in cells):
        return None
    fields = [found.groups("0") for found in map(_DATE.fullmatch, cells) if found]
    numbers = np.array([own[:6] for own in fields], float)
    half = np.array([own[6] for own in fields])
    hours = np.where(half == "0", numbers[:, 3], numbers[:, 3] % 12 + 12 * (half == "PM"))
    clock = 3600 * hours + 60 * numbers[:, 4] + numbers[:, 5]
    dates = numbers[:, :3].astype(int)
    readings = [] if dates.any() else [clock]
    for year, month, day in [(0, 1, 2)] if dates[0, 0] > 31 else [(2, 1, 0), (2, 0, 1)]:
        with suppress(ValueError):  # no such date
            days = [f"{own[year] + 2000 * (own[year] < 100):04}-{own[month]:02}-{own[day]:02}" for own in dates]
            readings.append(np.array(days, "datetime64[s]").astype(float) + clock)
    rising = [times for times in readings if (np.diff(times) > 0).all()]
    return (
        rising[0] if rising and all(np.array_equal(own - own[0], rising[0] - rising[0][0]) for own in rising) else None
    )


def _from_names(data: Dataset) -> Dataset:
    """From names such as "5 min" and "t=20C", or from a header of bare numbers that are no IDs."""
    names = [name.rpartition(": ")[2].rpartition("/")[2] for name in data.sample_names]
    if len(names) < 3 or not np.isfinite(values := positions_in(names)).all():
        return _with(data, None, "", "")
    before, after = (part.strip(" _=()[]") for part in re.split(r"-?\d[\d.,]*(?:[eE][-+]?\d+)?", names[0])[:2])
    if series_name(after) and np.ptp(values) > 0:
        return _with(data, values, series_name(after), after)
    if SERIES.fullmatch(before) and not after and not counts(values):
        return _with(data, values, before, "")
    is_header = not before and not after and data.source.get("layout") == "in columns"
    return _with(data, values if is_header and _is_measured(values) else None, "", "")


def _is_measured(values: Array) -> bool:
    """Whether untitled numbers are a series, which rises in each run. IDs are whole numbers that do not start at 0."""
    steps = np.diff(values)
    is_rising = len(values) > 3 and ((steps > 0) | ((values[1:] == values[0]) & (steps < 0))).all()
    return bool(is_rising and (values[0] == 0 or (values % 1).any()) and not counts(values))
