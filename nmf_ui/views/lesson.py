"""One lesson on the Learn page."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from nmf_ui import board, engine, widgets
from nmf_ui.lessons import Lesson, Scene
from nmf_ui.state import address
from nmf_ui.state.screen import Frame
from nmf_ui.state.visitor import Change, Visitor


def show(visitor: Visitor, lesson: Lesson) -> None:
    values = visitor.view.setdefault(f"lesson {lesson.name}", {})
    with st.container(key="wide_pair"):
        words, figure = st.columns([4, 5], gap="medium")
    words.markdown(f"### {lesson.title}\n\n{lesson.text}")
    words.info(lesson.exercise, icon=":material/touch_app:")
    with figure, st.container(key="lesson_figure", gap="xsmall"):
        _controls(lesson, values)
        doing = "Compiling the solvers for this computer. That happens once." if engine.is_compiling() else "Loading…"
        if not engine.is_ready():
            job = visitor.summary("engine", None, lambda _: engine.wait())
            if not board.await_job("engine", job, doing):
                return
        arguments = values | _editors(lesson)
        _draw(lesson, lesson.module.scene(**arguments), str(arguments))
    # Not a queued action: a cell typed just before the click is known only once its table has been drawn.
    if words.button("Open this set-up on the Fit page", type="primary"):
        visitor.screen.presses.append(partial(_open, visitor, lesson.module.setup(**arguments)))
        st.rerun()


def _open(visitor: Visitor, query: dict[str, Any]) -> None:
    visitor.begin(Change("Opening the lesson's set-up…", partial(address.follow, query, None)))
    visitor.screen.destination = "fit"


def _controls(lesson: Lesson, values: dict[str, Any]) -> None:
    controls = lesson.module.CONTROLS
    across = len(controls) if len(controls) <= 4 else -(-len(controls) // 2)
    for start in range(0, len(controls), across):
        for column, spec in zip(st.columns(across), controls[start : start + across], strict=False):
            with column:
                widgets.control(spec, widgets.slot(values, spec.name, spec.default))


def _editors(lesson: Lesson) -> dict[str, Any]:
    """A small table to type into for each of the lesson's ``MATRICES``."""
    matrices, edited = getattr(lesson.module, "MATRICES", {}), {}
    for column, (name, (title, first)) in zip(st.columns(len(matrices) or 1), matrices.items(), strict=False):
        column.markdown(title)
        cells = {
            str(j + 1): st.column_config.NumberColumn(min_value=0, max_value=1000, required=True, width=44)
            for j in range(len(first[0]))
        }
        table = column.data_editor(
            dict(zip(cells, np.transpose(first).tolist(), strict=True)),
            key=f"{lesson.name}_{name}",
            column_config=cells,
            hide_index=True,
            row_height=28,
        )
        edited[name] = np.nan_to_num(np.array(list(table.values()), dtype=float).T)
    return edited


def _draw(lesson: Lesson, scene: Scene, subject: str) -> None:
    def frame(at: int | None) -> Frame:
        figures, caption = scene.draw(min(at or 0, scene.length - 1))
        return {"figures": figures, "status": caption, "length": scene.length if scene.film else None}

    board.live(
        f"lesson_{lesson.name}",
        frame,
        scene.rows,
        f"clamp(380px, 100vh - {scene.above}px, 55vw)",
        scene.columns,
        scene.film,
        subject,
    )
