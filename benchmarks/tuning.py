"""A search against scikit-learn's, and how soon the Bases page answers a click."""

import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import NMF
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import nmf_core as nmf
from benchmarks.browser import delay, watched
from benchmarks.problems import DATA, available
from benchmarks.serving import chromium, serve
from benchmarks.timing import duration, row, timed, versus
from nmf_core.examples import synthetic
from nmf_core.threads import cores

_RANKS, _STEPS = [4, 9, 16, 25, 49], 200


def _grid() -> None:
    data, options = nmf.read(DATA / "orl_faces/orl_faces.zip"), {"method": "hals", "max_iter": _STEPS}
    grid: dict[str, Any] = {"rank": _RANKS, "bases_sparsity": [0, 0.1, 0.2, 0.4, 0.6]}
    nmf.search(data, {"rank": [2]}, method="hals", max_iter=2)
    ours, found = timed(partial(nmf.search, data, grid, refits=[], **options))
    full = timed(partial(nmf.search, data, grid, **options))[0]
    pipeline = make_pipeline(NMF(init="random", random_state=0, l1_ratio=1, max_iter=_STEPS), KNeighborsClassifier(1))
    peer = GridSearchCV(
        pipeline,
        {"nmf__n_components": _RANKS, "nmf__alpha_W": [0.0], "nmf__alpha_H": [0, 0.01, 0.1, 1, 10]},
        n_jobs=cores(),
        refit=False,
    )
    with warnings.catch_warnings(action="ignore"):
        theirs = timed(partial(peer.fit, data.matrix, data.labels[found.label]))[0]
    versus("5 × 5 grid on ORL, by accuracy", ours, "GridSearchCV", theirs)
    versus("The same, with held-out error and instability too", full, "GridSearchCV", theirs)
    row("Its best accuracy", f"{found.best('accuracy').scores['accuracy']:.1f}%", f"{100 * peer.best_score_:.1f}%")


def _clicks(browser: Any, url: str, label: str, path: Path, rank: int, views: dict[str, list[str]]) -> None:
    tab = watched(browser, f"{url}/data?method=hals&max_iter=60")
    tab.upload(path)
    tab.see("Not read as you meant")
    tab.settle().go("Fit")
    tab.settle().type("Rank", rank)
    tab.settle().go("Bases")
    tab.plot("focus")
    tab.page.wait_for_function("document.body.textContent.match(/% band|Band's low end/)", polling=500, timeout=180_000)
    rng, times = np.random.default_rng(0), []
    for view, plots in views.items():
        tab.settle().choose(view)
        for plot in plots * 5:
            times.append(delay(tab.settle(), partial(tab.press, plot, *rng.uniform(0.1, 0.7, 2))))
    row(f"A click, {label}", f"{duration(float(np.median(times)))} (worst {duration(max(times))})")
    tab.context.close()


def main() -> None:
    of_a_cube = {"Bases": ["bases", "weights"], "Maps": ["map"], "Worst fits": ["map"]}
    with chromium() as browser, tempfile.TemporaryDirectory() as folder, serve() as server:
        np.save(cube := Path(folder, "cube.npy"), synthetic.mixtures(100_000, 60).matrix.reshape(250, 400, 60))
        _clicks(browser, server.url, "a 100,000-pixel cube", cube, 4, of_a_cube)
        if available("Jasper Ridge"):
            _clicks(browser, server.url, "Jasper Ridge", DATA / "jasper_ridge/jasperRidge2_R198.mat", 4, of_a_cube)
        if available("ORL"):
            views = {"Bases": ["bases", "detail"], "Weights": ["weights"], "Worst fits": ["worst"]}
            _clicks(browser, server.url, "ORL at rank 49", DATA / "orl_faces/orl_faces.zip", 49, views)
    if available("ORL"):
        _grid()
