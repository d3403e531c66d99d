"""Charts of bands, draws and noise."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core.analysis.bands import Range
from nmf_core.analysis.calibration import Calibration
from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_ui.charts.components import as_images, over_features, sample_axis, value_label
from nmf_ui.charts.figure import (
    INK,
    Figure,
    Trace,
    axis,
    band,
    colour,
    extremes,
    faded,
    figure,
    histogram,
    line,
    points,
    rule,
    series_colour,
    swatch,
    text,
)
from nmf_ui.charts.mosaic import mosaic

_CHANNELS = ("#D8402F", "#2E9E4F", "#3572D8")  # red, green and blue
_OVERLAYS = {
    "Truth": (INK, "dot"),
    "Known spectrum": (INK, "dot"),
    "Known": (INK, "dot"),
    "Most probable fit": ("#E0607E", "dash"),
    "One draw": ("#9A6FD0", "solid"),
    "This solution": ("#E0607E", "solid"),
}


def bands(
    k: int,
    title: str,
    x: Array,
    axes: tuple[Any, str],
    estimate: Array,
    credible: Range | None,
    outer: Range | None,
    overlays: Mapping[str, Array],
    level: float,
    provisional: bool = False,
    is_lower_limit: bool = False,
    legend: bool = True,
    joined: bool = True,
) -> Figure:
    """One component's estimate inside any credible band, inside its ambiguity band.

    A ``provisional`` credible band is hatched, and an ambiguity band that is a lower limit has a dotted edge.
    """
    stroke, traces = colour(k), []
    if outer:
        edge = {"width": 1, "dash": "dot", "color": stroke} if is_lower_limit else {"width": 0}
        name = "Fits equally well" + ", at least" * is_lower_limit
        traces.append(_layer(x, outer, faded(stroke, 0.22), name, joined, edge, {}))
    if credible:
        hatch = {"shape": "/", "fgcolor": stroke, "size": 6, "solidity": 0.4} if provisional else {}
        name = f"{level * 100:g}% credible" + ", provisional" * provisional
        traces.append(
            _layer(x, credible, faded(stroke, 0.15 if provisional else 0.55), name, joined, {"width": 0}, hatch)
        )
    shown = extremes(estimate) if joined else np.arange(len(x))
    ranges = [(name, own) for name, own in (("Fits equally well", outer), ("Credible", credible)) if own]
    about = [
        "".join(f"<br>{name}: {own.lower[i]:.4g} to {own.upper[i]:.4g}" for name, own in ranges) for i in shown.tolist()
    ]
    hover: dict[str, Any] = {"hovertext": about, "hovertemplate": "At %{x}: <b>%{y:.4g}</b>%{hovertext}<extra></extra>"}
    traces.append(
        line(x, estimate, stroke, "Estimate", 1.3, **hover)
        if joined
        else points(x, estimate, stroke, "Estimate", 5, **hover)
    )
    for name, values in overlays.items():
        ink, dash = _OVERLAYS[name]
        is_line, is_there = joined and name != "Known", ~np.isnan(values)
        mark = "diamond-open" if name == "Known" else "x-thin-open"
        traces.append(
            line(x, values, ink, name, 1.3, dash, hoverinfo="skip")
            if is_line
            else points(x[is_there], values[is_there], ink, name, 8, mark, hoverinfo="skip")
        )
    beside_title = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom", "traceorder": "normal"}
    return figure(title, traces, *axes, showlegend=legend, legend=beside_title, barmode="overlay", hovermode="x")


def _layer(
    x: Array, bounds: Range, fill: str, name: str, joined: bool, edge: dict[str, Any], hatch: dict[str, Any]
) -> Trace:
    """A band along a series, or a bar for each separate sample."""
    if joined:
        is_there = ~np.isnan(bounds.width)
        return band(
            x[is_there], bounds.lower[is_there], bounds.upper[is_there], fill, name, line=edge, fillpattern=hatch
        )
    marker = {"color": fill, "line": {"width": 0}, "pattern": hatch}
    return {
        "type": "bar",
        "x": x,
        "base": bounds.lower,
        "y": bounds.width,
        "marker": marker,
        "name": name,
        "hoverinfo": "skip",
    }


def with_mark(chart: Figure, at: float) -> Figure:
    """With a rule at the place that is looked at."""
    mark = rule("x", at, dash="solid") | {"name": "mark", "opacity": 0.5}
    return {"data": chart["data"], "layout": chart["layout"] | {"shapes": [*chart["layout"].get("shapes", []), mark]}}


def predicted(found: Calibration, part: Component, names: Sequence[str], margin: float) -> Figure:
    """One component's known amounts against their predictions, with the line on which they would agree."""
    k, stroke = part.index, colour(part.index)
    is_there = ~np.isnan(found.predicted[:, k])
    known, values = found.known[is_there, k], found.predicted[is_there, k]
    ends, bars = (
        np.array([0, max(known.max(), values.max())]),
        {"type": "constant", "value": margin, "width": 0, "color": faded(stroke, 0.5)},
    )
    about = [text(name) for name, is_used in zip(names, is_there, strict=True) if is_used]
    traces = [
        line(ends, ends, INK, width=1, dash="dot", hoverinfo="skip"),
        points(known, values, stroke, hovertext=about, error_y=bars),
    ]
    return figure(
        swatch(k, f"{text(part.label, 20)} · typical error {found.rmse[k]:.2g}"), traces, "Known", "Predicted"
    )


