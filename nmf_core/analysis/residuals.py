"""Whether the residuals look like the independent, even noise that the bands assume."""

from dataclasses import dataclass

import numpy as np

from nmf_core.dataset import Array
from nmf_core.loop import Loop
from nmf_core.model.problem import slabs

_SEEN = 2**21  # entries that the test for structure looks at


@dataclass(frozen=True)
class ResidualCheck:
    """What is left after the fit.

    Attributes:
        by_feature: the root-mean-square residual of each feature, in the data's units.
        unevenness: the noisiest twentieth of the features over the median one, in standard deviation.
        pattern: the residual's strongest pattern over what independent noise would reach.
        correlation: between residuals at neighbouring features.
        uneven, structured: whether those exceed what chance and the model allow.
    """

    by_feature: Array
    unevenness: float
    pattern: float
    correlation: float
    uneven: bool
    structured: bool

    @property
    def summary(self) -> str:
        findings = []
        if self.structured:
            findings.append(
                f"The residuals are structured: their strongest pattern is {self.pattern:.1f}× what noise would give, "
                f"and neighbours correlate at {self.correlation:.2f}. The bands assume independent noise, so they are "
                "too narrow. Raise the rank, remove a baseline, or bin channels that were smoothed."
            )
        if self.uneven:
            findings.append(
                f"The noise is uneven: the noisiest features are {self.unevenness:.1f}× the typical one. "
                "Use Gibbs with one σ² for each feature."
            )
        return " ".join(findings) or "The residuals look like the noise that the model assumes."


def check_residuals(run: Loop) -> ResidualCheck:
    problem, weights, bases, rng = run.problem, run.weights, run.bases, np.random.default_rng(0)

    def residual(samples: Array) -> Array:
        return (run.data.matrix[samples] - weights[samples] @ bases)[:, problem.features] / problem.scale

    squares, counts = np.zeros((2, len(problem.features)))
    for rows in slabs(len(problem.samples), len(problem.features)):
        part = residual(problem.samples[rows]) ** 2
        squares, counts = squares + np.fmax(part, 0).sum(axis=0), counts + (part == part).sum(axis=0)
    spread = np.sqrt(squares / counts)
    by_feature = problem.features_out(spread) * problem.scale
    freedom = np.median(counts) - run.settings.rank
    if np.median(spread) < 1e-6 or freedom < 2:
        return ResidualCheck(by_feature, 1.0, 0.0, 0.0, False, False)
    unevenness = float(np.quantile(spread, 0.95) / np.median(spread))
    uneven = unevenness > 1.25 + 2 / np.sqrt(freedom) and run.settings.noise == "single"

    count = min(len(problem.samples), max(_SEEN // len(spread), 50))
    even = np.nan_to_num(
        residual(np.sort(rng.choice(problem.samples, count, replace=False))) / np.maximum(spread, 1e-9)
    )
    direction = rng.standard_normal(len(spread))
    for _ in range(15):
        direction = even.T @ (even @ (direction / np.linalg.norm(direction)))
    # The largest singular value of n × m independent entries is about (√n + √m) standard deviations.
    sides = np.maximum(np.array(even.shape) - run.settings.rank, 1)
    pattern = float(np.sqrt(np.linalg.norm(direction) / np.sum(even**2) * sides.prod()) / np.sqrt(sides).sum())
    correlation = float(np.sum(even[:, 1:] * even[:, :-1]) / np.sum(even**2))
    structured = pattern > 1.3 or correlation > 0.15 + 3 / np.sqrt(even.size)
    return ResidualCheck(by_feature, unevenness, pattern, correlation, bool(uneven), bool(structured))
