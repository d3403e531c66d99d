"""Start with ``streamlit run app.py``."""

import streamlit as st

from nmf_ui import server

app = st.App(server.SHELL, routes=server.routes(), middleware=server.MIDDLEWARE, lifespan=server.lifespan)
