"""The sections of the Bases page."""

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui import board, widgets
from nmf_ui.charts import components
from nmf_ui.charts.figure import Figure, text
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.kept import references
from nmf_ui.visitor import Visitor

FULL = "max(420px, 100vh - 190px)"


def by_share(run: nmf.Run) -> list[int]:
    return np.argsort(-run.shares, kind="stable").tolist()


def matches(run: nmf.Run, bases: Array) -> dict[int, tuple[int, Array, float]]:
    """For each component that has a reference: that one's index, the reference itself and the angle to it."""
    reference = references(run.data, run.settings)
    if reference is None:
        return {}
    return {
        int(k): (int(i), reference[i], float(angle)) for i, k, angle in zip(*nmf.match(bases, reference), strict=True)
    }


def _reference_name(run: nmf.Run, index: int) -> str:
    names = run.settings.known_names
    return text(names[index], 24) if names else "the truth" if run.settings.known is None else "its reference"


def overview(run: nmf.Run) -> None:
    data, order, shares, matched = run.data, by_share(run), run.shares, matches(run, run.bases)
    source = "the truth" if run.settings.known is None else "its reference"
    figures: dict[str, Figure] = {"shares": components.shares(shares, order)}
    figures["weights"] = (
        components.maps(data, run.weights, order, aspect=1.5)
        if data.map_shape
        else components.weights(data, run.weights, order)
    )
    left = ["bases"]
    if data.image_shape:
        figures["bases"] = components.bases(
            data, run.bases, order, shares, "Bases, with their shares", 2.6 if matched else 1.3
        )
        if found := [k for k in order if k in matched]:
            tiles, labels = (
                np.array([matched[k][1] for k in found]),
                [components.swatch(k, f"{matched[k][2]:.1f}°") for k in found],
            )
            figures["truth"] = mosaic(
                f"For each, {source} and the angle to it", components.as_images(data, tiles), labels, 2.6
            )
            left.append("truth")
    elif len(order) <= 4:
        left = [f"basis{k}" for k in order]
        for name, k in zip(left, order, strict=True):
            angle = (
                f" · {matched[k][2]:.1f}° from {_reference_name(run, matched[k][0])} (dotted)" if k in matched else ""
            )
            figures[name] = components.basis(
                data,
                run.bases[k],
                k,
                f"Component {k + 1} · {shares[k]:.0%}{angle}",
                matched[k][1] if k in matched else None,
            )
    else:
        figures["bases"] = components.bases(data, run.bases, order, reference=references(data, run.settings))
    rows = " / ".join(f"{left[i * len(left) // 12]} {'weights' if i < 7 else 'shares'}" for i in range(12))
    board.show("overview", figures, rows, FULL, "3fr 2fr")
    if matched and "bases" in figures and not data.image_shape:
        st.caption(
            f"Angle to {source}: "
            + "; ".join(f"component {k + 1}, {matched[k][2]:.1f}°" for k in sorted(matched))
            + "."
        )


def one_sample(visitor: Visitor, run: nmf.Run) -> None:
    data, rank = run.data, run.settings.rank
    first, second = st.columns([1, 3], gap="large")
    with first:
        index = widgets.number(st.number_input, "Sample", visitor.view, "sample", 1, len(data.matrix), 1) - 1
    with second:
        count = widgets.number(st.slider, "Parts added, largest first", visitor.view, f"parts of {rank}", 1, rank, rank)
    figures = components.build_up(data, index, run.weights[index], run.bases, count)
    rows = "whole parts / rest parts" if data.image_shape else "whole / whole / rest"
    board.show("sample", figures, rows, "max(400px, 100vh - 240px)", "2fr 3fr" if data.image_shape else "")
