"""Work on a background thread, which never calls Streamlit."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import nmf_core as nmf
from nmf_core.threads import cores

_ACTIVE: set["Job"] = set()


def active() -> int:
    return len(_ACTIVE)


def fair_threads() -> int:
    """A job's share of the cores. The operating system then shares time evenly among threads."""
    return max(cores() // max(active(), 1), 1)


class Job:
    """Runs ``work(job)`` at once. The work reports through :meth:`report`, where it can be cancelled."""

    def __init__(self, work: Callable[["Job"], Any], on_cancel: Callable[[], None] | None = None) -> None:
        self.progress, self.cancelled, self._on_cancel = 0.0, threading.Event(), on_cancel
        self.result: Any = None
        self.error: str | None = None
        self._done = threading.Event()
        _ACTIVE.add(self)
        threading.Thread(target=self._run, args=[work], name="nmf-work", daemon=True).start()

    def _run(self, work: Callable[["Job"], Any]) -> None:
        try:
            self.result = work(self)
        except CancelledError:
            pass
        except nmf.InputError as error:
            self.error = str(error)
        except MemoryError:
            self.error = "There is not enough memory for this. Bin or crop the data, or lower the rank."
        except Exception:
            logging.getLogger(__name__).exception("A background job failed")
            self.error = "The computation failed. The server's log has the details."
        finally:
            _ACTIVE.discard(self)
            self._done.set()

    def report(self, progress: float) -> None:
        self.progress = progress
        if self.cancelled.is_set():
            raise CancelledError

    def cancel(self) -> None:
        self.cancelled.set()
        if self._on_cancel:
            self._on_cancel()

    @property
    def running(self) -> bool:
        return not self._done.is_set()

    def wait(self, seconds: float | None = None) -> bool:
        return self._done.wait(seconds)
