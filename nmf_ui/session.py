"""Ties a Streamlit session to its visitor, and keeps the address bar up to date."""

import re
import secrets

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from nmf_ui import address
from nmf_ui.registry import COOKIE, REGISTRY
from nmf_ui.visitor import Visitor

_PAGE_OWNED = ("tab", "lesson")


def visitor() -> Visitor:
    """This tab's visitor. The tab's id is in the address, but finds nothing without the browser's cookie."""
    state, context = st.session_state, get_script_run_ctx()
    if arriving := "identity" not in state:
        cookie, tab = st.context.cookies.get(COOKIE), st.query_params.get("tab", "")
        state.identity = (
            cookie if isinstance(cookie, str) and len(cookie) >= 32 else secrets.token_urlsafe(24),  # none in an iframe
            tab if re.fullmatch(r"[0-9a-f]{8}", tab) else secrets.token_hex(4),
        )
    found, is_new = REGISTRY.visit(state.identity, context.session_id if context else "")
    if arriving or is_new:
        query = {key: value for key, value in st.query_params.items() if key not in _PAGE_OWNED}
        if query and query != address.describe(found) and not (found.messages and query.get("data") == "own"):
            address.follow(found, query)
    return found


def update_address(current: Visitor, keep: list[str]) -> None:
    """Write the experiment to the address bar, after the page's own parameters in ``keep``."""
    query = {name: st.query_params[name] for name in keep if name in st.query_params}
    query |= address.describe(current) | {"tab": st.session_state.identity[1]}
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)
