"""All visitors of this server: whose each one is, and how much memory they hold together."""

import gc
import hashlib
import logging
import os
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import nmf_core as nmf
from nmf_ui.state.history import merged
from nmf_ui.state.visitor import Visitor

MEMORY_CAP = int(os.environ.get("NMF_EXPLORER_MEMORY_MB", "4000")) * 2**20
HISTORY_SHARE = 0.25  # of the cap, for one tab's earlier entries, so that a lone user does not fill it all
OVERSHOOT = 1.1  # times the cap, at which runs that are still growing are paused
MOST_VISITORS = 500
GRACE = 10  # seconds without a connection, such as a refresh, that a run survives
REFRESH = 3  # the same for data, when memory is short
IDLE = 120  # seconds without a click after which a connected visitor's data may be dropped

Key = tuple[str, str]  # the browser's cookie and the tab's id


def new_tab(cookie: str) -> str:
    return _signed(secrets.token_hex(4), cookie)


def _signed(nonce: str, cookie: str) -> str:
    return nonce + hashlib.sha256((nonce + cookie).encode()).hexdigest()[:6]


@dataclass(eq=False)
class Seat:
    """A visitor, the one Streamlit session that may drive it, and when that was last seen or first missed."""

    key: Key
    visitor: Visitor
    session: str
    seen: float = field(default_factory=time.monotonic)
    absent_since: float | None = None


@contextmanager
def _if_free(visitor: Visitor) -> Iterator[bool]:
    """Hold the visitor's lock if that needs no wait, so that two tabs can never wait for each other."""
    is_free = visitor.lock.acquire(blocking=False)
    try:
        yield is_free
    finally:
        if is_free:
            visitor.lock.release()


