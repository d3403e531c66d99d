from functools import lru_cache

import numpy as np

import nmf_core as nmf
from nmf_core.tuning.baselines import k_means, pca
from nmf_core.tuning.scores import Factors
from nmf_ui.charts import components
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.charts.rebuilt import with_bars
from nmf_ui.controls import Control
from nmf_ui.lessons import Link, Scene, runs

CONTROLS = [Control("face", "Face", 1, span=(1, 100, 1)), Control("rank", "Rank", 36, options=(16, 25, 36, 49))]
_NAMES = {"nmf": "NMF", "pca": "PCA", "vq": "vector quantisation"}
_ASPECT = 1.6
_SHOWS = 0.2  # of a basis's own peak: the pixels that stand out in its tile


@lru_cache(maxsize=4)
def _models(rank: int) -> tuple[Link, nmf.Dataset, dict[str, Factors]]:
    link = {"data": "cropped_faces", "method": "hals", "rank": rank, "max_iter": 30}
    run = runs.started(link).proceed()
    matrix = run.data.matrix
    return (
        link,
        run.data,
        {"nmf": Factors(run.weights, run.bases), "pca": pca(matrix, rank), "vq": k_means(matrix, rank)},
    )


def scene(face: int, rank: int) -> Scene:
    (link, data, models), figures, covers = _models(rank), {}, []
    for key, model in models.items():
        weights, seen, sizes = model.weights[face - 1], data.matrix[face - 1], np.abs(model.bases)
        tiles, palette = components.as_images(data, model.bases), "signed" if key == "pca" else "grey"
        title = f"The bases of {_NAMES[key]}" + " (red is plus, blue minus)" * (palette == "signed")
        figures[key] = with_bars(mosaic(title, tiles, [], _ASPECT, palette), tiles, _ASPECT, weights)
        mix = weights @ model.bases + model.offset
        labels = ["The face", f"{np.linalg.norm(seen - mix) / np.linalg.norm(seen):.0%} off"]
        pair = components.as_images(data, np.array([seen, mix]))
        figures[f"{key}_face"] = mosaic(f"Rebuilt by {_NAMES[key]}", pair, labels, 9, limits=(0, 1))
        covers.append(np.mean(sizes > _SHOWS * sizes.max(axis=1, keepdims=True)))
    caption = (
        "The bars are this face's weights. On average a basis covers {:.0%} of the face in NMF, {:.0%} in PCA "
        "and {:.0%} in vector quantisation."
    ).format(*covers)
    rows = " / ".join([" ".join(models)] * 2 + [" ".join(f"{key}_face" for key in models)])
    return Scene(lambda _: (figures, caption), rows, above=325, links={"Open NMF's run on the Fit page": link})
