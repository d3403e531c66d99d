from functools import lru_cache
from typing import Any, cast

import numpy as np

import nmf_core as nmf
from nmf_core.analysis.bands import Range
from nmf_core.dataset import Array
from nmf_ui.charts import components
from nmf_ui.charts.figure import INK, Figure, band, colour, faded, figure, line
from nmf_ui.controls import Control
from nmf_ui.lessons import OPEN, Scene, runs

CONTROLS = [
    Control("unimodal", "Each compound has one peak in time", False),
    Control("spectrum", "The first compound's spectrum is known", False),
    Control("windows", "When each compound is absent", False),
]
_ABSENT = 0.001  # of a compound's peak, which is below the noise


def _chart(title: str, x: Array, axes: tuple[Any, str], found: Array, bounds: Range, truth: Array) -> Figure:
    """Each of the three arrays has a row for each compound."""
    traces = []
    for k in range(len(found)):
        traces += [
            band(x, bounds.lower[k], bounds.upper[k], faded(colour(k), 0.25)),
            line(x, found[k], colour(k), f"Compound {k + 1}", 1.5),
            line(x, truth[k], INK, "Truth", 1.5, "dot", showlegend=k == len(found) - 1),
        ]
    return figure(title, traces, *axes)


@lru_cache(maxsize=8)
def scene(unimodal: bool, spectrum: bool, windows: bool) -> Scene:
    link = {"data": "chromatogram", "method": "hals", "rank": 3, "unimodal": unimodal}
    run = runs.started(link)
    data, truth = run.data, cast(Any, run.data.truth)
    known = {"known": truth.bases[:1]} if spectrum else {}
    if windows:
        known["known_amounts"] = np.where(truth.weights < _ABSENT * truth.weights.max(axis=0), 0, np.nan)
    run = (nmf.Run(data, run.settings.but(**known)) if known else run).proceed()
    outer, order = run.ambiguity(), nmf.match(run.bases, truth.bases).bases
    spectra = Range(outer.bases.lower[order], outer.bases.upper[order])
    profiles = Range(outer.weights.lower.T[order], outer.weights.upper.T[order])
    (times, when, _), where = components.sample_axis(data), components.feature_axis(data)
    figures = {
        "profiles": _chart(
            "Weights: when each compound comes",
            times,
            (when, "Weight"),
            run.weights.T[order],
            profiles,
            truth.weights.T,
        ),
        "spectra": _chart(
            "Bases: their spectra",
            data.positions,
            (where, "Basis (unit length)"),
            run.bases[order],
            spectra,
            truth.bases,
        ),
    }
    held = Range(spectra.lower - 1e-9, spectra.upper + 1e-9).coverage(truth.bases)  # A known one is off by rounding.
    caption = (
        f"The spectra's bands are {spectra.width.mean() / truth.bases.mean():.0%} as wide as the spectra are high, "
        f"and hold {held:.0%} of the true values."
    )
    return Scene(
        lambda _: (figures, caption), above=300, links={} if known else {OPEN: link}
    )  # A link holds no arrays.
