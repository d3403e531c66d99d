"""Pick or upload data, check how it was read, and prepare it."""

import streamlit as st

from nmf_ui import widgets
from nmf_ui.runtime import session
from nmf_ui.state.sources import BuiltIn
from nmf_ui.views import preparation, preview, reading, sources
from nmf_ui.widgets import plain

visitor = session.visitor()
with st.sidebar:
    sources.picker(visitor)
    sources.uploads(visitor)
    sources.generator(visitor)

data, source = visitor.setup.data, visitor.experiment.source
with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(f"**{plain(data.name)}:** {plain(' '.join(note.rstrip('.') + '.' for note in data.notes))}")
    widgets.button("Fit these data", visitor.resume, "fit", type="primary", icon=":material/play_arrow:")
preparation.offers(visitor)
reading.corrections(visitor)
preview.show(visitor.entry)
preparation.steps(visitor)

size = f"The matrix is {len(data.matrix):,} × {data.matrix.shape[1]:,}, a row for each sample."
st.caption(plain(f"{size} {source.example.credit}" if isinstance(source, BuiltIn) else size))
