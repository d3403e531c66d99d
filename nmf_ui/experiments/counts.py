from functools import lru_cache
from typing import Any, cast

import nmf_core as nmf
from nmf_ui.charts import components
from nmf_ui.charts.figure import INK, colour, line
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.controls import Control
from nmf_ui.lessons import Scene, runs

CONTROLS = [
    Control("dose", "Counts in a bright pixel", 300, options=(100, 300, 1000)),
    Control("seed", "Data seed", 0, span=(0, 9, 1)),
]
_FITS = {"squared": "Least squares", "kl": "Poisson"}


@lru_cache(maxsize=8)
def scene(dose: int, seed: int) -> Scene:
    figures, links, angles = {}, {}, []
    for loss, title in _FITS.items():
        link = {
            "data": "counts",
            "data_dose": dose,
            "data_seed": seed,
            "method": "hals",
            "loss": loss,
            "max_iter": 40,
            "spikes": "keep",
        }
        run = runs.started(link).proceed()
        data, truth = run.data, cast(Any, run.data.truth)
        _, order, apart = nmf.match(run.bases, truth.bases)
        labels = ["Bright material", "The other one", "Third component"]
        figures[f"{loss}_maps"] = mosaic(
            f"{title}: maps of the weights", data.as_maps(run.weights[:, order]), labels, 9, "heat"
        )
        lines = [
            line(data.positions, run.bases[order[2]], colour(2), "Found"),
            line(data.positions, truth.bases[2], INK, "The particles' true spectrum", dash="dot"),
        ]
        figures[loss] = components.over_features(data, f"{title}: the third basis", lines, "Basis (unit length)")
        links[f"Open “{title}” on the Fit page"] = link
        angles.append(apart[2])
    caption = (
        "The third basis is {:.0f}° from the particles' spectrum by least squares, and {:.0f}° by Poisson.".format(
            *angles
        )
    )
    return Scene(lambda _: (figures, caption), "squared_maps kl_maps / squared kl", above=330, links=links)
