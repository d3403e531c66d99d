"""Keeping Ctrl-C from landing between a change and its record."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A first Ctrl-C takes effect when the block ends, and a second at once. Only the main thread ever gets one."""
    usual, waiting = signal.getsignal(signal.SIGINT), list[Any]()
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: usual(*arguments) if waiting else waiting.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    for arguments in waiting:
        usual(*arguments)
