"""A factor's bands with what goes beside them: a table of a few samples, the runs' areas, predicted against known."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from nmf_core import locating
from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_ui import board
from nmf_ui.charts import uncertainty
from nmf_ui.state.bands import Bands, Factor
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import bands as charts
from nmf_ui.views.bands import figures_of
from nmf_ui.widgets import plain

_MOST_ROWS = 30  # of a table on the page; the downloads have all


def show(visitor: Visitor, factor: Factor, parts: Sequence[Component]) -> None:
    if factor.estimate.shape[1] > 1 or factor.name != "amounts":  # one sample needs only its table
        charts.show(visitor, factor, parts)
    if factor.name != "bases":
        _tables(factor, parts)
    if factor.name == "amounts":
        _calibration(factor.bands, parts)


def _table(corner: str, rows: Sequence[str], parts: Sequence[Component], values: Sequence[Array]) -> None:
    """``values`` are the estimate and both ends of its band, each (rows, rank)."""

    def cell(row: int, k: int) -> str:
        number, span = figures_of(*(float(own[row, k]) for own in values))
        return plain(f"{number} ({span})" if span else number)

    lines = [[corner, *(plain(part.name) for part in parts)], ["---"] * (1 + len(parts))]
    lines += [[plain(name), *(cell(row, part.index) for part in parts)] for row, name in enumerate(rows[:_MOST_ROWS])]
    st.markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))
    if len(rows) > _MOST_ROWS:
        st.caption(f"The first {_MOST_ROWS} of {len(rows):,}. The download has all.")


def _tables(factor: Factor, parts: Sequence[Component]) -> None:
    """For the weights or the amounts."""
    run, values = factor.bands.run, [factor.estimate.T, factor.outer.lower.T, factor.outer.upper.T]
    if run.settings.groups is not None or run.settings.unimodal:
        st.markdown(f"**Area under the {factor.name} in each run,** with its band")
        _table("Run", [name or "All samples" for name in run.runs[0]], parts, [run.areas(own) for own in values])
    elif factor.name == "amounts" and len(run.data.matrix) <= _MOST_ROWS:
        _table("Sample", locating.samples(run.data), parts, values)


def _calibration(bands: Bands, parts: Sequence[Component]) -> None:
    if (found := bands.outer.calibration) is None:
        return
    tested = [part for part in parts if not np.isnan(found.rmse[part.index])]
    if not tested:
        st.caption("One known amount gives a component its unit. With two or more, each is checked against the others.")
        return
    names, margins = [bands.run.data.sample_name(i) for i in found.samples.tolist()], found.margins(bands.outer.level)
    figures = {f"c{part.index}": uncertainty.predicted(found, part, names, margins[part.index]) for part in tested[:4]}
    st.markdown("**Predicted against known.** Each known sample is left out in turn and predicted from the others.")
    board.show("calibration", figures, height=300, subject=[part.index for part in tested])
    st.caption("The bands on the amounts are at least as wide as these bars, so that they hold misses like these.")
