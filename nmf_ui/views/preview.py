"""The Data page's charts: the samples before and after preparation, and the known spectra as a fit uses them."""

import streamlit as st

from nmf_ui import board
from nmf_ui.charts import components
from nmf_ui.state.history import Entry
from nmf_ui.views import preparation


def show(entry: Entry) -> None:
    setup, marked = entry.setup, preparation.marked(entry)
    data, is_prepared = setup.data, bool(setup.experiment.preparation)
    aspect = 2.4 / (1 + is_prepared + bool(setup.known))
    figures = {"before": components.samples(setup.prepared.raw, "Before", aspect)} if is_prepared else {}
    figures["samples"] = components.samples(data, "After" if is_prepared else "Samples", aspect, marked=marked)
    if len(setup.spikes) and not data.image_shape:
        figures["samples"] = components.with_spikes(figures["samples"], data, setup.spikes)
    if data.map_shape:
        figures["map"] = components.overview_map(data)
    if setup.known:
        figures["known"] = components.samples(setup.known, "Known, as the fit uses them", aspect)
    columns = "3fr 2fr" if list(figures) == ["samples", "map"] else ""
    clickable = preparation.is_choosing_samples(entry)
    click = board.show("samples", figures, "", "max(320px, 100vh - 365px)", columns, clickable)
    if click and click["figure"] in ("samples", "map"):
        x, y = click["x"], click["y"]
        sample = (
            components.pixel_at(data, x, y) if click["figure"] == "map" else components.sample_at(data, x, y, aspect)
        )
        if sample is not None and sample not in marked:
            preparation.pick(entry, sample)
            st.rerun()
