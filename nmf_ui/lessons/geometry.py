from functools import lru_cache

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui.charts.figure import FAINT, INK, axis, colour, coordinates, figure, line, points, series_colour
from nmf_ui.controls import Control
from nmf_ui.lessons import Picture, Scene, data

CONTROLS = [Control("opening", "Starting cone (°)", 10, span=(10, 80, 10)), data.SPREAD]
_STEPS = np.unique(np.r_[0, np.geomspace(1, 10_000, 70).astype(int)])
_ON_THE_EDGE = 0.002  # a distance of about a pixel


@lru_cache(maxsize=100)
def _path(spread: int, opening: int) -> list[Array]:
    """The two bases at each of the steps."""
    cloud, angles = data.cloud(spread), np.radians([45 - opening / 2, 45 + opening / 2])
    bases = np.column_stack([np.cos(angles), np.sin(angles)])
    weights = np.outer(np.linalg.norm(cloud.matrix, axis=1), [0.5, 0.5])
    run = nmf.start(cloud, 2, init=(weights, bases))
    return [run.advance(int(step) - run.steps).bases for step in _STEPS]


def _nearest(cloud: Array, bases: Array) -> Array:
    """For each point, the nearest one of the cone."""
    angles = np.clip(np.arctan2(cloud[:, 1], cloud[:, 0]), *sorted(np.arctan2(bases[:, 1], bases[:, 0])))
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    return (cloud * rays).sum(axis=1, keepdims=True) * rays


def scene(opening: int, spread: int) -> Scene:
    cloud, path = data.cloud(spread).matrix, _path(spread, opening)

    def draw(frame: int) -> Picture:
        bases = path[frame]
        nearest = _nearest(cloud, bases)
        distances = np.linalg.norm(cloud - nearest, axis=1)
        is_outside, wedge = distances > _ON_THE_EDGE, 9 * np.array([[0, 0], *bases, [0, 0]])
        links = np.stack([cloud, nearest, np.full_like(cloud, np.nan)], axis=1).reshape(-1, 2)
        traces = [
            line(*coordinates(wedge), FAINT, width=0, fill="toself", fillcolor=FAINT, hoverinfo="skip"),
            line(*coordinates(links), series_colour(1), width=1, hoverinfo="skip"),
            points(*coordinates(cloud[~is_outside]), INK, "Inside"),
            points(*coordinates(cloud[is_outside]), series_colour(1), "Outside"),
            *(line([0, 2 * x], [0, 2 * y], colour(k), f"Basis {k + 1}", 3.5) for k, (x, y) in enumerate(bases)),
        ]
        square = {"range": [0, 1.1], "constrain": "domain"}
        chart = figure(
            "The cone of two bases", traces, axis("Feature 1", **square), axis("Feature 2", scaleanchor="x", **square)
        )
        width, error = (
            np.degrees(np.arccos(min(bases[0] @ bases[1], 1))),
            np.linalg.norm(distances) / np.linalg.norm(cloud),
        )
        outside = f"{is_outside.sum()} of {len(cloud)} points outside"
        return {
            "cone": chart
        }, f"Step {_STEPS[frame]:,}: a cone of {width:.0f}°, {outside}, relative error {error:.2%}."

    return Scene(draw, film="Steps", length=len(path), above=240)
