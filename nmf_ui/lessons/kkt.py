import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui.charts.figure import COLOURS, FAINT, Figure, faded, figure
from nmf_ui.controls import Control
from nmf_ui.lessons import Picture, Scene
from nmf_ui.lessons.data import KKT_MATRIX, cells

_FIRST = {
    "v": ("Data $V$", KKT_MATRIX),
    "w": ("Starting $W$", [[2, 1], [1, 1], [1, 2]]),
    "h": ("Starting $H$", [[2, 1, 1], [1, 2, 1]]),
}
#: By title: the rows of a small table to type into.
TABLES = {title: cells(letter, first) for letter, (title, first) in _FIRST.items()}
CONTROLS = [
    Control("floor", "Rule", 0.0, options={0.0: "Textbook", 1e-3: "With a floor"}),
    *(cell for table in TABLES.values() for row in table for cell in row),
]
_STEPS = 100


def _numbers(title: str, values: Array, broken: Array | None = None) -> Figure:
    """A matrix as a table. Where a condition is being checked, green cells meet it and orange ones do not."""
    tints = (FAINT, FAINT) if broken is None else (faded(COLOURS[2], 0.3), faded(COLOURS[3], 0.5))
    cells = {
        "type": "heatmap",
        "z": (np.zeros(values.shape) if broken is None else 1.0 * broken).tolist(),
        "zmin": 0,
        "zmax": 1,
    }
    cells |= {
        "colorscale": [[0, tints[0]], [1, tints[1]]],
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
        "hoverinfo": "skip",
    }
    rows, columns = np.indices(values.shape).reshape(2, -1)
    marks = [""] * values.size if broken is None else [" ✗" * bool(cell) for cell in broken.flat]
    words = [f"{round(value, 3) + 0.0:.4g}{mark}" for value, mark in zip(values.flat, marks, strict=True)]
    text = {
        "type": "scatter",
        "mode": "text",
        "x": columns,
        "y": rows,
        "text": words,
        "textfont": {"size": 16},
        "hoverinfo": "skip",
    }
    x, y = ({"visible": False, "fixedrange": True, "range": ends} for ends in ([-0.5, 1.5], [2.5, -0.5]))
    return figure(title, [cells, text], x, y, margin={"l": 0, "r": 0, "t": 32, "b": 4})


def _path(floor: float, data: Array, bases: Array, weights: Array) -> list[tuple[Array, Array]]:
    """(W, H) after each step. A run updates its left factor first, so V goes in as it stands."""
    if not (
        bases.any(axis=0).all() and weights.any(axis=1).all() and data.any(axis=0).all() and data.any(axis=1).all()
    ):
        raise nmf.InputError("Each row and column of V, each column of W and each row of H needs an entry above zero.")
    run, path = nmf.start(data, 2, init=(bases, weights), floor=floor), []
    scales = (bases.max(axis=0) / run.solver.current()[0].max(axis=1))[:, None]  # a run rescales its start once
    for _ in range(_STEPS + 1):
        left, right = run.solver.current()
        path.append(((left * scales).T, right / scales * run.problem.scale))
        run.advance(1)
    return path


def scene(floor: float, **typed: float) -> Scene:
    data, bases, weights = (
        np.array([[typed[cell.name] for cell in row] for row in table]) for table in TABLES.values()
    )
    try:
        path = _path(floor, data, bases, weights)
    except nmf.InputError as error:
        message = str(error)
        return Scene(lambda _: ({}, message), film="Steps")

    def terms(step: int) -> tuple[Array, Array, Array, Array]:
        w, h = path[step]
        above, below = data @ h.T, w @ h @ h.T
        return w, above, below, 2 * (below - above)

    def draw(step: int) -> Picture:
        w, above, below, gradient = terms(step)
        error = np.sum((data - w @ path[step][1]) ** 2)
        figures = {
            "above": _numbers("Numerator VHᵀ", above),
            "below": _numbers("Denominator WHHᵀ", below),
            "ratio": _numbers("Ratio", np.divide(above, below, out=np.ones_like(w), where=below > 0)),
            "w": _numbers("W ≥ 0", w, w < 0),
            "gradient": _numbers("Gradient ≥ 0", gradient, gradient < -0.02),
            "slack": _numbers("W ⊙ gradient = 0", w * gradient, np.abs(w * gradient) > 0.02),
        }
        return (
            figures,
            f"After {step} step{'s' * (step != 1)}, J = {error:.4f}. The next W is W ⊙ ratio.",
        )

    return Scene(draw, "above below ratio / w gradient slack", film="Steps", length=_STEPS + 1, above=440)
