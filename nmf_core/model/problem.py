"""The data as the solvers see them: checked, scaled to unit size, without blanks, long side first."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.limits import MAX_ENTRIES

T = TypeVar("T")
_LINE = 8  # float64 values in a cache line


class Grid(NamedTuple):
    """The working matrix. Row ``i`` lacks the entries ``columns[starts[i]:starts[i + 1]]``."""

    values: Array  # (long side, at least ``width``), zero where missing
    width: int
    starts: Array
    columns: Array
    energy: float  # the sum of squares
    observed: int


def aligned(rows: int, columns: int) -> Array:
    """Zeros that start on a cache line, which vector loads are quickest from."""
    room = np.zeros(rows * columns + _LINE)
    return room[(-room.ctypes.data // 8) % _LINE :][: rows * columns].reshape(rows, columns)


def slabs(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows small enough that temporaries stay in cache."""
    height = max(1, 2**17 // width)
    return (slice(start, start + height) for start in range(0, rows, height))


def negative_share(matrix: Array) -> float:
    """How much of the data's total magnitude lies below zero. NMF is refused from 0.47 on."""
    below = size = 0.0
    for rows in slabs(*matrix.shape):
        below -= np.fmin(matrix[rows], 0).sum()
        size += np.fmax(np.abs(matrix[rows]), 0).sum()
    return float(below / size) if size else 0.0


def mostly_negative(matrix: Array) -> bool:
    """Whether there is about as much below zero as above it, or more. Centred data count."""
    return negative_share(matrix) >= 0.47


class Problem:
    """A matrix made ready for fitting, and the way back to the user's shape and units.

    Blank samples and features (nothing but zeros and gaps) say nothing about the factors and would pull
    σ² down, so they are left out, and come back as zeros.

    Args:
        rounded: keep seven digits. A sampler amplifies the last bit of its data, and rounding makes the
            working matrix identical whatever the units.
    """

    def __init__(self, matrix: Array, rounded: bool = False) -> None:
        self.shape = matrix.shape
        if matrix.size > MAX_ENTRIES:
            raise InputError(f"The data have {matrix.size:,} entries; the limit is {MAX_ENTRIES:,}. Bin or crop.")
        by_sample, by_feature = np.zeros(len(matrix)), np.zeros(matrix.shape[1])
        for rows in slabs(*matrix.shape):
            size = np.fmax(np.abs(matrix[rows]), 0)
            by_sample[rows], by_feature = size.max(axis=1), np.maximum(by_feature, size.max(axis=0))
        _check(matrix, by_sample)
        self.samples, self.features = np.flatnonzero(by_sample), np.flatnonzero(by_feature)
        self.blank_samples, self.blank_features = (
            np.flatnonzero(by_sample == 0),
            np.flatnonzero(by_feature == 0),
        )
        self.bases_are_long = len(self.features) > len(self.samples)
        self.grid, self.scale = self._arrange(matrix, float(by_sample.max()), rounded)
        self.unmeasured_samples = [int(i) for i in self.blank_samples if np.isnan(matrix[i]).all()]
        self.unmeasured_features = [int(j) for j in self.blank_features if np.isnan(matrix[:, j]).all()]
        self.held = np.zeros((0, matrix.shape[1]))  # bases that are given, at unit length over all features
        self.mean = float(self.grid.values.sum()) / self.grid.observed

    def _arrange(self, matrix: Array, peak: float, rounded: bool) -> tuple[Grid, float]:
        long, short = self.sides(self.samples, self.features)
        source, width = matrix.T if self.bases_are_long else matrix, len(short)
        values = aligned(len(long), width if width < 64 else -(-width // _LINE) * _LINE)
        counts, columns, energy = [np.zeros(1, int)], [], 0.0
        for rows in slabs(*values.shape):
            part = source[rows] if len(long) == len(source) else source[long[rows]]
            part = np.divide(part if width == source.shape[1] else part[:, short], peak, order="C")
            gaps = np.flatnonzero(np.isnan(part))
            part.flat[gaps] = 0
            counts.append(np.bincount(gaps // width, minlength=len(part)))
            columns.append((gaps % width).astype(np.uint32))
            energy += np.einsum("ij,ij->", part, part)
            values[rows, :width] = part
        starts = np.concatenate(counts).cumsum()
        observed = len(long) * width - int(starts[-1])
        size, energy = np.sqrt(energy / observed), 0.0
        for rows in slabs(*values.shape):
            values[rows] = (values[rows] / size).astype(np.float32 if rounded else float)
            energy += np.einsum("ij,ij->", values[rows], values[rows])
        return Grid(values, width, starts, np.concatenate(columns), float(energy), observed), float(size * peak)

    def sides(self, first: T, second: T) -> tuple[T, T]:
        """Reorder (weights, bases) as (long, short), or back."""
        return (second, first) if self.bases_are_long else (first, second)

    def new_block(self, rank: int) -> Array:
        """Scratch space for as many rows as stay in cache between two products; fewer if they are copied."""
        width = self.grid.values.shape[1]
        return aligned(
            int(np.clip(min((2**14 if len(self.grid.columns) else 2**16) // width, 2**12 // rank) // 32 * 32, 32, 256)),
            width,
        )

    def gaps_in(self, rows: slice) -> tuple[slice, tuple[Array, Array]]:
        """For a slab of the working matrix: its gaps' places among all gaps, and their indices within it."""
        starts = self.grid.starts[rows.start : rows.stop + 1]
        span = slice(starts[0], starts[-1])
        return span, (np.repeat(np.arange(len(starts) - 1), np.diff(starts)), self.grid.columns[span])

    def error(self, weights: Array, bases: Array) -> float:
        """The squared error of working factors over the observed entries."""
        (long, short), error = self.sides(weights, bases), 0.0
        for rows in slabs(*self.grid.values.shape):
            residual = long[:, rows].T @ short - self.grid.values[rows, : self.grid.width]
            residual[self.gaps_in(rows)[1]] = 0
            error += np.einsum("ij,ij->", residual, residual)
        return float(error)

    def kept_lengths(self, rank: int) -> Array:
        """Each basis's length on the kept features: one, except where a held basis reaches into the blanks."""
        return np.r_[np.linalg.norm(self.held[:, self.features], axis=1), np.ones(rank - len(self.held))]

    def weights_out(self, weights: Array) -> Array:
        """Working weights (..., rank, kept samples) of unit bases, as the user's (..., samples, rank)."""
        scales = self.scale / self.kept_lengths(weights.shape[-2])
        return np.swapaxes(_spread(weights, self.samples, self.shape[0]), -1, -2) * scales

    def bases_out(self, bases: Array) -> Array:
        """Working unit bases (..., rank, kept features) as the user's. Held ones come back whole."""
        whole = self.features_out(bases)
        if whole is not bases:
            whole[..., : len(self.held), :] = self.held
        return whole

    def features_out(self, values: Array) -> Array:
        """Values for the kept features (last axis), with zeros put in for the blank ones."""
        return _spread(values, self.features, self.shape[1])


def _spread(values: Array, kept: Array, size: int) -> Array:
    if len(kept) == size:
        return values
    whole = np.zeros((*values.shape[:-1], size), values.dtype)
    whole[..., kept] = values
    return whole


def _check(matrix: Array, by_sample: Array) -> None:
    peak = by_sample.max()
    if np.isinf(peak):
        sample = int(by_sample.argmax())
        raise InputError(
            f"Sample {sample + 1}, feature {np.isinf(matrix[sample]).argmax() + 1} is infinite. "
            "Replace infinite values with NaN (an empty cell) to treat them as missing."
        )
    if peak == 0:
        raise InputError("The data are all zero or missing, so there is nothing to factorise. Check the file.")
    if not 1e-140 < peak < 1e140:
        raise InputError(f"The largest value is {peak:.3g}, too extreme to square. Change the data's units.")
    if mostly_negative(matrix):
        raise InputError(
            "The data are mostly negative, or centred on zero, and NMF adds up non-negative parts. "
            "Remove the baseline, or use the values from before they were centred."
        )
