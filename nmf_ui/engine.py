"""Loads the compiled solvers in the background, and compiles them on the very first start."""

import gc
import subprocess
import sys
import threading
import time
import warnings

import numpy as np

import nmf_core as nmf
from nmf_core.compiled.products import link
from nmf_core.methods import registry
from nmf_core.methods.gibbs import draws

# Optimisers first: a sampler takes longest, and a second process compiles it meanwhile.
_METHODS = sorted(registry.methods().values(), key=lambda method: method.samples)
_READY = {method.name: threading.Event() for method in _METHODS}
_STARTED = threading.Lock()
_COLD = threading.Event()

# Compiles into the cache. Its input is a pipe from the server, which closes however the server ends.
_HELPER = """
import os, signal, sys, threading
signal.signal(signal.SIGINT, signal.SIG_DFL)
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
noises, names, sys.path[:] = sys.argv[1].split(), sys.argv[2].split(), sys.argv[3:]
from nmf_ui import engine
engine.compile_for(noises, names)
engine.compile_for_large_data(["kl"] if "counts" in noises and "mu" in names else [])
"""
_USUAL, _OTHERS = ["single"], ["counts", "errors", "closure"]


def start() -> None:
    if _STARTED.acquire(blocking=False):
        _quieten()
        threading.Thread(target=_load_all, name="nmf-engine", daemon=True).start()


def progress() -> float:
    return sum(event.is_set() for event in _READY.values()) / len(_READY)


def is_compiling() -> bool:
    return _COLD.is_set()


def wait(method: str = _METHODS[-1].name) -> None:
    """Block until a method is loaded; by default, until all are."""
    start()
    _READY[method].wait()


def compile_for(noises: list[str], names: list[str]) -> None:
    """Start each method under each likelihood that it takes, which compiles its steps or loads them.

    "closure" stands for even noise with any knowledge of the amounts.
    """
    matrix = np.arange(12.0).reshape(3, 4)
    for noise in noises:
        data, loss = (
            nmf.Dataset(matrix, errors=np.ones(4) if noise == "errors" else None),
            "kl" if noise == "counts" else "squared",
        )
        for name in names:
            if loss in registry.methods()[name].rules:
                nmf.start(data, 2, name, loss=loss, closure=noise == "closure")


def compile_for_large_data(losses: list[str]) -> None:
    """The steps in single precision, the helper threads and, for counts, the sparse steps."""
    counts = np.random.default_rng(0).poisson(3, (600, 400))
    for loss in losses:
        for matrix in [counts, counts * (counts > 6)] if loss == "kl" else [counts]:
            for name in ("mu", "hals"):
                nmf.start(matrix, 8, name, loss=loss).advance(10)


def _helper(noises: list[str], names: list[str]) -> subprocess.Popen[bytes]:
    """numba compiles on one core and holds the interpreter meanwhile, so some of it goes to another process."""
    return subprocess.Popen(
        [sys.executable, "-c", _HELPER, " ".join(noises), " ".join(names), *sys.path], stdin=subprocess.PIPE
    )


def _load_all(is_ahead: bool = False) -> None:
    """``is_ahead``: nobody is being served, so this process may as well compile too."""
    optimisers, samplers = ([m.name for m in _METHODS if m.samples == samples] for samples in (False, True))
    try:
        if is_cold := not link():
            _COLD.set()
        helper = _helper(_USUAL + _OTHERS * is_ahead, samplers) if is_cold or is_ahead else None
        _limit_blas()
        for name in optimisers:
            compile_for(_USUAL + _OTHERS * is_ahead, [name])
            _READY[name].set()
        if is_ahead:
            compile_for_large_data(["squared", "kl"])
        _ = draws.entries(0, 1, 1), draws.variances(1, 1, 1, 1, 1)
        if helper:
            helper.wait()
        runs = [nmf.fit(abs(nmf.example("toy").matrix), 2, name, max_iter=40) for name in samplers]
        for name in samplers:
            _READY[name].set()
        time.sleep(0 if helper else 2)  # the first page is being drawn about now, and needs the interpreter more
        _ = (
            runs[0].posterior().ambiguity(),
            runs[0].posterior().verdict,
        )  # the second imports arviz-stats, which is slow
        compile_for_large_data(["squared"])
        _limit_blas()
        gc.freeze()  # what is loaded by now stays, and collections need not visit it
        if is_cold and not is_ahead:
            _helper(_OTHERS, optimisers + samplers).wait()
    finally:  # if loading failed, each run meets the error itself and reports it
        _COLD.clear()
        for event in _READY.values():
            event.set()


def _quieten() -> None:
    """The server owns its process, so it may silence remarks on visitors' files, which nobody would read in its log."""
    warnings.filterwarnings("ignore", module=r"pybaselines|PIL|nmf_core\.prepare")
    # A stray backslash in one of its docstrings, which shows if the installer has made no bytecode.
    warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*brukeropus")


def _limit_blas() -> None:
    """One thread each: visitors already fill the cores, and BLAS's idle threads spin."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


if __name__ == "__main__":  # compile ahead of the first visit
    _load_all(is_ahead=True)
