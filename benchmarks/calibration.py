"""Simulation-based calibration (Talts et al. 2018): among posterior draws, the truth's rank is uniform."""

import numpy as np
from scipy import stats

import nmf_core as nmf
from benchmarks.timing import row
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.conditionals import TIE

SAMPLES, FEATURES, RANK, SHAPE, SCALE, DRAWS = 8, 6, 3, 4.0, 1.0, 19
NOISES = ("single", "feature", "sample", "errors", "counts")


def _quantities(weights: Array, bases: Array, variance: Array) -> Array:
    """Functions that do not depend on the components' order. The last two depend on the shears."""
    model = weights @ bases
    cosines = (bases @ np.swapaxes(bases, -1, -2)).sum(axis=(-1, -2))
    return np.stack([variance, model[..., 0, 0], model[..., -1, -1], cosines, weights.max(axis=(-1, -2))], axis=-1)


def _observed(means: Array, noise: str, rng: np.random.Generator) -> tuple[Array, float | None, Array | None]:
    """Data from the model, their mean σ² unless they are counts, and their errors if those are given."""
    if noise == "counts":
        return rng.poisson(means).astype(float), None, None
    shape = {"feature": FEATURES, "sample": (SAMPLES, 1)}.get(noise)
    variances = SCALE / rng.gamma(SHAPE) * (TIE / rng.gamma(TIE, size=shape) if shape else 1)
    errors = rng.uniform(0.3, 2, means.shape) if noise == "errors" else None
    sizes = np.sqrt(variances) * (1 if errors is None else errors)
    return means + rng.normal(size=means.shape) * sizes, float(np.mean(variances)), errors


def p_values(repeats: int, missing: float, noise: str, seed: int = 0) -> Array:
    """For each quantity, the p-value of its ranks being uniform."""
    rng, ranks = np.random.default_rng(seed), []
    for repeat in range(repeats):
        weights, bases = rng.exponential(size=(SAMPLES, RANK)), rng.exponential(size=(RANK, FEATURES))
        matrix, variance, errors = _observed(weights @ bases, noise, rng)
        hidden = rng.uniform(size=matrix.shape) < missing
        hidden[np.arange(SAMPLES), np.arange(SAMPLES) % FEATURES] = False  # no blank sample or feature
        hidden[0, 0] = missing > 0 and not hidden[0, 1:].all() and not hidden[1:, 0].all()
        options = {"bases_rate": 1, "weights_rate": 1, "noise_shape": SHAPE, "noise_scale": SCALE}
        options |= {"counts": {"loss": "kl"}, "errors": {}}.get(noise, {"noise": noise})
        data = nmf.Dataset(np.where(hidden, np.nan, matrix), errors=errors)
        run = nmf.fit(data, RANK, "gibbs", seed=repeat, chains=1, max_iter=1200, tol=0, **options)
        post, lengths = run.posterior(), np.linalg.norm(bases, axis=1)
        drawn = _quantities(post.weights.draws[0], post.bases.draws[0], post.sigma2.draws[0])
        true = _quantities(
            weights * lengths,
            bases / lengths[:, None],
            np.nanmean((data.matrix - weights @ bases) ** 2) if variance is None else variance,
        )
        ranks.append((drawn[np.linspace(0, len(drawn) - 1, DRAWS).astype(int)] < true).sum(axis=0))
    return np.array([stats.chisquare(np.bincount(column // 2, minlength=10)).pvalue for column in np.transpose(ranks)])


def main() -> None:
    for noise in NOISES:
        for missing in (0.0, 0.25):
            least = p_values(2000, missing, noise, seed=1).min()
            row(f"Least of 5 p-values, 2,000 data sets, noise `{noise}`, {missing:.0%} missing", f"{least:.3f}")
