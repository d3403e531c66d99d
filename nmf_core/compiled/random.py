"""Random draws for compiled code. ``state`` is the four words of NumPy's SFC64 generator.

Its stream is stepped here, since numba's own normal draws take three times as long (``benchmarks/draws.py``). Gamma and
binomial draws are numba's. Every rejection loop tests for "not rejected", so a NaN ends it instead of spinning.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import overload
from numba.np.random.distributions import random_binomial, random_standard_gamma
from numba.np.random.generator_core import next_double, next_uint64

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.caching import OPTIONS
from nmf_core.dataset import Array

_TAIL = 3.6541528853610088  # where a ziggurat of 256 layers ends (Marsaglia & Tsang 2000)


def _ziggurat() -> Array:
    """The right edges of 256 layers of equal area under exp(−x²/2), widest first."""
    area = _TAIL * math.exp(-(_TAIL**2) / 2) + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / math.exp(-(_TAIL**2) / 2), _TAIL]
    while len(edges) < 256:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


def new_state(seed: Any) -> Array:
    return np.random.SFC64(seed).state["state"]["state"]


@inlined
def _step(a: Any, b: Any, c: Any, count: Any) -> tuple[Any, Any, Any, Any, Any]:
    result = a + b + count
    turned = (c << np.uint64(24)) | (c >> np.uint64(40))
    return result, b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), turned + result, count + np.uint64(1)


@inlined
def bits(state: Array) -> Any:
    result, state[0], state[1], state[2], state[3] = _step(state[0], state[1], state[2], state[3])
    return result


_JIT: Any = OPTIONS | {"forceinline": True}


@overload(next_uint64, jit_options=_JIT)
def _next_word(source: Any) -> Any:
    """This and the next let numba's own distributions draw from a ``state``, just as NumPy's would."""

    def draw(source: Any) -> Any:
        return bits(source)

    return draw if isinstance(source, types.Array) else None


@overload(next_double, jit_options=_JIT)
def _next_double(source: Any) -> Any:
    def draw(source: Any) -> Any:
        return np.int64(bits(source) >> np.uint64(11)) * 2.0**-53

    return draw if isinstance(source, types.Array) else None


def _numpys(name: str, compiled: Callable[..., Any]) -> Any:
    """``(state, *parameters)`` draws by NumPy's method of that name, or in compiled code by numba's copy of it."""

    def draw(state: Array, *parameters: Any) -> Any:
        source = np.random.SFC64()
        source.state = cast(Any, source.state | {"state": {"state": state}})
        found = getattr(np.random.Generator(source), name)(*parameters)
        state[:] = source.state["state"]["state"]
        return found

    overload(draw, jit_options=cast(Any, OPTIONS), strict=False)(lambda *_: compiled)
    return draw


#: ``gamma(state, shape)``, of scale one, and ``binomial(state, count, chance)``. A NaN would make these two spin.
gamma = _numpys("standard_gamma", lambda state, shape: random_standard_gamma(state, shape if shape > 0 else 0.0))
binomial = _numpys(
    "binomial", lambda state, count, chance: int(random_binomial(state, count, min(chance, 1.0) if chance > 0 else 0.0))
)


@inlined
def uniform(state: Array) -> float:
    """Uniform on (0, 1), ends excluded."""
    return (np.int64(bits(state) >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def exponential(state: Array) -> float:
    return -math.log(uniform(state))


@inlined
def _tail_excess(state: Array, bound: float) -> float:
    """z − bound for a standard normal z above ``bound`` > 0 (Robert 1995); exact however far out."""
    offset = 1 / (bound + 0.7)  # any is exact; this is close to the best
    while True:
        excess = exponential(state) / (bound + offset)
        gap, chance = 0.5 * (excess - offset) ** 2, uniform(state)
        if chance < 1 - gap or not chance > math.exp(-gap):
            return excess


@inlined
def _ziggurat_point(word: Any) -> tuple[Any, float, bool]:
    """A layer, a signed point in it, and whether that lies in the layer's core, as 99% do."""
    layer = word & np.uint64(255)
    z = (np.int64(word) >> 11) * 2.0**-52 * _EDGES[layer]
    return layer, z, abs(z) < _EDGES[layer + np.uint64(1)]


