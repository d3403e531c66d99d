from functools import cache
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui.charts import components
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.controls import Control
from nmf_ui.lessons import Scene

RANK, _FIRST_FACE = 7, 3
CONTROLS = [
    Control("face", "Face", _FIRST_FACE, span=(1, 100, 1)),
    *(Control(f"weight{k}", f"Weight {k + 1}", 1.0, span=(0.0, 2.0, 0.1)) for k in range(RANK)),
]


@cache
def _models() -> tuple[nmf.Run, Array, Array, Array]:
    run = nmf.fit(nmf.example("faces"), RANK, "hals")
    brightest = np.argsort(-run.weights[_FIRST_FACE - 1] * run.bases.max(axis=1))  # so that the first slider shows most
    run = nmf.start(run.data, RANK, "hals", init=(run.weights[:, brightest], run.bases[brightest]))
    mean = run.data.matrix.mean(axis=0)
    scores, strengths, directions = np.linalg.svd(run.data.matrix - mean, full_matrices=False)
    return run, mean, scores[:, :RANK] * strengths[:RANK], directions[:RANK]


def scene(face: int, **sliders: float) -> Scene:
    run, mean, scores, directions = _models()
    data, factors = run.data, np.array([sliders[f"weight{k}"] for k in range(RANK)])
    mixes = run.weights[face - 1] * factors @ run.bases, mean + scores[face - 1] * factors @ directions
    tiles = components.as_images(data, np.array([data.matrix[face - 1], *mixes]))
    figures = {
        "mix": mosaic("", tiles, ["The photograph", "NMF mix", "PCA mix"], 9, limits=(0, 1)),
        "nmf": components.bases(data, run.bases, title="NMF bases: parts", aspect=9),
        "pca": mosaic("PCA components: wholes", components.as_images(data, directions), list("1234567"), 9, "signed"),
    }
    return Scene(lambda _: (figures, ""), {"nmf": mixes[0], "pca": mixes[1]}, "mix / mix / mix / nmf / nmf / pca / pca")


def setup(**_: Any) -> dict[str, Any]:
    return {"data": "faces", "method": "hals", "rank": RANK}
