"""The buttons that drive a run, and what every live view of one needs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core import naming
from nmf_core.dataset import Array
from nmf_ui import board, engine, places, widgets
from nmf_ui.charts import components
from nmf_ui.charts.comparison import order_like
from nmf_ui.charts.figure import Figure
from nmf_ui.runtime.player import Player, Snapshot
from nmf_ui.state.screen import Feed, Frame
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import knowledge


def buttons(visitor: Visitor) -> None:
    player = visitor.player
    playing, finished = player.playing, player.finished
    widgets.button("Play", visitor.play, type="primary", icon=":material/play_arrow:", disabled=playing)
    widgets.button("Pause", visitor.pause, icon=":material/pause:", disabled=not playing)
    widgets.button(
        "Step", visitor.step, icon=":material/skip_next:", key="repeatable_step", disabled=playing or finished
    )
    widgets.button("Reset", visitor.reset, icon=":material/replay:")
    speed = widgets.slot(visitor.view, "full speed", False)
    widgets.value(st.toggle, "Full speed", speed, help="Playback is slowed for watching unless this is on.")
    if finished and player.standing and player.standing.longer:
        widgets.button("Run longer", visitor.run_longer)


def finish_button(visitor: Visitor) -> None:
    def finish() -> None:
        if standing := visitor.player.standing:
            visitor.refit(**standing.finishing)

    widgets.button("Finish with the fastest fit (HALS)", finish)


def keep_button(visitor: Visitor, label: str = "Keep", **options: Any) -> None:
    run = visitor.player.result
    kept = [kept for kept in visitor.history.kept if run and kept.is_of(visitor.setup, run)]
    label = f"Kept as run {kept[0].number}" if kept else label
    widgets.button(label, visitor.keep, disabled=run is None or bool(kept), key="keep", **options)


def status(player: Player, shown: Snapshot | None, running: bool) -> str:
    if player.error:
        return player.error
    if shown is None or player.standing is None:
        return "Compiling the solvers for this computer. That happens once." if engine.is_compiling() else "Preparing…"
    place = f"Step {shown.steps:,}"
    if not player.steps and not player.playing:
        return "This is the start. Press Play and watch the bases form."
    if running:
        return f"{place}. {player.phase if player.playing else 'Pausing'}…"
    if shown.steps != player.steps:
        return f"{place} of {player.steps:,}, looking back."
    finished = f", {shown.seconds:.2g} s of computing. Finished" if player.finished else ""
    return f"{place}{finished}. {player.standing.verdict}"


def what_bases(player: Player, shown: Snapshot) -> str:
    """To follow a title that ends in "bases"."""
    if not (player.setup.experiment.method.samples and shown.steps):
        return ""
    return ": posterior means" if shown.is_mean else ": the first chain's draw"


def factors(
    player: Player, shown: Snapshot | None, aspect: float = 1.25, title: str = "Bases", like: Array | None = None
) -> dict[str, Figure]:
    """With ``like``, each basis takes the number and the colour of its match among those."""
    data, run = player.setup.data, player.run
    if shown is None or run is None:
        return {"bases": components.samples(data, aspect=aspect, most=20)}
    title += what_bases(player, shown)
    parts = naming.components(data, run.settings, shown.bases)
    order = np.arange(len(parts)) if like is None else order_like(shown.bases, like)
    placed = [replace(parts[own], index=k) for k, own in enumerate(order)]
    figures = {"bases": components.bases(data, shown.bases[order], placed, title=title, aspect=aspect)}
    if data.map_shape:
        figures["maps"] = components.maps(data, shown.weights, parts, 2 * aspect)
    return figures


def feed(player: Player, draw: Callable[[Snapshot | None], dict[str, Figure]], scrub: bool = True) -> Feed:
    def frame(at: int | None) -> Frame:
        running = player.busy  # read before the snapshots, so that the last frame is the final one
        snapshots = player.snapshots
        shown = snapshots[-1 if at is None else min(at, len(snapshots) - 1)] if snapshots else None
        extras: dict[str, Any] = {"progress": engine.progress()} if shown is None else {"steps": shown.steps}
        return extras | {
            "running": running,
            "pause": player.frame_pause,
            "status": status(player, shown, running and at is None),
            "figures": draw(shown),
            "length": max(len(snapshots), 1) if scrub else None,
        }

    return frame


def require_result(visitor: Visitor, what: str) -> nmf.Run:
    """The run, once there is a result to show. Otherwise says why not, and ends the page."""
    if knowledge.refusal(visitor):
        st.stop()
    player, finish = visitor.player, partial(visitor.resume, hurried=True)
    player.job.wait(0.3)
    if run := player.result:
        return run
    if player.error:
        st.error(widgets.plain(player.error))
        st.page_link(places.page("fit"), label="Change the settings on the Fit page", icon=":material/arrow_forward:")
    elif player.playing or player.steps or (player.busy and player.has_origin):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"The run is under way. {what} will appear when it ends.", width="content")
            widgets.button("Finish at full speed", finish, type="primary")
            widgets.button("Pause here", visitor.pause)
        waiting = feed(player, lambda shown: factors(player, shown, 2.2), scrub=False)
        board.live("waiting", waiting, height="max(320px, 100vh - 225px)")
    else:
        st.info(f"{what} will appear here once the data have been factorised.", icon=":material/info:")
        widgets.button("Fit now", finish, type="primary")
    st.stop()
