"""Run a compiled decoder that damaged files can crash in a process of its own, so that the program goes on."""

import pickle
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nmf_core import limits

_ONE_AT_A_TIME = threading.Lock()  # so that a crash fails no other visitor's file
_KEPT = 60  # seconds for which the process waits for another file
_SECONDS_TO_START, _BYTES_A_SECOND = 20, 2e5  # far slower than any sound file is decoded


def isolated[T](decode: Callable[..., T], size: int, *arguments: Any) -> T:
    """``decode(*arguments)`` for a file of ``size`` bytes. It raises if the process ends or takes too long."""
    from loky import get_reusable_executor

    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as folder:
        pool, result = get_reusable_executor(max_workers=1, timeout=_KEPT), Path(folder, "result")
        try:
            work = pool.submit(_work, partial(decode, *arguments), result, limits.MAX_ENTRIES)
            work.result(_SECONDS_TO_START + size / _BYTES_A_SECOND)
        except TimeoutError:
            pool.shutdown(kill_workers=True)
            raise
        with result.open("rb") as stream:
            return pickle.load(stream)  # our own, in a private folder


def _work(decode: Callable[[], Any], result: Path, most_entries: int) -> None:
    """A file hands a large array over several times sooner than a pipe."""
    limits.MAX_ENTRIES = most_entries
    with result.open("wb") as stream:
        pickle.dump(decode(), stream, protocol=5)
