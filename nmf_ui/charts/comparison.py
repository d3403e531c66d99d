"""Charts of several runs."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_ui.charts.components import as_images, over_features
from nmf_ui.charts.figure import Figure, axis, colour, figure, line, points, series_colour, swatch, text, whole_ticks
from nmf_ui.charts.mosaic import mosaic


class Compared(Protocol):
    """What these charts need of a run. Its components are in the order of their numbers."""

    @property
    def number(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def bases(self) -> Array: ...
    @property
    def components(self) -> list[Component]: ...


def order_like(bases: Array, anchor: Array) -> Array:
    """Indices that put bases in the order of their matches in ``anchor``, and those without one last."""
    matched = nmf.match(bases, anchor)[1]
    return np.concatenate([matched, np.setdiff1d(np.arange(len(bases)), matched)])


def matched_bases(
    data: nmf.Dataset, runs: Sequence[Compared], anchor: Compared, places: Sequence[int]
) -> dict[str, Figure]:
    """For images, a strip for each run. For spectra, a chart for each of the anchor's components in ``places``.

    No run may have more components than ``anchor``. Each component of each run then has one place.
    """
    matches = [
        {k: (run.components[own], angle) for k, own, angle in zip(*nmf.match(run.bases, anchor.bases), strict=True)}
        for run in runs
    ]
    figures = {}
    if data.image_shape:
        for run, matched in zip(runs, matches, strict=True):
            tiles, labels = np.full((len(places), run.bases.shape[1]), np.nan), ["–"] * len(places)
            for i, k in enumerate(places):
                if k in matched:
                    part, angle = matched[k]
                    tiles[i] = run.bases[part.index]
                    labels[i] = swatch(k, text(part.label, 16) + ("" if run is anchor else f" · {angle:.0f}° off"))
            figures[f"run{run.number}"] = mosaic(text(run.name), as_images(data, tiles), labels, aspect=99)
        return figures
    for k in places:
        found = [
            (i, run, matched[k][0]) for i, (run, matched) in enumerate(zip(runs, matches, strict=True)) if k in matched
        ]
        lines = [
            line(
                data.positions,
                run.bases[part.index],
                series_colour(i),
                text(f"Run {run.number}: {part.label}", 30),
                1.5,
                most=800,
            )
            for i, run, part in found
        ]
        title = swatch(k, f"{text(anchor.components[k].name, 30)} of run {anchor.number}, and its matches")
        figures[f"c{k}"] = over_features(data, title, lines, "Basis")
    return figures


def by_value(setting: str, labels: Sequence[str], errors: Sequence[float], at: int) -> Figure:
    traces = [
        points(labels, errors, series_colour(0), size=9),
        points([labels[at]], [errors[at]], series_colour(1), size=18, symbol="circle-open"),
    ]
    return figure(
        "Error of each run",
        traces,
        axis(setting, type="category"),
        axis("Relative error (%)", rangemode="tozero"),
    )


def stability(angles: Array) -> Figure:
    """``angles``: (other seeds, components), to the best run's bases."""
    traces = [
        points(np.full(len(column), k + 1), column, colour(k), size=9, opacity=0.7) for k, column in enumerate(angles.T)
    ]
    x = axis("Component", **whole_ticks(1, len(traces)))
    return figure(
        "Stability over seeds (0° is identical)",
        traces,
        x,
        axis("Angle to the best run (°)", range=[-0.5, max(angles.max() * 1.1, 5)]),
    )
