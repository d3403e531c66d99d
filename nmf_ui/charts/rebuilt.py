"""One sample as NMF sees it: sample ≈ reconstruction = weights × bases."""

from collections.abc import Sequence

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_ui.charts import components
from nmf_ui.charts.figure import Figure, axis, colour, figure, line, saved_as, text
from nmf_ui.charts.mosaic import Layout, mosaic

_MOST_LAYERS = 10  # components that are stacked in their own colours; more would not be told apart
_MOST_NUMBERS = 40  # tiles whose labels have room for a weight
BAR = "#FFB000"  # shows on black, on white and on either end of the signed palette


def rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}".replace("-", "−")


def with_bars(gallery: Figure, tiles: Array, aspect: float, weights: Array) -> Figure:
    """A gallery with a bar along the foot of each tile, as long as its weight is large."""
    layout = Layout.of(tiles.shape, aspect)
    left, right, _, bottom = np.transpose([layout.box(index) for index in range(len(weights))])
    ends, gaps = left + (right - left) * np.abs(weights) / (np.abs(weights).max() or 1), np.full(len(weights), np.nan)
    x, y = np.ravel([left, ends, gaps], "F"), np.repeat(bottom - 0.035 * layout.height, 3)
    bars = line(x, y, BAR, width=5 if len(weights) <= 30 else 3, most=len(x), hoverinfo="skip")
    return {"data": [*gallery["data"], bars], "layout": gallery["layout"]}


def weighted_gallery(
    title: str, tiles: Array, labels: Sequence[str], weights: Array, aspect: float, palette: str = "grey"
) -> Figure:
    """Bases as pictures, each with one sample's weight as a bar and, where there is room, as a number."""
    if len(tiles) <= _MOST_NUMBERS:
        shown = np.where(np.abs(weights) > np.abs(weights).max() / 200, weights, 0)  # smaller ones would not show
        labels = [f"{label}: {rounded(weight)}" for label, weight in zip(labels, shown, strict=True)]
    return with_bars(mosaic(title, tiles, labels, aspect, palette), tiles, aspect, weights)


def equation(
    data: nmf.Dataset, name: str, seen: Array, weights: Array, bases: Array, parts: Sequence[Component], title: str
) -> dict[str, Figure]:
    """The charts "sample" and "bases", and for data that are no pictures, "weights".

    Args:
        name, seen, weights: one sample's name, values and weights.
        title: of the bases, to follow "× ".
    """
    fitted, parts = weights @ bases, parts[: components.MOST_SHOWN]
    size, misfit = np.nansum(seen**2), np.nansum((seen - fitted) ** 2)
    error = f", {np.sqrt(misfit / size):.0%} off" if size else ""
    shown = components.indices(parts)
    title += f" ({len(parts)} of {len(bases)})" * (len(parts) < len(bases))
    if data.image_shape:
        pair, top = components.as_images(data, np.array([seen, fitted])), np.fmax(seen, 0).max() or fitted.max()
        tiles, labels = components.as_images(data, bases[shown]), components.labels(parts)
        return {
            "sample": mosaic(
                f"{text(name, 30)} ≈ its reconstruction",
                pair,
                ["The sample", f"Reconstruction{error}"],
                2.2,
                limits=(0, top),
            ),
            "bases": saved_as(
                weighted_gallery(f"= its weights (bars) × {title}", tiles, labels, weights[shown], 1.0),
                f"The weights of {text(name, 30)} (bars), and {title}",
            ),
        }
    if len(bases) <= _MOST_LAYERS:
        layers = [(colour(k), "", weights[k] * bases[k]) for k in shown]
    else:
        layers = [(colour(0), "", fitted)]
    return {
        "sample": components.built_up(
            data, f"{text(name, 30)} (line) ≈ its reconstruction (colours){error}", seen, layers
        ),
        "weights": saved_as(_weights(weights[shown], parts), f"The weights of {text(name, 30)}"),
        "bases": saved_as(
            components.bases(data, bases[shown], parts, title=f"× {title}"), title[0].upper() + title[1:]
        ),
    }


def _weights(weights: Array, parts: Sequence[Component]) -> Figure:
    numbers = np.add(components.indices(parts), 1)
    bars = {"type": "bar", "x": numbers, "y": weights, "marker": {"color": [colour(part.index) for part in parts]}}
    x = axis("Component", tickvals=numbers[:: 1 + len(numbers) // 8].tolist(), showgrid=False)
    return figure("= its weights", [bars], x, axis("Weight", rangemode="tozero", nticks=4))
