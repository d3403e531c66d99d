"""What Streamlit runs at each click: navigation, the user's actions, and what every page has."""

import streamlit as st

import nmf_core as nmf
from nmf_ui import board, engine, lessons, places, widgets
from nmf_ui.runtime import internals, session
from nmf_ui.state import teaching
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import header, reading


def main() -> None:
    static = places.PACKAGE / "static"
    st.set_page_config("NMF Explorer", static / "icon.svg", layout="wide", initial_sidebar_state=280)
    st.html(static / "page.css")
    st.logo(static / "logo.svg", size="large")
    engine.start()
    pages = [st.Page(places.page(n), title=n.title(), icon=icon, url_path=n) for n, icon in places.PAGES.items()]
    # A default page loses its own address, so the root is a hidden page that leads to the first.
    root = st.Page(lambda: None, title="NMF Explorer", default=True, visibility="hidden")
    page = st.navigation([root, *pages], position="top")
    visitor = session.arrive()
    with visitor.lock:
        _act(visitor, page.url_path)
        board.pulse(visitor)
        with st.container(gap="xsmall", key="header"):  # always there, so that a notice does not remount the page
            if page.url_path not in lessons.SHELVES:
                header.bar(visitor)
            header.notices(visitor)
            reading.question(visitor, page.url_path)
        if visitor.pending:
            change, job = visitor.pending
            board.progress("pending", job, change.doing)
            return
        try:
            page.run()
        except nmf.InputError as error:
            st.error(widgets.plain(str(error)), icon=":material/error:")
            st.button("Try again")


def _act(visitor: Visitor, page: str) -> None:
    """Carry out the user's actions, go where they lead, and write the outcome to the address bar."""
    screen = visitor.screen
    session.carry_out(visitor)
    destination = screen.destination or page or places.FIRST_PAGE
    if destination != page:
        st.switch_page(places.page(destination), query_params=session.query_of(visitor))
    if page != screen.page:
        if screen.page:
            visitor.dismiss_notices()
        if screen.expects_files:  # as after the browser's Back button
            screen.expects_files = False
            internals.release_all_uploads(internals.session_id())
            visitor.tell("An upload had not arrived when you left its page, so it was not read.")
        teaching.follow(visitor, page, st.query_params.to_dict())
        screen.page, screen.fields, screen.feeds, screen.answers = page, {}, {}, {}
    screen.destination = None
    session.update_address(teaching.describe(visitor, page) | session.query_of(visitor))
