"""Charts of samples, bases and weights."""

from collections.abc import Sequence

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.matching import unit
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
    series_colour,
    swatch,
    text,
)
from nmf_ui.charts.mosaic import mosaic

_DASHES = ("solid", "dash", "dot")
MOST_SHOWN = 100


def feature_axis(data: nmf.Dataset) -> dict:
    """The spectral axis, in the direction of the file."""
    descending = data.positions[0] > data.positions[-1]
    return axis(text(data.axis_label), autorange="reversed" if descending else True, exponentformat="none")


def sample_axis(data: nmf.Dataset) -> tuple[Array, str, bool]:
    """Where to draw each sample, the axis's title, and whether the samples form a series."""
    for name, values in data.labels.items():
        column = np.asarray(values)
        if column.dtype.kind in "fi" and len(column) > 2 and (np.diff(column) > 0).all():
            return column.astype(float), text(name), True
    return np.arange(1.0, len(data.matrix) + 1), "Sample", False


def value_label(data: nmf.Dataset) -> str:
    return text(data.value_name or "Value", 30)


def as_images(data: nmf.Dataset, rows: Array) -> Array:
    return rows.reshape(len(rows), *(data.image_shape or ()))


def _labels(order: Sequence[int], shares: Array | None) -> list[str]:
    return [swatch(k, f"{k + 1}" if shares is None or len(order) > 30 else f"{k + 1} · {shares[k]:.0%}") for k in order]


