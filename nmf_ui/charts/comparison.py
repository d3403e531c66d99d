"""Charts of several runs."""

from collections.abc import Sequence

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui.charts.components import as_images, feature_axis
from nmf_ui.charts.figure import Figure, axis, colour, figure, line, points, series_colour, swatch, text
from nmf_ui.charts.mosaic import mosaic

_MOST = 12  # components that are compared


def order_like(bases: Array, anchor: Array) -> Array:
    """Indices that put bases in the order of their matches in ``anchor``, and those without one last."""
    matched = nmf.match(bases, anchor)[1]
    return np.concatenate([matched, np.setdiff1d(np.arange(len(bases)), matched)])


def matched_bases(data: nmf.Dataset, names: Sequence[str], sets: Sequence[Array]) -> dict[str, Figure]:
    """For images, a strip for each run. For spectra, a chart for each of the first run's components."""
    anchor = sets[0][:_MOST]
    pairs = [nmf.match(bases, anchor) for bases in sets]
    if data.image_shape:
        figures = {}
        for i, (name, bases, (own, other, angles)) in enumerate(zip(names, sets, pairs, strict=True)):
            tiles, labels = np.full(anchor.shape, np.nan), [swatch(k, "–") for k in range(len(anchor))]
            tiles[own] = bases[other]
            for k, angle in zip(own, angles, strict=True):
                labels[k] = swatch(k, f"{angle:.0f}° off" if i else "")
            figures[f"run{i}"] = mosaic(text(name), as_images(data, tiles), labels, aspect=99)
        return figures
    lines: list[list[dict]] = [[] for _ in anchor]
    for i, (name, bases, (own, other, _)) in enumerate(zip(names, sets, pairs, strict=True)):
        for k, match in zip(own, other, strict=True):
            lines[k].append(
                line(data.positions, bases[match], series_colour(i), f"Run {name.split('.')[0]}", 1.5, most=800)
            )
    return {
        f"c{k}": figure(swatch(k, f"Component {k + 1} and its matches"), own, feature_axis(data), "Basis")
        for k, own in enumerate(lines)
    }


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
    x = axis("Component", dtick=1 + len(traces) // 16)
    return figure(
        "Stability over seeds (0° is identical)",
        traces,
        x,
        axis("Angle to the best run (°)", range=[-0.5, max(angles.max() * 1.1, 5)]),
    )
