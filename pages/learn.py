"""Lessons: a text beside a figure that answers to your hand."""

import streamlit as st

from nmf_ui import lessons, widgets
from nmf_ui.runtime import session
from nmf_ui.views import lesson as view

visitor, every = session.visitor(), lessons.catalogue()
with st.sidebar, st.container(key="contents"):
    titles = {name: f"{number}\\. {lesson.title}" for number, (name, lesson) in enumerate(every.items(), 1)}
    lesson = every[widgets.choice(st.radio, "Lessons", widgets.slot(visitor.view, "lesson"), titles)]

with st.container(key="wide_pair"):
    words, figure = st.columns([4, 5], gap="medium")
with words:
    view.heading(lesson)
    st.markdown(lesson.text)
    st.info(lesson.exercise, icon=":material/touch_app:")
with figure, st.container(key="lesson_figure", gap="xsmall"):
    view.controls(visitor, lesson)
    scene = view.figure(visitor, lesson)
    view.tables(visitor, lesson)
with words, st.container(horizontal=True):
    view.links(visitor, scene)
    view.onward(visitor, lesson)
