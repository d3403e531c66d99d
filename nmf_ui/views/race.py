"""The Compare page's live race."""

from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st

from nmf_ui import board, widgets
from nmf_ui.charts import traces
from nmf_ui.controls import METHODS
from nmf_ui.kept import progress_of
from nmf_ui.player import Player
from nmf_ui.views import playback
from nmf_ui.views.keeping import keep
from nmf_ui.visitor import Frame, Visitor


def start_race(visitor: Visitor) -> None:
    if not any(player.busy for player in visitor.race):
        visitor.race = [Player(visitor.data, visitor.options(method=method)) for method in ("mu", "gibbs")]
        for player in visitor.race:
            player.play()
    visitor.view["comparison"] = "race"


def race(visitor: Visitor) -> None:
    players, names = visitor.race, [METHODS["mu"], METHODS["gibbs"]]
    going = any(player.busy for player in players)

    def each(action: Callable[[Player], None]) -> None:
        for player in players:
            action(player)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Race MU against Gibbs", type="primary", on_click=start_race, args=[visitor], disabled=going)
        st.button("Stop", on_click=each, args=[Player.pause], disabled=not going)
        st.button(
            "Keep both",
            on_click=each,
            args=[partial(keep, visitor)],
            disabled=going or not players,
        )
        st.caption("Both use the Fit page's data, rank and seed. Playback is slowed; the seconds count computing only.")
    for error in {player.error for player in players if player.error}:
        st.error(widgets.plain(error))
    if not players or any(player.error for player in players):
        return

    def frame(_: int | None) -> Frame:
        running, figures, lines = any(player.busy for player in players), {}, []
        for key, name, player in zip(("mu", "gibbs"), names, players, strict=True):
            figures[key] = playback.factors(player, player.snapshots[-1] if player.snapshots else None, 2.6, name)[
                "bases"
            ]
            lines.append(
                progress_of(player.run, player.trace) if player.run and player.trace else (np.zeros(0), np.zeros(0))
            )
        state = " · ".join(
            f"{name}: {player.steps:,} steps" + ", done" * (not player.busy)
            for name, player in zip(names, players, strict=True)
        )
        return {
            "running": running,
            "status": state,
            "figures": traces.progress(names, *map(list, zip(*lines, strict=True))) | figures,
        }

    board.live("race", visitor, frame, "steps seconds / mu gibbs", "max(460px, 100vh - 220px)")