class Registry:
    """
    Args:
        is_connected: whether a Streamlit session has a browser at its other end.
        bytes_in_transit: the size of the uploads that have not reached a visitor yet.
    """

    def __init__(self, is_connected: Callable[[str], bool], bytes_in_transit: Callable[[], int] = lambda: 0) -> None:
        self.is_connected, self._bytes_in_transit = is_connected, bytes_in_transit
        self._lock = threading.RLock()  # for the two tables and the seats
        self._seats: dict[Key, Seat] = {}
        self._dropped: OrderedDict[Key, None] = OrderedDict()
        self._has_garbage = False

    def seats(self) -> list[Seat]:
        with self._lock:
            return list(self._seats.values())

    def find(self, key: Key) -> Seat | None:
        return self._seats.get(key)

    def by_token(self, token: str) -> Visitor | None:
        return next((seat.visitor for seat in self.seats() if seat.visitor.screen.token == token), None)

    def claim(self, seat: Seat, session: str) -> bool:
        """Give the seat to this session, unless another that is connected has it."""
        with self._lock:
            if self._seats.get(seat.key) is not seat or (seat.session != session and self.is_connected(seat.session)):
                return False
            seat.session, seat.seen, seat.absent_since = session, time.monotonic(), None
            return True

    def add(self, cookie: str, session: str, visitor: Visitor | None = None) -> Seat:
        """Seat a visitor, by default a new one, under a new tab id."""
        seat = Seat((cookie, new_tab(cookie)), visitor or Visitor(self.make_room), session)
        with self._lock:
            self._seats[seat.key] = seat
        return seat

    def what_became_of(self, key: Key) -> str | None:
        """Why a tab that this browser once had is unknown. None if it never had it, as with someone else's link."""
        cookie, tab = key
        if tab != _signed(tab[:8], cookie):
            return None
        why = "ran short of memory while you were away" if key in self._dropped else "has been restarted"
        return f"The server {why}, which dropped your data and runs. What a link can hold is set up again."

    # Memory

    def bytes_used(self) -> int:
        return sum(merged(seat.visitor.holdings() for seat in self.seats()).values()) + self._bytes_in_transit()

    def make_room(self, nbytes: int) -> None:
        """Free what can be spared until ``nbytes`` more fit under the cap. If they never would, free nothing."""

        def is_too_much() -> bool:
            return self.bytes_used() + nbytes > MEMORY_CAP

        if nbytes and is_too_much():
            now = time.monotonic()
            staying = [seat.visitor for seat in self.seats() if not self._is_spare(seat, now)]
            essential = merged(v.history.essential_holdings() | v.passing_holdings() for v in staying)
            if sum(essential.values()) + self._bytes_in_transit() + nbytes <= MEMORY_CAP:
                self._free(is_too_much, now)
            if is_too_much():
                raise nmf.InputError(
                    f"The server has no room for this: it needs about {max(nbytes / 2**20, 1):,.0f} MB, and "
                    f"{max(MEMORY_CAP - self.bytes_used(), 0) / 2**20:,.0f} MB of its {MEMORY_CAP / 2**20:,.0f} MB "
                    "are free. Use smaller data or try later, or start it with a larger NMF_EXPLORER_MEMORY_MB."
                )

    def _has_left(self, seat: Seat, now: float) -> bool:
        return seat.absent_since is not None and now - seat.absent_since > REFRESH

    def _is_spare(self, seat: Seat, now: float) -> bool:
        return self._has_left(seat, now) or (now - seat.seen > IDLE and not seat.visitor.busy)

    def _free(self, is_too_much: Callable[[], bool], now: float) -> None:
        """First those who left, then earlier entries from the largest history down, then those who are idle."""
        self._drop(lambda seat: self._has_left(seat, now), is_too_much)
        for seat in sorted(self.seats(), key=lambda seat: -_spare_bytes(seat.visitor)):
            with _if_free(seat.visitor) as is_free:
                if is_free and _spare_bytes(seat.visitor):
                    seat.visitor.shrink(is_too_much)
        self._drop(lambda seat: self._is_spare(seat, now), is_too_much)
        self._has_garbage = True

    def _drop(self, may_go: Callable[[Seat], bool], is_too_much: Callable[[], bool]) -> None:
        for seat in sorted(filter(may_go, self.seats()), key=lambda seat: seat.seen):
            if not is_too_much():
                return
            with _if_free(seat.visitor) as is_free, self._lock:
                if is_free and may_go(seat) and seat.key in self._seats:
                    del self._seats[seat.key]
                    seat.visitor.clear()
                    self._dropped[seat.key], self._has_garbage = None, True
                    if len(self._dropped) > 20 * MOST_VISITORS:
                        self._dropped.popitem(last=False)

    # Tidying up

    def keep_tidy(self, stop: threading.Event, interval: float = 1) -> None:
        while not stop.wait(interval):
            try:
                self.tidy(time.monotonic())
                if self._has_garbage:
                    self._has_garbage = False
                    gc.collect()  # a player and its job refer to each other
            except Exception:
                logging.getLogger(__name__).exception("Tidying up failed, and will be tried again")

    def tidy(self, now: float) -> None:
        for seat in self.seats():
            with _if_free(seat.visitor) as is_free:
                if is_free:
                    self._look_after(seat, now)
        self._drop(lambda seat: self._is_spare(seat, now), lambda: len(self._seats) > MOST_VISITORS)
        if self.bytes_used() > MEMORY_CAP:
            self._free(lambda: self.bytes_used() > MEMORY_CAP, now)
            if self.bytes_used() > OVERSHOOT * MEMORY_CAP:
                self.stop_all("The server is out of memory, so your work was halted. Try again when fewer use it.")

    def _look_after(self, seat: Seat, now: float) -> None:
        visitor, entries = seat.visitor, len(seat.visitor.history.entries)
        with self._lock:
            seat.absent_since = None if self.is_connected(seat.session) else seat.absent_since or now
        absence = now - (seat.absent_since or now)
        if absence > GRACE and visitor.pause():
            visitor.tell(f"This tab had no connection for over {GRACE} s, so its run was paused. Play goes on with it.")
        if absence > IDLE and visitor.stop_studies():  # these cannot go on afterwards, so they get longer
            visitor.tell(
                f"This tab had no connection for over {IDLE} s, so its scans, searches and races were stopped."
            )
        visitor.shrink(lambda: _spare_bytes(visitor) > HISTORY_SHARE * MEMORY_CAP)
        self._has_garbage |= len(visitor.history.entries) < entries

    def stop_all(self, why: str = "") -> None:
        for seat in self.seats():
            with _if_free(seat.visitor) as is_free:
                if is_free and seat.visitor.stop() and why:
                    seat.visitor.tell(why)


def _spare_bytes(visitor: Visitor) -> int:
    """What a visitor's earlier entries hold."""
    return sum(visitor.history.holdings().values()) - sum(visitor.history.essential_holdings().values())
