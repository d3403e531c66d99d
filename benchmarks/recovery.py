"""Finding the true spectra, and the true rank."""

import logging
import warnings
from functools import partial

import numpy as np
from sklearn.decomposition import NMF

import nmf_core as nmf
from benchmarks.problems import GENERATED, REFERENCES, available, problem
from benchmarks.timing import duration, row, timed
from nmf_core.dataset import Array
from nmf_core.examples import synthetic


def _angle(bases: Array, reference: Array) -> float:
    return float(nmf.match(bases, reference)[2].mean())


def _sklearn(matrix: Array, reference: Array) -> float:
    """Its better solver. It refuses negative values, so they are clipped."""
    fits = (NMF(len(reference), solver=s, max_iter=1000, random_state=0).fit(matrix.clip(0)) for s in ("cd", "mu"))
    return min(_angle(fit.components_, reference) for fit in fits)


def _pymcr(matrix: Array, reference: Array) -> float:
    """NNLS on both sides, from our SPA start."""
    from pymcr.mcr import McrAR

    model = McrAR(c_regr="NNLS", st_regr="NNLS", max_iter=50)
    model.fit(matrix, ST=nmf.start(matrix, len(reference), init="spa").bases)
    return _angle(model.ST_opt_, reference)


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    angles = []
    for name in available(*REFERENCES):
        (matrix, rank), reference = problem(name), REFERENCES[name]()
        ours, *peers = (
            _angle(nmf.fit(matrix, rank, "minvol").bases, reference),
            _sklearn(matrix, reference),
            _pymcr(matrix, reference),
        )
        row(f"`minvol`'s angle, {name}", f"{ours:.1f}°", "scikit-learn {:.1f}°, pyMCR {:.1f}°".format(*peers))
        angles.append([ours, min(peers)])
    if angles:
        ours, best = np.mean(angles, axis=0)
        row("`minvol`'s angle, mean of those", f"{ours:.1f}°", f"the better peer on each {best:.1f}°", best / ours)
    for samples, rank in ((400, 4), (40, 3)):
        sets = [synthetic.mixtures(samples, 400, rank, 0.005, 1.0, 3000 + seed) for seed in range(10)]
        ours, theirs = np.mean(
            [
                (_angle(nmf.fit(d, rank, "minvol").bases, d.truth.bases), _sklearn(d.matrix, d.truth.bases))
                for d in sets
                if d.truth
            ],
            axis=0,
        )
        row(
            f"`minvol`'s angle, 10 broad sets of {samples} mixtures, rank {rank}",
            f"{ours:.1f}°",
            f"scikit-learn {theirs:.1f}°",
            theirs / ours,
        )

    nmf.select_rank(nmf.example("toy"), [1], effort=0)
    cases = [
        (GENERATED[name](rank=rank, seed=4000 + seed), rank)
        for name in list(GENERATED)[:4]
        for rank in (2, 3, 5)
        for seed in range(5)
    ]
    times, scans = zip(*(timed(partial(nmf.select_rank, data, range(1, 8))) for data, _ in cases), strict=True)
    right = sum(scan.best == rank for scan, (_, rank) in zip(scans, cases, strict=True))
    row("`select_rank` over ranks 1–7 finds the truth", f"{right} of {len(cases)}, within {duration(max(times))} each")
    scans = tuple(nmf.select_rank(synthetic.toy(seed=5000 + seed)) for seed in range(20))
    peaks = [max(scan.scores, key=lambda score: score.log_evidence).rank for scan in scans]
    row("The marginal likelihood peaks at 3 on toy", f"{peaks.count(3)} of 20")
