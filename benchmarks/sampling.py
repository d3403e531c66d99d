"""The Gibbs sampler under default settings: time to converge, effective samples a second, and coverage."""

import os
from functools import partial
from typing import Any

import numpy as np

import nmf_core as nmf
from benchmarks.problems import GENERATED, available, problem
from benchmarks.timing import duration, row, timed
from nmf_core.dataset import Array
from nmf_core.matching import unit
from nmf_core.methods.gibbs.diagnostics import ess
from nmf_core.threads import cores, spread


def _converge(label: str, cases: list[tuple[Any, int]]) -> None:
    """Wall time, with the diagnostics that decide when to stop."""
    times, runs = zip(
        *(timed(partial(nmf.fit, data, rank, "gibbs", seed=seed)) for seed, (data, rank) in enumerate(cases)),
        strict=True,
    )
    states = [run.posterior().status for run in runs]
    outcome = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    if len(runs) == 1:
        found = runs[0].posterior().diagnostics
        outcome = f"{states[0]} at {runs[0].steps:,} steps, R-hat {found.rhat:.3f}, ESS {found.ess:.0f}"
    row(
        f"Gibbs to its end, {label}: {outcome}",
        duration(float(np.median(times))) + f" (worst {duration(max(times))})" * (len(runs) > 1),
    )


def _ess(bases: Array) -> float:
    """The 5th percentile over 300 entries of aligned draws (chain, draw, rank, features)."""
    entries = np.moveaxis(bases.reshape(*bases.shape[:2], -1), 2, 0)
    return float(np.quantile(ess(entries[np.random.default_rng(0).permutation(len(entries))[:300]]), 0.05))


def _our_rate(matrix: Array, moves: str) -> float:
    seconds, run = timed(partial(nmf.fit, matrix, 3, "gibbs", moves=moves, max_iter=10_000, tol=0, warmup=5000))
    return _ess(run.posterior().bases.draws) / seconds


def _nuts_rate(matrix: Array) -> float:
    """The same model and priors, four chains over both cores, 500 + 500 draws, compiled beforehand."""
    import jax
    import numpyro
    from numpyro import distributions as dist
    from numpyro.infer import MCMC, NUTS

    numpyro.enable_x64()
    data = matrix / np.sqrt((matrix**2).mean())
    rate = np.sqrt(3 / data.mean())

    def model() -> None:
        weights = numpyro.sample("weights", dist.Exponential(rate).expand((len(data), 3)))
        bases = numpyro.sample("bases", dist.Exponential(rate).expand((3, data.shape[1])))
        variance = numpyro.sample("variance", dist.InverseGamma(1.0, 1e-9))
        numpyro.sample("data", dist.Normal(weights @ bases, variance**0.5), obs=data)

    def chain(key: Any) -> Any:
        sampler = MCMC(NUTS(model), num_warmup=500, num_samples=500, progress_bar=False)
        sampler.run(key)
        return sampler.get_samples()["bases"]

    keys = jax.random.split(jax.random.PRNGKey(0), 4)
    compiled = jax.jit(chain).lower(keys[0]).compile()
    seconds, draws = timed(lambda: unit(np.array(list(spread(lambda key: np.asarray(compiled(key)), keys, cores())))))
    aligned = np.array([[draw[nmf.match(draw, draws[0, -1])[1]] for draw in own] for own in draws])
    return _ess(aligned) / seconds


def main() -> None:
    os.environ["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type="  # with it on, JAX 0.12 leaks 0.7 GB a second
    _ = nmf.fit(nmf.example("toy"), 3, "gibbs").posterior().verdict
    for name, make in GENERATED.items():
        _converge(name, [problem(name, 1000 + seed) for seed in range(20)])
        posts = [nmf.fit(make(seed=2000 + seed), 3, "gibbs", seed=seed).posterior() for seed in range(20)]
        held, width = np.mean(
            [(post.coverage(post.bases.range), post.bases.range.width.mean()) for post in posts], axis=0
        )
        row(f"Truth held by the credible band (mean width), {name}", f"{held:.1%} ({width:.4f})")
    for name, repeats in (("carbs", 5), ("HPLC", 5), ("Samson", 3), ("Jasper Ridge", 1)):
        if available(name):
            _converge(name, [problem(name)] * repeats)
    for name, example in nmf.EXAMPLES.items():
        _converge(f"built-in {name}", [(nmf.example(name), example.rank)] * 5)
    for name in ("quiet", "clean peaks"):
        ours, textbook = np.median(
            [[_our_rate(problem(name, seed)[0], moves) for moves in ("auto", "textbook")] for seed in range(5)], axis=0
        )
        row(f"ESS a second, {name}", f"{ours:,.0f}", f"textbook Gibbs {textbook:.1f}", ours / textbook)
    for name in ("toy", "quiet", "peaks"):
        ours, nuts = _our_rate(problem(name)[0], "auto"), _nuts_rate(problem(name)[0])
        row(f"ESS a second, {name}", f"{ours:,.0f}", f"NumPyro NUTS {nuts:.1f}", ours / nuts)
