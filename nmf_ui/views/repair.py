"""The experiment of damage and repair, which alone takes a brush and the user's own pictures."""

from functools import partial
from typing import Any

import streamlit as st

from nmf_ui import board, widgets
from nmf_ui.experiments import repair
from nmf_ui.experiments.restoring import SUITABLE, Album
from nmf_ui.lessons import Lesson
from nmf_ui.state import teaching
from nmf_ui.state.screen import Frame
from nmf_ui.state.sources import File, Upload
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import lesson as view
from nmf_ui.views import sources


def _album(visitor: Visitor) -> Album | None:
    """The built-in faces, or the tab's present data if they are pictures of the user's and the user wants them."""
    data = visitor.setup.data
    if not Album.can_hold(data) or visitor.entry not in visitor.history.uploads:
        return repair.faces()
    offered = {True: f"Yours: {data.name}", False: "Built-in faces"}
    if not widgets.choice(st.selectbox, "Pictures", widgets.slot(visitor.entry.view, "repairs own"), offered):
        return repair.faces()
    job = visitor.summary("album", None, lambda _: Album.of(data), follows_run=False)
    return job.result if board.await_job("album", job, "Reducing your pictures…", 2) else None


def _uploader(visitor: Visitor, values: dict[str, Any]) -> None:
    def take(files: tuple[File, ...]) -> None:
        values["paint"] = ""
        visitor.read(sources.reading_of(visitor, Upload(files), page="experiments"))

    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.uploader("Your own pictures: one, or many of one kind", take)
        words = "They become this tab's data, and are reduced for this experiment."
        is_refused = visitor.entry in visitor.history.uploads and not Album.can_hold(visitor.setup.data)
        st.caption(f"The faces are shown, since your present data are not {SUITABLE}." if is_refused else words)


def show(visitor: Visitor, lesson: Lesson) -> None:
    values = teaching.values(visitor, lesson)
    with st.container(horizontal=True, vertical_alignment="bottom", key="lesson_controls"):
        if (album := _album(visitor)) is None:
            return
        values["picture"] = min(values["picture"], len(album.pictures))
        widgets.number(st.number_input, "Picture", widgets.slot(values, "picture"), 1, len(album.pictures))
        for spec in (repair.HIDDEN, repair.NOISE):
            widgets.control(spec, widgets.slot(values, spec.name))
        widgets.button("Wipe off the paint", partial(values.update, paint=""), disabled=not values["paint"])

    def answer(event: dict[str, Any] | None) -> Frame:
        if event and "stroke" in event:
            values["paint"] = repair.painted(values["paint"], event["stroke"], album.pictures.shape[1:3])
        figures, caption = repair.scene(**values, album=album).draw(0)
        return {"figures": figures, "status": caption}

    if scene := view.worked_out(visitor, (album, dict(values)), partial(repair.scene, **values, album=album)):
        board.linked("repair", answer, scene.rows, view.height(scene), "", subject=id(album), painted="damaged")
    _uploader(visitor, values)
