"""The matrix products of NMF, for a thin factor and a block of data that is already in cache.

BLAS copies its operands into a packed form first, which at low rank costs more than the arithmetic. These routines work
in place, a register-sized tile at a time; see :mod:`tiles`.

Operands may be slices, but their rows must be contiguous (``left`` is exempt, except in :func:`row_products`). Both
have the same precision. From single operands, ``out`` may be double, so that a sum over many blocks loses no digits.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import intrinsic

from nmf_core.compiled.caching import IS_PLAIN, dispatcher
from nmf_core.compiled.calls import address_for, declare, with_twin
from nmf_core.compiled.tiles import generate_dots, generate_product


def _inline(generate: Callable[..., Any]) -> Any:
    return intrinsic(lambda _typing, left, right, out, is_added: (types.none(left, right, out, is_added), generate))


_product_tiles, _dot_tiles = _inline(generate_product), _inline(generate_dots)


def _product(left: Any, right: Any, out: Any, is_added: bool) -> None:
    _product_tiles(left, right, out, is_added)


def _dots(left: Any, right: Any, out: Any, is_added: bool) -> None:
    _dot_tiles(left, right, out, is_added)


def _symbol(function: Callable[..., None], operand: Any, result: Any) -> tuple[str, tuple[Any, ...]]:
    """The name by which kernels call one version of a product, and its types."""
    matrices = (types.Array(number, 2, "A", readonly=True) for number in (operand, operand, result))
    return f"nmf_{function.__name__}_{operand}_{result}", (*matrices, types.boolean)


def _caller(function: Callable[..., None], is_added: bool) -> Callable[..., Any]:
    def definition(_typing: Any, left: Any, right: Any, out: Any) -> Any:
        name, signature = _symbol(function, left.dtype, out.dtype)

        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            arguments = [*values, context.get_constant(types.boolean, is_added)]
            callee = declare(context, builder, name, signature)
            context.call_conv.call_function(builder, callee, types.none, signature, arguments)
            return context.get_dummy_value()

        return types.none(*signature[:3]), generate

    return definition


def _plain_add(left: Any, right: Any, out: Any) -> None:
    out[:, : right.shape[1]] += left[:, : len(right)] @ right


def _plain_set(left: Any, right: Any, out: Any) -> None:
    np.matmul(left[:, : len(right)], right, out=out[:, : right.shape[1]])


#: ``(left, right, out)``, in compiled code: ``out += left @ right``, ``out[:] = left @ right`` and
#: ``out[:] = left @ right.T``. ``right`` sets the sizes, so the rows of the others may be longer.
add_product = with_twin(_plain_add, _caller(_product, is_added=True))
set_product = with_twin(_plain_set, _caller(_product, is_added=False))
row_products = with_twin(lambda left, right, out: _plain_set(left, right.T, out), _caller(_dots, is_added=False))


@cache
def link(is_single: bool = False) -> bool:
    """Compile or load the products of one precision, before any kernel that calls them.

    Returns whether they came from the cache: not on the first start after an installation or an edit.
    """
    if IS_PLAIN:
        return True
    operand = types.float32 if is_single else types.float64
    for function, result in {(_product, types.float64), (_product, operand), (_dots, types.float64)}:
        name, signature = _symbol(function, operand, result)
        binding.add_symbol(name, address_for(function, signature))
    return not dispatcher(_product, is_for_python=False).stats.cache_misses
