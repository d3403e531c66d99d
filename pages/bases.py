"""The components that a run found. Any basis, sample or pixel opens with a click."""

import streamlit as st

from nmf_ui import widgets
from nmf_ui.runtime import session
from nmf_ui.state.bands import Factor
from nmf_ui.views import amounts, bands, downloads, inspection, knowledge, noise, playback, results

visitor = session.visitor()
run = playback.require_result(visitor, "The bases")
if (standing := visitor.player.standing) and standing.caveat:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(standing.caveat, icon=":material/hourglass_top:")
        if standing.finishing:
            playback.finish_button(visitor)

knowledge.contradiction(visitor)

with st.container(horizontal=True, vertical_alignment="center"):
    views = inspection.views_of(run.data) | ({"amounts": "Amounts"} if any(run.amount_units) else {})
    views["residuals"] = "Residuals"
    view = widgets.choice(st.segmented_control, "View", widgets.slot(visitor.view, "bases view"), views)
    by_share = results.order_toggle(visitor) if view in ("all", "weights", "maps") else False
    if view == "all" and len(run.data.image_shape or ()) == 2:
        widgets.value(st.toggle, "Invert for print", widgets.slot(visitor.view, "inverted", False))
    st.markdown(f"Relative error {visitor.player.relative_error:.2%}", width="stretch")
    downloads.menu(visitor, by_share=by_share)

if view == "amounts":
    factor = Factor("amounts", bands.worked_out(visitor, run, visitor.view.get("level", downloads.LEVEL), 0))
    st.caption(f"With {factor.bands.outer.level:.0%} bands. The Uncertainty page explains them, and sets the level.")
    amounts.show(visitor, factor, bands.on_show(visitor, factor, by_share))
elif view == "residuals":
    noise.residuals(visitor, run)
else:
    inspection.show(visitor, run, view, by_share)
    results.matches(visitor)
if notes := visitor.player.notes:
    st.caption(widgets.plain(" ".join(notes)))
