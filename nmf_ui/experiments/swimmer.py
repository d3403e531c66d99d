from functools import lru_cache

from nmf_ui.charts import components
from nmf_ui.controls import Control
from nmf_ui.lessons import OPEN, Scene, runs

CONTROLS = [
    Control("sparsity", "Sparsity of the bases", 0.0, span=(0.0, 0.3, 0.05)),
    Control("seed", "Seed of the start", 0, span=(0, 9, 1)),
]
_SHOWS = 0.1  # of a basis's peak: the faintest grey that shows on a projector


@lru_cache(maxsize=16)
def scene(sparsity: float, seed: int) -> Scene:
    link = {"data": "swimmer", "method": "hals", "rank": 17, "bases_sparsity": sparsity, "seed": seed, "max_iter": 500}
    run = runs.started(link).proceed()
    is_torso, shows = run.data.matrix.all(axis=0), run.bases > _SHOWS * run.bases.max(axis=1, keepdims=True)
    ghosts = (shows[:, is_torso].any(axis=1) & shows[:, ~is_torso].any(axis=1)).sum()
    figures = {
        "samples": components.samples(run.data, "Some of the pictures", aspect=1, most=12),
        "bases": components.bases(run.data, run.bases, aspect=2),
    }
    caption = (
        f"{ghosts} of the 17 bases have a limb with a ghost torso. The relative error is {run.relative_error:.1%}."
    )
    return Scene(lambda _: (figures, caption), "samples bases bases", above=325, links={OPEN: link})
