"""Work on a background thread, which never calls Streamlit."""

import copy
import itertools
import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import nmf_core as nmf
from nmf_core.threads import cores

_ACTIVE: set[Job] = set()
_NUMBERS = itertools.count()


def active() -> int:
    return len(_ACTIVE)


def fair_threads() -> int:
    """A job's share of the cores. The operating system then shares time evenly among threads."""
    return max(cores() // max(active(), 1), 1)


class Job:
    """Runs ``work(job)`` at once. The work reports through :meth:`report`, where it can be cancelled.

    Attributes:
        error: why it failed, in words for the user.
    """

    def __init__(self, work: Callable[[Job], Any], on_cancel: Callable[[], None] | None = None) -> None:
        self.number, self.progress, self.cancelled = next(_NUMBERS), 0.0, threading.Event()
        self.result: Any = None
        self.error: nmf.InputError | None = None
        self._on_cancel, self._done = on_cancel, threading.Event()
        _ACTIVE.add(self)
        threading.Thread(target=self._run, args=[work], name="nmf-work", daemon=True).start()

    def _run(self, work: Callable[[Job], Any]) -> None:
        try:
            self.result = work(self)
        except CancelledError:
            pass
        except nmf.InputError as error:
            self.error = copy.copy(error)  # without the traceback, whose frames hold the data
        except MemoryError:
            self.error = nmf.InputError("There is not enough memory for this. Bin or crop the data, or lower the rank.")
        except Exception:
            logging.getLogger(__name__).exception("A background job failed")
            self.error = nmf.InputError("The computation failed. The server's log has the details.")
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
