"""Runs side by side: kept ones, a live race, a search over settings, or PCA and k-means."""

import streamlit as st

from nmf_ui import widgets
from nmf_ui.runtime import session
from nmf_ui.views import comparison, race, search

VIEWS = {"kept": "Kept runs", "race": "Live race", "search": "Search settings", "baselines": "PCA and k-means"}

visitor = session.visitor()
view = widgets.choice(st.segmented_control, "View", widgets.slot(visitor.view, "comparison"), VIEWS)
{"kept": comparison.kept_runs, "race": race.race, "search": search.search, "baselines": search.baselines}[view](visitor)
