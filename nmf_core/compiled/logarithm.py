"""A logarithm that the compiler can vectorise."""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from nmf_core.compiled.caching import OPTIONS

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SINGLE_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))
#: log(1 + t) = t + t² × this polynomial, to within 3e-8 while 1 + t is between √½ and √2.
_SINGLE_SERIES = tuple(
    np.polynomial.Chebyshev.interpolate(lambda t: (np.log1p(t) - t) / t**2, 7, [0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)


def log(x: Any) -> Any:
    """log x for positive x, in x's precision. Compiled, it vectorises, which the C library's does not."""
    return np.log(x)


def _single_log(x: Any) -> Any:
    word = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(word - _SINGLE_ROOT_HALF) >> 23)
    t = np.int32(word - (exponent << 23)).view(np.float32) - np.float32(1)
    c, square = _SINGLE_SERIES, t * t
    low, high = c[0] + c[1] * t + square * (c[2] + c[3] * t), c[4] + c[5] * t + square * (c[6] + c[7] * t)
    return np.float32(exponent) * np.float32(math.log(2)) + t + square * (low + square * square * high)


def _double_log(x: Any) -> Any:
    word = np.float64(x).view(np.int64)
    exponent = (word - _ROOT_HALF) >> 52
    mantissa = np.int64(word - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17 + q / 19))))
    return np.int32(exponent) * math.log(2) + 2 * s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail))))


_JIT: Any = OPTIONS | {"forceinline": True}
overload(log, jit_options=_JIT, strict=False)(lambda x: _single_log if x.bitwidth == 32 else _double_log)
