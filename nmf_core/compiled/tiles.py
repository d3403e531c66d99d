"""The inner loops of the matrix products, as vector instructions.

LLVM will not keep a tile of the result in registers when it vectorises plain loops, so the tiles are spelled out here.
They use only loads, stores, shuffles and arithmetic on opaque pointers, so no processor's or LLVM's own functions.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, config

_IS_WIDE = getattr(config, "CPU_NAME", None) is None and "+avx512f" in binding.get_host_cpu_features().flatten()
_VECTOR_BYTES = 64 if _IS_WIDE else 32
#: For each height of a tile, its width in vectors. It fits the registers, with enough sums to hide their latency.
_WIDTHS = {1: 4, 2: 4, 3: 4, 4: 4, 5: 4} if _IS_WIDE else {1: 8, 2: 4, 3: 3, 4: 3, 5: 2}
_MOST_DOTS = 4  # rows of the right operand that are read at once
_INT, _LANE = ir.IntType(64), ir.IntType(32)
_FUSED = ["contract"]  # lets a product and a sum become one instruction


class _Matrix:
    """An operand: a 2-D array, in vectors of so many ``lanes``."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any, lanes: int) -> None:
        array, self.builder = context.make_array(kind)(context, builder, value), builder
        self.number, self.bytes = context.get_value_type(kind.dtype), kind.dtype.bitwidth // 8
        self.vector, self.start = (
            ir.VectorType(self.number, lanes),
            builder.inttoptr(builder.ptrtoint(array.data, _INT), ir.PointerType()),
        )
        self.height, self.width = cgutils.unpack_tuple(builder, array.shape)
        self.row_stride, self.column_stride = cgutils.unpack_tuple(builder, array.strides)

    def at(self, row: Any, column: Any, is_strided: bool = False) -> Any:
        b, stride = self.builder, self.column_stride if is_strided else _INT(self.bytes)
        return b.gep(
            self.start, [b.add(b.mul(row, self.row_stride), b.mul(column, stride))], source_etype=ir.IntType(8)
        )

    def load(self, row: Any, column: Any) -> Any:
        return self.builder.load(self.at(row, column), typ=self.vector, align=self.bytes)


