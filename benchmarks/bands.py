"""How much of the truth the ambiguity band holds, how wide it is, and how long it takes."""

import numpy as np

import nmf_core as nmf
from benchmarks.mixtures import DESIGNS, FLAWS, case, held_by
from benchmarks.problems import DATA, GENERATED, REFERENCES, available, problem
from benchmarks.timing import duration, row, timed
from nmf_core.dataset import Array

METHODS = ("mu", "hals", "minvol", "gibbs")
SEEDS = range(100, 103)
CARBS_OFFSET = 0.96  # the mean of that set's noise, which no factorisation can tell from the spectra


def judged(matrix: Array, bases: Array, weights: Array | None, method: str, **options: object) -> dict[str, float]:
    run = nmf.fit(matrix, len(bases), method, max_iter=2000 if method == "gibbs" else None, **options)
    _ = run.has_posterior and run.posterior().verdict
    seconds, band = timed(run.ambiguity)
    return held_by(band, run.bases, bases, weights) | {"seconds": seconds}


def _span(values: list[float], form: str) -> str:
    low, high = format(min(values), form), format(max(values), form)
    return low if low == high else f"{low} to {high}"


def _row(what: str, by_method: list[list[dict[str, float]]]) -> None:
    def means(name: str, form: str) -> str:
        return _span([float(np.mean([each[name] for each in cases])) for cases in by_method], form)

    every = [each for cases in by_method for each in cases]
    held = f"bases {means('bases', '.1%')}"
    if len(by_method[0]) > 1:
        held += f" (worst case {min(each['bases'] for each in every):.0%}), weights {means('weights', '.1%')}"
    row(what, f"{held}; width {means('width', '.2f')}; at most {duration(max(each['seconds'] for each in every))}")


def main() -> None:
    for method in METHODS:
        judged(GENERATED["toy"]().matrix, GENERATED["toy"]().truth.bases, None, method)  # loads the compiled code
    for design in DESIGNS if DATA.is_dir() else ():
        cases = [case(design, flaw, seed) for flaw in FLAWS for seed in SEEDS]
        _row(design, [[judged(x, bases, weights, method) for x, weights, bases in cases] for method in METHODS])
    for name, make in GENERATED.items():
        sets = [make(seed=seed) for seed in SEEDS]
        _row(name, [[judged(d.matrix, d.truth.bases, d.truth.weights, method) for d in sets] for method in METHODS])
    for name in available(*REFERENCES):
        truth = REFERENCES[name]() + CARBS_OFFSET * (name == "carbs")
        _row(name, [[judged(problem(name)[0], truth, None, method)] for method in METHODS])
