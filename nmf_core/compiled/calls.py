"""Calling compiled code by its address.

numba optimises a copy of each helper inside every caller. A large function that is called by address is compiled only
once, however many kernels use it, and only if a run needs it. Such a function returns nothing.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.extending import intrinsic

from nmf_core.compiled.caching import IS_PLAIN, dispatcher

_ADDRESSES: dict[tuple[Callable[..., None], bytes], int] = {}


def address_for(function: Callable[..., None], signature: tuple[Any, ...]) -> int:
    """Compile or load the function for these numba types."""
    (compiled := dispatcher(function, is_for_python=False)).compile(signature)
    result = compiled.overloads[signature]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def address(function: Callable[..., None], pointed: Any, *others: Any) -> Any:
    """For :func:`call`, which must then give it a pointer to something like ``pointed``, and values like the others.

    The types must agree exactly, and nothing checks that.
    """
    if IS_PLAIN:
        return function
    key = function, compute_fingerprint((pointed, *others))  # a hundred times quicker than typeof
    if key not in _ADDRESSES:
        _ADDRESSES[key] = address_for(function, (types.CPointer(numba.typeof(pointed)), *map(numba.typeof, others)))
    return _ADDRESSES[key]


def declare(context: Any, builder: Any, name: str, signature: Any) -> Any:
    """A function of numba's own calling convention that is defined elsewhere."""
    return cgutils.get_or_insert_function(
        builder.module, context.call_conv.get_function_type(types.none, signature), name
    )


def _call(_typing: Any, _place: Any, packed: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        like = declare(context, builder, builder.module.get_unique_name("nmf_callee"), packed.types)
        arguments = cgutils.unpack_tuple(builder, values[1])
        context.call_conv.call_function(
            builder, builder.inttoptr(values[0], like.type), types.none, packed.types, arguments
        )
        return context.get_dummy_value()

    return types.none(types.intp, packed), generate


def _pointer_to(_typing: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        place = cgutils.alloca_once(builder, context.get_data_type(kind))
        context.pack_value(builder, kind, values[0], place)
        return place

    return types.CPointer(kind)(kind), generate


def _pointed_at(_typing: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return context.unpack_value(builder, pointer.dtype, values[0])

    return pointer.dtype(pointer), generate


def with_twin(twin: Callable[..., Any], definition: Callable[..., Any]) -> Any:
    """A numba intrinsic, or its plain ``twin`` where compiling is turned off."""
    return twin if IS_PLAIN else intrinsic(definition)


#: ``pointed_at(pointer_to(value))`` is the value, until the function that made the pointer returns. Without them, numba
#: passes a tuple of arrays as hundreds of separate arguments.
pointer_to, pointed_at = with_twin(lambda value: value, _pointer_to), with_twin(lambda value: value, _pointed_at)
#: ``call(address, arguments)``, in compiled code, with a tuple of arguments.
call = with_twin(lambda function, arguments: function(*arguments), _call)
