"""Measures for comparing runs."""

import numpy as np

from nmf_core.dataset import Array
from nmf_core.model.memory import slabs


def relative_error(matrix: Array, weights: Array, bases: Array) -> float:
    """‖V − WH‖ / ‖V‖ over the observed entries."""
    error = size = 0.0
    for rows in slabs(*matrix.shape):
        error += np.nansum((matrix[rows] - weights[rows] @ bases) ** 2)
        size += np.nansum(matrix[rows] ** 2)
    return float(np.sqrt(error / size))


def sparseness(rows: Array) -> float:
    """Hoyer's (2004) measure, averaged over the rows that are not zero: 0 if flat, 1 for a single spike."""
    rows, root = rows[rows.any(axis=1)], np.sqrt(rows.shape[1])
    if not len(rows) or root == 1:
        return 0.0
    return float(np.mean((root - rows.sum(axis=1) / np.linalg.norm(rows, axis=1)) / (root - 1)))
