"""Maps of a cube: all at once, one large, or several as a false-colour composite."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_core.readers.grids import coordinates
from nmf_ui.charts import components
from nmf_ui.charts.figure import axis, figure, points, swatch, text
from nmf_ui.charts.mosaic import Layout, colour_bar, mosaic, picture
from nmf_ui.inspector.focus import Box, Focus, Pane, Shape, Subject, outline

_ASPECT = 2.6
_MOST_TICKS = 7


def small(subject: Subject) -> Pane:
    """A click opens that pixel. The stains of a colour picture are drawn as each would look alone."""
    order, labels = (
        components.indices(subject.shown),
        [swatch(subject.ink(part.index), text(part.label, 24)) for part in subject.shown],
    )
    tiles = subject.data.as_maps(subject.values[:, order])
    if subject.data.is_colours:
        tiles = np.array([alone(subject, k) for k in order])
        chart = mosaic("Each component alone", tiles, labels, _ASPECT, limits=(0, 1))
    else:
        chart = mosaic("Maps of the weights", tiles, labels, _ASPECT, "heat")
    layout = Layout.of(tiles.shape, _ASPECT)

    def click(focus: Focus, x: float, y: float) -> Focus:
        place = layout.locate(x, y)
        return focus.at("basis", order[place[0]]).at("sample", subject.sample_near(*place[1:])) if place else focus

    def marks(focus: Focus) -> list[Shape]:
        if focus.basis not in order:
            return []
        box = layout.box(order.index(focus.basis))
        row, column = np.floor_divide(subject.pixel_of(focus.sample), layout.stride)
        ring = _ring(box[2] + 0.5 + row, box[0] + 0.5 + column, max(layout.height, layout.width) * 1.5)
        return [outline(box) if focus.on == "basis" else ring]

    return Pane(chart, click, subject.beside, marks)


def alone(subject: Subject, k: int) -> Array:
    """(height, width, 3): the colour picture with only this component in it."""
    weights = subject.data.as_maps(np.where(np.isnan(subject.values[:, [k]]), np.nan, subject.weights[:, [k]]))[0]
    return subject.as_seen(weights[..., None] * subject.bases[k])


def _ring(row: float, column: float, extent: float) -> Shape:
    reach = max(0.025 * extent, 0.5)
    return outline((column - reach, column + reach, row - reach, row + reach), "circle")


def _limits(values: Array, clipped: float) -> tuple[float, float]:
    """From the lowest to the highest, less that percentage of the pixels at either end."""
    low, high = np.nanpercentile(values, [clipped, 100 - clipped]) if np.isfinite(values).any() else (0, 1)
    return (0.0 if not clipped else float(low)), float(high if high > low else np.fmax(np.nanmax(values), low + 1e-300))


def single(subject: Subject, title: str, values: Array, key: str, clipped: float = 0) -> Pane:
    """``values``: one for each sample."""
    limits = _limits(values, clipped)
    traces = [picture(subject.data.as_maps(values[:, None])[0], "heat", limits), colour_bar("heat", limits, key)]
    return _large(subject, title, traces)


def of_components(subject: Subject, parts: Sequence[Component], clipped: float) -> Pane:
    """One as a heat map. Of several, a pixel is as bright as its strongest, and takes its hue mostly from that.

    Simply adding the colours would turn every mixed pixel white.
    """
    if len(parts) == 1:
        return single(subject, text(parts[0].name), subject.values[:, parts[0].index], subject.noun, clipped)
    levels, inks, legend = [], [], []
    for part in parts:
        low, high = _limits(values := subject.values[:, part.index], clipped)
        levels.append(np.clip((values - low) / (high - low), 0, 1))
        inks.append(np.array(list(bytes.fromhex(subject.ink(part.index)[1:]))) / 255)
        name = "{}: {:g} to {:g}".format(
            text(part.label, 24), *(float(f"{end:.3g}") * (end > high / 1000) for end in (low, high))
        )
        legend.append(points([None], [None], subject.ink(part.index), name, 13, "square"))
    shares = np.transpose(levels) ** 3
    mixed = shares @ np.array(inks) * (np.max(levels, axis=0) / shares.sum(axis=1).clip(1e-300))[:, None]
    if subject.data.is_colours:  # Stains lie on white.
        mixed += 1 - np.max(levels, axis=0)[:, None] if subject.as_seen(np.zeros(1))[0] else 0
    sheet = np.moveaxis(subject.data.as_maps(mixed), 0, 2)
    return _large(subject, "False-colour composite", [picture(sheet, "grey", (0, 1)), *legend])


def _large(subject: Subject, title: str, traces: list[dict]) -> Pane:
    """The chart counts pixels, and its ticks give the file's own coordinates where it has any."""
    height, width = subject.pixels.shape
    lines = {"Map column": subject.pixels[0], "Map row": subject.pixels[:, 0]}
    axes = []
    for (name, line), own in zip(lines.items(), coordinates(subject.data) or (None, None), strict=True):
        steps = (step * 10**power for power in range(9) for step in (1, 2, 5))
        places = np.arange(0, len(line), next(step for step in steps if len(line) <= step * _MOST_TICKS))
        words = [f"{value:.5g}" for value in (places if own is None else own[1][line[places]])]
        style = {"tickvals": places.tolist(), "ticktext": words, "showgrid": False, "constrain": "domain"}
        axes.append(axis(text(name if own is None else own[0]), ticks="outside", **style))
    x, y = axes[0] | {"range": [-0.5, width - 0.5]}, axes[1] | {"range": [height - 0.5, -0.5], "scaleanchor": "x"}
    legend: dict[str, Any] = {"itemclick": False, "itemdoubleclick": False}
    legend |= (
        {"orientation": "h", "y": -0.15}
        if width > 1.1 * height
        else {"orientation": "v", "x": 1, "xanchor": "left", "y": 1}
    )

    def drag(focus: Focus, box: Box) -> Focus:
        left, right = sorted(int(np.clip(round(end), 0, width - 1)) for end in box[:2])
        top, bottom = sorted(int(np.clip(round(end), 0, height - 1)) for end in box[2:])
        return replace(focus, region=((top, bottom), (left, right)))

    def marks(focus: Focus) -> list[Shape]:
        if focus.region:
            (top, bottom), (left, right) = focus.region
            return [outline((left - 0.5, right + 0.5, top - 0.5, bottom + 0.5), fillcolor="rgba(0, 216, 200, 0.25)")]
        return [_ring(*subject.pixel_of(focus.sample), max(height, width))] if focus.on == "sample" else []

    return Pane(
        figure=figure(title, traces, x, y, legend=legend, dragmode=False, meta="takes regions"),
        click=lambda focus, column, row: focus.at("sample", subject.sample_near(row, column)),
        step=subject.beside,
        marks=marks,
        drag=drag,
    )