@helper
def _settle(state: Array, layer: Any, z: float) -> float:
    """Go on from a point outside its layer's core until there is a normal draw."""
    while layer:
        low, high = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
        if low + uniform(state) * (high - low) < math.exp(-0.5 * z * z):
            return z
        layer, z, in_core = _ziggurat_point(bits(state))
        if in_core:
            return z
    return math.copysign(_TAIL + _tail_excess(state, _TAIL), z)


@inlined
def normal(state: Array) -> float:
    layer, z, in_core = _ziggurat_point(bits(state))
    return z if in_core else _settle(state, layer, z)


@helper
def normals(state: Array, out: Array) -> None:
    """Many draws of :func:`normal`, twice as fast because the state stays in registers."""
    a, b, c, count = state[0], state[1], state[2], state[3]
    for i in range(len(out)):
        word, a, b, c, count = _step(a, b, c, count)
        layer, z, in_core = _ziggurat_point(word)
        if not in_core:
            state[0], state[1], state[2], state[3] = a, b, c, count
            z = _settle(state, layer, z)
            a, b, c, count = state[0], state[1], state[2], state[3]
        out[i] = z
    state[0], state[1], state[2], state[3] = a, b, c, count


@inlined
def _attempt(mean: float, z: float) -> float:
    return mean + (z if mean > 0 else abs(z))


@inlined
def positive_normal(state: Array, mean: float) -> float:
    """N(mean, 1) truncated to [0, ∞)."""
    if mean < -0.8:
        return _tail_excess(state, -mean)
    while True:
        value = _attempt(mean, normal(state))
        if not value < 0:
            return value


@helper
def positive_normals(state: Array, means: Array, out: Array) -> None:
    """Many draws of :func:`positive_normal`. The first attempts, of which most succeed, are made in bulk."""
    normals(state, out)
    for i in range(len(out)):
        out[i] = _attempt(means[i], out[i])
    for i in range(len(out)):
        if out[i] < 0:
            out[i] = positive_normal(state, means[i])


@helper
def bounded_exponential(state: Array, rate: float, low: float, high: float) -> float:
    """From the density ∝ exp(−rate·t) on [low, high]; the rate may have either sign."""
    chance, reach = uniform(state), abs(rate) * (high - low)
    if reach < 1e-12:
        return low + chance * (high - low)
    step = -math.log1p(chance * math.expm1(-reach)) / abs(rate)
    return low + step if rate > 0 else high - step


@helper
def _drop(a: float, b: float, u: float) -> float:
    return a * (math.expm1(u) - u) + b * (math.expm1(-u) + u)


@helper
def generalised_inverse_gaussian(state: Array, power: float, a: float, b: float) -> float:
    """From the density ∝ x^(power − 1) exp(−a·x − b/x).

    It is log-concave in log x, so a flat top with exponential tails along two chords bounds it.
    """
    root = math.sqrt(power * power + 4 * a * b)
    mode = (power + root) / (2 * a) if power > 0 else 2 * b / (root - power)
    a, b = a * mode, b / mode
    reach = min(math.sqrt(2 / root), 1 + math.log1p(1 / root))
    fall_left, fall_right = _drop(a, b, -reach), _drop(a, b, reach)
    left, right = (reach / fall_left) * math.exp(-fall_left), (reach / fall_right) * math.exp(-fall_right)
    while True:
        u, depth = uniform(state) * (left + 2 * reach + right) - left - reach, 0.0
        if abs(u) > reach:
            fall = fall_right if u > 0 else fall_left
            depth = fall + exponential(state)
            u = math.copysign(reach * depth / fall, u)
        if not _drop(a, b, u) - depth > exponential(state):
            return mode * math.exp(u)
