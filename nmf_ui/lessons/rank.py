from functools import lru_cache

import nmf_core as nmf
from nmf_ui.charts import ranks
from nmf_ui.charts.figure import axis, figure
from nmf_ui.controls import Control
from nmf_ui.lessons import Scene

CONTROLS = [
    Control("rank", "True rank", 3, span=(2, 4, 1)),
    Control("noise", "Noise (standard deviation)", 0.5, options=(0.2, 0.5, 1.0, 2.0, 5.0)),
]


@lru_cache(maxsize=15)
def _scan(rank: int, noise: float) -> nmf.RankScan:
    return nmf.select_rank(
        nmf.example("toy", features=50, rank=rank, noise=noise), range(max(rank - 2, 1), rank + 3), effort=0.04
    )


def scene(rank: int, noise: float) -> Scene:
    scan = _scan(rank, noise)
    charts = ranks.criteria(scan.ranks, scan.scores, None, rank, " true rank")
    whole, later = charts["held_out"], [score for score in scan.scores if score.rank >= rank]
    limits = [0.85 * later[-1].training, 1.2 * max(score.held_out for score in later)]
    lines = [trace | {"showlegend": False} for trace in whole["data"]]
    layout = whole["layout"]
    near = figure(
        "The same, magnified", lines, layout["xaxis"], axis(scan.measure, range=limits), shapes=layout["shapes"]
    )
    figures = {"held_out": whole, "magnified": near, "evidence": charts["evidence"]}
    likeliest = max(scan.scores, key=lambda score: score.log_evidence).rank
    caption = f"Held-out entries recommend rank {scan.best}. The marginal likelihood peaks at rank {likeliest}."
    return Scene(lambda _: (figures, caption), "held_out magnified / evidence magnified", above=210)
