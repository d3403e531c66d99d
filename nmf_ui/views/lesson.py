"""The pieces of a lesson or a classic experiment: its controls, its figure, and where it leads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_ui import board, engine, widgets
from nmf_ui.controls import Control, in_words
from nmf_ui.lessons import Lesson, Link, Scene, catalogue
from nmf_ui.state import address, teaching
from nmf_ui.state.screen import Frame
from nmf_ui.state.visitor import Change, Visitor
from nmf_ui.views import header

_PATIENCE = 1.5  # seconds that a figure may take before it gives way to a progress bar


def heading(lesson: Lesson) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.subheader(lesson.title, anchor=False)
        header.glossary()


def _tables_of(lesson: Lesson) -> dict[str, list[list[Control]]]:
    return getattr(lesson.module, "TABLES", {})


def controls(visitor: Visitor, lesson: Lesson) -> None:
    cells = [cell for table in _tables_of(lesson).values() for row in table for cell in row]
    with st.container(horizontal=True, vertical_alignment="bottom", key="lesson_controls"):
        for spec in (spec for spec in lesson.module.CONTROLS if spec not in cells):
            widgets.control(spec, widgets.slot(teaching.values(visitor, lesson), spec.name))


def _typed(cell: Control, text: str) -> float:
    try:
        return float(cell.parse(text.replace(",", "."))) + 0.0  # and so not −0
    except ValueError:
        raise nmf.InputError("“{}” takes a number from {:g} to {:g}.".format(cell.label, *cell.span)) from None


def tables(visitor: Visitor, lesson: Lesson) -> None:
    """A small table to type into for each of the lesson's ``TABLES``."""
    values = teaching.values(visitor, lesson)
    with st.container(horizontal=True, gap="medium"):
        for number, (title, rows) in enumerate(_tables_of(lesson).items()):
            with st.container(width="content", key=f"cells_{len(rows[0])}_{number}"):  # page.css makes it a grid
                st.markdown(title)
                for cell in (cell for row in rows for cell in row):
                    bound = widgets.slot(values, cell.name).through(in_words(values[cell.name]), partial(_typed, cell))
                    widgets.value(st.text_input, cell.label, bound, label_visibility="collapsed")


def worked_out(visitor: Visitor, about: object, work: Callable[[], Any]) -> Any:
    """What ``work`` gives, or None while the page shows that it is under way."""
    doing = "Compiling the solvers for this computer. That happens once." if engine.is_compiling() else "Working…"

    def once_ready(_job: object) -> Any:
        engine.wait()
        return work()

    job = visitor.summary("scene", about, once_ready, follows_run=False)
    return job.result if board.await_job("scene", job, doing, _PATIENCE) else None


def height(scene: Scene) -> str:
    return f"clamp(340px, 100vh - {scene.above}px, 55vw)"


def figure(visitor: Visitor, lesson: Lesson) -> Scene | None:
    values = dict(teaching.values(visitor, lesson))
    scene: Scene | None = worked_out(visitor, (lesson, values), partial(lesson.module.scene, **values))
    if scene is None:
        return None

    def frame(at: int | None) -> Frame:
        figures, caption = scene.draw(min(at or 0, scene.length - 1))
        return {"figures": figures, "status": caption, "length": scene.length if scene.film else None}

    board.live(f"{lesson.kind}_{lesson.name}", frame, scene.rows, height(scene), film=scene.film, subject=values)
    return scene


def links(visitor: Visitor, scene: Scene | None) -> None:
    def open_link(link: Link) -> None:
        visitor.begin(Change("Opening the set-up…", partial(address.follow, link, None), play=True))

    for label, link in scene.links.items() if scene else ():
        widgets.button(label, partial(open_link, link), "fit")


def onward(visitor: Visitor, lesson: Lesson) -> None:
    """A phone hides the list of lessons, so each one leads to the next."""
    names = list(catalogue())
    if later := names[names.index(lesson.name) + 1 :]:
        widgets.button("Next lesson", partial(visitor.view.update, lesson=later[0]), key="next_lesson", type="primary")
    else:
        widgets.button("On to the experiments", then_go_to="experiments", type="primary")
