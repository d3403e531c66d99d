"""Which rank scan, search or race to show: only one that the present experiment would give again."""

from functools import partial
from typing import Any

import streamlit as st

from nmf_ui import widgets
from nmf_ui.state import labels
from nmf_ui.state.studies import Study
from nmf_ui.state.visitor import Visitor
from nmf_ui.widgets import plain


def applicable[S: Study](visitor: Visitor, kind: type[S]) -> list[S]:
    """Newest first."""
    return [study for study in reversed(visitor.studies(kind)) if study.applies_to(visitor.setup)]


def chosen[S: Study](visitor: Visitor, kind: type[S], **options: Any) -> S | None:
    """The newest, with a list of the others if there are any. A new one becomes the choice."""
    found = applicable(visitor, kind)
    if len(found) < 2:
        return next(iter(found), None)
    names = {study.jobs[0].number: f"{len(found) - i}. ({study.state}) {study}" for i, study in enumerate(found)}
    bound = widgets.slot(visitor.view, f"{kind.noun} up to {max(names)}")
    number = widgets.choice(st.selectbox, f"The {kind.noun} to show", bound, names, width=300, **options)
    return found[list(names).index(number)]


def point_to_earlier[S: Study](visitor: Visitor, kind: type[S]) -> None:
    """Where none applies: say what the latest was made with, and offer the way back to it."""
    if not (every := visitor.studies(kind)):
        return
    study = every[-1]
    entry = next(entry for entry in visitor.history.entries if study in entry.studies)
    was = "; ".join(labels.differences(study.setup, visitor.setup)) or "other data or known spectra"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(f"The last {kind.noun} is not shown, since it was made with {was}."), width="content")
        widgets.button("Go back to it", partial(visitor.history.go_to, entry))


def say_if_unfinished(study: Study, reached: str) -> None:
    if study.state == "failed":
        st.error(plain(f"The {study.noun} failed {reached}. {study.error}"), icon=":material/error:")
    elif study.state == "stopped":
        st.warning(f"The {study.noun} was stopped {reached}.", icon=":material/stop_circle:")
