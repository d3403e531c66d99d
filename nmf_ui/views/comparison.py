"""The Compare page's view of kept runs."""

import streamlit as st

from nmf_ui import board, places, widgets
from nmf_ui.charts import comparison, traces
from nmf_ui.views.keeping import keep, table_of
from nmf_ui.views.race import start_race
from nmf_ui.visitor import Visitor


def kept_runs(visitor: Visitor) -> None:
    player, names = visitor.player, [run.name for run in visitor.kept]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if names:
            visitor.view["compared"] = [name for name in visitor.view["compared"] if name in names]
            chosen = widgets.bound(st.multiselect, "Runs to compare", visitor.view, "compared", options=names)
            st.button(
                "Forget these",
                on_click=lambda: setattr(visitor, "kept", [k for k in visitor.kept if k.name not in chosen]),
            )
        if player.steps and not player.busy:
            st.button(
                "Keep the current run",
                type="secondary" if names else "primary",
                on_click=keep,
                args=[visitor, player],
            )
    if not names:
        st.info(
            "No run is kept yet. Keep runs from the Fit page to see them side by side, or let a race make two.",
            icon=":material/info:",
        )
        st.button("Race MU against Gibbs", type="primary", on_click=start_race, args=[visitor])
        st.page_link(places.page("fit"), label="Go to the Fit page", icon=":material/arrow_forward:")
    elif runs := [run for run in visitor.kept if run.name in chosen]:
        table_of(runs)
        board.show(
            "races",
            traces.progress([r.name for r in runs], [r.errors for r in runs], [r.seconds for r in runs]),
            height=300,
        )
        alike = [
            run
            for run in runs
            if run.data.image_shape == runs[0].data.image_shape and run.bases.shape[1] == runs[0].bases.shape[1]
        ]
        figures = comparison.matched_bases(runs[0].data, [run.name for run in alike], [run.bases for run in alike])
        across = 1 if runs[0].data.image_shape else min(len(figures), 3)
        board.show(
            "matched",
            figures,
            board.in_rows(list(figures), across),
            -(-len(figures) // across) * (170 if across == 1 else 280),
        )
        if len(alike) < len(runs):
            st.caption("Bases are matched only for runs on the same features as the first one.")
