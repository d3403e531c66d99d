"""Joining the spectra of several files, sheets or blocks on one axis."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from operator import attrgetter
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import NO_MAP, Array, Dataset
from nmf_core.errors import InputError
from nmf_core.features import interpolated, lined_up
from nmf_core.readers.spectra import RUN
from nmf_core.words import listing


def combine(parts: list[Dataset]) -> Dataset:
    """The samples of all parts. A part of one sample lends it its name, and a part of several is a run."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        _check_alike(first, part)
    parts = [lined_up(part, first, part.name or "Each table") for part in parts]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))[:5]
    samples = sum(len(part.matrix) for part in parts)
    axis = first.axis
    move: Callable[[Dataset], Array] = attrgetter("matrix")
    if axis is not None and not all(_on(part, axis) for part in parts):
        axis, move, note = _all_peaks(parts) if _are_peak_lists(parts) else _common_range(parts)
        notes.insert(0, note)
    if any(part.map_shape for part in parts):
        notes.append("Several maps were joined as one list of spectra. Read one alone to see it as a map.")
    limits.check_entries(samples * len(first.positions if axis is None else axis), "The spectra")
    errors = [replace(part, matrix=part.errors, errors=None) for part in parts if part.errors is not None]
    if 0 < len(errors) < len(parts):
        notes.append("Only some of the spectra have errors, so none are used.")
    names = [name for part in parts for name in _names(part)]
    return replace(
        first,
        errors=np.vstack([move(part) for part in errors]) if len(errors) == len(parts) else None,
        matrix=np.vstack([move(part) for part in parts]),
        name="",
        axis=axis,
        value_name=first.value_name if len({part.value_name for part in parts}) == 1 else "",
        sample_names=tuple(names) if all(names) else (),
        sample_axis=_joined_sample_axes(parts),
        labels=_joined_labels(parts),
        notes=tuple(notes),
        **NO_MAP,
    )


def _joined_sample_axes(parts: list[Dataset]) -> Array | None:
    axes = [part.sample_axis for part in parts if part.sample_axis is not None]
    is_alike = len(axes) == len(parts) and len({part.sample_axis_unit for part in parts}) == 1
    return np.concatenate(axes) if is_alike else None


def _joined_labels(parts: list[Dataset]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for part in parts for key in part.labels)
    labels = {k: [v for p in parts for v in p.labels.get(k, [None] * len(p.matrix))] for k in keys}
    if any(len(part.matrix) > 1 for part in parts):
        names = [part.name or str(number) for number, part in enumerate(parts, 1)]
        runs = [name for name, part in zip(names, parts, strict=True) for _ in range(len(part.matrix))]
        labels[RUN] = [run if own is None else f"{run}: {own}" for run, own in zip_longest(runs, labels.get(RUN, ()))]
    return labels


def _common_range(parts: list[Dataset]) -> tuple[Array, Callable[[Dataset], Array], str]:
    """The first part's positions that all cover, what moves a part onto them, and a note."""
    low = max(parts, key=lambda part: part.positions.min())
    high = min(parts, key=lambda part: part.positions.max())
    axis = parts[0].positions
    axis = axis[(axis >= low.positions.min()) & (axis <= high.positions.max())]
    if len(axis) < 2:
        raise InputError(
            f"{high.name or 'One spectrum'} ends at {high.positions.max():g} and {low.name or 'another'} "
            f"starts at {low.positions.min():g}, so they have no range in common. Read them separately."
        )
    span = f"{axis.min():g} to {axis.max():g}"
    note = f"The axes differ, so the spectra were interpolated onto their common range, {span}."
    return axis, partial(_resampled, axis=axis), note


def _is_mass(part: Dataset) -> bool:
    return bool(re.search(r"(?i)m/z|^m(z|ass)\b", f"{part.axis_name} {part.axis_unit}"))


def _are_peak_lists(parts: list[Dataset]) -> bool:
    """Whether the spectra may list peaks, and do: their steps jump about, as those of a sampled curve do not."""
    if not (_is_mass(parts[0]) or parts[0].source.get("may list peaks")):
        return False
    steps = [np.diff(np.sort(part.positions)) for part in parts[:200]]
    jumps = np.concatenate([np.abs(np.diff(own)) > 0.3 * np.minimum(own[1:], own[:-1]) for own in steps])
    return not len(jumps) or jumps.mean() > 0.25


def _all_peaks(parts: list[Dataset]) -> tuple[Array, Callable[[Dataset], Array], str]:
    """Like :func:`_common_range`, for lists of peaks. Where a spectrum lists none, it is zero."""
    # Where two peaks of a spectrum hardly ever share a mass unit, and masses have at most two decimals, the
    # instrument resolves whole masses and the rest is jitter.
    gaps = np.concatenate([[1], *(np.diff(np.sort(part.positions)) for part in parts)])
    every = np.concatenate([part.positions for part in parts])
    is_nominal = _is_mass(parts[0]) and (gaps < 0.5).mean() < 0.05 and np.allclose(every, every.round(2), 0, 1e-4)

    def places(part: Dataset) -> Array:
        return np.floor(part.positions + 0.35) if is_nominal else part.positions  # ions are mostly a little heavy

    def move(part: Dataset) -> Array:
        matrix = np.zeros((len(part.matrix), len(axis)))
        np.add.at(matrix.T, np.searchsorted(axis, places(part)), part.matrix.T)
        return matrix

    axis = np.unique(np.concatenate([places(part) for part in parts]))
    where = "whole mass" if is_nominal else "position"
    return (
        axis,
        move,
        f"Each spectrum lists its own peaks. Every {where} is a channel, which is 0 where none is listed.",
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
    elif first.feature_names and (unshared := _unshared(first.feature_names, part.feature_names)):
        difference = f"only one has {listing(unshared, 3)}"
    elif {_quantity(first), _quantity(part)} == {"abs", "trans"} or _blocks_differ(first, part):
        difference = f"they hold {first.value_name} and {part.value_name}"
    else:
        return
    pair = f"{first.name} and {part.name}" if first.name != part.name else "Two blocks of numbers"
    raise InputError(f"{pair} cannot be joined: {difference}. Read them separately.")


def _unshared(names: Sequence[str], others: Sequence[str]) -> list[str]:
    shared = {name.casefold() for name in names} & {name.casefold() for name in others}
    return [name for name in (*names, *others) if name.casefold() not in shared] if others else []


def _blocks_differ(first: Dataset, part: Dataset) -> bool:
    """A column's title may be anything, but an instrument's name for a block says what it holds."""
    return all(data.source.get("is block") for data in (first, part)) and first.value_name != part.value_name


def _quantity(data: Dataset) -> str:
    found = re.match(r"abs(?=orb)|trans(?=mi)", data.value_name.lower())
    return found[0] if found else ""


def _on(part: Dataset, axis: Array) -> bool:
    """Whether the part has this axis, but for rounding."""
    if part.axis is axis:
        return True
    own, tolerance = part.positions, 1e-3 * np.ptp(axis) / len(axis)
    return own.shape == axis.shape and bool(np.abs(own - axis).max() <= tolerance)


def _resampled(part: Dataset, axis: Array) -> Array:
    return part.matrix if _on(part, axis) else interpolated(part.matrix, part.positions, axis)


def _names(part: Dataset) -> list[str]:
    if not part.name:
        return list(part.sample_names) or [""] * len(part.matrix)
    if len(part.matrix) == 1:
        return [part.name]
    return [f"{part.name}: {part.sample_name(index)}" for index in range(len(part.matrix))]
