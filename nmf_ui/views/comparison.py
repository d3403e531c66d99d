"""The Compare page's view of kept runs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from nmf_ui import board, places, widgets
from nmf_ui.charts import comparison, traces
from nmf_ui.state import labels
from nmf_ui.state.kept import Kept
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import playback
from nmf_ui.views.race import start_race
from nmf_ui.widgets import Slot

_IN_A_STRIP = 12  # pictures; with more, the runs stand side by side
_PAGE_WIDTH = 1200  # pixels, about


def _compared(visitor: Visitor) -> list[Kept]:
    """All kept runs but those taken out of the list, so that a newly kept one appears by itself."""
    return [run for run in visitor.history.kept if run.number not in visitor.view.get("not compared", ())]


def kept_runs(visitor: Visitor) -> None:
    history, runs = visitor.history, _compared(visitor)
    names = {run.number: run.name for run in history.kept}

    def compare(numbers: list[int]) -> None:
        visitor.view["not compared"] = names.keys() - numbers

    with st.container(horizontal=True, vertical_alignment="bottom"):
        if names:
            widgets.several("Runs to compare", Slot("compared", [run.number for run in runs], compare), names)
            widgets.button("Forget these", lambda: history.forget(_compared(visitor)), disabled=not runs)
        if forgotten := history.forgotten:
            label = f"Bring back {labels.counted(len(forgotten), 'forgotten run')}"
            widgets.button(label, partial(history.bring_back, forgotten))
        if visitor.entry.player and visitor.entry.player.result:
            playback.keep_button(visitor, "Keep the current run", type="secondary" if names else "primary")
    if not names:
        st.info(
            "No run is kept yet. Keep runs from the Fit page to see them side by side, or let a race make two.",
            icon=":material/info:",
        )
        widgets.button("Race the two main methods", partial(start_race, visitor), type="primary")
        st.page_link(places.page("fit"), label="Go to the Fit page", icon=":material/arrow_forward:")
    elif runs:
        _table(runs)
        progress = traces.progress([r.name for r in runs], [r.errors for r in runs], [r.seconds for r in runs])
        board.show("races", progress, height=300, subject=[run.number for run in runs])
        _matched(visitor, runs)


def _matched(visitor: Visitor, runs: Sequence[Kept]) -> None:
    data = runs[0].setup.data
    alike = [
        run
        for run in runs
        if (run.setup.data.image_shape, run.setup.data.feature_names) == (data.image_shape, data.feature_names)
        and np.array_equal(run.setup.data.positions, data.positions)
    ]
    anchor = max(alike, key=lambda run: len(run.bases))
    rank = len(anchor.bases)
    is_a_strip = bool(data.image_shape) and rank <= _IN_A_STRIP
    across = 1 if is_a_strip else min(len(alike), 2 if len(alike) == 4 else 3)
    height = 170 if is_a_strip else 460 if data.image_shape else min(110 + 80 * rank, 560)
    aspect = 99 if is_a_strip else _PAGE_WIDTH / across / height
    figures = {f"run{run.number}": comparison.matched_bases(data, run, anchor, aspect) for run in alike}
    rows, subject = board.in_rows(list(figures), across), [run.number for run in alike]
    board.show("matched", figures, rows, -(-len(figures) // across) * height, subject=subject)
    if others := [str(run.number) for run in runs if run not in alike]:
        st.caption(f"Not shown here, since their channels or pixels differ from the first run's: {', '.join(others)}.")


def _table(runs: Sequence[Kept]) -> None:
    """Each run's standing and measures, and whatever differs between their experiments."""
    details = [labels.details(run.setup) for run in runs]
    measures = dict.fromkeys(name for run in runs for name in run.measures)
    table: dict[str, list[Any]] = {"Run": [run.name for run in runs], "Status": [run.standing.status for run in runs]}
    table |= {name: [run.measures.get(name) for run in runs] for name in measures}
    columns = {name: [own[name] for own in details] for name in details[0]}
    table |= {name: values for name, values in columns.items() if len(set(values) - {labels.NOT_USED}) > 1}
    formats = {name: st.column_config.NumberColumn(format="%d" if name == "Steps" else "%.3g") for name in measures}
    st.dataframe(table, hide_index=True, column_config=formats)
    if doubtful := [f"{run.name} ({run.standing.status.lower()})" for run in runs if run.standing.caveat]:
        st.warning(widgets.plain(f"Provisional: {'; '.join(doubtful)}."), icon=":material/hourglass_top:")