class _Tiles:
    """One product's instructions for vectors of so many ``lanes``. A row must be at least one vector long."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any, lanes: int) -> None:
        self.builder, self.lanes, self.is_added = builder, lanes, values[3]
        self.left, self.right, self.out = (_Matrix(context, builder, kinds[i], values[i], lanes) for i in range(3))

    def plus(self, index: Any, offset: int) -> Any:
        return self.builder.add(index, _INT(offset))

    def least(self, x: Any, y: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", x, y), x, y)

    def shuffle(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_LANE, self.lanes)(lanes))

    def splat(self, value: Any) -> Any:
        vector = self.builder.insert_element(ir.VectorType(value.type, self.lanes)(None), value, _LANE(0))
        return self.shuffle(vector, vector, [0] * self.lanes)

    def within(self, column: Any) -> tuple[Any, Any]:
        """Where a vector at ``column`` starts once moved back inside its row, and which of its lanes are then new."""
        start = self.least(column, self.plus(self.right.width, -self.lanes))
        lanes = ir.VectorType(_INT, self.lanes)(list(range(self.lanes)))
        return start, self.builder.icmp_signed(">=", lanes, self.splat(self.builder.sub(column, start)))

    def new_sums(self, height: int, width: int) -> list[list[Any]]:
        zero = self.right.vector(None)
        return [[cgutils.alloca_once_value(self.builder, zero) for _ in range(width)] for _ in range(height)]

    def accumulate(self, sums: list[Any], x: Any, across: list[Any]) -> None:
        b = self.builder
        for own, y in zip(sums, across, strict=True):
            b.store(b.fadd(b.load(own), b.fmul(x, y, flags=_FUSED), flags=_FUSED), own)

    def widened(self, value: Any, kind: Any) -> Any:
        return value if value.type == kind else self.builder.fpext(value, kind)

    def product_tile(self, rows: list[Any], columns: list[Any], is_new: Any = None) -> None:
        b, sums = self.builder, self.new_sums(len(rows), len(columns))
        with cgutils.for_range(b, self.right.height) as inner:
            across = [self.right.load(inner.index, j) for j in columns]
            for i, own in zip(rows, sums, strict=True):
                x = b.load(self.left.at(i, inner.index, is_strided=True), typ=self.left.number)
                self.accumulate(own, self.splat(x), across)
        for i, row in zip(rows, sums, strict=True):
            for j, own in zip(columns, row, strict=True):
                old, new = self.out.load(i, j), self.widened(b.load(own), self.out.vector)
                new = b.select(self.is_added, b.fadd(old, new), new)
                b.store(new if is_new is None else b.select(is_new, new, old), self.out.at(i, j), align=self.out.bytes)

    def product_rows(self, first: Any, stop: Any, rows: list[Any]) -> None:
        b, whole = self.builder, first
        if self.lanes > 1:
            span = self.lanes * _WIDTHS[len(rows)]
            whole = b.sub(stop, b.urem(b.sub(stop, first), _INT(span)))
            with cgutils.for_range_slice(b, first, whole, _INT(span)) as (j, _):
                self.product_tile(rows, [self.plus(j, offset) for offset in range(0, span, self.lanes)])
        with cgutils.for_range_slice(b, whole, stop, _INT(self.lanes)) as (j, _):
            start, is_new = self.within(j)
            self.product_tile(rows, [start], is_new)

    def product(self) -> None:
        """``out = left @ right``, or ``+=``. A panel of ``right`` stays in cache for all rows of ``left``."""
        b, width = self.builder, self.right.width
        is_reused = b.icmp_signed(">", self.out.height, _INT(max(_WIDTHS)))
        panel = b.select(is_reused, _INT(self.lanes * math.lcm(_WIDTHS[4], _WIDTHS[5])), width)
        with cgutils.for_range_slice(b, _INT(0), width, panel) as (first, _):
            self.cover(partial(self.product_rows, first, self.least(b.add(first, panel), width)))

    def dots(self) -> None:
        """``out = left @ right.T``."""
        self.cover(self.dot_rows)

    def dot_rows(self, rows: list[Any]) -> None:
        b, length, count = self.builder, self.right.width, min(_WIDTHS[len(rows)], _MOST_DOTS)
        whole, last = b.sub(length, b.urem(length, _INT(self.lanes))), self.plus(self.right.height, -1)
        with cgutils.for_range_slice(b, _INT(0), self.right.height, _INT(count)) as (j, _):
            columns = [self.least(self.plus(j, c), last) for c in range(count)]  # the last one may be repeated
            sums = self.new_sums(len(rows), count)

            def step(k: Any, kept: Callable[[Any], Any]) -> None:
                across = [kept(self.right.load(c, k)) for c in columns]
                for i, own in zip(rows, sums, strict=True):
                    self.accumulate(own, self.left.load(i, k), across)

            with cgutils.for_range_slice(b, _INT(0), whole, _INT(self.lanes)) as (k, _):
                step(k, lambda vector: vector)
            with b.if_then(b.icmp_signed("<", whole, length)):
                start, is_new = self.within(whole)
                step(start, lambda vector: b.select(is_new, vector, vector.type(None)))
            totals = self.totals([b.load(own) for row in sums for own in row])
            for total, (i, c) in zip(totals, ((i, c) for i in rows for c in columns), strict=True):
                b.store(self.widened(total, self.out.number), self.out.at(i, c))

    def totals(self, vectors: list[Any]) -> list[Any]:
        """The sum of each one's lanes. Pairs are folded into one, until each lane holds a whole vector's sum."""
        count, lanes, half = len(vectors), self.lanes, 1
        while half < lanes:
            lower = [lane if lane // half % 2 == 0 else lanes + lane - half for lane in range(lanes)]
            upper = [lane + half for lane in lower]
            pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
            vectors = [self.builder.fadd(self.shuffle(x, y, lower), self.shuffle(x, y, upper)) for x, y in pairs]
            half *= 2
        return [self.builder.extract_element(vectors[i // lanes], _LANE(i % lanes)) for i in range(count)]

    def cover(self, emit: Callable[[list[Any]], None]) -> None:
        """As few tiles as cover the result's rows, of near-equal heights."""
        b, height, most = self.builder, self.out.height, max(_WIDTHS) if self.lanes > 1 else 1
        groups = b.udiv(self.plus(height, most - 1), _INT(most))
        with cgutils.for_range(b, groups) as group:
            first, stop = (b.udiv(b.mul(self.plus(group.index, g), height), groups) for g in (0, 1))
            for count in range(1, most + 1):
                with b.if_then(b.icmp_signed("==", b.sub(stop, first), _INT(count))):
                    emit([self.plus(first, i) for i in range(count)])


def _generate(emit: Callable[[_Tiles], None], context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """For the arguments (left, right, out, is_added). Rows shorter than a vector go one number at a time."""
    lanes = 8 * _VECTOR_BYTES // signature.args[1].dtype.bitwidth
    wide, narrow = (_Tiles(context, builder, signature.args, values, count) for count in (lanes, 1))
    with builder.if_else(builder.icmp_signed(">=", wide.right.width, _INT(lanes))) as branches:
        for branch, tiles in zip(branches, (wide, narrow), strict=True):
            with branch:
                emit(tiles)
    return context.get_dummy_value()


generate_product, generate_dots = partial(_generate, _Tiles.product), partial(_generate, _Tiles.dots)
