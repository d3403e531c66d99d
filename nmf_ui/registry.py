"""All visitors of this server. Stops the work of those who left, and keeps their memory under a cap."""

import gc
import os
import threading
import time
from collections import OrderedDict

from streamlit import runtime

from nmf_ui import jobs
from nmf_ui.visitor import Visitor

COOKIE = "nmf_explorer"
MEMORY_CAP = int(os.environ.get("NMF_EXPLORER_MEMORY_MB", "2000")) * 2**20
MOST_VISITORS = 500
GRACE = 10  # seconds without a connection, such as a refresh, that a run survives
REFRESH = 3  # the same for data, when memory is short
IDLE = 120  # seconds without a click after which a connected visitor's data may be dropped

Key = tuple[str, str]  # the browser's cookie and the tab's id


class Registry:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._visitors: dict[Key, Visitor] = {}
        self._tokens: dict[str, Visitor] = {}
        self._dropped: OrderedDict[Key, None] = OrderedDict()
        self._absent: dict[Key, float] = {}
        self._janitor: threading.Thread | None = None

    def visit(self, key: Key, session: str) -> tuple[Visitor, bool]:
        """The visitor of this browser and tab, and whether they are new."""
        with self._lock:
            if is_new := key not in self._visitors:
                self._visitors[key] = new = Visitor()
                self._tokens[new.token] = new
                if self._dropped.pop(key, False) is None:
                    new.messages.append(
                        "While you were away the server ran short of memory and dropped your data and runs. "
                        "Load your files, or a saved run, again."
                    )
            visitor = self._visitors[key]
            visitor.session, visitor.seen = session, time.monotonic()
            if self._janitor is None:
                self._janitor = threading.Thread(target=self._keep_tidy, name="nmf-janitor", daemon=True)
                self._janitor.start()
        return visitor, is_new

    def by_token(self, token: str) -> Visitor | None:
        return self._tokens.get(token)

    def frame_pause(self) -> int:
        """Milliseconds between a browser's frames. A crowd gets fewer, so that controls stay quick."""
        return min(max(66, 8 * jobs.active()), 230)

    def _keep_tidy(self) -> None:
        while True:
            time.sleep(1)
            if self.tidy(time.monotonic()):
                gc.collect()  # a player and its job refer to each other

    def tidy(self, now: float) -> bool:
        """Returns whether any visitor was dropped."""
        with self._lock:
            for key, visitor in self._visitors.items():
                if is_connected(visitor.session):
                    self._absent.pop(key, None)
                elif now - self._absent.setdefault(key, now) > GRACE and visitor.busy:
                    visitor.stop()
            sizes = {key: visitor.nbytes for key, visitor in self._visitors.items()}
            total = sum(sizes.values())
            # Those who left go first, longest ago first. The latest visitor always stays, whatever their size.
            by_age = sorted(sizes, key=lambda key: self._visitors[key].seen)[:-1]
            for key in sorted(by_age, key=lambda key: key not in self._absent):
                visitor = self._visitors[key]
                left, idle = (
                    now - self._absent.get(key, now) > REFRESH,
                    now - visitor.seen > IDLE and not visitor.busy,
                )
                if (total > MEMORY_CAP or len(self._visitors) > MOST_VISITORS) and (left or idle):
                    total -= sizes[key]
                    self._drop(key)
            return len(self._visitors) < len(sizes)

    def _drop(self, key: Key) -> None:
        visitor = self._visitors.pop(key)
        visitor.clear()
        del self._tokens[visitor.token]
        self._absent.pop(key, None)
        self._dropped[key] = None
        if len(self._dropped) > 20 * MOST_VISITORS:
            self._dropped.popitem(last=False)

    def stop_all(self) -> None:
        for visitor in list(self._visitors.values()):
            visitor.stop()


def is_connected(session: str) -> bool:
    return not runtime.exists() or bool(runtime.get_instance().is_active_session(session))


REGISTRY = Registry()
