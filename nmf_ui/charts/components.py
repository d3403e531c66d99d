"""Charts of samples, bases and weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import nmf_core as nmf
from nmf_core import locating
from nmf_core.dataset import Array
from nmf_core.matching import unit
from nmf_core.naming import Component
from nmf_ui.charts.figure import (
    COLOURS,
    INK,
    Figure,
    Trace,
    axis,
    colour,
    faded,
    figure,
    line,
    points,
    rule,
    series_colour,
    swatch,
    text,
)
from nmf_ui.charts.mosaic import Layout, mosaic

_DASHES = ("solid", "dash", "dot")
MOST_SHOWN = 100  # components in one chart. Beyond that, its title says how many are left out.
MOST_STACKED = 10  # spectra in one column
_ROW_FILL, _TILE_FILL = 0.8, 0.6  # of its line, which a basis reaches in one column and in a gallery
MOST_SAMPLES, _MOST_RUNS = 40, 24
_MOST_VARIABLES, _MOST_BARS, _MOST_TICKS = 300, 10, 60  # drawn as bars; side by side at one variable; named on the axis


def feature_axis(data: nmf.Dataset) -> dict:
    """The spectral axis, in the direction of the file; or the names of the variables."""
    if data.feature_names:
        shown = slice(None, None, 1 + len(data.feature_names) // _MOST_TICKS)
        names = [text(name, 16) for name in data.feature_names[shown]]
        return axis(text(data.axis_label), tickvals=data.positions[shown].tolist(), ticktext=names, showgrid=False)
    descending = data.positions[0] > data.positions[-1]
    return axis(text(data.axis_label), autorange="reversed" if descending else True, exponentformat="none")


def over_features(data: nmf.Dataset, title: str, traces: list[Trace], y: str | dict[str, Any]) -> Figure:
    """A chart along the features. No line joins named variables: they get bars, or marks where those would crowd."""
    if not has_bars(data):
        return figure(title, traces, feature_axis(data), y)
    is_stacked = any("stackgroup" in trace for trace in traces)
    solid = [trace for trace in traces if trace["mode"] == "lines" and trace["line"]["dash"] == "solid"]
    bars = [id(trace) for trace in solid if "stackgroup" in trace or (not is_stacked and len(solid) <= _MOST_BARS)]
    traces = [_unjoined(trace, as_bars=id(trace) in bars) if "line" in trace else trace for trace in traces]
    return figure(title, traces, feature_axis(data), y, barmode="stack" if is_stacked else "group")


def has_bars(data: nmf.Dataset) -> bool:
    return 0 < len(data.feature_names) <= _MOST_VARIABLES


def _unjoined(trace: Trace, as_bars: bool) -> Trace:
    kept = {key: value for key, value in trace.items() if key not in ("mode", "line", "stackgroup", "fillcolor")}
    marker = {"color": trace["line"]["color"]}
    if as_bars:
        return kept | {"type": "bar", "marker": marker}
    symbol = "circle" if trace["line"]["dash"] == "solid" else "diamond-open"
    return kept | {"mode": "markers", "marker": marker | {"symbol": symbol, "size": 4 + 2 * trace["line"]["width"]}}


class SampleAxis(NamedTuple):
    positions: Array  # at which to draw each sample
    axis: dict[str, Any]
    is_series: bool


def sample_axis(data: nmf.Dataset) -> SampleAxis:
    positions, label, values = locating.series_places(data)
    ticks: dict[str, Any] = {"exponentformat": "none"}
    if values is not None:
        shown = _selection(data, 10)
        ticks = {"tickvals": positions[shown].tolist(), "ticktext": [f"{value:.4g}" for value in values[shown]]}
    return SampleAxis(positions, axis(text(label or "Sample", 90), **ticks), is_series=label is not None)


def value_label(data: nmf.Dataset) -> str:
    return text(data.value_name or "Value", 30)


def as_images(data: nmf.Dataset, rows: Array) -> Array:
    return rows.reshape(len(rows), *(data.image_shape or ()))


def _shown(title: str, rank: int, parts: Sequence[Component] | None) -> tuple[str, Sequence[Component]]:
    """The components to draw, by default all, and a title that says so if they are not all."""
    parts = ([Component(k) for k in range(rank)] if parts is None else parts)[:MOST_SHOWN]
    return title + (f" ({len(parts)} of {rank})" if len(parts) < rank else ""), parts


def indices(parts: Sequence[Component]) -> list[int]:
    return [part.index for part in parts]


def labels(parts: Sequence[Component]) -> list[str]:
    """For the tiles of a gallery."""
    return [swatch(part.index, text(part.label, 24)) for part in parts]


def _legend_entry(part: Component, count: int) -> str:
    return text(part.name if count <= 4 else part.label, 40)


def _component_line(x: Array, y: Array, part: Component, count: int) -> Trace:
    dash, most = _DASHES[part.index // len(COLOURS) % len(_DASHES)], max(6000 // count, 300)
    return line(x, y, colour(part.index), _legend_entry(part, count), dash=dash, most=most, showlegend=count <= 20)


def bases(
    data: nmf.Dataset,
    rows: Array,
    parts: Sequence[Component] | None = None,
    title: str = "Bases",
    aspect: float = 1.4,
) -> Figure:
    """A gallery for images, else spectra on one axis, with the components' references dotted."""
    title, parts = _shown(title, len(rows), parts)
    if data.image_shape:
        return mosaic(title, as_images(data, rows[indices(parts)]), labels(parts), aspect)
    lines = [_component_line(data.positions, rows[part.index], part, len(parts)) for part in parts]
    named = set()
    for part in parts:
        if (reference := part.reference) and reference.angle:  # a held one is its component
            name, stroke = text(reference.name, 30), colour(part.index) if part.nickname else INK
            style: dict[str, Any] = {"showlegend": name not in named and len(parts) <= 20, "legendgroup": name}
            lines.append(line(data.positions, unit(reference.basis), stroke, name, 1.5, "dot", 800, **style))
            named.add(name)
    return over_features(data, title, lines, "Basis (unit length)")