def entry(draws: Sequence[Array], sweeps: Array, k: int, truth: float | None = None) -> dict[str, Figure]:
    """The trace, histogram and autocorrelation of an entry's draws (chains, draws), or of a pixel's three."""
    from arviz_stats.base import array_stats

    is_colour = len(draws) == len(_CHANNELS)
    series = [
        (_CHANNELS[i] if is_colour else series_colour(c), chain, own)
        for i, own in enumerate(draws)
        for c, chain in enumerate(own)
    ]
    lags = np.arange(min(40, len(sweeps) // 2))
    with np.errstate(all="ignore"):
        correlations = [
            np.nan_to_num(array_stats.autocorr((chain - own.mean()) / (own.std() or 1)))[lags]
            for _, chain, own in series
        ]
    fills = [faded(own, 0.6) for own in _CHANNELS] if is_colour else [colour(k)]
    return {
        "trace": figure(
            "Trace of each chain",
            [line(sweeps, chain, stroke, width=1, most=400) for stroke, chain, _ in series],
            "Step",
            axis("Value", nticks=4),
        ),
        "histogram": figure(
            "Histogram",
            [histogram(own, fill) for own, fill in zip(draws, fills, strict=True)],
            axis("Value", nticks=5),
            axis("Density", showticklabels=False),
            shapes=[] if truth is None else [rule("x", truth, " truth")],
            barmode="overlay",
        ),
        "correlation": figure(
            "Autocorrelation",
            [
                line(lags * (sweeps[1] - sweeps[0]), values, own[0], width=1.5)
                for own, values in zip(series, correlations, strict=True)
            ],
            "Lag (steps)",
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
    title = f"Noise at each {'variable' if data.feature_names else 'channel'}"
    return over_features(data, title, *_noise(data.positions, residual, expected))


def noise_by_sample(data: nmf.Dataset, residual: Array, expected: Array) -> Figure:
    x, label, _ = sample_axis(data)
    traces, y = _noise(x, residual, expected)
    return figure("Noise in each sample", traces, label, y)


def _noise(x: Array, residual: Array, expected: Array) -> tuple[list[Trace], dict[str, Any]]:
    residual, expected = (np.where(expected > 0, values, np.nan) for values in (residual, expected))  # never measured
    traces = [line(x, residual, INK, "Size of the residuals", 1), line(x, expected, series_colour(0), "The model's σ")]
    return traces, axis("Standard deviation", rangemode="tozero")


def filled_in(data: nmf.Dataset, seen: Array, values: Array, interval: Range | None, level: float) -> Figure:
    """A sample with its gaps filled from the model's ``values``, and from the ends of any ``interval``."""
    gaps, stroke = np.isnan(seen), series_colour(1)
    if data.image_shape:
        fills = {"As measured": seen, "Filled in": values}
        fills |= (
            {f"Low end ({level:.0%})": interval.lower, f"High end ({level:.0%})": interval.upper} if interval else {}
        )
        tiles = as_images(data, np.array([np.where(gaps, fill, seen) for fill in fills.values()]))
        limits = 0, np.fmax(tiles, 0).max()
        return mosaic(
            "Missing pixels, filled in", tiles, list(fills), 3, limits=limits, key=value_label(data), hover=True
        )
    where = np.flatnonzero(gaps & ~np.isnan(values))[:: 1 + gaps.sum() // 1500]
    fill = points(data.positions[where], values[where], stroke, "Filled in", 5)
    if interval:
        bars = {"array": np.maximum(interval.upper - values, 0)[where], "arrayminus": (values - interval.lower)[where]}
        fill["name"] += f", with {level * 100:g}% interval"
        fill["error_y"] = {"type": "data", **bars, "width": 0, "color": faded(stroke, 0.6)}
    traces = [line(data.positions, seen, INK, "Measured", 1.2, most=20_000), fill]
    return over_features(data, "Missing entries, filled in", traces, value_label(data))
