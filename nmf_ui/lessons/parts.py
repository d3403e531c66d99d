from functools import cache

import numpy as np

import nmf_core as nmf
from nmf_core.tuning.baselines import pca
from nmf_core.tuning.scores import Factors
from nmf_ui.charts import components
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.charts.rebuilt import with_bars
from nmf_ui.controls import Control
from nmf_ui.lessons import OPEN, Scene, runs

CONTROLS = [
    Control("face", "Face", 1, span=(1, 100, 1)),
    Control("factor", "Multiply its largest weight by", 1.0, span=(0.0, 2.0, 0.1)),
]
_LINK = {"data": "cropped_faces", "method": "mu", "rank": 24}
_VISIBLE = 0.05  # of white: the least change of a pixel that the eye picks up at this size
_ASPECT = 1.0


@cache
def _models() -> tuple[nmf.Dataset, dict[str, Factors]]:
    run = runs.started(_LINK).proceed()
    return run.data, {"NMF": Factors(run.weights, run.bases), "PCA": pca(run.data.matrix, len(run.bases))}


def scene(face: int, factor: float) -> Scene:
    (data, models), figures, shares = _models(), {}, []
    for name, model in models.items():
        weights, key = model.weights[face - 1].copy(), name.lower()
        largest = int(np.abs(weights).argmax())  # every basis has unit length, so weights compare
        change = (factor - 1) * weights[largest] * model.bases[largest]
        weights[largest] *= factor
        mix = weights @ model.bases + model.offset
        pair = components.as_images(data, np.array([data.matrix[face - 1], mix]))
        figures[key] = mosaic(name, pair, ["The face", "Reconstruction"], 9, limits=(0, 1))
        labels = [f"{k + 1}{' ◀' * (k == largest)}" for k in range(len(weights))]
        tiles, palette = components.as_images(data, model.bases), "signed" if key == "pca" else "grey"
        figures[f"{key}_bases"] = with_bars(
            mosaic(f"{name}'s bases", tiles, labels, _ASPECT, palette), tiles, _ASPECT, weights
        )
        shares.append(f"{np.mean(np.abs(change) > _VISIBLE):.0%} in {name}")
    caption = f"Pixels that the slider has changed by over {_VISIBLE:.0%} of white: {', '.join(shares)}."
    rows = " / ".join(["nmf pca"] * 2 + ["nmf_bases pca_bases"] * 3)
    return Scene(lambda _: (figures, caption), rows, above=270, links={OPEN: _LINK})
