"""Passes over data that have a precision P for each entry.

Each column i of a factor then has a Gram matrix of its own, C_kc = Σ_j P_ij F_kj F_cj over the other factor F.
Its entries are one more product, of P with the rows F_k ⊙ F_c. They are stored as (pairs, size), one row a pair.
"""

import numpy as np

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.blocks import clear, model_rows
from nmf_core.compiled.products import add_product, row_products
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.limits import MAX_ENTRIES
from nmf_core.model.layouts import Weighted, pair_count
from nmf_core.model.memory import aligned

Span = tuple[int, int]  # the first column, and the one after the last


def new_grams(rank: int, size: int, copies: int = 1) -> Array:
    """Room for a Gram matrix for each of ``size`` columns, if so many ``copies`` of it are within the limit."""
    if copies * pair_count(rank) * size > MAX_ENTRIES:
        highest = int(np.sqrt(2 * MAX_ENTRIES / (copies * size))) - 1
        raise InputError(f"Under this model, rank {rank} takes too much memory on these data. Use at most {highest}.")
    return aligned(pair_count(rank), size)


@inlined
def pair(k: int, c: int) -> int:
    return max(k, c) * (max(k, c) + 1) // 2 + min(k, c)


@helper
def pair_rows(factor: Array, out: Array) -> None:
    """Write F_k ⊙ F_c for each pair."""
    for k in range(len(factor)):
        for c in range(k + 1):
            row, first, second = out[pair(k, c)], factor[k], factor[c]
            for j in range(len(row)):
                row[j] = first[j] * second[j]


@helper
def some_products(
    data: Weighted, is_long: bool, other: Array, pairs: Array, grams: Array, cross: Array, height: int, span: Span
) -> None:
    """Write a ``span`` of the columns of one factor's ``grams`` and ``cross``, from the ``other`` and its ``pairs``."""
    (top, bottom), (left, right) = (span, (0, data.width)) if is_long else ((0, len(data.values)), span)
    if not is_long:
        clear(grams[:, left:], right - left)
        clear(cross[:, left:], right - left)
    for start in range(top, bottom, height):
        stop = min(start + height, bottom)
        precision, weighted = data.precision[start:stop, left:right], data.products[start:stop, left:right]
        if is_long:
            row_products(pairs, precision, grams[:, start:stop])
            row_products(other, weighted, cross[:, start:stop])
        else:
            add_product(pairs[:, start:stop], precision, grams[:, left:])
            add_product(other[:, start:stop], weighted, cross[:, left:])


@helper
def products(
    data: Weighted, is_long: bool, other: Array, scratch: Array, grams: Array, cross: Array, height: int
) -> None:
    """Write one factor's ``grams`` and ``cross`` from the ``other``, whose own grams serve as ``scratch``."""
    pair_rows(other, scratch)
    some_products(data, is_long, other, scratch, grams, cross, height, (0, cross.shape[1]))


@helper
def quick_error(data: Weighted, factor: Array, grams: Array, cross: Array) -> float:
    """Σ P (V − WH)² from one factor's current products, or −1 where that loses too many digits."""
    error = data.energy
    for k in range(len(factor)):
        own, target = factor[k], cross[k]
        for i in range(len(own)):
            error -= 2 * own[i] * target[i]
        for c in range(k + 1):
            gram, partner, times = grams[pair(k, c)], factor[c], 1.0 if c == k else 2.0
            for i in range(len(own)):
                error += times * gram[i] * own[i] * partner[i]
    return error if error > 1e-5 * data.energy else -1.0


@helper
def exact_error(data: Weighted, long: Array, short: Array, block: Array) -> float:
    error = 0.0
    for start in range(0, len(data.values), len(block)):
        stop = min(start + len(block), len(data.values))
        model_rows(long, short, start, stop, block)
        for i in range(start, stop):
            seen, precision, model = data.values[i], data.precision[i], block[i - start]
            for j in range(data.width):
                error += precision[j] * (seen[j] - model[j]) ** 2
    return error
