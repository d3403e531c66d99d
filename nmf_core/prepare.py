"""Steps that prepare data for a fit. Each returns a new Dataset and records itself in ``preparation``."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset, Truth, as_matrix
from nmf_core.errors import InputError
from nmf_core.readers.resampling import SIZES, fitted, resample, resample_errors

BASELINES = {
    "rubberband": "Rubber band (never negative)",
    "offset": "Offset (lowest value)",
    "asls": "Asymmetric least squares",
    "arpls": "Reweighted least squares (arPLS, for noisy spectra)",
}
NORMS = {"area": "Unit area", "length": "Unit length", "max": "Highest value of 1"}
Progress = Callable[[float], None] | None  # is told the share done, and may raise to cancel
_DARKEST = 1 / 256  # of white: an 8-bit camera sees no less, and the logarithm of 0 is infinite
COMFORTABLE_ENTRIES = 10_000_000  # up to which a fit of images stays interactive


def crop(data: Dataset, low: float, high: float) -> Dataset:
    """Keep the channels from ``low`` to ``high`` on the axis, both included."""
    return _select(data, "crop", low, high, inside=True)


def exclude(data: Dataset, low: float, high: float) -> Dataset:
    """Drop the channels from ``low`` to ``high`` on the axis, both included."""
    return _select(data, "exclude", low, high, inside=False)


def drop_samples(data: Dataset, indices: Iterable[int]) -> Dataset:
    """Drop these samples, counted from 0. On a grid they become missing, so that the map keeps its shape."""
    samples = len(data.matrix)
    if not isinstance(indices, Iterable):
        raise InputError(f"Give a list of the samples to drop, not {indices!r}.")
    dropped = sorted({_whole(index, "A sample number", 0, samples - 1) for index in indices})
    if len(dropped) == samples:
        raise InputError("That would drop every sample. Keep at least one.")
    step = {"step": "drop_samples", "indices": dropped}
    kept = np.isin(np.arange(samples), dropped, invert=True)
    if data.map_shape:
        return _after(data, step, np.where(kept[:, None], data.matrix, np.nan), truth=data.truth)
    named = replace(data, sample_names=tuple(map(data.sample_name, range(samples))), errors=_errors(data, np.asarray))
    return replace(named.take(np.flatnonzero(kept)), preparation=(*data.preparation, step))


def mask_region(data: Dataset, rows: Sequence[int], columns: Sequence[int]) -> Dataset:
    """Make a rectangle of a map missing: its first and last row and column, upright and counted from 0."""
    if not data.map_shape or np.shape(rows) != (2,) or np.shape(columns) != (2,):
        raise InputError("A region is the first and last row, and the first and last column, of a map.")
    numbers = data.pixels
    (top, bottom), (left, right) = (
        sorted(_whole(end, what, 0, size - 1) for end in ends)
        for what, ends, size in zip(("A row", "A column"), (rows, columns), numbers.shape, strict=True)
    )
    matrix = data.matrix.copy()
    matrix[numbers[top : bottom + 1, left : right + 1].ravel()] = np.nan
    if np.isnan(matrix).all():
        raise InputError("That would mask every sample. Keep at least one.")
    return _after(
        data, {"step": "mask_region", "rows": [top, bottom], "columns": [left, right]}, matrix, truth=data.truth
    )


def bin_channels(data: Dataset, factor: int) -> Dataset:
    """Average each ``factor`` neighbouring channels. No bin spans a gap in the axis."""
    _need_spectra(data, "Binning")
    factor = _whole(factor, "The factor", 1, data.matrix.shape[1])
    steps = np.abs(np.diff(data.positions))
    around = np.maximum(np.r_[steps[1:], 0], np.r_[0, steps[:-1]])
    edges = np.r_[0, 1 + np.flatnonzero((steps > 2.5 * around) & (around > 0)), len(steps) + 1]
    starts = np.concatenate([np.arange(a, b, factor) for a, b in pairwise(edges)])

    def means(values: Array) -> Array:
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            sums = np.add.reduceat(np.where(known, values, 0), starts, axis=-1)
            return sums / np.add.reduceat(known, starts, axis=-1, dtype=int)

    def errors_of_means(errors: Array) -> Array:
        counts = np.add.reduceat(~np.isnan(errors), starts, axis=-1, dtype=int)
        return np.sqrt(means(errors**2) / np.maximum(counts, 1))

    step = {"step": "bin_channels", "factor": factor}
    errors = _errors(data, errors_of_means)
    return _after(data, step, means(_measured(data)), axis=means(data.positions), errors=errors, feature_names=())


def resize(data: Dataset, size: int) -> Dataset:
    """Reduce images, or the grid of a map, to at most ``size`` on the longer side, by averaging."""
    size = _whole(size, "The size", 1, 2**31)
    step = {"step": "resize", "size": size}
    if not (data.image_shape or data.map_shape):
        raise InputError("Only images and maps can be resized. Bin the channels of spectra instead.")
    grid = data.image_shape or data.map_shape or ()
    shape = fitted(grid, size)

    def reduced(values: Array, average: Callable[[Array, tuple[int, ...]], Array]) -> Array:
        if not data.image_shape:
            return average(values.reshape(*grid, -1), shape).reshape(-1, values.shape[1])
        images = average(np.moveaxis(values.reshape(-1, *grid), 0, -1), shape)
        return np.ascontiguousarray(images.reshape(-1, len(values)).T)

    changes: dict[str, Any] = {"image_shape": (*shape, *grid[2:])} if data.image_shape else {"map_shape": shape}
    if not data.image_shape and shape != grid:
        changes |= {"sample_names": (), "labels": {}, "sample_axis": None}
    errors = _errors(data, lambda errors: reduced(errors, resample_errors))
    return _after(data, step, reduced(_measured(data), resample), errors=errors, **changes)


def remove_baseline(data: Dataset, method: str = "rubberband", progress: Progress = None) -> Dataset:
    """Subtract each spectrum's baseline. Only "rubberband" and "offset" leave no negative value."""
    _need_among(method, BASELINES)
    if method == "offset":
        matrix = data.matrix - np.fmin.reduce(data.matrix, axis=1, keepdims=True)
    else:
        _need_spectra(data, "This baseline")
        order = np.argsort(data.positions, kind="stable")
        x, matrix = data.positions[order], data.matrix.copy()
        for start in range(0, len(matrix), 256):
            rows = matrix[start : start + 256, order]
            rows -= _rubber_bands(x, rows) if method == "rubberband" else _smooth_baselines(x, rows, method)
            matrix[start : start + 256, order] = rows
            if progress:
                progress(min((start + 256) / len(matrix), 1))
    return _after(data, {"step": "remove_baseline", "method": method}, matrix)


