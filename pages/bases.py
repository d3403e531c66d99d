"""The components that a run found, and how they add up to a sample."""

import streamlit as st

from nmf_core.analysis.comparison import relative_error
from nmf_ui import session, widgets
from nmf_ui.controls import METHODS
from nmf_ui.views import downloads, playback, results

visitor = session.visitor()
player, run = playback.require_result(visitor, "The bases")

with st.container(horizontal=True, vertical_alignment="center"):
    view = widgets.choose(
        st.segmented_control,
        "View",
        visitor.view,
        "bases view",
        {"all": "Components", "one": "Build up one sample"},
    )
    error = relative_error(run.data.matrix, run.weights, run.bases)
    st.markdown(
        f"{widgets.plain(run.data.name)} · {METHODS[run.settings.method]} · rank {run.settings.rank} · "
        f"relative error {error:.2%}" + f" · paused at step {run.steps:,}" * (not run.finished)
    )
    downloads.menu(player)

if view == "all":
    results.overview(run)
else:
    results.one_sample(visitor, run)
if run.notes:
    st.caption(widgets.plain(" ".join(run.notes)))
