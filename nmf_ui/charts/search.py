"""Charts of a search: the heat map of one score, and the bases of one trial."""

from dataclasses import replace

import numpy as np

from nmf_core.naming import names_like
from nmf_core.tuning.baselines import BASELINES
from nmf_core.tuning.scores import SCORES
from nmf_core.tuning.search import Trial
from nmf_ui.charts import components
from nmf_ui.charts.figure import Figure, axis, colour, faded, figure, rule, text
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.controls import METHODS, SETTINGS
from nmf_ui.runtime.player import Named
from nmf_ui.state.studies import Search

_WORST_TO_BEST = [[0, faded(colour(0), 0.04)], [1, faded(colour(0), 0.7)]]  # see-through, so text reads in both themes


def name_of(search: Search, trial: Trial) -> str:
    if isinstance(trial.method, str):
        return f"{trial.method}, rank {trial.rank}"
    words = ", ".join(
        f"{SETTINGS[name].label.lower()} {SETTINGS[name].describe(value)}" for name, value in trial.values.items()
    )
    return words[:1].upper() + words[1:] or f"NMF ({METHODS[search.setup.experiment['method']]}), rank {trial.rank}"


def title_of(search: Search, score: str) -> str:
    return SCORES[score].title + f" in telling {search.result.label}" * (score == "accuracy")


def _values(search: Search, score: str) -> np.ndarray:
    return np.array([[trial.scores.get(score, np.nan) for trial in row] for row in search.cells])


def best(search: Search, score: str) -> tuple[int, int] | None:
    """The row and column of the best NMF so far."""
    values = _values(search, score)[: -len(BASELINES)] * (1 if SCORES[score].is_higher_better else -1)
    return None if np.isnan(values).all() else divmod(int(np.nanargmax(values)), values.shape[1])


def heat_map(search: Search, score: str) -> Figure:
    """The colours follow the order of the runs of NMF, since on a plain scale one poor run leaves the rest alike."""
    values, about, star = _values(search, score), SCORES[score], best(search, score)
    own = values[: -len(BASELINES)]
    stops = np.unique(own[np.isfinite(own)]) if star else np.zeros(1)
    merit = np.interp(values, stops, np.linspace(-0.5, 0.5, len(stops) + 2)[1:-1], -0.5, 0.5)
    merit *= 1 if about.is_higher_better else -1
    words = [
        ["✕" if trial.failure else "" if np.isnan(value) else f"{value:.3g}" for trial, value in zip(*row, strict=True)]
        for row in zip(search.cells, values, strict=True)
    ]
    if star:
        words[star[0]][star[1]] += " ★"
    cells = {"type": "heatmap", "z": merit, "zmin": -0.5, "zmax": 0.5, "colorscale": _WORST_TO_BEST, "showscale": False}
    cells |= {"text": words, "texttemplate": "%{text}", "hovertemplate": "%{text}<extra></extra>", "xgap": 2, "ygap": 2}
    sides = [(SETTINGS[name].label, list(map(SETTINGS[name].describe, own))) for name, own in search.grid.items()]
    (across, columns), (down, rows) = [*sides, ("", ["NMF"])][:2]
    rows = [*rows, *BASELINES]
    x = axis(
        across, tickvals=list(range(len(columns))), ticktext=columns, range=[-0.5, len(columns) - 0.5], showgrid=False
    )
    y = axis(down, tickvals=list(range(len(rows))), ticktext=rows, range=[len(rows) - 0.5, -0.5], showgrid=False)
    title = (
        f"{text(title_of(search, score))}: {'higher' if about.is_higher_better else 'lower'} is better. Click a cell."
    )
    return figure(title, [cells], x, y, shapes=[rule("y", len(own) - 0.5)])


def bases(search: Search, trial: Trial, aspect: float, named: Named | None) -> Figure:
    data, title, rows = search.setup.data, name_of(search, trial), trial.bases
    if rows is None:
        return figure(title, [], "", "")
    names = names_like(rows, *named) if named and not isinstance(trial.method, str) else ()
    parts = [replace(own, nickname=names[k]) if names and names[k] else own for k, own in enumerate(trial.components)]
    labels = components.labels(parts) if len(rows) <= 16 else [text(part.label, 12) for part in parts]
    if not data.image_shape:
        return components.stacked(data, title, rows, list(map(colour, range(len(rows)))), labels)
    is_signed = trial.method == "PCA"
    title += " (red is positive, blue negative)" * is_signed
    return mosaic(title, components.as_images(data, rows), labels, aspect, "signed" if is_signed else "grey")
