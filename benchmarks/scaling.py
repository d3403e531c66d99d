"""A second core, ten times the data, and each finished feature on a small and a large input."""

import io
import pickle
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import nmf_core as nmf
import nmf_ui
from benchmarks.problems import available, problem
from benchmarks.timing import best_of, duration, row, timed, versus
from nmf_core import export, prepare
from nmf_core.dataset import Array
from nmf_core.estimator import NMF
from nmf_core.examples import synthetic


def _second_core(name: str) -> None:
    matrix, rank = problem(name)
    runs = [nmf.start(matrix, rank, "gibbs").advance(200) for _ in range(2)]
    runs[0].threads, runs[1].threads, steps = 2, 1, int(1e9 / runs[0].solver.cost)
    two, one = best_of(*(partial(run.advance, steps) for run in runs))
    versus(
        f"Four chains on two cores, {name}, identical: {np.array_equal(runs[0].bases, runs[1].bases)}",
        two,
        "one core",
        one,
    )
    (two, first), (one, second) = (timed(partial(nmf.RankScan(matrix, range(1, 7)).run, threads)) for threads in (2, 1))
    same = [s.held_out for s in first.scores] == [s.held_out for s in second.scores]
    versus(f"Rank scan on two cores, {name}, identical: {same}", two, "one core", one)


def _optimisers_on_two_cores(name: str) -> None:
    for method in ("mu", "hals"):
        runs = [nmf.start(*problem(name), method, tol=0) for _ in range(2)]
        runs[0].threads, runs[1].threads = 2, 1
        two, one = best_of(*(partial(run.advance, 30) for run in runs))
        same = np.array_equal(runs[0].bases, runs[1].bases)
        versus(f"30 steps of `{method}` on two cores, {name}, identical: {same}", two, "one core", one)


def _estimate() -> None:
    """Pauses and Ctrl-C wait for as many steps as this estimate says will fit in a moment."""
    run = nmf.start(synthetic.toy(3, 1_000_000, 2).matrix, 3, "gibbs")
    run.threads, expected = 1, run.solver.cost / 1e9
    seconds = timed(partial(run.advance, 2))[0] / 2
    what = "An early step of four chains on one core, 3 × 1,000,000, rank 3"
    row(what, duration(seconds), f"its own estimate {duration(expected)}", seconds / expected)


def _step_and_memory(matrix: Array, method: str) -> tuple[float, int]:
    """A step's time, and the peak of allocated bytes beyond the matrix and the stored draws."""
    tracemalloc.start()
    run = nmf.fit(matrix, 5, method, max_iter=8)
    _ = run.bases
    stored = sum(store.nbytes for store in run.solver.history.stores.values()) if method == "gibbs" else 0  # type: ignore[attr-defined]
    peak = tracemalloc.get_traced_memory()[1] - stored
    tracemalloc.stop()
    return best_of(partial(run.advance, 4))[0] / 4, peak


def _features(label: str, data: nmf.Dataset) -> None:
    run = nmf.start(data, 4, "gibbs")
    saved = io.BytesIO()
    work: dict[str, Callable[[], Any]] = {
        "baseline": partial(prepare.remove_baseline, data),
        "`hals`": partial(nmf.fit, data, 4, "hals"),
        "`minvol`": partial(nmf.fit, data, 4, "minvol"),
        "`hals` with closure": partial(nmf.fit, data, 4, "hals", closure=True, max_iter=200),
        "`hals` with errors": partial(nmf.fit, replace(data, errors=1 + np.abs(data.matrix)), 4, "hals", max_iter=200),
        "the estimator": partial(NMF(4).fit_transform, data.matrix),
        "300 Gibbs steps": partial(run.advance, 300),
        "alignment": run.posterior,
        "diagnostics": lambda: run.posterior().verdict,
        "bands": lambda: run.posterior().ambiguity(),
        "residual check": run.check_residuals,
        "`transform`": lambda: run.transform(data),
        "the plot": partial(nmf_ui.plot, run),
        "pickling": partial(pickle.dumps, run),
        "saving": partial(run.save, saved),
        "loading": partial(nmf.load, saved),
        "script": partial(export.script, run),
        "CSV": lambda: export.bands_csv(run.posterior(), "weights"),
        "NetCDF": lambda: export.draws_netcdf(run.posterior()),
    }
    row(f"Each feature, {label}", "; ".join(f"{name} {duration(timed(do)[0])}" for name, do in work.items()))


def main() -> None:
    threadpool_limits(1)
    for name in available("peaks", "Samson"):
        _second_core(name)
    for name in available("ORL"):
        _optimisers_on_two_cores(name)
    _estimate()
    for method in ("mu", "gibbs"):
        for small, large in (
            ((500, 1000), (5000, 1000)),
            ((5000, 1000), (50_000, 1000)),
            ((1000, 5000), (1000, 50_000)),
        ):
            (quick, less), (slow, more) = (
                _step_and_memory(synthetic.toy(*shape, 5).matrix, method) for shape in (small, large)
            )
            size = 8 * large[0] * large[1]
            what = f"`{method}` step, {large[0]:,} × {large[1]:,}; "
            what += f"memory {1 + more / size:.2f}× the matrix, {more / less:.1f}× a tenth's"
            row(what, duration(slow), f"a tenth of it {duration(quick)}", slow / quick)
    _features("20 × 50, with first imports", synthetic.mixtures(20, 50, 4))
    for samples, features in ((60, 500), (100_000, 100)):
        _features(f"{samples:,} × {features}", synthetic.mixtures(samples, features, 4))
