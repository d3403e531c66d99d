"""Runs side by side: kept ones, a live race, or a sweep of one setting."""

import streamlit as st

from nmf_ui import widgets
from nmf_ui.runtime import session
from nmf_ui.views import comparison, race, sweep

VIEWS = {"kept": "Kept runs", "race": "Live race", "sweep": "Sweep a setting"}

visitor = session.visitor()
view = widgets.choice(st.segmented_control, "View", widgets.slot(visitor.view, "comparison"), VIEWS)
{"kept": comparison.kept_runs, "race": race.race, "sweep": sweep.sweep}[view](visitor)