def normalise(data: Dataset, method: str = "area") -> Dataset:
    """Scale each sample so that its magnitudes have a sum, Euclidean length or maximum of 1.

    A sample with missing values is scaled as if they were like the rest. Samples of zeros stay so.
    """
    _need_among(method, NORMS)
    sizes = np.abs(data.matrix)
    if method == "max":
        norms = np.fmax.reduce(sizes, axis=1)
    else:
        power, known = 1 if method == "area" else 2, np.maximum((~np.isnan(sizes)).sum(axis=1), 1)
        norms = (np.nansum(sizes**power, axis=1) * sizes.shape[1] / known) ** (1 / power)
    norms = np.where(norms > 0, norms, 1)[:, None]
    step = {"step": "normalise", "method": method}
    return _after(data, step, data.matrix / norms, errors=_errors(data, lambda errors: errors / norms))


def absorbance(data: Dataset, percent: bool | None = None) -> Dataset:
    """Turn transmittance into absorbance, −log₁₀ T. Values of 0 or less become missing.

    Unless ``percent`` says, the data are taken as percent if over one in twenty values is above 2.
    """
    positive = data.matrix > 0
    if not positive.any():
        raise InputError("These are not transmittances: no value is above 0. Leave this step out.")
    if percent is None:
        percent = bool(20 * (data.matrix > 2).sum() > positive.sum())
    full = 100 if percent else 1
    if 2 * (data.matrix > 2 * full).sum() > positive.sum():
        raise InputError(f"These are not transmittances: most are above {2 * full}. Divide by a reference first.")
    matrix = np.log10(full / np.where(positive, data.matrix, np.nan))
    errors = _errors(data, lambda errors: errors / (np.log(10) * np.where(positive, data.matrix, np.nan)))
    lost = (data.matrix <= 0).sum()
    notes = (*data.notes, f"Transmittances of 0 or less, now missing: {lost:,}.") if lost else data.notes
    step = {"step": "absorbance", "percent": bool(percent)}
    return _after(data, step, matrix, value_name="Absorbance", notes=notes, errors=errors)


