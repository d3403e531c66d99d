"""Ties a Streamlit session to its visitor, carries out what the user did, and keeps the address bar up to date."""

import secrets
from functools import partial

import streamlit as st

import nmf_core as nmf
from nmf_ui.runtime import internals
from nmf_ui.state import address, teaching
from nmf_ui.state.history import Entry
from nmf_ui.state.registry import Registry, Seat
from nmf_ui.state.screen import Screen
from nmf_ui.state.sources import BuiltIn
from nmf_ui.state.visitor import Change, Visitor

COOKIE = "nmf_explorer"
RECEIVING: dict[object, int] = {}  # the size of each upload that is arriving just now
REGISTRY = Registry(internals.is_connected, lambda: internals.uploaded_bytes() + sum(list(RECEIVING.values())))

_PATIENCE = 0.5  # seconds that a change may take before the page gives way to a progress bar


def visitor() -> Visitor:
    """This tab's visitor."""
    return st.session_state.seat.visitor


def arrive() -> Visitor:
    """Find this session's visitor, or make one from the address."""
    seat, session = st.session_state.get("seat"), internals.session_id()
    if seat is None or seat.session != session or not REGISTRY.claim(seat, session):
        st.session_state.seat = _seat_for(st.query_params.to_dict(), session)
    return visitor()


def _seat_for(query: dict[str, str], session: str) -> Seat:
    """A refresh takes its visitor back. Any other use of a tab's address gets a copy, and leaves the tab alone.

    The address names the tab and one of its entries, but finds nothing without that browser's cookie.
    """
    cookie = st.context.cookies.get(COOKIE)
    if not isinstance(cookie, str) or len(cookie) < 32:  # as in a cross-site iframe
        cookie = secrets.token_urlsafe(24)
    tab, _, number = query.pop("tab", "").partition(".")
    query = address.migrated({name: value for name, value in query.items() if not teaching.is_ours(name)}, tab)
    if (found := REGISTRY.find((cookie, tab))) is None:
        seat = REGISTRY.add(cookie, session)
        if loss := REGISTRY.what_became_of((cookie, tab)):
            seat.visitor.tell(loss)
        _follow(seat.visitor, query, None, undoable=False)
        return seat
    with found.visitor.lock:
        entry = _entry_numbered(found.visitor, number)
        is_as_left = entry is not None and query in ({}, address.describe(entry.setup.experiment))
        if is_as_left and entry is found.visitor.entry and REGISTRY.claim(found, session):
            found.visitor.screen = Screen()
            return found
        copy = found.visitor.copy()
    if twin := _entry_numbered(copy, number):
        copy.history.go_to(twin)
    if not is_as_left:
        _follow(copy, query, twin, undoable=True)
    return REGISTRY.add(cookie, session, copy)


def _entry_numbered(owner: Visitor, number: str) -> Entry | None:
    return next((entry for entry in owner.history.entries if str(entry.number) == number), None)


def _follow(follower: Visitor, query: dict[str, str], entry: Entry | None, undoable: bool) -> None:
    if query:
        own = entry.setup if entry and not isinstance(entry.setup.experiment.source, BuiltIn) else None
        follower.begin(Change("Opening the link…", partial(address.follow, query, own), undoable=undoable, link=query))


def carry_out(current: Visitor) -> None:
    """Do what the user asked for since the last run, in order. What follows a slow change waits for it."""
    screen = current.screen
    for field in list(screen.fields.values()):
        if (value := st.session_state.get(field.key, field.value)) != field.value:
            field.value = value
            screen.edits.append(partial(field.take, value))
    if screen.edits or screen.presses:
        current.dismiss_notices()
    while True:
        try:
            if not current.collect(_PATIENCE) or not (queue := screen.edits or screen.presses):
                return
            queue.popleft()()
        except nmf.InputError as error:
            current.tell(str(error), is_error=True)
            screen.presses.clear()  # they were meant for what has just failed
            screen.destination = None


def query_of(current: Visitor) -> dict[str, str]:
    """The experiment and the tab. While a link is being opened, it stays in the address."""
    link = current.pending and current.pending.change.link
    tab = f"{st.session_state.seat.key[1]}.{current.entry.number}"
    return (link or address.describe(current.experiment)) | {"tab": tab}


def update_address(query: dict[str, str]) -> None:
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)
