"""Choose a method, press Play, and watch."""

import streamlit as st

from nmf_ui import places, widgets
from nmf_ui.runtime import session
from nmf_ui.views import downloads, equations, knowledge, playback, settings, watching

visitor = session.visitor()
with st.sidebar:
    settings.sidebar(visitor)

if knowledge.refusal(visitor):
    st.stop()

player = visitor.player
player.wait_until_ready(0.2)
if not player.playing:
    player.job.wait(0.2)  # a step or a pause is usually over by then, which saves drawing the page twice

watching.take_click(visitor)
with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="playback"):
    playback.buttons(visitor)
    st.space("stretch")
    watching.sample_picker(visitor)

is_sampler, kkt = visitor.experiment.method.samples, widgets.slot(visitor.view, "kkt", False)
if player.error:
    st.error(widgets.plain(player.error), icon=":material/error:")
    st.page_link(places.page("data"), label="See or prepare the data", icon=":material/arrow_forward:")
else:
    knowledge.contradiction(visitor)
    watching.live_view(visitor, with_kkt=kkt.value and not is_sampler)

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
    if player.finished and player.standing and player.standing.finishing:
        playback.finish_button(visitor)
    if not is_sampler:
        hint = "The Karush–Kuhn–Tucker (KKT) residual is zero only where no entry can change to lower the cost."
        widgets.value(st.toggle, "Chart the distance from a minimum", kkt, help=hint)
    st.space("stretch")
    equations.popover(visitor.experiment.method, player.run.model if player.run else None)
    playback.keep_button(visitor, "Keep to compare")
    downloads.menu(visitor)
if player.notes:
    st.caption(widgets.plain(" ".join(player.notes)))
