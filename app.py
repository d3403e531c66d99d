"""Start with ``streamlit run app.py``."""

import streamlit as st

from nmf_ui import shell
from nmf_ui.runtime import server

# A function, not a script: beside a script, a folder named pages would take over the first deep link.
app = st.App(shell.main, routes=server.routes(), middleware=server.MIDDLEWARE, lifespan=server.lifespan)