def built_up(data: nmf.Dataset, title: str, seen: Array, layers: Sequence[tuple[str, str, Array]]) -> Figure:
    """A measured sample over the ``layers`` that add up to its reconstruction, each as (colour, name, values)."""
    x, some = data.positions, slice(None, None, 1 + len(seen) // 1000)
    stack = [
        line(x[some], values[some], stroke, name, 0.5, most=4000, stackgroup="sum", fillcolor=faded(stroke, 0.6))
        for stroke, name, values in layers
    ]
    measured = line(x, seen, INK, "Measured", 1.5, showlegend=any(name for _, name, _ in layers))
    return over_features(data, title, [*stack, measured], value_label(data))


def stacked_across(count: int) -> int:
    """How many columns :func:`stacked` gives so many rows."""
    return 1 if count <= MOST_STACKED else int(np.ceil(np.sqrt(count / 2)))


def stacked(
    data: nmf.Dataset, title: str, rows: Array, inks: Sequence[str], names: Sequence[str], dotted: Array | None = None
) -> Figure:
    """Spectra or variables one above the other: line r runs from −r up to −r + 1. Many form a gallery, in which
    column c runs from c to c + 1.

    ``dotted`` has a row to compare with each. In either, a row of NaN is left out.
    """
    traces: list[Trace] = []
    across, most = stacked_across(len(rows)), max(4000 // len(rows), 100)
    downs, lefts = np.divmod(np.arange(len(rows)), across)
    about: dict[str, Any] = {"hoverinfo": "x" if across == 1 else "skip", "showlegend": False}
    along = 0.04 + 0.9 * (data.positions - data.positions[0]) / (data.positions[-1] - data.positions[0] or 1)
    for place, (own, ink) in enumerate(zip(rows, inks, strict=True)):
        if np.isnan(own).all():
            continue
        x, low = data.positions if across == 1 else lefts[place] + along, min(own.min(), 0)
        scale = (_ROW_FILL if across == 1 else _TILE_FILL) / max(own.max() - low, 1e-300)
        zero = -downs[place] - scale * low
        if has_bars(data):
            traces.append({"type": "bar", "x": x, "y": scale * own, "base": zero, "marker": {"color": ink}} | about)
        else:
            traces.append(line(x, scale * own + zero, ink, width=1.6 if across == 1 else 1.1, most=most, **about))
        if low < 0:
            traces.append(line(x[[0, -1]], [zero] * 2, INK, width=0.7, **about))
        if dotted is not None and not np.isnan(dotted[place]).all():
            other = line(
                x, (scale * dotted[place] + zero).clip(max=1 - downs[place]), INK, "", 1.2, "dot", most, **about
            )
            traces.append(_unjoined(other, as_bars=False) if has_bars(data) else other)
    y = axis("", range=[-0.1 - downs[-1], 1], showgrid=False)
    if across == 1:
        y |= {"tickvals": (0.4 - downs).tolist(), "ticktext": [name.replace(" · ", "<br>", 1) for name in names]}
        return figure(title, traces, feature_axis(data), y, barmode="overlay")
    words = {"text": list(names), "textposition": "middle right", "textfont": {"size": 12 if len(rows) <= 50 else 10}}
    traces.append({"type": "scatter", "mode": "text", "x": lefts + 0.03, "y": 0.76 - downs} | words | about)
    hidden = {"visible": False}
    return figure(title, traces, axis("", range=[0, across]) | hidden, y | hidden, barmode="overlay")


def maps(
    data: nmf.Dataset,
    weights: Array,
    parts: Sequence[Component] | None = None,
    aspect: float = 1.4,
    title: str = "Maps of the weights",
) -> Figure:
    title, parts = _shown(title, weights.shape[1], parts)
    return mosaic(title, data.as_maps(weights[:, indices(parts)]), labels(parts), aspect, "heat")


def weights(
    data: nmf.Dataset, values: Array, parts: Sequence[Component], noun: str = "Weight", is_series: bool = False
) -> Figure:
    """Lines for a series, points for separate samples."""
    (x, label, series), (title, parts) = sample_axis(data), _shown(f"{noun}s", values.shape[1], parts)
    series = series or is_series
    shown = slice(None, None, 1 + len(x) * len(parts) // 4000)
    style: dict[str, Any] = {
        "size": 7 if len(x) < 200 else 4,
        "hovertext": [text(data.sample_name(i)) for i in range(len(x))[shown]],
        "showlegend": len(parts) <= 20,
    }
    traces = [
        _component_line(x, values[:, part.index], part, len(parts))
        if series
        else points(x[shown], values[shown, part.index], colour(part.index), _legend_entry(part, len(parts)), **style)
        for part in parts
    ]
    title += "" if series or shown.step == 1 else f" (one sample in {shown.step})"
    return figure(title, traces, label, axis(noun, rangemode="tozero"))


def with_runs(chart: Figure, x: Array, names: Sequence[str], runs: Array) -> Figure:
    """A chart along the samples, with a rule and a name where each run begins, unless those would crowd it."""
    firsts = np.flatnonzero(np.diff(runs, prepend=-1))
    if not 1 < len(firsts) <= _MOST_RUNS:
        return chart
    edges = (x[firsts] + x[np.maximum(firsts - 1, 0)]) / 2
    titles = [f" Run {name}" if name.isdecimal() else f" {text(name, 12)}" for name in names]
    rules = [rule("x", float(edge), titles[runs[i]], "dot") for i, edge in zip(firsts, edges, strict=True)]
    return {"data": chart["data"], "layout": chart["layout"] | {"shapes": rules}}


def _selection(data: nmf.Dataset, most: int) -> Array:
    return np.unique(np.linspace(0, len(data.matrix) - 1, most).astype(int))


def samples(
    data: nmf.Dataset, title: str = "Samples", aspect: float = 2.0, most: int = MOST_SAMPLES, marked: Sequence[int] = ()
) -> Figure:
    """An even selection of the samples. Those among them that are ``marked`` stand out."""
    chosen = _selection(data, most)
    rows = data.matrix[chosen]
    if len(chosen) < len(data.matrix):
        title = f"{title} ({len(chosen)} of {len(data.matrix):,})"
    if data.image_shape:
        limits = np.fmin(rows, 0).min(), np.fmax(rows, 0).max()
        names = ["✕ " * (i in marked) + text(data.sample_name(i).removeprefix("Sample "), 12) for i in chosen.tolist()]
        return mosaic(title, as_images(data, rows), names, aspect, limits=limits)
    lines = [
        line(
            data.positions,
            row,
            faded(series_colour(i), 0.75 if not marked else 1 if index in marked else 0.3),
            text(data.sample_name(index)),
            3 if index in marked else 1.2,
            most=700,
            showlegend=len(chosen) <= 6,
            hoverlabel={"namelength": -1},
        )
        for i, (index, row) in enumerate(zip(chosen.tolist(), rows, strict=True))
    ]
    return over_features(data, title, lines, value_label(data))


def with_spikes(chart: Figure, data: nmf.Dataset, spikes: Array) -> Figure:
    """A chart of spectra, with a mark on the first thousand entries that are set aside as spikes."""
    rows, columns = spikes[:1000].T
    names = [text(data.sample_name(row)) for row in rows.tolist()]
    marks = points(
        data.positions[columns], data.matrix[rows, columns], "#D55E00", "Spike, set aside", 11, "x", hovertext=names
    )
    return {"data": [*chart["data"], marks], "layout": chart["layout"] | {"showlegend": True}}


def sample_at(data: nmf.Dataset, x: float, y: float, aspect: float) -> int | None:
    """The sample under a click on the chart of :func:`samples`."""
    chosen = _selection(data, MOST_SAMPLES)
    if data.image_shape:
        place = Layout.of((len(chosen), *data.image_shape), aspect).locate(x, y)
        return None if place is None else int(chosen[place[0]])
    distances = np.abs(data.matrix[chosen, np.abs(data.positions - x).argmin()] - y)
    return None if np.isnan(distances).all() else int(chosen[np.nanargmin(distances)])


def pixel_at(data: nmf.Dataset, x: float, y: float, count: int = 1, aspect: float = 1) -> int | None:
    """The sample under a click on the chart of :func:`overview_map`, or on a gallery of ``count`` maps."""
    numbers = data.pixels
    place = Layout.of((count, *numbers.shape), aspect).locate(x, y)
    return None if place is None else int(numbers[place[1:]])


def overview_map(data: nmf.Dataset) -> Figure:
    some = data.matrix[:, :: 1 + data.matrix.shape[1] // 32]
    picture = data.as_maps(np.ma.masked_invalid(some).mean(axis=1, keepdims=True).filled(np.nan))
    limits = (np.nanmin(picture), np.nanmax(picture)) if np.isfinite(picture).any() else (0, 1)
    return mosaic("Mean of each spectrum", picture, [], palette="heat", limits=limits, key=value_label(data))
