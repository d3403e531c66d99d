"""What counts and given errors cost, and how far spikes move a result."""

from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import nmf_core as nmf
from benchmarks.mixtures import DESIGNS, mixture_design, with_spikes
from benchmarks.problems import DATA
from benchmarks.timing import best_of, duration, row
from nmf_core.dataset import Array

_STEPS = 20  # with the two before them, fewer than a review's 25, so that only steps are timed


def _step(data: Any, rank: int, method: str, **options: Any) -> float:
    """Seconds for a step, or for a textbook sweep of one chain."""
    options |= {"chains": 1, "moves": "textbook"} if method == "gibbs" else {}
    runs = [nmf.start(data, rank, method, tol=0, **options).advance(2) for _ in range(3)]
    for run in runs:
        run.threads = 1
    return best_of(lambda: runs.pop().advance(_STEPS))[0] / _STEPS


def _poisson(rng: np.random.Generator) -> None:
    means = rng.exponential(size=(2000, 5)) @ rng.exponential(size=(5, 1000)) / 5
    for level in (0.01, 0.1, 1.0):
        counts = rng.poisson(level * means).astype(float)
        seconds, non_zero = _step(counts, 5, "gibbs", loss="kl"), np.count_nonzero(counts)
        what = f"Poisson step of Gibbs, 2,000 × 1,000, rank 5, {non_zero:,} non-zero"
        row(what, duration(seconds), f"{1e9 * seconds / non_zero:.0f} ns each")


def _weighted(rng: np.random.Generator) -> None:
    for shape, rank in (((60, 500), 3), ((2000, 1000), 3), ((2000, 1000), 10), ((2000, 1000), 25)):
        matrix = rng.exponential(size=(shape[0], rank)) @ rng.exponential(size=(rank, shape[1]))
        matrix += rng.normal(size=shape) * (errors := rng.uniform(0.1, 0.5, shape))
        pairs = {
            method: (_step(nmf.Dataset(matrix, errors=errors), rank, method), _step(matrix, rank, method))
            for method in ("mu", "hals", "icm", "minvol", "gibbs")
        }
        method, (weighted, plain) = max(pairs.items(), key=lambda pair: pair[1][0] / pair[1][1])
        what = f"Weighted step, {shape[0]:,} × {shape[1]:,}, rank {rank}, worst method ({method})"
        row(what, duration(weighted), f"plain {duration(plain)}", weighted / plain)


def _angle(matrix: Array, bases: Array, method: str) -> float:
    run = nmf.fit(nmf.Dataset(matrix, axis=np.arange(matrix.shape[1])), len(bases), method, max_iter=2000)
    return float(nmf.match(run.bases, bases)[2].mean())


def _spikes(rng: np.random.Generator) -> None:
    designs = []
    for name in DESIGNS:
        weights, bases = mixture_design(name, rng)
        clean = weights @ bases
        clean += rng.normal(0, 0.01 * np.sqrt(np.mean(clean**2)), clean.shape)
        designs.append((clean, with_spikes(clean, rng), bases))
    for method in ("mu", "hals", "icm", "minvol", "gibbs"):
        angle = partial(_angle, method=method)
        changes = [abs(angle(spiked, bases) - angle(clean, bases)) for clean, spiked, bases in designs]
        row(f"Change of `{method}`'s angle by spikes, worst of {len(designs)} designs", f"{max(changes):.1f}°")


def main() -> None:
    with threadpool_limits(1):
        _poisson(np.random.default_rng(0))
        _weighted(np.random.default_rng(0))
    if DATA.exists():
        _spikes(np.random.default_rng(0))
