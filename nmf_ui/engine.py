"""Loads the compiled solvers in the background, and compiles them on the very first start."""

import gc
import subprocess
import sys
import threading
import time
from typing import Any

import nmf_core as nmf

_OPTIMISERS: dict[str, dict[str, Any]] = {name: {"method": name} for name in ("mu", "hals", "icm", "minvol")}
_OPTIMISERS["kl"] = {"loss": "kl"}
_READY = {name: threading.Event() for name in (*_OPTIMISERS, "gibbs")}
_STARTED = threading.Lock()
_COLD = threading.Event()

# Compiles Gibbs into the cache. Its input is a pipe from the server, which closes however the server ends.
_HELPER = """
import os, signal, sys, threading
signal.signal(signal.SIGINT, signal.SIG_DFL)
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
sys.path[:] = sys.argv[1:]
import nmf_core
nmf_core.start([[1]], 1, "gibbs")
"""


def start() -> None:
    if _STARTED.acquire(blocking=False):
        threading.Thread(target=_load_all, name="nmf-engine", daemon=True).start()


def progress() -> float:
    return sum(event.is_set() for event in _READY.values()) / len(_READY)


def is_ready() -> bool:
    return progress() == 1


def is_compiling() -> bool:
    return _COLD.is_set() and not is_ready()


def wait(name: str = "gibbs") -> None:
    """Block until a solver is loaded. Gibbs is the last."""
    start()
    _READY[name].wait()


def _load_all() -> None:
    try:
        from nmf_core.compiled.products import was_cached

        toy, helper = abs(nmf.example("toy").matrix), None
        if not was_cached():  # numba compiles on one core, so a second process takes the largest kernel
            _COLD.set()
            helper = subprocess.Popen([sys.executable, "-c", _HELPER, *sys.path], stdin=subprocess.PIPE)
        _limit_blas()
        for name, options in _OPTIMISERS.items():
            nmf.start(toy, 2, **options)
            _READY[name].set()
        _load_small_kernels()
        if helper:
            helper.wait()
        run = nmf.fit(toy, 2, "gibbs", max_iter=40)
        _READY["gibbs"].set()
        time.sleep(0 if helper else 2)  # the first page is being drawn about now, and needs the interpreter more
        _ = run.posterior().ambiguity(), run.posterior().verdict  # the second imports arviz-stats, which is slow
        _limit_blas()
        gc.freeze()  # what is loaded by now stays, and collections need not visit it
    finally:  # if loading failed, each run meets the error itself and reports it
        for event in _READY.values():
            event.set()


def _load_small_kernels() -> None:
    from nmf_core.methods.gibbs import draws

    _ = draws.entries(0, 1, 1), draws.variances(1, 1, 1, 1, 1)


def _limit_blas() -> None:
    """One thread each: visitors already fill the cores, and BLAS's idle threads spin."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


if __name__ == "__main__":  # compile ahead of the first visit
    _load_all()
