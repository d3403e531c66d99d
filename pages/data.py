"""Pick or upload data, check how it was read, and prepare it."""

import streamlit as st

import nmf_core as nmf
from nmf_ui import board, places, session
from nmf_ui.charts import components
from nmf_ui.views import preparation, reading, sources
from nmf_ui.widgets import plain

visitor = session.visitor()
with st.sidebar:
    sources.picker(visitor)
    sources.uploads(visitor)
    sources.generator(visitor)

reading.question(visitor)
preparation.take_result(visitor)
raw, data = visitor.raw, visitor.data
with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(f"**{plain(data.name)}:** {plain(' '.join(note.rstrip('.') + '.' for note in raw.notes))}")
    if st.button("Fit these data", type="primary", icon=":material/play_arrow:"):
        visitor.player.play()
        st.switch_page(places.page("fit"))
preparation.offers(visitor)
reading.corrections(visitor)

prepared = len(data.preparation) > len(raw.preparation)
figures = {"samples": components.samples(data, "After" if prepared else "Samples", 1.2 if prepared else 2.4)}
if prepared:
    figures = {"before": components.samples(raw, "Before", 1.2)} | figures
elif data.map_shape:
    figures["map"] = components.overview_map(data)
board.show("samples", figures, height="max(320px, 100vh - 330px)", columns="3fr 2fr" if "map" in figures else "")
preparation.steps(visitor)

size = f"The matrix is {len(data.matrix):,} × {data.matrix.shape[1]:,}, a row for each sample."
st.caption(plain(f"{size} {nmf.EXAMPLES[visitor.example].credit}" if visitor.example in nmf.EXAMPLES else size))
