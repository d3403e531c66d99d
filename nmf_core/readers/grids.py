"""Recognise a map from the positions of its spectra."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from nmf_core.dataset import Array, Dataset

IN_NAME = re.compile(r"\((-?[\d.]+) ?[/,;] ?(-?[\d.]+)\)|(?<![a-z])x[ _=]?(-?[\d.]+)[\W_]*?y[ _=]?(-?[\d.]+)", re.I)
ACROSS = re.compile(r"(?<![a-z])(pos|stage)?x(pos|coord|(?![a-z]))|^col(umn)?$|^width \(", re.I)
DOWN = re.compile(r"(?<![a-z])(pos|stage)?y(pos|coord|(?![a-z]))|^(row|line)$|^height \(", re.I)


@dataclass(frozen=True)
class Grid:
    """How spectra fill a map, in which X grows to the right and Y downwards.

    Attributes:
        shape, transposed, flips: as ``map_shape``, ``map_transposed`` and ``map_flips`` of a Dataset.
        order: the order that makes a raster of them, if the file is none.
    """

    shape: tuple[int, int]
    transposed: bool = False
    flips: tuple[bool, bool] = (False, False)
    order: Array | None = None


def on_grid(data: Dataset) -> Dataset:
    """``data`` as a map if its labels or names give positions that fill a grid, else unchanged."""
    positions = _positions(data)
    if positions is None or not np.ptp(positions, axis=1).all():  # a line along X or Y was never meant as a map
        return data
    grid = grid_order(*positions)
    if grid is None:
        return replace(data, notes=(*data.notes, "The positions do not fill a grid, so this is not a map."))
    if grid.order is not None:
        note = "The scan did not run line by line, so the spectra were reordered by position."
        data = replace(data.take(grid.order), notes=(*data.notes, note))
    return replace(data, map_shape=grid.shape, map_transposed=grid.transposed, map_flips=grid.flips)


def grid_order(x: Array, y: Array) -> Grid | None:
    if len(x) < 4 or not np.isfinite([x, y]).all():
        return None
    for jitter in (0, 0.25):
        across, down = _levels(x, jitter), _levels(y, jitter)
        width, height = int(across.max()) + 1, int(down.max()) + 1
        if min(width, height) > 1 and width * height == len(x) == len(np.unique(down * width + across)):
            break
    else:
        return None
    for slow, fast, shape in ((down, across, (height, width)), (across, down, (width, height))):
        outer, inner = slow.reshape(shape), fast.reshape(shape)
        steady = all(
            abs(np.diff(line).sum()) == len(line) - 1 == np.abs(np.diff(line)).sum() for line in (outer[:, 0], inner[0])
        )
        if steady and (outer == outer[:, :1]).all() and (inner == inner[0]).all():
            return Grid(shape, transposed=slow is across, flips=(bool(down[0]), bool(across[0])))
    return Grid((height, width), order=np.lexsort((across, down)))


def _levels(values: Array, jitter: float) -> Array:
    """Number the distinct positions, merging those closer than ``jitter`` times the widest gap."""
    distinct, inverse = np.unique(values, return_inverse=True)
    gaps = np.diff(distinct)
    return np.r_[0, np.cumsum(gaps > jitter * gaps.max(initial=0))][inverse]


def coordinates(data: Dataset) -> list[tuple[str, Array]] | None:
    """The name and each sample's value of what runs across the upright map, and of what runs down it."""
    found = [(name, np.asarray(data.labels[name])) for name in _named(data) if name]
    if len(found) < 2 or any(values.dtype.kind not in "fi" for _, values in found):
        return None
    first = data.as_maps(found[0][1][:, None])[0]
    return found if np.ptp(first[0]) >= np.ptp(first[:, 0]) else found[::-1]  # The user may have turned it.


def _named(data: Dataset) -> list[str | None]:
    return [next((name for name in data.labels if way.search(name)), None) for way in (ACROSS, DOWN)]


def _positions(data: Dataset) -> Array | None:
    named = _named(data)
    unnamed = [name for name in data.labels if re.fullmatch(r"column \d+", name)][-2:]
    try:
        for names in (named, unnamed):
            if len(names) == 2 and None not in names:
                return np.array([data.labels[name] for name in names if name], dtype=float)
        matches = list(takewhile(bool, map(IN_NAME.search, data.sample_names)))
        if len(matches) == len(data.matrix) > 3:
            return np.array([list(filter(None, match.groups())) for match in matches if match], dtype=float).T
    except ValueError:  # The labels are words.
        pass
    return None
