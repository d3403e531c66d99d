from functools import lru_cache
from typing import Any, cast

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.matching import unit
from nmf_core.methods.gibbs.store import warmup
from nmf_ui.charts import traces
from nmf_ui.charts.figure import (
    INK,
    Figure,
    axis,
    colour,
    coordinates,
    faded,
    figure,
    line,
    points,
    rule,
    series_colour,
)
from nmf_ui.controls import Control
from nmf_ui.lessons import OPEN, Link, Picture, Scene, runs

CONTROLS = [
    Control("noise", "Noise (standard deviation)", 0.2, options=(0.01, 0.05, 0.2, 0.5, 1.0)),
    Control("moves", "Moves", "textbook", options={"textbook": "Textbook Gibbs", "auto": "Automatic"}),
]
_STEPS, _SYMBOLS = 300, ("circle", "x")
_LINK = {
    "data": "toy",
    "data_features": 10,
    "data_rank": 2,
    "method": "gibbs",
    "chains": 2,
    "max_iter": _STEPS,
    "tol": 0.0,
}


@lru_cache(maxsize=10)
def _sample(noise: float, moves: str) -> tuple[Link, nmf.Run, Array, Array, float]:
    """The run and its link, its raw and its aligned bases (step, chain, rank, feature), and its ESS."""
    for seed in range(20):  # chains label the components differently half of the time; show such a pair
        link = _LINK | {"data_noise": noise, "moves": moves, "seed": seed}
        if nmf.match(*cast(Any, runs.started(link).advance(50).solver).raw_bases()).bases[0]:
            break
    run = runs.started(link)
    raw = np.array([cast(Any, run.advance(1).solver).raw_bases() for _ in range(_STEPS)])
    aligned, truth = unit(raw), cast(Any, run.data.truth).bases
    swapped = (aligned[:, :, ::-1] * truth).sum(axis=(2, 3)) > (aligned * truth).sum(axis=(2, 3))
    aligned[swapped] = aligned[swapped][:, ::-1]
    return link, run, raw, aligned, run.posterior().diagnostics.ess


def _cloud(title: str, draws: Array, steps: int, features: Array, truth: Array | None = None) -> Figure:
    """Each basis as a point: its values at two features. Colour is the label, and the symbol the chain."""
    draws, marks = draws[..., features], []
    for chain, k in np.ndindex(2, 2):
        marks.append(
            points(*coordinates(draws[:steps, chain, k]), faded(colour(k), 0.4), size=5, symbol=_SYMBOLS[chain])
        )
        marks.append(
            points(*coordinates(draws[steps - 1 : steps, chain, k]), colour(k), size=13, symbol=_SYMBOLS[chain])
        )
    if truth is not None:
        marks.append(points(*coordinates(truth[:, features]), INK, size=16, symbol="star-open", hovertext="Truth"))
    return figure(
        title,
        marks,
        *(
            axis(f"Feature {i + 1}", range=[0, 1.05 * float(top)])
            for i, top in zip(features, draws.max(axis=(0, 1, 2)), strict=True)
        ),
    )


def scene(noise: float, moves: str) -> Scene:
    link, run, raw, aligned, ess = _sample(noise, moves)
    truth, variances = cast(Any, run.data.truth), run.trace["sigma2"]
    contrast = truth.bases[0] - truth.bases[1]
    features = np.array([contrast.argmax(), contrast.argmin()])

    def draw(frame: int) -> Picture:
        n = frame + 1
        entry = [
            line(np.arange(1, n + 1), aligned[:n, c, 0, features[1]], series_colour(c), f"Chain {c + 1}", 1.2)
            for c in range(2)
        ]
        figures = {
            "raw": _cloud("Raw bases", raw, n, features),
            "aligned": _cloud("Aligned (☆ is the truth)", aligned, n, features, truth.bases),
            "noise": traces.trace("Noise variance", "σ²", variances[:, :n], int(warmup(n, None)), truth.sigma2),
            "entry": figure(
                "One aligned entry",
                entry,
                "Step",
                "Value",
                shapes=[rule("y", truth.bases[0, features[1]], "truth")],
            ),
        }
        return (
            figures,
            f"Step {n}. Colour is the component; ● is chain 1 and ✕ chain 2. "
            f"Effective sample size at the end: {ess:.0f}.",
        )

    return Scene(draw, "raw aligned / noise entry", film="Steps", length=_STEPS, above=280, links={OPEN: link})
