"""Make spectra into a Dataset, and join the parts of a reading on one axis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError


def spectra(matrix: Array, layout: str = "", name: str = "", **fields: Any) -> Dataset:
    """A part of a reading. ``layout`` says how the file held it, as in "in rows"."""
    return Dataset(matrix, name, source={"layout": layout, "choices": {}}, **fields)


def listing(names: Sequence[str], most: int = 6) -> str:
    """ "a, b and c", cut short if it is long."""
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def lined_up(part: Dataset, first: Dataset) -> Dataset:
    """``part``, whose named columns are put in the order of ``first``'s if it has the same ones."""
    own, wanted = (data.source.get("columns", []) for data in (part, first))
    column_of = {name: column for column, name in enumerate(own)}
    if own == wanted or len(column_of) < len(own) or sorted(own) != sorted(wanted):
        return part
    return replace(part, matrix=part.matrix[:, [column_of[name] for name in wanted]])


def combine(parts: list[Dataset]) -> Dataset:
    """The samples of all parts. A part of one sample lends it its name."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        _check_alike(first, part)
    parts = [lined_up(part, first) for part in parts]
    axis, notes = first.axis, list(dict.fromkeys(note for part in parts for note in part.notes))[:5]
    if axis is not None and not all(_on(part, axis) for part in parts):
        low = max(parts, key=lambda part: part.positions.min())
        high = min(parts, key=lambda part: part.positions.max())
        axis = axis[(axis >= low.positions.min()) & (axis <= high.positions.max())]
        if len(axis) < 2:
            raise InputError(
                f"{high.name or 'One spectrum'} ends at {high.positions.max():g} and {low.name or 'another'} "
                f"starts at {low.positions.min():g}, so they have no range in common. Read them separately."
            )
        span = f"{axis.min():g} to {axis.max():g}"
        notes.insert(0, f"The axes differ, so the spectra were interpolated onto their common range, {span}.")
    if any(part.map_shape for part in parts):
        notes.append("Several maps were joined as one list of spectra. Read one alone to see it as a map.")
    samples = sum(len(part.matrix) for part in parts)
    limits.check_entries(samples * len(first.positions if axis is None else axis), "The spectra")
    names = [name for part in parts for name in _names(part)]
    keys = dict.fromkeys(key for part in parts for key in part.labels)
    errors = [replace(part, matrix=part.errors, errors=None) for part in parts if part.errors is not None]
    if 0 < len(errors) < len(parts):
        notes.append("Only some of the spectra have errors, so none are used.")
    return replace(
        first,
        errors=np.vstack([_resampled(part, axis) for part in errors]) if len(errors) == len(parts) else None,
        matrix=np.vstack([_resampled(part, axis) for part in parts]),
        name="",
        axis=axis,
        map_shape=None,
        map_transposed=False,
        value_name=first.value_name if len({part.value_name for part in parts}) == 1 else "",
        sample_names=tuple(names) if all(names) else (),
        labels={k: [v for p in parts for v in p.labels.get(k, [None] * len(p.matrix))] for k in keys},
        notes=tuple(notes),
    )


def _check_alike(first: Dataset, part: Dataset) -> None:
    def unit(data: Dataset) -> str:
        text = data.axis_unit.lower()
        return "cm-1" if "cm" in text else "nm" if text.startswith("nano") else text

    if (first.axis is None) != (part.axis is None):
        difference = "only one has an axis"
    elif first.image_shape != part.image_shape:
        difference = "they are not images of one size"
    elif first.axis is None and first.matrix.shape[1] != part.matrix.shape[1]:
        difference = f"they have {first.matrix.shape[1]} and {part.matrix.shape[1]} channels, and no axis"
    elif unit(first) and unit(part) and unit(first) != unit(part):
        difference = f"their axes are in {first.axis_unit} and {part.axis_unit}"
    else:
        return
    pair = f"{first.name} and {part.name}" if first.name != part.name else "Two blocks of numbers"
    raise InputError(f"{pair} cannot be joined: {difference}. Read them separately.")


def _on(part: Dataset, axis: Array) -> bool:
    """Whether the part has this axis, but for rounding."""
    own, tolerance = part.positions, 1e-3 * np.ptp(axis) / len(axis)
    return own.shape == axis.shape and bool(np.abs(own - axis).max() <= tolerance)


def _resampled(part: Dataset, axis: Array | None) -> Array:
    if axis is None or _on(part, axis):
        return part.matrix
    order = np.argsort(part.positions)
    own = part.positions[order]
    matrix = np.array([np.interp(axis, own, row[order]) for row in part.matrix])
    matrix[:, in_holes(own, axis)] = np.nan
    return matrix


def in_holes(own: Array, axis: Array) -> Array:
    """Which positions of the axis lie where ``own`` takes a step over four times as long as those around it."""
    from scipy.ndimage import median_filter

    own = np.unique(own)
    steps = np.diff(own)
    usual = median_filter(steps, 7, mode="mirror")
    at = (np.searchsorted(own, axis) - 1).clip(0, len(steps) - 1)
    return (steps > 4 * usual)[at] & (np.minimum(axis - own[at], own[at + 1] - axis) > usual[at] / 2)


def _names(part: Dataset) -> list[str]:
    if not part.name:
        return list(part.sample_names) or [""] * len(part.matrix)
    if len(part.matrix) == 1:
        return [part.name]
    return [f"{part.name}: {part.sample_name(index)}" for index in range(len(part.matrix))]
