"""The charts in which a basis or a sample is chosen."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from nmf_core import naming
from nmf_core.dataset import Array
from nmf_core.matching import unit
from nmf_core.naming import Component
from nmf_core.tuning.scores import class_labels
from nmf_ui.charts import components
from nmf_ui.charts.figure import axis, figure, swatch, text
from nmf_ui.charts.mosaic import Layout, mosaic, scale_of
from nmf_ui.inspector.focus import Focus, Pane, Shape, Subject, outline, stepping

_MOST_ROWS = 240  # of a heat map; beyond that, only some samples are drawn


def gallery(
    title: str,
    on: Literal["basis", "sample"],
    items: Sequence[int],
    tiles: Array,
    labels: Sequence[str],
    aspect: float | None,
    **style: Any,
) -> Pane:
    """A tile for each item. Without an ``aspect``, there are as many columns as rows."""
    layout = Layout.of(tiles.shape, aspect)

    def click(focus: Focus, x: float, y: float) -> Focus:
        return focus if (place := layout.tile_at(x, y)) is None else focus.at(on, items[place])

    def marks(focus: Focus) -> list[Shape]:
        now = focus.index_of(on)
        return [outline(layout.box(items.index(now)))] if now is not None and now in items else []

    return Pane(mosaic(title, tiles, labels, aspect, **style), click, stepping(on, items, layout.across), marks)


def bases(subject: Subject) -> Pane:
    """Pictures as a gallery, each beside any reference; spectra and variables one above the other."""
    data, shown = subject.data, subject.shown
    title, order = "Bases, with their shares", components.indices(shown)
    if not data.image_shape:
        return _stacked(subject)
    tiles = components.as_images(data, subject.bases[order])
    if any(map(compared_with, shown)):
        tiles = np.concatenate([tiles, components.as_images(data, _references(subject))], axis=2)
        title = "Each basis, and to its right what it is compared with"
    labels = [_caption(subject, part, is_short=len(shown) > 16) for part in shown]
    title = "Bases" if len(shown) > 16 and tiles.shape[2] == data.image_shape[1] else title
    return gallery(title, "basis", order, tiles, labels, None if len(shown) > 16 else 1.0, palette=subject.palette)


def compared_with(part: Component) -> naming.Reference | None:
    """A held spectrum is its own component, so there is nothing to compare."""
    return part.reference if part.reference and part.reference.angle else None


def _references(subject: Subject) -> Array:
    """A row for each component on show; NaN where there is nothing to compare it with."""
    nothing = np.full_like(subject.bases[0], np.nan)
    return np.array([unit(own.basis) if (own := compared_with(part)) else nothing for part in subject.shown])


def _caption(subject: Subject, part: Component, is_short: bool) -> str:
    if is_short:
        return text(part.label, 12)
    angle = f" · {own.angle:.1f}° from {text(own.name, 16)}" if (own := compared_with(part)) else ""
    return swatch(subject.ink(part.index), f"{text(part.label, 24)} · {subject.shares[part.index]:.0%}{angle}")


def _stacked(subject: Subject) -> Pane:
    shown, order = subject.shown, components.indices(subject.shown)
    across = components.stacked_across(len(shown))
    names, inks = [_caption(subject, part, across > 1) for part in shown], list(map(subject.ink, order))
    title = "Bases" if across > 1 else "Bases, with their shares"
    chart = components.stacked(subject.data, title, subject.bases[order], inks, names, _references(subject))

    def click(focus: Focus, x: float, y: float) -> Focus:
        place = max(np.ceil(-y - 0.08), 0) * across + np.clip(x // 1, 0, across - 1)
        return focus.at("basis", order[min(int(place), len(order) - 1)])

    def marks(focus: Focus) -> list[Shape]:
        places = [divmod(place, across) for place, k in enumerate(order) if k == focus.index_of("basis")]
        within = {"xref": "paper"} if across == 1 else {}
        return [outline((left, left + 1, -down - 0.08, -down + 0.92), "rect", **within) for down, left in places]

    return Pane(chart, click, stepping("basis", order, across), marks)


def profiles(subject: Subject, runs: tuple[list[str], Array], is_series: bool) -> Pane:
    """The weights along the samples."""
    x = components.sample_axis(subject.data).positions
    chart = components.weights(subject.data, subject.values, subject.shown, subject.noun, is_series)

    def step(focus: Focus, right: int, down: int) -> Focus:
        jump = right + down * max(len(x) // 20, 1) if focus.on == "sample" else 0
        return focus.at("sample", np.clip(focus.sample + jump, 0, len(x) - 1))

    return Pane(
        components.with_runs(chart, x, *runs),
        lambda focus, at, _y: focus.at("sample", int(np.abs(x - at).argmin())),
        step,
        lambda focus: [outline((x[focus.sample],) * 2 + (0, 1), "line", yref="paper")] * (focus.on == "sample"),
    )


def weights_table(subject: Subject) -> Pane:
    """A heat map of the weights: the mean of each class if the samples have a label, else of each sample."""
    data, order = subject.data, components.indices(subject.shown)
    values = np.nan_to_num(subject.values[:, order])
    label = next((name for name in class_labels(data) if len(set(data.labels[name])) <= _MOST_ROWS), None)
    if label:
        names = list(dict.fromkeys(data.labels[label]))
        members = [np.flatnonzero([own == name for own in data.labels[label]]) for name in names]
        title = f"Mean {subject.noun.lower()} by {text(label)}"
    else:
        members = list(np.arange(len(values))[:: (stride := 1 + len(values) // _MOST_ROWS), None])
        names = [data.sample_name(own[0]) for own in members]
        title = f"{subject.noun}s of " + ("each sample" if stride == 1 else f"one sample in {stride}")
    means = np.array([values[own].mean(axis=0) for own in members])
    bar = {"title": {"text": "Share of the component's highest", "side": "right"}, "thickness": 10, "outlinewidth": 0}
    cells = {"type": "heatmap", "z": means / means.max(axis=0).clip(1e-300), "zmin": 0, "zmax": 1, "colorbar": bar}
    cells |= {"colorscale": scale_of("heat"), "hovertemplate": "%{z:.0%}<extra></extra>"}

    def ticks(words: Sequence[Any], most: int) -> dict[str, Any]:
        shown = range(0, len(words), 1 + len(words) // most)
        return {"tickvals": list(shown), "ticktext": [text(words[i], 14) for i in shown], "showgrid": False}

    def chosen(focus: Focus, row: float, column: float) -> Focus:
        """The sample of that row which uses the component most."""
        own, place = (
            members[int(np.clip(round(row), 0, len(members) - 1))],
            int(np.clip(round(column), 0, len(order) - 1)),
        )
        return focus.at("basis", order[place]).at("sample", own[values[own, place].argmax()])

    def cell_of(focus: Focus) -> tuple[int, int]:
        row = next((row for row, own in enumerate(members) if focus.sample in own), 0)
        return row, order.index(focus.basis) if focus.basis in order else 0

    def marks(focus: Focus) -> list[Shape]:
        row, column = cell_of(focus)
        is_drawn = focus.on == "sample" and focus.sample in members[row]
        return [outline((column - 0.5, column + 0.5, row - 0.5, row + 0.5))] if is_drawn else []

    x = axis("Component", **ticks([part.label for part in subject.shown], 13))
    return Pane(
        figure(title, [cells], x, axis("", autorange="reversed", **ticks(names, 41))),
        lambda focus, column, row: chosen(focus, row, column),
        lambda focus, right, down: chosen(focus, *np.add(cell_of(focus), (down, right))),
        marks,
    )


def samples(subject: Subject, title: str, chosen: Array, values: Array, measure: str, aspect: float, fill: str) -> Pane:
    """Some samples in order, each with its value: as pictures, or as bars."""
    data, items = subject.data, chosen.tolist()
    if not items:
        return Pane(figure(f"{title}: none", [], measure, ""))
    if data.image_shape:
        rows = data.matrix[chosen]
        limits = np.fmin(rows, 0).min(), np.fmax(rows, 0).max()
        labels = [text(data.sample_name(i).removeprefix("Sample ")[-10:]) for i in items]
        return gallery(title, "sample", items, components.as_images(data, rows), labels, aspect, limits=limits)
    places = list(range(len(items)))
    names = ["Row {}, column {}".format(*subject.pixel_of(i)) if data.map_shape else data.sample_name(i) for i in items]
    bars = {"type": "bar", "orientation": "h", "x": values[chosen], "y": places, "marker": {"color": fill}}
    y = axis("", tickvals=places, ticktext=[text(name, 24) for name in names], autorange="reversed", showgrid=False)

    def marks(focus: Focus) -> list[Shape]:
        rows = [row for row, sample in enumerate(items) if sample == focus.index_of("sample")]
        return [outline((0, 1, row - 0.5, row + 0.5), xref="paper") for row in rows]

    return Pane(
        figure(title, [bars | {"hoverinfo": "x"}], measure, y),
        lambda focus, _x, row: focus.at("sample", items[int(np.clip(round(row), 0, len(items) - 1))]),
        stepping("sample", items),
        marks,
    )
