"""The script that Streamlit runs: navigation, and what every page has."""

import time

import streamlit as st

from nmf_ui import engine, places, session
from nmf_ui.widgets import plain

PAGES = {
    "data": ":material/database:",
    "fit": ":material/play_circle:",
    "bases": ":material/grid_view:",
    "uncertainty": ":material/blur_on:",
    "compare": ":material/compare_arrows:",
    "rank": ":material/stairs:",
    "learn": ":material/school:",
}

st.set_page_config(
    page_title="NMF Explorer",
    page_icon=places.PACKAGE / "static" / "icon.svg",
    layout="wide",
    initial_sidebar_state=280,
)
st.html(places.PACKAGE / "static" / "page.css")
st.logo(places.PACKAGE / "static" / "logo.svg", size="large")
engine.start()
pages = [st.Page(places.page(name), title=name.title(), icon=icon, url_path=name) for name, icon in PAGES.items()]
# A default page loses its own address, so the root is a hidden page that leads to /fit.
root = st.Page(lambda: None, title="NMF Explorer", default=True, visibility="hidden")
page = st.navigation([root, *pages], position="top")
visitor = session.visitor()
if page is root:
    st.switch_page(pages[1])

session.update_address(visitor, keep=["lesson"] if page.url_path == "learn" else [])
# A message stays for a while, since a live view may rerun the page at any moment.
notices = {text: shown for text, shown in st.session_state.get("notices", {}).items() if time.monotonic() - shown < 8}
st.session_state.notices = notices = notices | dict.fromkeys(visitor.messages, time.monotonic())
visitor.messages.clear()
with st.container():  # always there, so that a message does not shift and remount the page below it
    for text in notices:
        st.warning(plain(text), icon=":material/info:")
page.run()
