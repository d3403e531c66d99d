"""What knowledge of the amounts gains: narrower bands, and amounts against assays, beside pyMCR."""

import logging
import warnings
from typing import Any

import numpy as np
from pymcr.constraints import Constraint, ConstraintNorm
from pymcr.mcr import McrAR

import nmf_core as nmf
from benchmarks import assays
from benchmarks.bands import SEEDS, judged
from benchmarks.mixtures import FLAWS, case
from benchmarks.problems import DATA
from benchmarks.timing import best_of, duration, row
from nmf_core.dataset import Array

_PEER_STEPS = 200  # after which its angle on HPLC has stopped falling


class _Unimodal(Constraint):
    """pyMCR has none. This is MCR-ALS's usual one: away from the maximum, a profile may not rise."""

    def __init__(self, runs: Array) -> None:
        self.runs = runs

    def transform(self, weights: Array) -> Array:
        weights = weights.copy()
        for run in np.unique(self.runs):
            rows = np.flatnonzero(self.runs == run)
            for profile in weights[rows[0] : rows[-1] + 1].T:
                for side in (profile[profile.argmax() :], profile[profile.argmax() :: -1]):
                    np.minimum.accumulate(side, out=side)
        return weights


def _pymcr(matrix: Array, constraint: Any, steps: int = _PEER_STEPS) -> tuple[Array, Array]:
    """NNLS on both sides, from our SPA start."""
    model = McrAR(
        c_regr="NNLS",
        st_regr="NNLS",
        max_iter=steps,
        c_constraints=[constraint],
        tol_increase=None,
        tol_n_increase=None,
        tol_n_above_min=None,
    )
    model.fit(matrix, ST=nmf.start(matrix, 4, init="spa").bases)
    return model.C_opt_, model.ST_opt_


def _narrowing() -> None:
    for design, known in (("scene", {"purity": 0.9}), ("shore", {"purity": 0.9}), ("elution", {"unimodal": True})):
        for what, flaws in (("white noise", FLAWS[:1]), ("all flaws", FLAWS)):
            cases = [case(design, flaw, seed) for flaw in flaws for seed in SEEDS]
            before, after = ([judged(x, b, w, "hals", **own) for x, w, b in cases] for own in ({}, known))
            ratio = np.mean([each["width"] for each in after]) / np.mean([each["width"] for each in before])
            held = np.mean([each["bases"] for each in after])
            row(f"`{next(iter(known))}` on {design}, {what}", f"{ratio:.2f}× as wide, holding {held:.0%}")


def _hplc() -> None:
    matrix, profiles, spectra = assays.hplc()

    def ours(data: Array) -> tuple[Array, Array]:
        run = nmf.fit(data, 4, "hals", unimodal=True, groups=assays.HPLC_RUNS)
        return run.weights, run.bases

    def theirs(data: Array) -> tuple[Array, Array]:
        return _pymcr(data, _Unimodal(assays.HPLC_RUNS))

    form = "{:.1f}°, areas within {:.0%}"
    own, peer = (form.format(*assays.against_hplc(*fit(matrix))) for fit in (ours, theirs))
    times = best_of(lambda: ours(matrix), lambda: theirs(matrix))
    row(
        "HPLC, unimodal runs, HALS",
        f"{own}, {duration(times[0])}",
        f"pyMCR {peer}, {duration(times[1])}",
        times[1] / times[0],
    )
    parts = np.einsum("nk,km->nmk", profiles, spectra)
    clean = parts @ np.linalg.lstsq(parts.reshape(-1, 4), matrix.ravel())[0]
    fresh = [
        clean + np.random.default_rng(seed).normal(0, np.std(matrix - clean), clean.shape) for seed in range(100, 110)
    ]
    own, peer = (form.format(*np.mean([assays.against_hplc(*fit(x)) for x in fresh], axis=0)) for fit in (ours, theirs))
    row("The same with fresh noise, mean of 10", own, f"pyMCR {peer}")


def main() -> None:
    if not DATA.is_dir():
        return
    warnings.simplefilter("ignore")
    logging.disable()
    _narrowing()
    for method in ("mu", "hals", "gibbs"):
        form = "RMSE {nitrate:.3f} and {nitrite:.3f} M; holds {held} of 26 at a width of {width:.2f} M"
        row(f"Nitrate and nitrite, five references held, `{method}`", form.format(**assays.nitrate(method)))
    data, known = assays.reaction()
    peer = assays.against_assays(_pymcr(data.matrix, ConstraintNorm(), 50)[0], known)[0]
    for method in ("mu", "hals", "minvol", "gibbs"):
        form = "RMSE {rmse:.3f}; holds {held} of 24 at a width of {width:.2f}"
        row(f"Raman reaction, closure, `{method}`", form.format(**assays.closed_reaction(method)), f"pyMCR {peer:.3f}")
    _hplc()
