from functools import lru_cache
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui.charts.figure import FAINT, INK, axis, colour, coordinates, faded, figure, line, points, series_colour
from nmf_ui.controls import Control
from nmf_ui.lessons import Picture, Scene, data

CONTROLS = [
    Control("seed", "Seed of the start", 0, span=(0, 9, 1)),
    data.SPREAD,
]
_STEPS = np.unique(np.r_[0, np.geomspace(1, 3000, 70).astype(int)])


@lru_cache(maxsize=100)
def _path(spread: int, seed: int) -> list[tuple[Array, Array]]:
    run = nmf.start(data.cloud(spread), 2, seed=seed)
    return [run.advance(int(step) - run.steps).current() for step in _STEPS]


def scene(seed: int, spread: int) -> Scene:
    cloud, path = data.cloud(spread).matrix, _path(spread, seed)
    others = np.concatenate([_path(spread, (seed + i) % 10)[-1][1] for i in (1, 2, 3)])
    errors = [np.linalg.norm(cloud - weights @ bases) / np.linalg.norm(cloud) for weights, bases in path]

    def draw(frame: int) -> Picture:
        weights, bases = path[frame]
        wedge = 9 * np.array([[0, 0], *bases, [0, 0]])
        links = np.stack([cloud, weights @ bases, np.full_like(cloud, np.nan)], axis=1).reshape(-1, 2)
        traces = [
            line(*coordinates(wedge), FAINT, width=0, fill="toself", fillcolor=FAINT, hoverinfo="skip"),
            *(
                line([0, 2 * x], [0, 2 * y], INK, "Other starts", 1, "dot", showlegend=i == 0)
                for i, (x, y) in enumerate(others)
            ),
            line(*coordinates(links), faded(series_colour(1), 0.5), "Errors", 1),
            points(*coordinates(cloud), INK, "Samples"),
            *(line([0, 2 * x], [0, 2 * y], colour(k), f"Basis {k + 1}", 3.5) for k, (x, y) in enumerate(bases)),
        ]
        square: dict[str, Any] = {"range": [0, 1.1], "constrain": "domain"}
        chart = figure("", traces, axis("Feature 1", **square), axis("Feature 2", scaleanchor="x", **square))
        return {"cone": chart}, f"Step {_STEPS[frame]:,}: relative error {errors[frame]:.2%}"

    facts = {"error": errors[-1], "bases": path[-1][1]}
    return Scene(draw, facts, film="MU steps", length=len(path), above=240)


def setup(seed: int, spread: int) -> dict[str, Any]:
    return {"data": "lesson-cloud", "data_spread": spread, "method": "mu", "rank": 2, "seed": seed}
