from functools import lru_cache
from typing import Any

import nmf_core as nmf
from nmf_ui.charts import ranks
from nmf_ui.controls import Control
from nmf_ui.lessons import Scene

CONTROLS = [
    Control("rank", "True rank", 3, span=(1, 5, 1)),
    Control("noise", "Noise (standard deviation)", 0.5, options=(0.2, 0.5, 1.0, 2.0, 5.0)),
]


@lru_cache(maxsize=25)
def _scan(rank: int, noise: float) -> nmf.RankScan:
    return nmf.select_rank(nmf.example("toy", rank=rank, noise=noise), range(1, 7), effort=0.16)


def scene(rank: int, noise: float) -> Scene:
    scan = _scan(rank, noise)
    charts = ranks.criteria(scan.ranks, scan.scores, None, rank, " true rank")
    figures = {name: charts[name] for name in ("held_out", "evidence")}
    likeliest = max(scan.scores, key=lambda score: score.log_evidence).rank
    caption = f"Held-out entries recommend rank {scan.best}. The marginal likelihood peaks at rank {likeliest}."
    facts = {"best": scan.best, "likeliest": likeliest, "training": [score.training for score in scan.scores]}
    return Scene(lambda _: (figures, caption), facts, "held_out / evidence", above=210)


def setup(rank: int, noise: float) -> dict[str, Any]:
    return {"data": "toy", "data_rank": rank, "data_noise": noise, "method": "gibbs"}
