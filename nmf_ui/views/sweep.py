"""The Compare page's sweep of one setting."""

from functools import partial
from typing import Any

import streamlit as st

from nmf_core.analysis.comparison import stability
from nmf_core.methods import registry
from nmf_ui import board, widgets
from nmf_ui.charts import comparison, components
from nmf_ui.controls import SETTINGS
from nmf_ui.state.kept import ERROR
from nmf_ui.state.setup import Setup
from nmf_ui.state.studies import Sweep
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import knowledge, studies
from nmf_ui.views.comparison import table_of


def _offered(setup: Setup, name: str) -> list[Any]:
    now = setup.experiment[name]
    if name == "rank":
        return [rank for rank in range(now - 3, now + 5) if rank in setup.ranks]
    if name == "seed":
        return [now + i for i in range(8)]
    if name == "method":
        return [
            method for method in SETTINGS[name].options if not setup.experiment.with_settings(method=method).refused
        ]
    values = registry.options()[name].sweep
    return list(values if isinstance(values, tuple) else SETTINGS[name].options)


def _values(visitor: Visitor, name: str) -> widgets.Slot:
    return widgets.slot(visitor.entry.view, f"values of {name}", _offered(visitor.setup, name))


def _start(visitor: Visitor) -> None:
    name = visitor.view["swept"]
    if values := [value for value in _offered(visitor.setup, name) if value in _values(visitor, name).value]:
        visitor.start(Sweep(visitor.setup, name, values))


def sweep(visitor: Visitor) -> None:
    if knowledge.refusal(visitor):
        return
    sweepable = {
        name: SETTINGS[name].label
        for name in ("seed", *SETTINGS)
        if registry.options()[name].sweep and visitor.experiment.method.takes(name)
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "All other settings stay as on the Fit page."
        name = widgets.choice(
            st.selectbox, "Setting to sweep", widgets.slot(visitor.view, "swept"), sweepable, width=220, help=hint
        )
        offered = {value: SETTINGS[name].describe(value) for value in _offered(visitor.setup, name)}
        values = widgets.several("Values", _values(visitor, name), offered)
        widgets.button("Run the sweep", partial(_start, visitor), type="primary", disabled=not values)
        shown = studies.chosen(visitor, Sweep)
    if shown is None:
        studies.point_to_earlier(visitor, Sweep)
    elif not shown.jobs[0].wait(0.5):
        board.progress("sweeping", shown.jobs[0], "Fitting each value in turn…")
    else:
        studies.say_if_unfinished(shown, f"after {len(shown.results)} of its {len(shown.values)} values")
        if shown.results:
            _results(visitor, shown)


def _results(visitor: Visitor, shown: Sweep) -> None:
    spec, runs, number = SETTINGS[shown.setting], shown.results, shown.jobs[0].number
    labels = [spec.describe(value) for value in shown.values[: len(runs)]]
    position = widgets.slot(visitor.entry.view, f"place in sweep {number}")
    at = widgets.choice(st.select_slider, spec.label, position, dict(enumerate(labels))) if len(runs) > 1 else 0
    run, anchor = runs[at], min(runs, key=lambda run: run.measures[ERROR])
    parts = [run.components[k] for k in comparison.order_like(run.bases, anchor.bases)]
    figures = {
        "bases": components.bases(run.setup.data, run.bases, parts, title=f"Bases: {run.name.lower()}"),
        "errors": comparison.by_value(spec.label, labels, [run.measures[ERROR] for run in runs], at),
    }
    compares_seeds = shown.setting == "seed" and len(runs) > 1
    if compares_seeds:
        others = [run.bases for run in runs if run is not anchor]
        angles = stability(anchor.bases, others)[:, comparison.order_like(anchor.bases, run.bases)]
        figures["stability"] = comparison.stability(angles)  # numbered as the run on show numbers them
    rows = "bases errors / bases stability" if compares_seeds else "bases errors"
    board.show("sweep", figures, rows, "max(380px, 100vh - 335px)", "3fr 2fr", subject=number)
    if compares_seeds and not _starts_at_random(shown.setup):
        st.warning(
            "Agreement says little here: the seed hardly matters to NNDSVD or SPA, or where all bases or "
            "something about the amounts is known."
        )
    table_of(runs)


def _starts_at_random(setup: Setup) -> bool:
    experiment = setup.experiment
    is_random = (
        experiment.method.solver.default_start if experiment["init"] == "auto" else experiment["init"]
    ) == "random"
    all_known = setup.known and experiment["use_known"] != "match" and len(setup.known.matrix) >= experiment["rank"]
    return is_random and not all_known and not (experiment.knowledge and experiment["init"] == "auto")
