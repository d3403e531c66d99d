"""The Compare page's sweep of one setting."""

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core.analysis.comparison import stability
from nmf_ui import board, engine, jobs, widgets
from nmf_ui.charts import comparison, components
from nmf_ui.controls import SETTINGS
from nmf_ui.jobs import Job
from nmf_ui.kept import Kept, references
from nmf_ui.views.keeping import table_of
from nmf_ui.visitor import Visitor


@dataclass
class Sweep:
    """One run for each value of one setting."""

    setting: str
    values: list[Any]
    results: list[Kept] = field(default_factory=list)

    def run(self, data: nmf.Dataset, options: list[dict[str, Any]], job: Job) -> None:
        engine.wait()
        control = SETTINGS[self.setting]
        for value, own in zip(self.values, options, strict=True):
            run = nmf.start(data, **own)
            run.threads = jobs.fair_threads()
            run.complete(lambda share: job.report((len(self.results) + share) / len(self.values)))
            self.results.append(Kept.of(run, f"{control.label} {control.describe(value)}"))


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
    table_of(runs)
