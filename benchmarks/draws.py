"""The sampler's own random draws against numba's: NumPy's SFC64 generator, and numba's built-in Mersenne Twister."""
# ruff: noqa: NPY002  (the legacy functions are one of the two peers)

from functools import partial
from typing import Any

import numba
import numpy as np

from benchmarks.timing import best_of, row
from nmf_core.compiled import inlined, random
from nmf_core.compiled.caching import OPTIONS

_COUNT = 2_000_000
_compiled = numba.njit(fastmath=OPTIONS["fastmath"], error_model="numpy")


def _one_by_one(draw: Any) -> Any:
    draw = inlined(draw)

    @_compiled
    def fill(source: Any, out: Any) -> None:
        for i in range(len(out)):
            out[i] = draw(source)

    return fill


#: Ours, then the two peers.
_DRAWS = {
    "uniform": (lambda state: random.uniform(state), lambda rng: rng.random(), lambda _: np.random.random()),
    "normal": (None, lambda rng: rng.standard_normal(), lambda _: np.random.standard_normal()),
}


def main() -> None:
    out, rng = np.empty(_COUNT), np.random.Generator(np.random.SFC64(0))
    for name, (own, *peers) in _DRAWS.items():
        fill = _one_by_one(own) if own else _compiled(lambda state, out: random.normals(state, out))
        works = partial(fill, random.new_state(0), out), *(partial(_one_by_one(peer), rng, out) for peer in peers)
        ours, *theirs = (1e9 * seconds / _COUNT for seconds in best_of(*works))
        row(f"A {name} draw", f"{ours:.1f} ns", "numba {:.1f} and {:.1f} ns".format(*theirs), min(theirs) / ours)
