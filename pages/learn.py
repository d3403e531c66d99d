"""Lessons: a text beside a figure that answers to your hand."""

import streamlit as st

from nmf_ui import lessons, session, widgets
from nmf_ui.views import lesson as view

visitor = session.visitor()
every = lessons.catalogue()
asked = st.query_params.get("lesson")
if asked in every:
    visitor.view["lesson"] = asked
elif asked:
    st.warning("The address names an unknown lesson. Choose one from the list.", icon=":material/info:")


def link() -> None:
    st.query_params["lesson"] = visitor.view["lesson"]


with st.sidebar:
    titles = {name: f"{number}\\. {lesson.title}" for number, (name, lesson) in enumerate(every.items(), 1)}
    chosen = widgets.choose(st.radio, "Lessons", visitor.view, "lesson", titles, then=link)
if asked != chosen:
    link()
view.show(visitor, every[chosen])
