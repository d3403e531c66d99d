"""The sections of the Bases page."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core import naming
from nmf_core.naming import Component
from nmf_ui import board, widgets
from nmf_ui.charts import components
from nmf_ui.charts.figure import Figure, swatch
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.state.visitor import Visitor

FULL = "max(420px, 100vh - 215px)"
_MOST_MATCHES = 10
_MOST_LISTED = 2000  # samples in a list to choose from


def order_toggle(visitor: Visitor) -> bool:
    hint = "Sorts the components by their share of the signal, here and in this page's downloads."
    return bool(widgets.value(st.toggle, "Largest first", widgets.slot(visitor.view, "by share", False), help=hint))


def page_of(visitor: Visitor, parts: Sequence[Component], size: int) -> Sequence[Component]:
    """``size`` components at a time, with a choice of which if there are more."""
    if len(parts) <= size:
        return parts
    pages = {start: _numbers(parts[start : start + size]) for start in range(0, len(parts), size)}
    chosen = widgets.slot(visitor.entry.view, f"components, {size} a page")
    first = widgets.choice(st.selectbox, f"Components ({len(parts)} in all)", chosen, pages, width=220)
    return parts[first : first + size]


def _numbers(parts: Sequence[Component]) -> str:
    numbers = [part.index + 1 for part in parts]
    is_a_range = len(numbers) > 4 and numbers == list(range(numbers[0], numbers[-1] + 1))
    return f"{numbers[0]} to {numbers[-1]}" if is_a_range else ", ".join(map(str, numbers))


def overview(run: nmf.Run, parts: Sequence[Component]) -> None:
    data, bases, shares = run.data, run.bases, run.shares
    paired = [(part, part.reference) for part in parts if part.reference and part.reference.angle]
    figures: dict[str, Figure] = {"shares": components.shares(shares, parts)}
    amounts = run.amounts if all(run.amount_units) else None
    values, noun = (run.weights, "Weight") if amounts is None else (amounts, "Amount")
    if data.map_shape:
        figures["weights"] = components.maps(data, values, parts, 1.5)
    else:
        chart = components.weights(data, values, parts, noun, run.settings.unimodal)
        figures["weights"] = components.with_runs(chart, components.sample_axis(data)[0], *run.runs)
    left = ["bases"]
    if data.image_shape:
        figures["bases"] = components.bases(
            data, bases, parts, shares, "Bases, with their shares", 2.6 if paired else 1.3
        )
        if paired:
            tiles = components.as_images(data, np.array([reference.basis for _, reference in paired]))
            labels = [swatch(part.index, f"{part.index + 1} · {reference.angle:.1f}°") for part, reference in paired]
            source = "the truth" if run.settings.known is None else "its known basis"
            figures["truth"] = mosaic(f"For each, {source} and the angle to it", tiles, labels, 2.6)
            left.append("truth")
    elif len(parts) <= 4:
        left = [f"basis{part.index}" for part in parts]
        for name, part in zip(left, parts, strict=True):
            figures[name] = components.basis(data, bases[part.index], part, shares[part.index])
    else:
        figures["bases"] = components.bases(data, bases, parts)
    rows = " / ".join(f"{left[i * len(left) // 12]} {'weights' if i < 7 else 'shares'}" for i in range(12))
    board.show("overview", figures, rows, FULL, "3fr 2fr", subject=components.indices(parts))
    if paired and "bases" in figures and not data.image_shape:
        angles = (f"{part.name} is {reference.angle:.1f}° from {reference.name}" for part, reference in paired)
        st.caption(widgets.plain("; ".join(angles) + "."))


def matches(visitor: Visitor) -> None:
    """Where only some of the known spectra are used: how they rank."""
    if not (run := visitor.player.result) or run.settings.use_only is None or not run.matches:
        return
    for note in (note for note in visitor.player.notes if "unexplained" in note):
        st.warning(note, icon=":material/warning:")
    best = [each for place, each in enumerate(run.matches) if place < _MOST_MATCHES or each.is_used]
    lines = [f"1. {widgets.plain(each.name)}: {each.share:.1%}" + " **(used)**" * each.is_used for each in best]
    st.markdown("\n".join(["**Best matches,** by their share of the signal when all are fitted together", *lines]))


def one_sample(visitor: Visitor, run: nmf.Run) -> None:
    data, rank, view = run.data, run.settings.rank, visitor.entry.view
    first, second = st.columns([1, 3], gap="large")
    with first:
        sample = widgets.slot(view, "sample", 0)
        if len(data.matrix) <= _MOST_LISTED:
            index = widgets.choice(st.selectbox, "Sample", sample, dict(enumerate(naming.samples(data))))
        else:
            place = sample.through(sample.value + 1, lambda number: number - 1)
            index = widgets.number(st.number_input, "Sample, by its place in the data", place, 1, len(data.matrix)) - 1
    with second:
        count = widgets.number(st.slider, "Parts added, largest first", widgets.slot(view, "parts", rank), 1, rank)
    figures = components.build_up(data, index, run.weights[index], run.bases, run.components(), count)
    rows = "whole parts / rest parts" if data.image_shape else "whole / whole / rest"
    board.show("sample", figures, rows, "max(400px, 100vh - 265px)", "2fr 3fr" if data.image_shape else "")
