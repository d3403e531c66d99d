"""The live view of a run, and the buttons that drive it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core.chains.store import warmup
from nmf_ui import board, engine, places, widgets
from nmf_ui.charts import components, traces
from nmf_ui.charts.figure import Figure
from nmf_ui.kept import references
from nmf_ui.player import Player, Snapshot
from nmf_ui.visitor import Frame, Visitor


def buttons(visitor: Visitor, player: Player) -> None:
    """Each does the same however often it is clicked, since a click can arrive twice."""
    going, over = player.playing and player.busy, bool(player.run and player.run.finished)

    def play() -> None:
        now = visitor.player
        if now.run and now.run.finished and not now.busy:
            visitor.reset()
        visitor.player.play()

    st.button("Play", type="primary", icon=":material/play_arrow:", on_click=play, disabled=going)
    st.button("Pause", icon=":material/pause:", on_click=lambda: visitor.player.pause(), disabled=not going)
    st.button("Step", icon=":material/skip_next:", on_click=lambda: visitor.player.step(), disabled=going)
    st.button("Reset", icon=":material/replay:", on_click=visitor.reset)
    speed = {"full speed": not visitor.view["paced"]}
    widgets.bound(
        st.toggle,
        "Full speed",
        speed,
        "full speed",
        lambda: visitor.view.update(paced=not speed["full speed"]),
        help="Playback is slowed for watching unless this is on.",
    )
    if over and not going:
        st.button("Run longer", on_click=lambda: visitor.player.run_longer())


def status(player: Player, shown: Snapshot | None) -> str:
    run = player.run
    if run is None or shown is None:
        return "Compiling the solvers for this computer. That happens once." if engine.is_compiling() else "Preparing…"
    gibbs = run.settings.method == "gibbs"
    place = f"{'Sweep' if gibbs else 'Step'} {shown.steps:,}"
    if shown.steps == 0 and not player.playing:
        return "This is the start. Press Play and watch the bases form."
    if shown.steps != player.steps:
        return f"{place} of {player.steps:,}, looking back."
    if player.busy and player.playing:
        return f"{place}. {player.phase}…"
    if not run.finished:
        return f"{place}. Paused."
    verdict = run.posterior().verdict if gibbs and run.steps >= 8 and not player.busy else run.stop_reason
    return f"{place}, {shown.seconds:.2g} s of computing. Finished. {verdict}"


def _traces(player: Player, steps: int) -> dict[str, Figure]:
    options, truth = player.options, player.data.truth
    gibbs, kl = options["method"] == "gibbs", options.get("loss") == "kl"
    values = {name: player.trace.get(name, np.zeros(0))[..., :steps] for name in ("objective", "sigma2", "kkt")}
    unit, shaded = (
        ("Sweep", int(warmup(steps, player.run.settings.warmup if player.run else None))) if gibbs else ("Step", 0)
    )
    noise = "Noise variance" if options["method"] in ("gibbs", "icm") else "Residual variance"
    figures = {
        "objective": traces.trace("Objective", "Divergence" if kl else "‖V − WH‖²", values["objective"], unit, shaded),
        "sigma2": traces.trace(
            noise,
            "σ²",
            values["sigma2"],
            unit,
            shaded,
            truth.sigma2 if truth and truth.sigma2 else None,
            legend=True,
        ),
    }
    return (
        figures
        if gibbs
        else figures | {"kkt": traces.trace("Distance from optimality", "KKT residual", values["kkt"], unit)}
    )


def factors(player: Player, shown: Snapshot | None, aspect: float = 1.25, name: str = "") -> dict[str, Figure]:
    data, run = player.data, player.run
    if shown is None or run is None:
        return {"bases": components.samples(data, aspect=aspect, most=20)}
    title = name or "Bases"
    if run.settings.method == "gibbs" and shown.steps:
        title += ": posterior means" if shown.final else ": the first chain's draw"
    figures = {
        "bases": components.bases(
            data, shown.bases, title=title, aspect=aspect, reference=references(data, run.settings)
        )
    }
    return (
        figures
        if shown.weights is None
        else figures | {"maps": components.maps(data, shown.weights, aspect=2 * aspect)}
    )


def feed(
    player: Player, draw: Callable[[Snapshot | None], dict[str, Figure]], scrub: bool = True
) -> Callable[[int | None], Frame]:
    def frame(at: int | None) -> Frame:
        running, snapshots = (
            player.busy,
            player.snapshots,
        )  # in this order, so that the last frame is the final one
        shown = snapshots[-1 if at is None else min(at, len(snapshots) - 1)] if snapshots else None
        extras: dict[str, Any] = {"progress": engine.progress()} if shown is None else {"steps": shown.steps}
        extras["pause"] = player.frame_pause
        return {
            "running": running,
            "status": status(player, shown),
            "figures": draw(shown),
            "length": max(len(snapshots), 1) if scrub else None,
        } | extras

    return frame


def live_view(visitor: Visitor, player: Player) -> None:
    """Traces on the left and factors on the right, sized to the window."""
    left = [
        "objective",
        "sigma2",
        *(["kkt"] if player.options["method"] != "gibbs" and visitor.view.get("kkt") else []),
    ]
    right = ["bases", "maps" if player.data.map_shape else "bases"]
    rows = " / ".join(f"{left[i * len(left) // 6]} {right[i // 3]}" for i in range(6))

    def draw(shown: Snapshot | None) -> dict[str, Figure]:
        lines = _traces(player, shown.steps if shown else 0)
        return {name: lines[name] for name in left} | factors(player, shown)

    board.live("fit", visitor, feed(player, draw), rows, "max(380px, 100vh - 215px)", "2fr 3fr")


def require_result(visitor: Visitor, what: str) -> tuple[Player, nmf.Run]:
    """The player and its run, once there is a result to show. Otherwise says why not, and ends the page."""
    player = visitor.player
    player.job.wait(0.3)
    if player.error:
        st.error(widgets.plain(player.error))
        st.page_link(places.page("fit"), label="Change the settings on the Fit page", icon=":material/arrow_forward:")
    elif player.busy and player.playing:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"The run is under way. {what} will appear when it ends.", width="content")
            st.button("Finish at full speed", type="primary", on_click=player.hurry)
            st.button("Pause here", on_click=player.pause)
        board.live(
            "waiting",
            visitor,
            feed(player, lambda shown: factors(player, shown, 2.2), scrub=False),
            height="max(320px, 100vh - 200px)",
        )
    elif player.steps == 0 or player.run is None:
        st.info(f"{what} will appear here once the data have been factorised.", icon=":material/info:")
        st.button("Fit now", type="primary", on_click=player.hurry)
    else:
        player.job.wait()
        return player, player.run
    st.stop()