def _component_line(x: Array, y: Array, k: int, count: int) -> Trace:
    name = f"Component {k + 1}" if count <= 4 else str(k + 1)
    dash = _DASHES[k // len(COLOURS) % len(_DASHES)]
    return line(x, y, colour(k), name, dash=dash, most=max(6000 // count, 300), showlegend=count <= 20)


def bases(
    data: nmf.Dataset,
    rows: Array,
    order: Sequence[int] | None = None,
    shares: Array | None = None,
    title: str = "Bases",
    aspect: float = 1.4,
    reference: Array | None = None,
) -> Figure:
    """A gallery for images, else spectra on one axis, with any reference spectra dotted."""
    order = list(range(len(rows)) if order is None else order)[:MOST_SHOWN]
    if data.image_shape:
        return mosaic(title, as_images(data, rows[order]), _labels(order, shares), aspect)
    lines = [_component_line(data.positions, rows[k], k, len(order)) for k in order]
    for i, spectrum in enumerate([] if reference is None else unit(reference)[:20]):
        lines.append(
            line(
                data.positions,
                spectrum,
                INK,
                "Reference",
                1.5,
                "dot",
                800,
                showlegend=i == 0,
                legendgroup="reference",
            )
        )
    return figure(title, lines, feature_axis(data), "Basis (unit length)")


def basis(data: nmf.Dataset, row: Array, k: int, title: str, reference: Array | None = None) -> Figure:
    """One spectrum, with its reference dotted."""
    lines = [line(data.positions, row, colour(k), hoverinfo="x+y")]
    if reference is not None:
        lines.append(line(data.positions, unit(reference), INK, width=1.5, dash="dot", hoverinfo="x+y"))
    return figure(swatch(k, title), lines, feature_axis(data), axis("Basis", rangemode="tozero"))


def maps(
    data: nmf.Dataset,
    weights: Array,
    order: Sequence[int] | None = None,
    title: str = "Abundance maps",
    aspect: float = 1.4,
) -> Figure:
    order = list(range(weights.shape[1]) if order is None else order)[:MOST_SHOWN]
    return mosaic(title, data.as_maps(weights[:, order]), _labels(order, None), aspect, "heat")


def weights(data: nmf.Dataset, values: Array, order: Sequence[int]) -> Figure:
    """Lines for a series, points for separate samples."""
    x, label, series = sample_axis(data)
    shown, order = slice(None, None, 1 + len(x) * len(order) // 4000), order[:20]
    names = [text(data.sample_name(i)) for i in range(len(x))[shown]]
    traces = [
        _component_line(x, values[:, k], k, len(order))
        if series
        else points(
            x[shown],
            values[shown, k],
            colour(k),
            str(k + 1) if len(order) > 4 else f"Component {k + 1}",
            7 if len(x) < 200 else 4,
            hovertext=names,
        )
        for k in order
    ]
    title = "Weights" if series or shown.step == 1 else f"Weights (one sample in {shown.step})"
    return figure(title, traces, label, axis("Weight", rangemode="tozero"))


def shares(values: Array, order: Sequence[int]) -> Figure:
    bars = {
        "type": "bar",
        "x": [str(k + 1) for k in order],
        "y": 100 * values[list(order)],
        "marker": {"color": [colour(k) for k in order]},
    }
    return figure("Each component's share", [bars], axis("Component", type="category"), "Share of the signal (%)")


def samples(data: nmf.Dataset, title: str = "Samples", aspect: float = 2.0, most: int = 40) -> Figure:
    """An even selection of the samples."""
    chosen = np.unique(np.linspace(0, len(data.matrix) - 1, most).astype(int))
    rows = data.matrix[chosen]
    if len(chosen) < len(data.matrix):
        title = f"{title} ({len(chosen)} of {len(data.matrix):,})"
    if data.image_shape:
        limits = np.fmin(rows, 0).min(), np.fmax(rows, 0).max()
        return mosaic(title, as_images(data, rows), [str(i + 1) for i in chosen], aspect, limits=limits)
    lines = [
        line(
            data.positions,
            row,
            faded(series_colour(i), 0.75),
            text(data.sample_name(index)),
            1.2,
            most=700,
            showlegend=len(chosen) <= 6,
            hoverlabel={"namelength": -1},
        )
        for i, (index, row) in enumerate(zip(chosen, rows, strict=True))
    ]
    return figure(title, lines, feature_axis(data), value_label(data))


def overview_map(data: nmf.Dataset) -> Figure:
    picture = data.as_maps(data.matrix[:, :: 1 + data.matrix.shape[1] // 32].mean(axis=1, keepdims=True))
    limits = (np.nanmin(picture), np.nanmax(picture)) if np.isfinite(picture).any() else (0, 1)
    return mosaic("Mean of each spectrum", picture, [], palette="heat", limits=limits, key=value_label(data))


def build_up(data: nmf.Dataset, index: int, own_weights: Array, rows: Array, count: int) -> dict[str, Figure]:
    """One sample beside the sum of its ``count`` largest parts, those parts, and what is left."""
    order = np.argsort(-own_weights * rows.sum(axis=1), kind="stable")[:count]
    parts, original = own_weights[order, None] * rows[order], data.matrix[index]
    total, name = parts.sum(axis=0), text(data.sample_name(index), 30)
    if data.image_shape:
        top = max(np.fmax(original, 0).max(), total.max())
        return {
            "whole": mosaic(
                "The sample and its model",
                as_images(data, np.array([original, total])),
                [name, f"{count} of {len(rows)} parts"],
                2,
                limits=(0, top),
            ),
            "rest": mosaic(
                "Residual",
                as_images(data, (original - total)[None]),
                ["Sample − model"],
                1,
                "signed",
                (-top / 2, top / 2),
                value_label(data),
            ),
            "parts": mosaic(
                "The parts (weight × basis), largest first",
                as_images(data, parts[:MOST_SHOWN]),
                _labels(list(order[:MOST_SHOWN]), None),
                1.5,
                limits=(0, parts.max()),
            ),
        }
    x, step = data.positions, slice(None, None, 1 + len(original) // 2000)
    stack = [
        line(
            x[step],
            part[step],
            colour(k),
            f"Part {k + 1}",
            0.5,
            most=4000,
            stackgroup="parts",
            fillcolor=faded(colour(k), 0.6),
            showlegend=count <= 12,
        )
        for k, part in zip(order, parts, strict=True)
    ]
    return {
        "whole": figure(
            "The sample, built up from its parts",
            [*stack, line(x, original, INK, name, 1.5)],
            feature_axis(data),
            value_label(data),
        ),
        "rest": figure("Residual", [line(x, original - total, INK, width=1.2)], feature_axis(data), "Sample − model"),
    }
