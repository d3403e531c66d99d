"""Choose a method, press Play, and watch."""

import streamlit as st

from nmf_ui import places, session, widgets
from nmf_ui.views import downloads, equations, keeping, playback, settings

visitor = session.visitor()
player = visitor.player
player.wait_until_ready(0.2)
with st.sidebar:
    settings.sidebar(visitor)

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
    playback.buttons(visitor, player)
    st.space("stretch")
    equations.popover(player.options)
    st.button(
        "Keep",
        on_click=keeping.keep,
        args=[visitor, player],
        disabled=not player.steps or player.busy,
        help="Set this run aside for the Compare page.",
    )
    downloads.menu(player)

if player.error:
    st.error(widgets.plain(player.error), icon=":material/error:")
    st.page_link(places.page("data"), label="See or prepare the data", icon=":material/arrow_forward:")
else:
    playback.live_view(visitor, player)
    if player.options["method"] != "gibbs":
        visitor.view.setdefault("kkt", False)
        widgets.bound(
            st.toggle,
            "Also chart the KKT residual",
            visitor.view,
            "kkt",
            help="It is zero only where no entry can change to lower the cost.",
        )
    if player.run and player.run.notes:
        st.caption(widgets.plain(" ".join(player.run.notes)))
