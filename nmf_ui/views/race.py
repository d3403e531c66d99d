"""The Compare page's live race."""

from functools import partial

import numpy as np
import streamlit as st

from nmf_ui import board, widgets
from nmf_ui.charts import traces
from nmf_ui.controls import METHODS
from nmf_ui.runtime.player import Player
from nmf_ui.state.kept import progress_of
from nmf_ui.state.screen import Frame
from nmf_ui.state.studies import Race
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import knowledge, playback, studies


def start_race(visitor: Visitor) -> None:
    if not visitor.experiment.with_settings(method="mu").refused:
        visitor.start(Race(visitor.setup, visitor.named))
    visitor.view["comparison"] = "race"


def _race_without(visitor: Visitor) -> None:
    visitor.history.add(visitor.setup.for_method("mu").with_settings(method=visitor.experiment["method"]))
    start_race(visitor)


def _keep(visitor: Visitor, players: list[Player]) -> None:
    for player in players:
        visitor.keep(player)


def race(visitor: Visitor) -> None:
    if knowledge.refusal(visitor, visitor.setup.with_settings(method="mu")):
        widgets.button("Race without that", partial(_race_without, visitor), type="primary")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = studies.chosen(visitor, Race)
        going = bool(shown and shown.state == "running")
        widgets.button("Race the two main methods", partial(start_race, visitor), type="primary", disabled=going)
        widgets.button("Stop", shown.stop if shown else None, disabled=not going)
        players = shown.players if shown and not going and not shown.error else []
        widgets.button("Keep both", partial(_keep, visitor, players), disabled=not players)
        st.caption(
            "Multiplicative updates and Bayesian NMF, with the Fit page's settings and matching colours. "
            "Playback is slowed; the seconds count computing only."
        )
    if shown is None:
        studies.point_to_earlier(visitor, Race)
        return
    studies.say_if_unfinished(shown, "before its end")
    if not shown.error:
        height, subject = "max(460px, 100vh - 245px)", shown.jobs[0].number
        board.live("race", partial(_frame, shown), "steps seconds / mu gibbs", height, subject=subject)


def _frame(shown: Race, _at: int | None) -> Frame:
    running, figures, names, lines, anchor = shown.state == "running", {}, [], [], None
    for player in shown.players:
        method, snapshots = player.setup.experiment["method"], player.snapshots
        names.append(METHODS[method])
        latest = snapshots[-1] if snapshots else None
        figures[method] = playback.factors(player, latest, 2.6, names[-1], anchor)["bases"]
        anchor = latest.bases if latest else None
        lines.append(progress_of(player.run, player.trace) if player.run and player.trace else (np.zeros(0),) * 2)
    status = " · ".join(f"{name}: {_state(player)}" for name, player in zip(names, shown.players, strict=True))
    errors, seconds = zip(*lines, strict=True)
    return {"running": running, "status": status, "figures": traces.progress(names, errors, seconds) | figures}


def _state(player: Player) -> str:
    if player.busy or player.standing is None:
        return f"{player.steps:,} steps"
    return f"{player.steps:,} steps, {player.standing.status.lower() if player.finished else 'stopped'}"
