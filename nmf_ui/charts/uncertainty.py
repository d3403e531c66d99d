"""Charts of a posterior."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core.analysis.bands import Band, Range
from nmf_core.dataset import Array
from nmf_ui.charts.components import as_images, feature_axis, sample_axis, value_label
from nmf_ui.charts.figure import (
    INK,
    Figure,
    axis,
    band,
    colour,
    faded,
    figure,
    histogram,
    line,
    points,
    rule,
    series_colour,
    swatch,
)
from nmf_ui.charts.mosaic import mosaic

_OVERLAYS = {
    "Truth": (INK, "dot"),
    "Known spectrum": (INK, "dot"),
    "MAP estimate": ("#E0607E", "dash"),
    "One draw": ("#9A6FD0", "solid"),
    "This solution": ("#E0607E", "solid"),
}


def bands(
    k: int,
    title: str,
    x: Array,
    axes: tuple[Any, str],
    mean: Array,
    credible: Range,
    outer: Range | None,
    overlays: Mapping[str, Array],
    level: float,
    provisional: bool = False,
    legend: bool = True,
    joined: bool = True,
) -> Figure:
    """One component's mean inside its credible band, inside its ambiguity band. Provisional bands are hatched."""
    stroke = colour(k)
    layers = [
        (outer, 0.22, "Fits equally well"),
        (credible, 0.55, f"{level * 100:g}% credible" + ", provisional" * provisional),
    ]
    traces = []
    for bounds, opacity, name in (layer for layer in layers if layer[0]):
        assert bounds is not None
        if joined:
            hatch = (
                {"fillpattern": {"shape": "/", "fgcolor": stroke, "size": 7, "solidity": 0.25}} if provisional else {}
            )
            traces.append(
                band(
                    x,
                    bounds.lower,
                    bounds.upper,
                    faded(stroke, opacity / (1 + 2 * provisional)),
                    name,
                    **hatch,
                )
            )
        else:
            marker = {
                "color": faded(stroke, opacity),
                "line": {"width": 0},
                "pattern": {"shape": "/" * provisional},
            }
            traces.append(
                {
                    "type": "bar",
                    "x": x,
                    "base": bounds.lower,
                    "y": bounds.width,
                    "marker": marker,
                    "name": name,
                    "hoverinfo": "skip",
                }
            )
    for name, values in {"Mean": mean, **overlays}.items():
        ink, dash = _OVERLAYS.get(name, (stroke, "solid"))
        traces.append(
            line(x, values, ink, name, 1.3, dash)
            if joined
            else points(x, values, ink, name, 4, "circle" if name == "Mean" else "x-thin-open")
        )
    beside_title = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom", "traceorder": "normal"}
    return figure(swatch(k, title), traces, *axes, showlegend=legend, legend=beside_title, barmode="overlay")


def entry(draws: Array, sweeps: Array, k: int, truth: float | None = None) -> dict[str, Figure]:
    """The trace, histogram and autocorrelation of one entry's draws (chains, draws)."""
    from arviz_stats.base import array_stats

    centred = draws - draws.mean()
    with np.errstate(all="ignore"):
        correlations = np.nan_to_num(array_stats.autocorr(centred / (centred.std() or 1)))[
            :, : min(40, len(sweeps) // 2)
        ]
    lags = np.arange(correlations.shape[1]) * (sweeps[1] - sweeps[0])
    return {
        "trace": figure(
            "Trace of each chain",
            [line(sweeps, chain, series_colour(c), width=1, most=400) for c, chain in enumerate(draws)],
            "Sweep",
            axis("Value", nticks=4),
        ),
        "histogram": figure(
            "Histogram",
            [histogram(draws, colour(k))],
            axis("Value", nticks=5),
            axis("Density", showticklabels=False),
            shapes=[] if truth is None else [rule("x", truth, " truth")],
        ),
        "correlation": figure(
            "Autocorrelation",
            [line(lags, chain, series_colour(c), width=1.5) for c, chain in enumerate(correlations)],
            "Lag (sweeps)",
            axis("Correlation", range=[-0.3, 1.05], tickvals=[0, 0.5, 1]),
        ),
    }


def variance(draws: Array, interval: Range, truth: float | None, title: str) -> Figure:
    shapes = [rule("x", float(end), dash="dot") for end in (interval.lower, interval.upper)]
    return figure(
        title,
        [histogram(draws, series_colour(0))],
        axis("σ² (dotted: the credible interval)", nticks=6),
        axis("Density", showticklabels=False),
        shapes=shapes + ([] if truth is None else [rule("x", truth, " true σ²", "solid")]),
    )


def noise_by_feature(data: nmf.Dataset, residual: Array, expected: Array) -> Figure:
    """The residuals' size at each feature, beside the σ that the model gives it."""
    if data.image_shape:
        tiles, names = as_images(data, np.array([residual, expected])), ["Size of the residuals", "The model's σ"]
        return mosaic("Noise at each pixel", tiles, names, 2, "heat", (0, tiles.max()), "Standard deviation")
    return _noise("Noise at each channel", data.positions, feature_axis(data), residual, expected)


def noise_by_sample(data: nmf.Dataset, residual: Array, expected: Array) -> Figure:
    x, label, _ = sample_axis(data)
    return _noise("Noise in each sample", x, label, residual, expected)


def _noise(title: str, x: Array, label: Any, residual: Array, expected: Array) -> Figure:
    residual, expected = (np.where(expected > 0, values, np.nan) for values in (residual, expected))  # never measured
    traces = [line(x, residual, INK, "Size of the residuals", 1), line(x, expected, series_colour(0), "The model's σ")]
    return figure(title, traces, label, axis("Standard deviation", rangemode="tozero"))


def filled_in(data: nmf.Dataset, seen: Array, predicted: Band, level: float) -> Figure:
    """A sample with its gaps filled from the posterior."""
    gaps = np.isnan(seen)
    if data.image_shape:
        tiles = np.array([seen, *(np.where(gaps, v, seen) for v in (predicted.mean, predicted.lower, predicted.upper))])
        labels = ["As measured", "Filled in", f"Low end ({level:.0%})", f"High end ({level:.0%})"]
        return mosaic(
            "Missing pixels, filled in",
            as_images(data, tiles),
            labels,
            3,
            limits=(0, np.fmax(tiles, 0).max()),
        )
    where = np.flatnonzero(gaps & ~np.isnan(predicted.mean))[:: 1 + gaps.sum() // 1500]
    mean, stroke = predicted.mean[where], series_colour(1)
    bars = {
        "type": "data",
        "array": np.maximum(predicted.upper[where] - mean, 0),
        "arrayminus": mean - predicted.lower[where],
        "width": 0,
        "color": faded(stroke, 0.6),
    }
    traces = [
        line(data.positions, seen, INK, "Measured", 1.2, most=20_000),
        points(data.positions[where], mean, stroke, f"Filled in, with {level * 100:g}% interval", 5, error_y=bars),
    ]
    return figure("Missing entries, filled in", traces, feature_axis(data), value_label(data))