def optical_density(data: Dataset, white: Sequence[float] | None = None) -> Dataset:
    """Turn the light that a stained slide lets through into −log₁₀(light / white), in which stains add up.

    Unless it is given, each channel's ``white`` is the level that the brightest half per cent of samples reach.
    """
    if data.image_shape:
        raise InputError("Optical density needs pixels as samples. Read one picture as pixels with their channels.")
    light = np.nanquantile(data.matrix, 0.995, axis=0) if white is None else as_matrix([white], "White")[0]
    if light.shape != data.matrix.shape[1:] or not (np.isfinite(light) & (light > 0)).all():
        raise InputError("Optical density needs some light in every channel. Leave this step out.")
    seen = np.clip(data.matrix, light * _DARKEST, light)
    errors = _errors(data, lambda errors: errors / (np.log(10) * seen))
    step = {"step": "optical_density", "white": light.tolist()}
    return _after(data, step, np.log10(light / seen), value_name="Optical density", errors=errors)


STEPS: dict[str, Callable[..., Dataset]] = {
    step.__name__: step
    for step in (
        crop,
        exclude,
        drop_samples,
        mask_region,
        bin_channels,
        resize,
        remove_baseline,
        normalise,
        absorbance,
        optical_density,
    )
}


def apply(data: Dataset, steps: Iterable[Mapping[str, Any]], progress: Progress = None) -> Dataset:
    """Take each step of a recorded ``preparation`` in turn. Slow steps report to ``progress``."""
    for step in steps:
        try:
            arguments = dict(step)
            function = STEPS[arguments.pop("step")]
            inspect.signature(function).bind(data, **arguments)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{step!r:.80} is not a step. Name one of {list(STEPS)} and its arguments.") from error
        data = function(data, **arguments | ({"progress": progress} if function is remove_baseline else {}))
    return data


def proposed_size(data: Dataset) -> int | None:
    """A size for :func:`resize` if these images are too large to fit comfortably, else None."""
    shape = data.image_shape
    if not shape or data.matrix.size <= COMFORTABLE_ENTRIES:
        return None
    layers = data.matrix.size // (shape[0] * shape[1])
    size = next((s for s in SIZES if layers * np.prod(fitted(shape, s)) <= COMFORTABLE_ENTRIES), SIZES[-1])
    return size if size < max(shape[:2]) else None


def _after(data: Dataset, step: dict[str, Any], matrix: Array, **changes: Any) -> Dataset:
    """The prepared data. The truth is dropped unless the step passes on one that still holds."""
    changes.setdefault("truth", None)
    return replace(data, matrix=matrix, preparation=(*data.preparation, step), **changes)


def _measured(data: Dataset) -> Array:
    """The matrix for averaging. An entry whose error is unknown counts as missing, as it does in a fit."""
    return data.matrix if data.errors is None else np.where(np.isfinite(data.errors), data.matrix, np.nan)


