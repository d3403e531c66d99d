"""Passes over the data, a cache-sized block of rows at a time.

The data are held as ``values`` ≈ ``long.T @ short``, where ``long`` (rank, rows) is the factor of the
longer side. Missing entries are stored as zeros; ``filled`` holds their stand-ins, in row order.
"""

import math
from typing import Any

import numpy as np
from numba import types

from nmf_core.compiled import helper
from nmf_core.compiled.calls import with_twin
from nmf_core.compiled.products import add_product, set_product
from nmf_core.dataset import Array
from nmf_core.model.layouts import Grid


@helper
def clear(matrix: Array, width: int) -> None:
    """Zero the first ``width`` columns."""
    for k in range(len(matrix)):
        row = matrix[k]
        for i in range(width):
            row[i] = 0.0


@helper
def copy(source: Array, target: Array) -> None:
    for k in range(len(source)):
        old, new = source[k], target[k]
        for i in range(len(old)):
            new[i] = old[i]


@helper
def copy_columns(source: Array, start: int, stop: int, target: Array, place: int) -> None:
    """To ``target``'s columns from ``place`` on, in its precision."""
    for k in range(len(source)):
        old, new = source[k, start:stop], target[k, place:]
        for i in range(len(old)):
            new[i] = old[i]


@helper
def dot(x: Array, y: Array) -> float:
    result = 0.0
    for i in range(len(x)):
        result += x[i] * y[i]
    return result


@helper
def total(x: Array) -> float:
    result = 0.0
    for i in range(len(x)):
        result += x[i]
    return result


@helper
def scale(x: Array, factor: float) -> None:
    for i in range(len(x)):
        x[i] *= factor


@helper
def cholesky(matrix: Array, lower: Array) -> bool:
    """Factorise into ``lower``; False if the matrix is too close to singular."""
    for k in range(len(matrix)):
        for c in range(k + 1):
            rest = matrix[k, c]
            for p in range(c):
                rest -= lower[k, p] * lower[c, p]
            if c < k:
                lower[k, c] = rest / lower[c, c]
            elif rest > 1e-11 * matrix[k, k]:
                lower[k, k] = math.sqrt(rest)
            else:
                return False
    return True


def _flatten(_typing: Any, matrix: Any, size: Any) -> Any:
    """The first ``size`` entries of a contiguous matrix as one row. ``reshape`` would need reference counting."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        view = context.make_array(matrix)(context, builder, arguments[0])
        view.shape = builder.insert_value(builder.insert_value(view.shape, arguments[1].type(1), 0), arguments[1], 1)
        return view._getvalue()

    return matrix(matrix, types.intp), generate


flat = with_twin(lambda matrix, size: matrix.reshape(1, -1)[:, :size], _flatten)


@helper
def fill_block(grid: Grid, filled: Array, start: int, stop: int, block: Array) -> bool:
    """Copy rows to ``block`` with their stand-ins, if they have any gaps, and say whether they have."""
    if grid.starts[start] == grid.starts[stop]:
        return False
    size = (stop - start) * block.shape[1]  # as one long row
    copy(flat(grid.values[start:], size), flat(block, size))
    for i in range(start, stop):
        row, first, last = block[i - start], grid.starts[i], grid.starts[i + 1]
        columns, values = grid.columns[first:last], filled[first:last]
        for g in range(len(columns)):
            row[columns[g]] = values[g]
    return True


@helper
def set_gaps(grid: Grid, start: int, stop: int, block: Array, value: float) -> None:
    for i in range(start, stop):
        row, columns = block[i - start], grid.columns[grid.starts[i] : grid.starts[i + 1]]
        for g in range(len(columns)):
            row[columns[g]] = value


@helper
def model_rows(long: Array, short: Array, start: int, stop: int, block: Array) -> None:
    set_product(long[:, start:stop].T, short, block[: stop - start])


@helper
def model_block(grid: Grid, long: Array, short: Array, start: int, stop: int, block: Array) -> None:
    """Write the model's rows to ``block``, with zeros where the data have gaps."""
    model_rows(long, short, start, stop, block)
    set_gaps(grid, start, stop, block, 0.0)


@helper
def project(grid: Grid, filled: Array, long: Array, out: Array, block: Array) -> None:
    """``out = long @ values``."""
    clear(out, grid.width)
    for start in range(0, len(grid.values), len(block)):
        stop = min(start + len(block), len(grid.values))
        rows = block[: stop - start] if fill_block(grid, filled, start, stop, block) else grid.values[start:stop]
        add_product(long[:, start:stop], rows[:, : grid.width], out)


@helper
def residuals(grid: Grid, long: Array, short: Array, by_row: Array, by_column: Array, block: Array) -> float:
    """Sum the squared residuals of the observed entries by row, by column and in all."""
    for j in range(grid.width):
        by_column[j] = 0.0
    for start in range(0, len(grid.values), len(block)):
        stop = min(start + len(block), len(grid.values))
        model_block(grid, long, short, start, stop, block)
        for i in range(start, stop):
            seen, model, error = grid.values[i], block[i - start], 0.0
            for j in range(grid.width):
                square = (seen[j] - model[j]) ** 2
                by_column[j] += square
                error += square
            by_row[i] = error
    return total(by_column[: grid.width])


@helper
def refill_rows(grid: Grid, filled: Array, start: int, stop: int, block: Array) -> float:
    """Set some rows' stand-ins to the model in ``block``. Returns Σ new·(2·old − new), see :func:`quick_error`."""
    change = 0.0
    for i in range(start, stop):
        row, first, last = block[i - start], grid.starts[i], grid.starts[i + 1]
        columns, values = grid.columns[first:last], filled[first:last]
        for g in range(len(columns)):
            new = np.float64(row[columns[g]])
            change += new * (2 * values[g] - new)
            values[g] = new
    return change


@helper
def refill(grid: Grid, long: Array, short: Array, filled: Array, block: Array) -> float:
    """:func:`refill_rows` for all rows."""
    change = 0.0
    for start in range(0, len(grid.values), len(block)):
        stop = min(start + len(block), len(grid.values))
        if grid.starts[start] < grid.starts[stop]:
            model_rows(long, short, start, stop, block)
            change += refill_rows(grid, filled, start, stop, block)
    return change


@helper
def quick_error(grid: Grid, short: Array, cross: Array, long_gram: Array, short_gram: Array, gaps: float) -> float:
    """The squared error from products at hand: ‖V‖² − 2⟨H, WᵀV⟩ + ⟨WᵀW, HHᵀ⟩, plus :func:`refill`'s term.

    Returns −1 where that sum has lost too many digits to cancellation; use :func:`residuals` then.
    """
    error = grid.energy + gaps
    for k in range(len(short)):
        error += dot(long_gram[k], short_gram[k]) - 2 * dot(short[k], cross[k])
    return error if error > 1e-5 * (grid.energy + abs(gaps)) else -1.0
