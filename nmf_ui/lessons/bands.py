from functools import lru_cache
from typing import Any, cast

import numpy as np

import nmf_core as nmf
from nmf_core.analysis.bands import Range
from nmf_core.matching import unit
from nmf_ui.charts import components, uncertainty
from nmf_ui.charts.figure import swatch
from nmf_ui.controls import Control
from nmf_ui.lessons import OPEN, Link, Picture, Scene, runs

CONTROLS = [
    Control("noise", "Noise (standard deviation)", 0.05, options=(0.002, 0.005, 0.01, 0.02, 0.05, 0.1)),
    Control("overlap", "Overlap of the spectra", 0.3, span=(0.0, 1.0, 0.1)),
]
_POSITIONS = 31
_LINK = {"data": "mixtures", "data_features": 150, "method": "gibbs", "max_iter": 1500, "tol": 0.0}


@lru_cache(maxsize=4)
def _posterior(noise: float, overlap: float) -> tuple[Link, nmf.Posterior]:
    link = _LINK | {"data_noise": noise, "data_overlap": overlap}
    return link, runs.started(link).proceed().posterior()


def scene(noise: float, overlap: float) -> Scene:
    link, post = _posterior(noise, overlap)
    data, outer, bases, weights = post.data, post.ambiguity().bases, post.bases.mean, post.weights.mean
    truth = cast(Any, data.truth).bases
    k, other = nmf.match(bases, truth).bases[:2]
    shears = np.linspace(-(bases[k] / bases[other]).min(), (weights[:, other] / weights[:, k]).min(), _POSITIONS)
    inner, wide = (Range(band.lower[k], band.upper[k]) for band in (post.bases.range, outer))
    bands = " ".join(
        f"The {name} band is {band.width.mean():.2g} wide, and holds {band.coverage(truth[0]):.0%} of the truth."
        for name, band in (("credible", inner), ("ambiguity", wide))
    )

    def draw(frame: int) -> Picture:
        turn = np.eye(3)
        turn[k, other] = shears[frame]
        moved = turn @ bases
        error = np.sum((data.matrix - weights @ np.linalg.inv(turn) @ moved) ** 2)
        overlays = {"Truth": truth[0], "This solution": unit(moved[k])}
        axes = components.feature_axis(data), "Basis (unit length)"
        chart = uncertainty.bands(
            0,
            swatch(0, "The first spectrum"),
            x=data.positions,
            axes=axes,
            estimate=bases[k],
            credible=inner,
            outer=wide,
            overlays=overlays,
            level=post.level,
        )
        return {"bands": chart}, f"{bands} This solution (t = {shears[frame]:.2f}) has a squared error of {error:.4g}."

    return Scene(draw, film="Equally good solutions", length=_POSITIONS, above=270, links={OPEN: link})
