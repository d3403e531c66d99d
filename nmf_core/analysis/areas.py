"""The area under each profile within each run."""

import numpy as np

from nmf_core import locating
from nmf_core.dataset import Array, Dataset


def areas(data: Dataset, groups: Array, values: Array) -> Array:
    """(runs, rank) from ``values`` (samples, rank) and each sample's run. A sample without a value is bridged.

    Each sample stands for the stretch of the sample axis around it, so without an axis an area is a plain sum.
    """
    positions, label = locating.sample_positions(data, groups)
    result = np.full((groups.max() + 1, values.shape[1]), np.nan)
    is_there = ~np.isnan(values).all(axis=1) & ~np.isnan(data.matrix).all(axis=1)
    for run in np.unique(groups[is_there]):
        rows = np.flatnonzero((groups == run) & is_there)
        is_in_one_piece = (groups[rows[0] : rows[-1]] == run).all()
        x = positions[rows] if is_in_one_piece or label else np.arange(len(rows))
        result[run] = (np.abs(np.gradient(x)) if len(rows) > 1 else np.ones(1)) @ values[rows]
    return result
