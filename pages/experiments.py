"""The classic experiments: two sentences, a few controls and a figure each."""

import streamlit as st

from nmf_ui import lessons, widgets
from nmf_ui.runtime import session
from nmf_ui.views import header, repair
from nmf_ui.views import lesson as view

visitor, every = session.visitor(), lessons.catalogue("experiments")
with st.container(horizontal=True, vertical_alignment="center", key="experiment_tabs"):
    titles = {name: each.title for name, each in every.items()}
    chosen = every[
        widgets.choice(st.segmented_control, "View", widgets.slot(visitor.view, "experiment"), titles, wrap=True)
    ]
    st.space("stretch")
    header.glossary()
st.markdown(chosen.text)
with st.container(key="experiment_figure", gap="xsmall"):
    if chosen.name == "repair":
        repair.show(visitor, chosen)
    else:
        view.controls(visitor, chosen)
        scene = view.figure(visitor, chosen)
        with st.container(horizontal=True):
            view.links(visitor, scene)
