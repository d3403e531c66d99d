"""The two matrix products of NMF, for a thin factor and a block of data that is already in cache.

BLAS copies its operands into a packed form first, which at low rank costs more than the arithmetic.
These routines work in place, a register-sized tile at a time. LLVM will not keep a tile in registers
when it vectorises plain loops, so the tiles are spelled out as vector instructions.

Operands may be slices, but their rows must be contiguous (``left`` in :func:`add_product` is exempt).
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import cfunc, types
from numba.core import cgutils, config
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from nmf_core.compiled import cached

_WIDE = getattr(config, "CPU_NAME", None) is None and "+avx512f" in binding.get_host_cpu_features().flatten()
_LANES, _COLUMNS, _ROWS = (8, 4, 5) if _WIDE else (4, 2, 5)  # a tile: _ROWS × _COLUMNS registers
_INT, _LANE, _DOUBLE = ir.IntType(64), ir.IntType(32), ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, _LANES)
_ZERO = ir.Constant(_VECTOR, None)
_MATRIX = types.Array(types.float64, 2, "A", readonly=True)


class _Emitter:
    """Vector instructions on the three operands of a product."""

    def __init__(self, context: Any, builder: Any, operands: Any) -> None:
        self.b = builder
        self.left, self.right, self.out = (context.make_array(_MATRIX)(context, builder, a) for a in operands)

    def size(self, matrix: Any, axis: int) -> Any:
        return self.b.extract_value(matrix.shape, axis)

    def plus(self, index: Any, offset: int) -> Any:
        return self.b.add(index, _INT(offset))

    def at(self, matrix: Any, row: Any, column: Any, strided: bool = False) -> Any:
        step = self.b.extract_value(matrix.strides, 1) if strided else _INT(8)
        offset = self.b.add(self.b.mul(row, self.b.extract_value(matrix.strides, 0)), self.b.mul(column, step))
        start = self.b.bitcast(matrix.data, ir.IntType(8).as_pointer())
        return self.b.bitcast(self.b.gep(start, [offset]), _DOUBLE.as_pointer())

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [a.type for a in arguments])
        return self.b.call(cgutils.get_or_insert_function(self.b.module, signature, name), arguments)

    def shuffle(self, first: Any, second: Any, lanes: Any) -> Any:
        return self.b.shuffle_vector(first, second, ir.VectorType(_LANE, _LANES)(list(lanes)))

    def splat(self, value: Any) -> Any:
        vector = self.b.insert_element(ir.VectorType(value.type, _LANES)(None), value, _LANE(0))
        return self.shuffle(vector, vector, [0] * _LANES)

    def mask(self, count: Any) -> Any:
        return self.b.icmp_signed("<", ir.VectorType(_INT, _LANES)(list(range(_LANES))), self.splat(count))

    def load(self, address: Any, mask: Any) -> Any:
        address = self.b.bitcast(address, _VECTOR.as_pointer())
        if mask is None:
            return self.b.load(address, align=8)
        return self.call(f"llvm.masked.load.v{_LANES}f64.p0", _VECTOR, address, _LANE(8), mask, _ZERO)

    def store(self, value: Any, address: Any, mask: Any) -> None:
        address = self.b.bitcast(address, _VECTOR.as_pointer())
        if mask is None:
            self.b.store(value, address, align=8)
        else:
            self.call(f"llvm.masked.store.v{_LANES}f64.p0", ir.VoidType(), value, address, _LANE(8), mask)

    def accumulate(self, tile: list[list[Any]], down: list[Any], across: list[Any]) -> None:
        for cells, x in zip(tile, down, strict=True):
            for cell, y in zip(cells, across, strict=True):
                self.b.store(self.call(f"llvm.fmuladd.v{_LANES}f64", _VECTOR, x, y, self.b.load(cell)), cell)

    def add_rows(self, rows: list[Any]) -> None:
        """``out[rows] += left[rows] @ right``."""
        b, width = self.b, self.size(self.right, 1)

        def tile(columns: list[Any], mask: Any) -> None:
            homes = [[self.at(self.out, i, j) for j in columns] for i in rows]
            cells = [[cgutils.alloca_once_value(b, self.load(h, mask)) for h in row] for row in homes]
            with cgutils.for_range(b, self.size(self.right, 0)) as inner:
                across = [self.load(self.at(self.right, inner.index, j), mask) for j in columns]
                down = [self.splat(b.load(self.at(self.left, i, inner.index, strided=True))) for i in rows]
                self.accumulate(cells, down, across)
            for cell, home in zip(sum(cells, []), sum(homes, []), strict=True):  # noqa: RUF017
                self.store(b.load(cell), home, mask)

        span = _INT(_LANES * _COLUMNS)
        whole = b.sub(width, b.urem(width, span))
        with cgutils.for_range_slice(b, _INT(0), whole, span) as (j, _):
            tile([self.plus(j, c * _LANES) for c in range(_COLUMNS)], None)
        with cgutils.for_range_slice(b, whole, width, _INT(_LANES)) as (j, _):
            tile([j], self.mask(b.sub(width, j)))

    def dot_rows(self, rows: list[Any]) -> None:
        """``out[rows] = left[rows] @ right.T``."""
        b, length, last = self.b, self.size(self.right, 1), self.plus(self.size(self.right, 0), -1)
        whole = b.sub(length, b.urem(length, _INT(_LANES)))
        with cgutils.for_range_slice(b, _INT(0), self.size(self.right, 0), _INT(_COLUMNS)) as (j, _):
            columns = [self.plus(j, c) for c in range(_COLUMNS)]
            columns = [b.select(b.icmp_signed("<", c, last), c, last) for c in columns]  # repeat the last
            cells = [[cgutils.alloca_once_value(b, _ZERO) for _ in columns] for _ in rows]

            def step(k: Any, mask: Any) -> None:
                across = [self.load(self.at(self.right, c, k), mask) for c in columns]
                self.accumulate(cells, [self.load(self.at(self.left, i, k), mask) for i in rows], across)

            with cgutils.for_range_slice(b, _INT(0), whole, _INT(_LANES)) as (k, _):
                step(k, None)
            with b.if_then(b.icmp_signed("<", whole, length)):
                step(whole, self.mask(b.sub(length, whole)))
            for i, row in zip(rows, cells, strict=True):
                sums = [b.load(cell) for cell in row]
                for _ in range(_LANES.bit_length() - 1):  # fold neighbours, until lane c is cell c's sum
                    sums = [self.fold(x, y) for x, y in zip(sums[::2], sums[1::2] or sums, strict=True)]
                for lane, c in enumerate(columns):
                    b.store(b.extract_element(sums[0], _LANE(lane)), self.at(self.out, i, c))

    def fold(self, x: Any, y: Any) -> Any:
        return self.b.fadd(*(self.shuffle(x, y, range(first, 2 * _LANES, 2)) for first in (0, 1)))


def _product(name: str, emit_rows: Callable[[_Emitter, list[Any]], None]) -> tuple[Any, Any]:
    """The body of a product, and a call to it by name. They share a pointer to the three operands."""

    def body(context: Any, b: Any, _signature: Any, arguments: Any) -> Any:
        operands = b.bitcast(arguments[0], ir.ArrayType(context.get_value_type(_MATRIX), 3).as_pointer())
        emitter = _Emitter(context, b, cgutils.unpack_tuple(b, b.load(operands), 3))
        height = emitter.size(emitter.out, 0)
        groups = b.udiv(emitter.plus(height, _ROWS - 1), _INT(_ROWS))
        with cgutils.for_range(b, groups) as group:  # as few tiles as cover the rows, of near-equal heights
            first, stop = (b.udiv(b.mul(emitter.plus(group.index, g), height), groups) for g in (0, 1))
            for count in range(1, _ROWS + 1):
                with b.if_then(b.icmp_signed("==", b.sub(stop, first), _INT(count))):
                    emit_rows(emitter, [emitter.plus(first, i) for i in range(count)])
        return context.get_dummy_value()

    def call(context: Any, b: Any, _signature: Any, arguments: Any) -> Any:
        operands = cgutils.alloca_once_value(b, cgutils.pack_array(b, arguments))
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        b.call(
            cgutils.get_or_insert_function(b.module, signature, name),
            [b.bitcast(operands, cgutils.voidptr_t)],
        )
        return context.get_dummy_value()

    return (
        intrinsic(lambda _context, operands: (types.void(types.voidptr), body)),
        intrinsic(lambda _context, left, right, out: (types.void(_MATRIX, _MATRIX, _MATRIX), call)),
    )


#: ``add_product(left, right, out)``, in compiled code, is ``out += left @ right``.
_add_body, add_product = _product("nmf_add_product", _Emitter.add_rows)
#: ``row_products(left, right, out)``, in compiled code, is ``out[:] = left @ right.T``.
_dot_body, row_products = _product("nmf_row_products", _Emitter.dot_rows)


def _add(operands: Any) -> None:
    _add_body(operands)


def _dot(operands: Any) -> None:
    _dot_body(operands)


@cache
def link() -> bool:
    """Compile or load the two products, which kernels call by name so that they are not compiled again inside each.

    Returns whether they came from the cache: not on the first start after an installation or an edit.
    """
    with global_compiler_lock:
        for name, function in (("nmf_add_product", _add), ("nmf_row_products", _dot))[len(_LINKED) :]:
            _LINKED.append(cached(lambda cache: cfunc(types.void(types.voidptr), cache=cache), function))
            binding.add_symbol(name, _LINKED[-1].address)
    return all(function.cache_hits for function in _LINKED)


_LINKED: list[Any] = []  # keeps their code alive
