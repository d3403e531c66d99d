"""Compiled building blocks that the solvers share.

Compiled code releases the GIL, starts no threads and calls no BLAS, so results do not depend on the
number of cores. It allocates nothing either: Python hands it every array, which lets it run without
reference counting and halves the time to compile.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

# No "nnan" or "ninf": guards against NaN must survive, and infinity marks an open interval.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

_PACKAGE = Path(__file__).parents[1]
_SOURCES = sorted(path for part in ("compiled", "methods") for path in (_PACKAGE / part).rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:10]


def cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Compile with a disk cache, if there is anywhere to write one.

    numba notices edits to a function's own file only. A digest of all compiled sources in the name
    keeps a kernel from being loaded with a stale copy of what it calls.
    """
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # neither the package nor the home folder is writable
        return compiler(cache=False)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    return cached(partial(numba.njit, nogil=True, **OPTIONS), function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return register_jitable(**OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is called once for each entry, and so must be merged into its caller."""
    return register_jitable(forceinline=True, **OPTIONS)(function)
