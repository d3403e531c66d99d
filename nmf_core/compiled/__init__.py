"""Compiled building blocks that the solvers share.

Compiled code releases the GIL and calls no BLAS, so results do not depend on the number of cores. It allocates
nothing either: Python hands it every array, which lets it run without reference counting and halves the time to
compile. With ``NUMBA_DISABLE_JIT=1`` it all runs as plain Python, for a debugger.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np
from numba.extending import overload, register_jitable

from nmf_core.compiled.caching import IS_PLAIN, OPTIONS, dispatcher
from nmf_core.compiled.products import link


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    if IS_PLAIN:  # as in compiled code, integers wrap and floats overflow without a word
        return np.errstate(all="ignore")(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        link()
        return dispatcher(function, is_for_python=True)(*arguments)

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
