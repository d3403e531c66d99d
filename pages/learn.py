"""Lessons: a text beside a figure that answers to your hand."""

import streamlit as st

from nmf_ui import lessons, session, widgets
from nmf_ui.views import lesson as view

visitor = session.visitor()
every = lessons.catalogue()
asked = st.query_params.get("lesson")
if asked and not st.session_state.pop("lesson chosen", False):
    if asked not in every:
        visitor.messages.append("The address names an unknown lesson, so the first one is shown.")
    visitor.view["lesson"] = asked

with st.sidebar:
    titles = {name: f"{number}\\. {lesson.title}" for number, (name, lesson) in enumerate(every.items(), 1)}
    visitor.lesson = widgets.choose(
        st.radio,
        "Lessons",
        visitor.view,
        "lesson",
        titles,
        then=lambda: st.session_state.update({"lesson chosen": True}),
    )

view.show(visitor, every[visitor.lesson])
