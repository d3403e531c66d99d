"""The components that a run found, and how they add up to a sample."""

import streamlit as st

from nmf_ui import widgets
from nmf_ui.charts.components import MOST_SHOWN
from nmf_ui.runtime import session
from nmf_ui.state.bands import Factor
from nmf_ui.state.labels import counted
from nmf_ui.views import amounts, bands, downloads, knowledge, noise, playback, results

VIEWS = {"all": "Components", "amounts": "Amounts", "one": "Build up one sample", "residuals": "Residuals"}

visitor = session.visitor()
run = playback.require_result(visitor, "The bases")
if (standing := visitor.player.standing) and standing.caveat:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(standing.caveat, icon=":material/hourglass_top:")
        if standing.finishing:
            playback.finish_button(visitor)

knowledge.contradiction(visitor)

with st.container(horizontal=True, vertical_alignment="center"):
    views = {name: label for name, label in VIEWS.items() if name != "amounts" or any(run.amount_units)}
    view = widgets.choice(st.segmented_control, "View", widgets.slot(visitor.view, "bases view"), views)
    by_share = results.order_toggle(visitor) if view == "all" else False
    st.markdown(f"Relative error {run.relative_error:.2%} after {counted(run.steps, 'step')}", width="stretch")
    downloads.menu(visitor, by_share=by_share)

if view == "all":
    results.overview(run, results.page_of(visitor, run.components(by_share=by_share), MOST_SHOWN))
    results.matches(visitor)
elif view == "amounts":
    factor = Factor("amounts", bands.worked_out(visitor, run, visitor.view.get("level", downloads.LEVEL), 0))
    st.caption(f"With {factor.bands.outer.level:.0%} bands. The Uncertainty page explains them, and sets the level.")
    amounts.show(visitor, factor, bands.on_show(visitor, factor, by_share))
elif view == "residuals":
    noise.residuals(visitor, run)
else:
    results.one_sample(visitor, run)
if notes := visitor.player.notes:
    st.caption(widgets.plain(" ".join(notes)))
