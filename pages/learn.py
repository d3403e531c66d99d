"""Lessons: a text beside a figure that answers to your hand."""

import streamlit as st

from nmf_ui import lessons, widgets
from nmf_ui.runtime import session
from nmf_ui.views import lesson as view

visitor, every = session.visitor(), lessons.catalogue()
with st.sidebar:
    titles = {name: f"{number}\\. {lesson.title}" for number, (name, lesson) in enumerate(every.items(), 1)}
    chosen = widgets.choice(st.radio, "Lessons", widgets.slot(visitor.view, "lesson"), titles)
view.show(visitor, every[chosen])
