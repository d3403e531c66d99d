"""The data as compiled code takes them, in one layout for each kind of likelihood.

All are in working units, with the longer side first. A kernel is compiled anew for each layout that it is given.
"""

from typing import NamedTuple

import numpy as np

from nmf_core.dataset import Array


class Grid(NamedTuple):
    """For even noise. Row ``i`` lacks the entries ``columns[starts[i]:starts[i + 1]]``."""

    values: Array  # (long side, at least ``width``), zero where missing
    width: int
    starts: Array
    columns: Array
    energy: float  # the sum of squares
    observed: int


class Weighted(NamedTuple):
    """For a precision at each entry. A missing entry has a precision of zero, and needs no stand-in."""

    values: Array
    precision: Array
    products: Array  # precision × values
    width: int
    energy: float  # Σ precision × values²
    observed: int


class Lines(NamedTuple):
    """The non-zero entries and the gaps of each row, or of each column, in compressed sparse form."""

    starts: Array
    places: Array
    values: Array
    gap_starts: Array
    gap_places: Array


class Counts(NamedTuple):
    """For Poisson counts, of which only those above zero cost anything."""

    long: Lines
    short: Lines
    unit: float  # counts in a working value of one
    energy: float
    observed: int


class DenseCounts(NamedTuple):
    """Counts as a full matrix, on which the multiplicative rule runs faster unless most are zero."""

    grid: Grid


class SparseCounts(NamedTuple):
    """For the multiplicative rule on counts that are mostly zero, and have no gaps."""

    counts: Counts


UNKNOWN = -1.0  # in place of a weight that is not known


class Limits(NamedTuple):
    """What is known of the weights."""

    total: float  # that each sample's weights sum to; 0 if they need not
    pinned: Array  # (rank, samples): the known weights
    order: Array  # the samples, run by run; empty unless profiles have one maximum
    run_starts: Array  # where in that order each run begins, and the last ends
    purity: float
    is_bright: Array  # (samples,): those that count towards purity


class Constrained(NamedTuple):
    """Any likelihood, together with limits on the weights, and what an optimiser needs to keep within them."""

    data: Grid | Weighted | Counts
    bases_are_long: bool
    limits: Limits
    multipliers: Array  # (samples,): the prices of closure on unimodal profiles. All that follows is scratch.
    pinned: Array
    before: Array
    sums: Array
    by_component: Array
    by_sample: Array
    tables: Array


Layout = Grid | Weighted | Counts | DenseCounts | SparseCounts | Constrained


def pair_count(rank: int) -> int:
    """The distinct entries of a Gram matrix, of which weighted data need one for each sample and feature."""
    return rank * (rank + 1) // 2


def counts_of(grid: Grid, unit: float) -> Counts:
    from scipy.sparse import csr_array

    values = csr_array(grid.values[:, : grid.width])
    gaps = csr_array((np.ones(len(grid.columns), bool), grid.columns, grid.starts), shape=values.shape)
    long, short = (
        Lines(
            starts=own.indptr.astype(np.int64),
            places=own.indices.astype(np.uint32),
            values=own.data,
            gap_starts=missing.indptr.astype(np.int64),
            gap_places=missing.indices.astype(np.uint32),
        )
        for own, missing in ((values, gaps), (values.T.tocsr(), gaps.T.tocsr()))
    )
    return Counts(long=long, short=short, unit=unit, energy=grid.energy, observed=grid.observed)
