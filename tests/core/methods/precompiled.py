"""One sweep of the sampler's own compiled kernel, for compiled tests.

numba would compile a copy of the whole sweep into each caller, which takes up to half a minute for each layout.
"""

import numba
import numpy as np
from numba.extending import intrinsic

from nmf_core.compiled.caching import dispatcher
from nmf_core.compiled.products import link
from nmf_core.methods.gibbs import sampling

link()
_KERNEL = dispatcher(sampling.sample.__wrapped__, is_for_python=True)


@intrinsic
def _sample(typing, data, chain, heats, traces, tracker, records):
    """Calls the kernel by its symbol."""
    types = data, chain, heats, traces, tracker, records
    _KERNEL.compile(types)
    compiled = _KERNEL.overloads[types]

    def call(context, builder, signature, arguments):
        return context.call_internal(builder, compiled.fndesc, compiled.signature, arguments)

    return compiled.signature, call


def scratch(run):
    """The kernel's other arguments, for one sweep that keeps no draw."""
    none = [np.empty((0, *[1] * more), np.float32) for more in (2, 2, 2, 1)]
    return np.ones(1), np.empty((1, 2)), run.solver.trackers[0], sampling.Records(np.array([[-1, -1, -1, 0]]), *none)


@numba.njit
def sweep(data, chain, others):
    """Returns σ²."""
    _sample(data, chain, others[0], others[1], others[2], others[3])
    return others[1][0, 1]
