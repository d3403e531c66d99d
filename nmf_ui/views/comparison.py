"""The sections of the Compare page."""

from typing import Any

import numpy as np
import streamlit as st

from nmf_core.analysis.comparison import stability
from nmf_ui import board, places, widgets
from nmf_ui.charts import comparison, components, traces
from nmf_ui.controls import METHODS, SETTINGS
from nmf_ui.jobs import Job
from nmf_ui.kept import MOST_KEPT, Kept, Sweep, progress_of, references
from nmf_ui.player import Player
from nmf_ui.views import playback
from nmf_ui.visitor import Frame, Visitor


def keep(visitor: Visitor, player: Player) -> None:
    """Set the player's run aside, unless it already is."""
    run = player.run
    if (
        run is None
        or player.busy
        or any(k.settings is run.settings and k.measures["Steps"] == run.steps for k in visitor.kept)
    ):
        return
    if len(visitor.kept) >= MOST_KEPT:
        visitor.messages.append(f"{MOST_KEPT} runs are kept already. Forget some on the Compare page first.")
        return
    visitor.view["kept so far"] = number = visitor.view.get("kept so far", 0) + 1
    visitor.kept.append(Kept.of(run, f"{number}. {METHODS[run.settings.method]}, rank {run.settings.rank}"))
    visitor.view["compared"] = [kept.name for kept in visitor.kept[-4:]]
    st.toast(f"Kept as run {number}, for the Compare page.")


def _table(runs: list[Kept]) -> None:
    described = [run.described() for run in runs]
    table: dict[str, list[Any]] = {"Run": [run.name for run in runs]}
    table |= {
        name: [run.measures[name] for run in runs]
        for name in runs[0].measures
        if any(run.measures[name] is not None for run in runs)
    }
    table |= {
        name: [d[name] for d in described] for name in described[0] if len({d[name] for d in described} - {"–"}) > 1
    }
    formats = {
        name: st.column_config.NumberColumn(format="%d" if name == "Steps" else "%.3g") for name in runs[0].measures
    }
    st.dataframe(table, hide_index=True, column_config=formats)


def _races(names: list[str], errors: list[Any], seconds: list[Any]) -> dict[str, Any]:
    steps = [np.arange(1, len(values) + 1) for values in errors]
    return {
        "steps": traces.errors("Error by step", names, steps, errors, "Step"),
        "seconds": traces.errors("Error by time", names, seconds, errors, "Seconds of computing"),
    }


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
        _table(runs)
        board.show(
            "races",
            _races([r.name for r in runs], [r.errors for r in runs], [r.seconds for r in runs]),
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


def start_race(visitor: Visitor) -> None:
    if not any(player.busy for player in visitor.race):
        visitor.race = [Player(visitor.data, visitor.options(method=method)) for method in ("mu", "gibbs")]
        for player in visitor.race:
            player.play()
    visitor.view["comparison"] = "race"


def race(visitor: Visitor) -> None:
    players, names = visitor.race, [METHODS["mu"], METHODS["gibbs"]]
    going = any(player.busy for player in players)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Race MU against Gibbs", type="primary", on_click=start_race, args=[visitor], disabled=going)
        st.button("Stop", on_click=lambda: [player.pause() for player in players], disabled=not going)
        st.button(
            "Keep both",
            on_click=lambda: [keep(visitor, player) for player in players],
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
            "figures": _races(names, *map(list, zip(*lines, strict=True))) | figures,
        }

    board.live("race", visitor, frame, "steps seconds / mu gibbs", "max(460px, 100vh - 220px)")


def _values(visitor: Visitor, name: str) -> list[Any]:
    spec, now = SETTINGS[name], visitor.choices[name]
    if name == "rank":
        return list(range(max(now - 3, 1), min(now + 4, *visitor.data.matrix.shape) + 1))
    return list(spec.options) or {
        "seed": [now + i for i in range(8)],
        "max_iter": [10, 30, 100, 300, 1000],
    }.get(name, [0.0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8])


def sweep(visitor: Visitor) -> None:
    method = visitor.choices["method"]
    sweepable = (
        "seed",
        "rank",
        "method",
        "init",
        "max_iter",
        "prior_strength",
        "volume",
        "bases_sparsity",
        "weights_sparsity",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = widgets.choose(
            st.selectbox,
            "Setting to sweep",
            visitor.view,
            "swept",
            {n: SETTINGS[n].label for n in sweepable if SETTINGS[n].applies(method)},
            width=220,
            help="All other settings stay as on the Fit page.",
        )
        values = st.multiselect(
            "Values", offered := _values(visitor, name), offered, format_func=SETTINGS[name].describe
        )
        if st.button("Run the sweep", type="primary", disabled=not values):
            new, data, options = (
                Sweep(name, values),
                visitor.data,
                [visitor.options(**{name: value}) for value in values],
            )
            visitor.start("sweep", new, Job(lambda job: new.run(data, options, job)))
    if "sweep" not in visitor.jobs:
        return
    done, job = visitor.jobs["sweep"]
    if not board.await_job("sweeping", visitor, job, "Fitting each value in turn…") or not (runs := done.results):
        return
    spec, data = SETTINGS[done.setting], runs[0].data
    labels = [spec.describe(value) for value in done.values[: len(runs)]]
    at = (
        widgets.choose(st.select_slider, spec.label, visitor.view, "sweep position", dict(enumerate(labels)))
        if len(runs) > 1
        else 0
    )
    anchor = min(runs, key=lambda run: run.measures["Relative error (%)"] or 0)
    bases = runs[at].bases[comparison.order_like(runs[at].bases, anchor.bases)]
    figures = {
        "bases": components.bases(
            data,
            bases,
            title=f"Bases: {runs[at].name.lower()}",
            reference=references(data, runs[at].settings),
        ),
        "errors": comparison.by_value(
            spec.label, labels, [run.measures["Relative error (%)"] or 0 for run in runs], at
        ),
    }
    if done.setting == "seed" and len(runs) > 1:
        figures["stability"] = comparison.stability(
            stability(anchor.bases, [run.bases for run in runs if run is not anchor])
        )
    board.show(
        "sweep",
        figures,
        "bases errors" + " / bases stability" * ("stability" in figures),
        "max(380px, 100vh - 310px)",
        "3fr 2fr",
    )
    _table(runs)
