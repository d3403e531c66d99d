"""Lay samples out as a map, or each as an image, as the user says; and suggest it where the values show it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import NO_MAP, Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.grids import on_grid
from nmf_core.readers.options import Options
from nmf_core.readers.spectra import RUN
from nmf_core.readers.tables.evidence import counts, period

_CLEARLY = 0.8  # one way of scanning overrules the usual one if its neighbours differ by less than this share as much
_TRIED = 24  # images or channels that are looked at for that
_FEWEST_PIXELS = 12  # with fewer, chance decides which way looks smoother


def shaped(data: Dataset, options: Options) -> Dataset:
    if options.image_shape and data.image_shape != tuple(options.image_shape):
        data = _as_images(data, options)
    elif not data.image_shape:
        data = data if data.map_shape else on_grid(data)
        data = _as_map(data, options) if options.map_shape else data
    if data.image_shape or data.map_shape:
        options.offer("flip", "transpose")
    return _turned(data, options) if options.flip or options.transpose else data


def upright_shape(data: Dataset) -> tuple[int, ...]:
    return (data.map_shape or ())[:: -1 if data.map_transposed else 1]


def suggestion(data: Dataset) -> tuple[dict[str, Any], str] | None:
    """The override that would show the samples as images or as a map, if neighbours' values call for it, and why."""
    if data.source.get("is one picture"):
        return {"stack": "cube"}, "They seem to be the channels of one picture."
    if data.image_shape or data.map_shape:
        return None
    tried = {}
    if data.axis is None or counts(data.axis):
        tried["image_shape"] = data.matrix, "Each sample seems to be an image of"
    if data.sample_axis is None and RUN not in data.labels and not data.feature_names:  # series that repeat look alike
        tried["map_shape"] = data.matrix.T, "The spectra seem to lie on a grid of"
    for option, (lines, seem) in tried.items():
        if side := period(_spread(lines)):
            shape = [lines.shape[1] // side, side][:: -1 if data.source.get("column major") else 1]
            return {option: shape}, "{} {} by {}.".format(seem, *shape)
    return None


def _spread(lines: Array) -> Array:
    return lines[:: 1 + len(lines) // _TRIED]


def _as_images(data: Dataset, options: Options) -> Dataset:
    height, width = options.image_shape
    _check_fits(options.image_shape, data.matrix.shape[1], "An image", "each sample has {:,} values")
    if _runs_down(data, data.matrix, options.image_shape, options):
        data = _with_pixels(data, np.arange(height * width).reshape(width, height).T)
    return replace(data, image_shape=(height, width), axis=None, feature_names=(), **NO_MAP)


def _as_map(data: Dataset, options: Options) -> Dataset:
    height, width = options.map_shape
    _check_fits(options.map_shape, len(data.matrix), "A grid", "there are {:,} spectra")
    if upright_shape(data) == (height, width) and not options.scan:
        return data
    is_down = _runs_down(data, data.matrix.T, options.map_shape, options)
    shape = (width, height) if is_down else (height, width)
    return replace(data, map_shape=shape, map_transposed=is_down, map_flips=(False, False))


def _check_fits(shape: list[int], count: int, what: str, but: str) -> None:
    if math.prod(shape) != count:
        raise InputError(
            f"{what} of {shape[0]} × {shape[1]} has {math.prod(shape):,} pixels, but {but.format(count)}. Correct it."
        )


def _runs_down(data: Dataset, lines: Array, shape: list[int], options: Options) -> bool:
    """Whether these flattened pictures run down their columns. The wrong way tears neighbours apart."""
    options.offer("scan")
    if options.scan:
        return options.scan == "columns"
    if lines.shape[1] < _FEWEST_PIXELS:
        return bool(data.source.get("column major"))
    lines = _spread(lines)
    along, down = (_tearing(lines.reshape(-1, *own)) for own in (shape, shape[::-1]))
    return not along < _CLEARLY * down if data.source.get("column major") else down < _CLEARLY * along


def _tearing(pictures: Array) -> float:
    steps = np.diff(pictures, axis=1) ** 2
    return float(steps[np.isfinite(steps)].mean()) if np.isfinite(steps).any() else 0.0


def _with_pixels(data: Dataset, order: Array) -> Dataset:
    errors = None if data.errors is None else data.errors[:, order.ravel()]
    return replace(data, matrix=data.matrix[:, order.ravel()], errors=errors)


def _turned(data: Dataset, options: Options) -> Dataset:
    """Rows and columns are swapped first, and the result is then mirrored."""
    flips = options.flip in ("vertical", "both"), options.flip in ("horizontal", "both")
    if data.image_shape:
        order = np.arange(data.matrix.shape[1]).reshape(data.image_shape)
        order = order.swapaxes(0, 1) if options.transpose else order
        order = np.flip(order, tuple(side for side in (0, 1) if flips[side]))
        return replace(_with_pixels(data, order), image_shape=order.shape)
    if not data.map_shape:
        raise InputError(
            "Only maps and images can be mirrored or turned. Give the grid too, or leave them as they are."
        )
    own = data.map_flips[:: -1 if options.transpose else 1]
    is_transposed = data.map_transposed != bool(options.transpose)
    return replace(data, map_transposed=is_transposed, map_flips=(own[0] != flips[0], own[1] != flips[1]))
