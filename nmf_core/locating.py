"""The names and positions of samples, pixels and features, for every chart and every export."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.readers.tables.evidence import IDENTIFIER

_GAP = 50  # usual steps. A series whose steps keep doubling has no gaps that long until it is very wide.


def samples(data: Dataset) -> list[str]:
    """Each sample's name."""
    return [data.sample_name(index) for index in range(len(data.matrix))]


def distinct(names: list[str]) -> list[str]:
    """The names, for choosing among: a repeated one gets " #2", " #3" and so on."""
    taken, repeats, result = set(names), Counter[str](), []
    for name in names:
        repeats[name] += 1
        while repeats[name] > 1 and f"{name} #{repeats[name]}" in taken:
            repeats[name] += 1
        result.append(name if repeats[name] == 1 else f"{name} #{repeats[name]}")
    return result


def sample_numbers(data: Dataset) -> Array:
    """Where samples go along an axis. "Sample 7" stays at 7 when others have been dropped."""
    numbers = [name.removeprefix("Sample ") for name in data.sample_names if name.startswith("Sample ")]
    if len(numbers) == len(data.matrix) and all(number.isdecimal() for number in numbers):
        return np.array([float(number) for number in numbers])
    return np.arange(1.0, len(data.matrix) + 1)


def sample_positions(data: Dataset, groups: Array | None = None) -> tuple[Array, str | None]:
    """Where the samples lie along a series, and what that is called; else their numbers, and None.

    That is the sample axis if it runs one way within each of the ``groups``, or else the first label that rises.
    """
    order = np.arange(len(data.matrix)) if groups is None else np.argsort(groups, kind="stable")
    is_within_run = np.ones(len(order) - 1, bool) if groups is None else np.diff(groups[order]) == 0
    is_declined = data.source.get("options", {}).get("sample_axis") == "none"
    if len(order) > 2 and is_within_run.any() and not is_declined:
        if data.sample_axis is not None:
            steps = np.diff(data.sample_axis[order])[is_within_run]
            if (steps > 0).all() or (steps < 0).all():
                return data.sample_axis, data.sample_axis_label
        for name, values in data.labels.items():
            column = np.asarray(values)
            is_measure = column.dtype.kind in "fi" and len(column) == len(order) and not IDENTIFIER.match(name)
            if is_measure and (np.diff(column[order])[is_within_run] > 0).all():
                return column.astype(float), name
    return sample_numbers(data), None


class Series(NamedTuple):
    positions: Array
    label: str | None  # None if the samples form no series
    ticks: Array | None = None  # the samples' true positions, where they are spaced evenly


def series_places(data: Dataset) -> Series:
    """Like :func:`sample_positions`, for a chart.

    A series that starts over, turns back or is mostly gaps would be drawn over itself or as slivers. Its samples
    are spaced evenly instead.
    """
    positions, label = sample_positions(data)
    if label:
        steps = np.abs(np.diff(positions))
        if steps[steps > _GAP * np.median(steps)].sum() < steps.sum() / 2:
            return Series(positions, label)
        return Series(sample_numbers(data), f"{label}, with the gaps closed", ticks=positions)
    if data.sample_axis is not None and len(data.matrix) > 3:
        ways = np.sign(np.diff(data.sample_axis))
        if np.mean(ways[1:] != ways[:-1]) < 0.4 and ways.any():  # in no order, two steps in three would turn
            return Series(positions, f"{data.sample_axis_label}, sample by sample", ticks=data.sample_axis)
    return Series(positions, None)


def feature_coordinates(data: Dataset) -> dict[str, Array]:
    """What places each feature: its name, its position, or its pixel, counted from 0 as imaging programs do."""
    if data.image_shape:
        return _grid(("Row", "Column", "Colour"), data.image_shape)
    return {data.axis_label: np.array(data.feature_names) if data.feature_names else data.positions}


def map_coordinates(data: Dataset) -> dict[str, Array]:
    """Each sample's pixel in the upright map, counted from 0. Empty if the samples form no map."""
    if not data.map_shape:
        return {}
    upright = data.pixels
    pixels = {
        name: at[np.argsort(upright.ravel())] for name, at in _grid(("Map row", "Map column"), upright.shape).items()
    }
    return dict(reversed(pixels.items())) if data.map_transposed else pixels  # the slow one first


def _grid(names: tuple[str, ...], shape: tuple[int, ...]) -> dict[str, Array]:
    return dict(zip(names, np.indices(shape).reshape(len(shape), -1), strict=False))


def feature_place(data: Dataset, index: int) -> str:
    """Such as "Wavelength (nm) 420" or "Row 3, Column 0"."""
    return data.feature_names[index] if data.feature_names else _place(feature_coordinates(data), index)


def sample_place(data: Dataset, index: int) -> str:
    """The sample's name, with its pixel if it is on a map."""
    pixel = _place(map_coordinates(data), index)
    return f"{data.sample_name(index)} ({pixel})" if pixel else data.sample_name(index)


def spikes_note(data: Dataset, spikes: Array) -> str:
    """Where the spikes that were set aside are; empty if there are none."""
    if not len(spikes):
        return ""
    firsts = spikes[np.r_[True, (np.diff(spikes, axis=0) != (0, 1)).any(axis=1)]]  # of each run of channels
    places = "; ".join(f"{data.sample_name(i)} at {feature_place(data, j)}" for i, j in firsts[:3].tolist())
    count = f"{len(firsts):,} ({len(spikes):,} entries)" if len(spikes) > len(firsts) else f"{len(firsts):,}"
    return f"Spikes, set aside as missing: {count}, in {places}{'; and others' * (len(firsts) > 3)}."


def _place(coordinates: dict[str, Array], index: int) -> str:
    return ", ".join(f"{name} {values[index]:.7g}" for name, values in coordinates.items())
