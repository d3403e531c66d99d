"""Compiled building blocks that the solvers share.

Compiled code releases the GIL, starts no threads and calls no BLAS, so results do not depend on the
number of cores. It allocates nothing either: Python hands it every array, which lets it run without
reference counting and halves the time to compile.
"""

import hashlib
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import overload, register_jitable

# No "nnan" or "ninf": guards against NaN must survive, and infinity marks an open interval.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

_PACKAGE = Path(__file__).parents[1]
_SOURCES = sorted(
    path for part in ("compiled/*.py", "methods/**/*.py", "model/layouts.py") for path in _PACKAGE.glob(part)
)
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
    from nmf_core.compiled.products import link

    compiled = cached(partial(numba.njit, nogil=True, **OPTIONS), function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        link()
        return compiled(*arguments)

    return call


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return register_jitable(**OPTIONS)(function)


def by_type(versions: dict[type, Callable[..., Any]]) -> Any:
    """A helper that is one of several, by the class of its first argument. Only the one in use is compiled."""

    def chosen(first: Any, *others: Any) -> Any:
        return versions[type(first)](first, *others)

    overload(chosen, jit_options=cast(Any, OPTIONS), strict=False)(lambda *types: versions[types[0].instance_class])
    return chosen


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is called once for each entry, and so must be merged into its caller."""
    return register_jitable(forceinline=True, **OPTIONS)(function)
