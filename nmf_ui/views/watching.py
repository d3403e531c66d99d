"""The Fit page's live view: one sample and its reconstruction, the bases, and the traces."""

import numpy as np
import streamlit as st

from nmf_core import naming
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.store import warmup
from nmf_ui import board, widgets
from nmf_ui.charts import components, mosaic, rebuilt, traces
from nmf_ui.charts.figure import Figure, saved_as
from nmf_ui.runtime.player import Player, Snapshot
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import playback

_MAPS_ASPECT = 2.6
_STRIDE = 0.382  # of the samples: the golden section, so that steps of this size spread evenly over them


def _sample(visitor: Visitor) -> widgets.Slot:
    """The sample on show, counted from 1. It stays while the data do, so that two settings can be compared on it."""
    data = visitor.setup.data
    bound = widgets.slot(visitor.view, f"sample of {visitor.experiment.source.key}", 0)
    if not 1 <= bound.value <= len(data.matrix):
        bound.take(_measured_from(visitor, _typical(data.matrix)) + 1)
        return _sample(visitor)
    return bound


def _typical(matrix: Array) -> int:
    """Of a hundred or so samples, the one that is most like their mean."""
    stride = 1 + len(matrix) // 97
    some = np.nan_to_num(matrix[::stride, :: 1 + matrix.shape[1] // 1000])
    return stride * int(np.abs(some - some.mean(axis=0)).sum(axis=1).argmin())


def _measured_from(visitor: Visitor, first: int) -> int:
    """The next sample that is not blank, counted from 0."""
    matrix = visitor.setup.data.matrix
    order = (index % len(matrix) for index in range(first, first + len(matrix)))
    return next((index for index in order if (matrix[index] > 0).any()), 0)


def sample_picker(visitor: Visitor) -> None:
    count = len(visitor.setup.data.matrix)

    def another() -> None:
        bound = _sample(visitor)
        bound.take(_measured_from(visitor, bound.value + int(count * _STRIDE) // 2 * 2) + 1)

    if count > 1:
        widgets.button("Another sample", another, icon=":material/shuffle:", key="repeatable_sample")
        widgets.number(st.number_input, "Sample", _sample(visitor), 1, count, width=130, label_visibility="collapsed")


def _traces(player: Player, steps: int) -> dict[str, Figure]:
    experiment, truth = player.setup.experiment, player.setup.data.truth
    solver, noise = experiment.method.solver, player.run.model.noise if player.run else "single"
    values = {name: player.trace.get(name, np.zeros(0))[..., :steps] for name in ("objective", "sigma2", "kkt")}
    shaded = int(warmup(steps, experiment.settings.get("warmup"))) if solver.samples else 0
    title = "Noise variance" if solver.uses_priors and noise != "counts" else "Residual variance"
    title += ", in squared errors" if noise == "errors" else ""
    true_variance = truth.sigma2 if truth and truth.sigma2 and noise != "errors" else None
    figures = {
        "objective": traces.trace("Objective", traces.objective_name(noise), values["objective"], shaded),
        "sigma2": traces.trace(title, "σ²", values["sigma2"], shaded, true_variance),
    }
    if "kkt" in solver.traces:
        figures["kkt"] = traces.trace("Distance from a minimum", "KKT residual", values["kkt"])
    return figures


def _factors(player: Player, shown: Snapshot | None, sample: int) -> dict[str, Figure]:
    data, run = player.setup.data, player.run
    if shown is None or run is None:
        return {"bases": components.samples(data, aspect=1.0, most=20)}
    parts, weights = (
        naming.components(data, run.settings, shown.bases),
        shown.weights[sample].astype(float) * shown.peak,
    )
    name, title = data.sample_name(sample), f"the bases{playback.what_bases(player, shown)}"
    seen = run.model.observed_sample(data.matrix, sample)
    figures = rebuilt.equation(data, name, seen, weights, shown.bases.astype(float), parts, title)
    if data.map_shape:
        count = min(len(parts), components.MOST_SHOWN)
        maps = components.maps(data, shown.weights, parts, _MAPS_ASPECT, "Every pixel's weights: click to choose one")
        layout, (row, column) = (
            mosaic.Layout.of((count, *data.pixels.shape), _MAPS_ASPECT),
            np.argwhere(data.pixels == sample)[0],
        )
        figures["maps"] = saved_as(
            mosaic.marked(maps, layout, range(count), int(row), int(column)), "Maps of the weights"
        )
    return figures


def _grid(visitor: Visitor, lines: list[str]) -> str:
    """Twelve columns. The equation runs along the top, and the traces share the bottom left."""
    data, each = visitor.setup.data, 6 // len(lines)
    if data.image_shape:
        top, bottom = ["sample"] * 6 + ["bases"] * 6, [name for name in lines for _ in range(each)] + ["bases"] * 6
    else:
        top = ["sample"] * 5 + ["weights"] * 2 + ["bases"] * 5
        bottom = [name for name in lines for _ in range(each if data.map_shape else 2 * each)]
        bottom += ["maps"] * (12 - len(bottom))
    return " / ".join(map(" ".join, [top] * 5 + [bottom] * 4))


def live_view(visitor: Visitor, with_kkt: bool) -> None:
    player, data = visitor.player, visitor.setup.data
    lines = ["objective", "sigma2", *(["kkt"] if with_kkt else [])]
    sample = _sample(visitor).value - 1

    def draw(shown: Snapshot | None) -> dict[str, Figure]:
        drawn = _traces(player, shown.steps if shown else 0)
        return _factors(player, shown, sample) | {name: drawn[name] for name in lines}

    feed, height = playback.feed(player, draw), f"max(400px, 100vh - {295 if player.notes else 262}px)"
    board.live("fit", feed, _grid(visitor, lines), height, clickable=bool(data.map_shape))


def take_click(visitor: Visitor) -> None:
    """Show the pixel that was just clicked on a map."""
    data, count = visitor.setup.data, min(visitor.experiment["rank"], components.MOST_SHOWN)
    click = board.last_click("fit", ["maps"], "")
    if click and (pixel := components.pixel_at(data, click["x"], click["y"], count, _MAPS_ASPECT)) is not None:
        _sample(visitor).take(pixel + 1)
