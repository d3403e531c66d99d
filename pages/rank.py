"""How many components the data support."""

import streamlit as st

from nmf_ui.runtime import session
from nmf_ui.state.studies import Scan
from nmf_ui.views import scan, studies

visitor = session.visitor()
shown, setup = scan.controls(visitor), visitor.setup
if setup.experiment.knowledge or (setup.spectra_used and not Scan.known_in(setup)):
    st.caption(
        "A scan does not use what you know of the amounts, or a library's best matches. Both depend on the rank."
    )
if shown:
    scan.findings(visitor, shown)
else:
    st.caption(
        "Singular values above the noise floor are a first guess: backgrounds and uneven noise add to them. A scan "
        "hides a fifth of the entries at a time, and sees how well each rank predicts them."
    )
    studies.point_to_earlier(visitor, Scan)
    scan.first_look(visitor)
