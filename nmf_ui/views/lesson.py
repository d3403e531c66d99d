"""One lesson on the Learn page."""

from typing import Any

import numpy as np
import streamlit as st

from nmf_ui import address, board, engine, places, widgets
from nmf_ui.lessons import Lesson, Scene
from nmf_ui.visitor import Frame, Visitor


def show(visitor: Visitor, lesson: Lesson) -> None:
    values = visitor.view.setdefault(f"lesson {lesson.name}", {})
    with st.container(key="wide_pair"):
        words, figure = st.columns([4, 5], gap="medium")
    words.markdown(f"### {lesson.title}\n\n{lesson.text}")
    with figure, st.container(key="lesson_figure", gap="xsmall"):
        _controls(lesson, values)
        with st.spinner(
            "Compiling the solvers for this computer. That happens once." if engine.is_compiling() else "Loading…"
        ):
            engine.wait()
        arguments = values | _editors(lesson)
        scene = lesson.module.scene(**arguments)
        _draw(visitor, lesson, scene)
    with words:
        st.info(lesson.exercise, icon=":material/touch_app:")
        if st.button("Open this set-up on the Fit page", type="primary"):
            setup = lesson.module.setup(**arguments)
            address.follow(visitor, setup, setup.pop("matrix", None))
            st.switch_page(places.page("fit"))


def _controls(lesson: Lesson, values: dict[str, Any]) -> None:
    controls = lesson.module.CONTROLS
    across = len(controls) if len(controls) <= 4 else -(-len(controls) // 2)
    for start in range(0, len(controls), across):
        for column, spec in zip(st.columns(across), controls[start : start + across], strict=False):
            with column:
                widgets.control(spec, values, key=f"{lesson.name}_{spec.name}")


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


def _draw(visitor: Visitor, lesson: Lesson, scene: Scene) -> None:
    def frame(at: int | None) -> Frame:
        figures, caption = scene.draw(min(at or 0, scene.length - 1))
        return {"figures": figures, "status": caption, "length": scene.length if scene.film else None}

    board.live(
        f"lesson_{lesson.name}",
        visitor,
        frame,
        scene.rows,
        f"clamp(380px, 100vh - {scene.above}px, 55vw)",
        scene.columns,
        scene.film,
    )
