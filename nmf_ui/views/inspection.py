"""The Bases page's linked views, and the controls that act on what is in focus."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core.analysis.ambiguity import Ambiguity
from nmf_core.analysis.inspection import highest
from nmf_core.naming import Component
from nmf_ui import board, widgets
from nmf_ui.charts.components import MOST_SHOWN, MOST_STACKED, indices
from nmf_ui.charts.figure import series_colour
from nmf_ui.inspector import choosers, details, maps
from nmf_ui.inspector.focus import Focus, Pane, Subject
from nmf_ui.state import changes
from nmf_ui.state.history import Entry
from nmf_ui.state.screen import Frame
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import downloads, results
from nmf_ui.views.bands import job_for
from nmf_ui.widgets import Slot

_HEIGHT = "max(420px, 100vh - 250px)"
_MOST_WORST, _MOST_MIXED = 12, 6  # samples in the list; components in a composite at first
_CLIPPED = {0.0: "Full range", 0.5: "Clip 0.5%", 2.0: "Clip 2%", 5.0: "Clip 5%"}


def views_of(data: nmf.Dataset) -> dict[str, str]:
    middle = {"weights": "Weights"} if data.image_shape else {"maps": "Maps"} if data.map_shape else {}
    return {"all": "Bases", **middle, "worst": "Worst fits"}


def show(visitor: Visitor, run: nmf.Run, view: str, by_share: bool) -> None:
    entry, left, right = visitor.entry, *st.columns([5, 4], vertical_alignment="center")
    with left, st.container(horizontal=True, vertical_alignment="center"):
        shown = results.page_of(visitor, run.components(by_share=by_share), MOST_SHOWN)
        subject = Subject.of(
            run, shown, is_inverted=bool(visitor.view.get("inverted")), ambiguity=_ambiguity(visitor, run)
        )
        entry.view.setdefault("focus", Focus(basis=shown[0].index))
        choose = {"all": _components, "weights": _weights, "maps": _maps, "worst": _worst}[view]
        panes = choose(visitor, run, subject)
    with right, st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
        _act_on_focus(visitor, subject)
    names = list(panes)
    rows, columns = f"{names[0]} focus / {names[-1]} detail", "5fr 4fr"
    if run.data.image_shape:
        rows, columns = f"{names[0]} focus detail", "4fr 3fr 3fr"
    elif len(names) == 2 and (view == "worst" or len(shown) > MOST_STACKED):
        rows, columns = "{0} {1} focus / {0} {1} detail".format(*names), "5fr 3fr 4fr"
    board.linked("inspector", _answering(entry, subject, panes), rows, _HEIGHT, columns, (view, indices(shown)))


def _answering(entry: Entry, subject: Subject, chosen_in: dict[str, Pane]) -> Callable[[Any], Frame]:
    """What the board calls with each click, outside any run of the script."""
    panes = dict(chosen_in)

    def frame(event: dict[str, Any] | None) -> Frame:
        if event and event.get("figure") in panes:
            entry.view["focus"] = panes[event["figure"]].after(entry.view["focus"], event)
        focus = entry.view["focus"]
        panes.update(details.panes(subject, focus))
        return {
            "status": details.status(subject, focus),
            "figures": {name: pane.figure for name, pane in panes.items()},
            "marks": {name: pane.marks(focus) for name, pane in panes.items()},
        }

    return frame


def _ambiguity(visitor: Visitor, run: nmf.Run) -> Ambiguity | None:
    """The bands if they are ready. The page is drawn again once they are."""
    level = visitor.view.get("level", downloads.LEVEL)
    job = job_for(visitor, run, level)
    return job.result.outer if job.result else None


def _hint(words: str) -> None:
    st.caption(f"{words} The arrow keys work too.", width="content")


def _components(visitor: Visitor, run: nmf.Run, subject: Subject) -> dict[str, Pane]:
    data = run.data
    _hint(f"Click a basis{' or a pixel' if data.map_shape else '' if data.image_shape else ' or a sample'}.")
    if data.image_shape:
        return {"bases": choosers.bases(subject)}
    if len(subject.shown) > MOST_STACKED and not data.map_shape:  # So many lines would hide each other.
        return {"bases": choosers.bases(subject), "weights": choosers.weights_table(subject)}
    weights = maps.small(subject) if data.map_shape else choosers.profiles(subject, run.runs, run.settings.unimodal)
    return {"bases": choosers.bases(subject), "weights": weights}


def _weights(visitor: Visitor, run: nmf.Run, subject: Subject) -> dict[str, Pane]:
    _hint("Click a cell for its sample.")
    return {"weights": choosers.weights_table(subject)}


def _maps(visitor: Visitor, run: nmf.Run, subject: Subject) -> dict[str, Pane]:
    offered: dict[Any, str] = (
        {"all": "Composite", **{part.index: part.name for part in subject.shown}}
        if subject.shown[1:]
        else {subject.shown[0].index: subject.shown[0].name}
    )
    hidden: dict[str, Any] = {"label_visibility": "collapsed"}
    which = widgets.choice(st.selectbox, "Map", widgets.slot(visitor.entry.view, "map"), offered, width=170, **hidden)
    clipped = widgets.choice(
        st.selectbox, "Contrast", widgets.slot(visitor.view, "clipped", 0.5), _CLIPPED, width=130, **hidden
    )
    parts: Sequence[Component] = [subject.parts[which]] if which != "all" else subject.shown[:_MOST_MIXED]
    if which == "all":
        with st.popover("Components"):
            bound = widgets.slot(visitor.entry.view, "composite", indices(parts))
            mixed = widgets.several("Components in the composite", bound, {p.index: p.label for p in subject.parts})
        parts = [subject.parts[k] for k in mixed] or parts
    st.caption(
        "Click, or drag a region.", width="content", help="The arrow keys move on, and with Shift they mark a region."
    )
    return {"map": maps.of_components(subject, parts, clipped)}


def _worst(visitor: Visitor, run: nmf.Run, subject: Subject) -> dict[str, Pane]:
    with visitor.player.lock:
        misfits = run.misfits
    worst, noun = highest(misfits, _MOST_WORST), "pixels" if run.data.map_shape else "samples"
    if visitor.entry.view.setdefault("has seen the worst", False) is False and len(worst):
        visitor.entry.view |= {"has seen the worst": True, "focus": visitor.entry.view["focus"].at("sample", worst[0])}
    if (most := min(len(worst), len(misfits) - run.settings.rank)) > 0:
        count = widgets.slot(visitor.entry.view, "how many of the worst", 1)
        st.markdown(f"The worst {noun}:", width="content")
        widgets.number(st.number_input, "How many", count, 1, most, width=120, label_visibility="collapsed")

        def exclude() -> None:
            chosen = worst[: min(entry.view["how many of the worst"], most)]
            _exclude(visitor, entry, {"step": "drop_samples", "indices": chosen.tolist()})

        entry = visitor.entry
        widgets.button("Exclude that many and refit", exclude)
    measure = "Typical residual" + (", in σ" if run.model.noise in ("errors", "counts") else "")
    title = f"The worst-fitting {noun}, worst first"
    panes = {"worst": choosers.samples(subject, title, worst, misfits, measure, 1.0, series_colour(1))}
    return (
        {"map": maps.single(subject, "Residual map", misfits, measure, 0.1), **panes} if run.data.map_shape else panes
    )


def _exclude(visitor: Visitor, entry: Entry, step: dict[str, Any]) -> None:
    if entry is visitor.entry:  # A double click must not also exclude from the next result.
        visitor.change(
            "Excluding…", changes.add_step, step, nbytes=entry.setup.data.matrix.nbytes, play=True, hurried=True
        )


def _exclude_focus(visitor: Visitor, entry: Entry, is_region: bool) -> None:
    """The charts answer a click before the buttons are drawn again, so this takes what the charts show."""
    focus = entry.view["focus"]
    if is_region and focus.region:
        _exclude(
            visitor, entry, {"step": "mask_region", "rows": list(focus.region[0]), "columns": list(focus.region[1])}
        )
    elif not is_region and not focus.region and focus.on == "sample":
        _exclude(visitor, entry, {"step": "drop_samples", "indices": [focus.sample]})


def _act_on_focus(visitor: Visitor, subject: Subject) -> None:
    entry, focus = visitor.entry, visitor.entry.view["focus"]
    exclude = partial(_exclude_focus, visitor, entry, bool(focus.region))
    if focus.region:
        widgets.button("Exclude this region and refit", exclude)
        widgets.button(
            "Clear", lambda: entry.view.update(focus=replace(entry.view["focus"], region=None)), type="tertiary"
        )
    elif focus.on == "sample":
        label = f"Exclude this {'pixel' if subject.data.map_shape else 'sample'} and refit"
        widgets.button(label, exclude, disabled=bool(np.isnan(subject.data.matrix[focus.sample]).all()))
    else:
        part, names = subject.parts[focus.basis], visitor.player.names
        bound = Slot(f"name of {part.index}", names.get(part.index, ""), partial(visitor.rename, entry, part.index))
        st.markdown(f"Name of component {part.index + 1}", width="content")
        hint = part.nickname or "Type a name, and press Enter"
        widgets.value(
            st.text_input, "Name", bound, placeholder=hint, max_chars=60, width=250, label_visibility="collapsed"
        )
