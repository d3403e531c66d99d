"""The lessons' own little data sets. They are built in, since links that users have saved name them."""

import numpy as np

import nmf_core as nmf
from nmf_core.examples import Example
from nmf_ui.controls import Control

_CREDIT = "Made for a lesson of NMF Explorer."
SPREAD = Control("spread", "Spread of the cloud (°)", 40, span=(10, 90, 10))
KKT_MATRIX = [[6, 5, 4], [4, 2, 0], [0, 3, 6]]


def cells(letter: str, matrix: list[list[int]]) -> list[list[Control]]:
    """A control for each entry of a small matrix, with names such as "v12"."""
    return [
        [
            Control(f"{letter}{i}{j}", f"{letter.upper()}, row {i}, column {j}", float(value), span=(0.0, 1000.0))
            for j, value in enumerate(row, 1)
        ]
        for i, row in enumerate(matrix, 1)
    ]


CELLS = [cell for row in cells("v", KKT_MATRIX) for cell in row]


def cloud(spread: int = SPREAD.default) -> nmf.Dataset:
    """Sixty points in the plane, within ``spread`` degrees around the diagonal."""
    rng = np.random.default_rng(0)
    angles = np.radians(45 + spread * (rng.uniform(size=60) - 0.5))
    matrix = rng.uniform(0.25, 1, (60, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return nmf.Dataset(matrix, axis=np.array([1, 2]), axis_name="Feature")


def typed(**values: float) -> nmf.Dataset:
    """The 3 × 3 matrix V, whose columns are the samples."""
    return nmf.Dataset(np.reshape([values.get(cell.name, cell.default) for cell in CELLS], (3, 3)).T)


#: By the name that links use: the set, and the controls of its options.
SETS = {
    "lesson-cloud": (Example("Point cloud", "60 points with two features each.", _CREDIT, cloud, 2), [SPREAD]),
    "lesson-matrix": (Example("The lesson's matrix", "Three samples of three features.", _CREDIT, typed, 2), CELLS),
}