def _errors(data: Dataset, follow: Callable[[Array], Array]) -> Array | None:
    """The given errors after a step, to first order and for independent entries. ``follow`` gets NaN at the gaps."""
    return None if data.errors is None else follow(np.where(np.isnan(_measured(data)), np.nan, data.errors))


def _whole(value: Any, what: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{what} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(value)


def _need_among(method: Any, methods: dict[str, str]) -> None:
    if method not in list(methods):
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(methods)}.")


def _need_spectra(data: Dataset, what: str) -> None:
    if data.image_shape:
        raise InputError(f"{what} needs spectra, but these are images. Leave this step out.")


def _select(data: Dataset, name: str, low: Any, high: Any, inside: bool) -> Dataset:
    _need_spectra(data, "A range of the axis")
    if not all(isinstance(end, Real) and not np.isnan(float(end)) for end in (low, high)):
        raise InputError(f"The ends of the range must be numbers, not {low!r} and {high!r}.")
    x = data.positions
    low, high = sorted(np.nan_to_num([float(low), float(high)]).tolist())  # JSON has no infinity.
    kept = ((x >= low) & (x <= high)) == inside
    if not kept.any():
        raise InputError(f"That leaves no channel: the axis runs from {x.min():g} to {x.max():g}. Change the range.")
    truth = None
    if data.truth and (lengths := np.linalg.norm(data.truth.bases[:, kept], axis=1)).all():
        truth = Truth(data.truth.bases[:, kept] / lengths[:, None], data.truth.weights * lengths, data.truth.sigma2)
    errors = _errors(data, lambda errors: errors.compress(kept, axis=1))
    step = {"step": name, "low": low, "high": high}
    names = tuple(compress(data.feature_names, kept))
    axis = None if names and data.axis is None else x[kept]  # with an axis, variables would pass for spectra
    matrix = data.matrix.compress(kept, axis=1)
    return _after(data, step, matrix, axis=axis, feature_names=names, truth=truth, errors=errors)


def _rubber_bands(x: Array, rows: Array) -> Array:
    """The lower convex hull of each row, on an ascending axis.

    A hull's slopes are the isotonic regression of the row's own (Barlow et al. 1972, Statistical Inference
    under Order Restrictions, section 1.2), which SciPy finds much sooner than a hull in general.
    """
    from scipy.optimize import isotonic_regression

    distinct, starts = np.unique(x, return_index=True)
    lowest = rows if len(distinct) == len(x) else np.fmin.reduceat(rows, starts, axis=1)
    bands = np.full_like(rows, np.nan)
    for band, row in zip(bands, lowest, strict=True):
        known = np.isfinite(row)
        at, y = distinct[known], row[known]
        if len(y) > 1:
            steps = at[1:] - at[:-1]
            corners = isotonic_regression((y[1:] - y[:-1]) / steps, weights=steps).blocks
            at, y = at[corners], y[corners]
        if len(y):
            band[:] = np.interp(x, at, y)
    return np.minimum(bands, rows, out=bands)  # Rounding must leave nothing below zero.


def _smooth_baselines(x: Array, rows: Array, method: str) -> Array:
    from pybaselines import Baseline

    if len(x) < 8:
        raise InputError(f"{BASELINES[method]} needs at least 8 channels. Remove an offset instead.")
    # The penalty grows with the fourth power of the channels, so that it does not depend on the sampling.
    fit, penalty = getattr(Baseline(np.arange(len(x))), method), 1e6 * min(len(x) / 1000, 10) ** 4
    baselines = np.zeros_like(rows)
    for baseline, row in zip(baselines, rows, strict=True):
        known = np.isfinite(row)
        if known.any():
            filled = np.interp(x, x[known], row[known])
            low, span = filled.min(), np.ptp(filled)
            baseline[:] = low + (span and span * fit((filled - low) / span, lam=penalty)[0])
    return baselines
