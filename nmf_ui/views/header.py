"""The line above each page: which experiment this is, and the way back to earlier ones."""

import time

import streamlit as st

from nmf_ui import places, widgets
from nmf_ui.state import labels
from nmf_ui.state.history import Entry
from nmf_ui.state.visitor import Visitor
from nmf_ui.widgets import Slot, plain


def bar(visitor: Visitor) -> None:
    history, is_changing = visitor.history, visitor.pending is not None
    with st.container(horizontal=True, vertical_alignment="center", key="experiment"):
        st.caption("…" if is_changing else plain(labels.title(visitor.setup)), width="stretch")
        for label, action, moves in (("Undo", history.undo, history.undos), ("Redo", history.redo, history.redos)):
            style = {"key": f"repeatable_{label}", "icon": f":material/{label.lower()}:", "type": "tertiary"}
            widgets.button(label, action, None, disabled=is_changing or not moves, **style)
        with st.popover("History", icon=":material/history:", type="tertiary", disabled=is_changing):
            entries = {entry: plain(_described(entry)) for entry in reversed(history.listed)}
            with st.container(key="history"):
                widgets.choice(st.radio, "Go back to", Slot("entry", visitor.entry, history.go_to), entries)

        glossary()


def glossary() -> None:
    with st.popover("Glossary", icon=":material/menu_book:", type="tertiary"), st.container(key="glossary"):
        st.markdown(places.static("glossary.md"))


def _described(entry: Entry) -> str:
    player, results = entry.player, []
    if player and player.playing:
        results.append("running")
    elif player and player.steps:
        results.append(f"{'finished' if player.finished else 'paused'} at step {player.steps:,}")
    results += [f"a {study.noun} ({study.state})" for study in entry.studies]
    return f"#{entry.number} {labels.title(entry.setup)} — {', '.join(results) or 'not fitted'}"


def notices(visitor: Visitor) -> None:
    for notice in visitor.notices:
        show, icon = (st.error, ":material/error:") if notice.is_error else (st.warning, ":material/info:")
        show(plain(notice.text), icon=icon)
        notice.shown = notice.shown or time.monotonic()
