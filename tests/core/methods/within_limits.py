"""Geweke's test within what is known of the amounts. The prior to be kept is drawn by rejection."""

import numpy as np
from scipy import stats

import nmf_core as nmf
from nmf_core.methods.gibbs import chain as kernel
from tests.core.methods import precompiled

RANK, PURITY, DRAWS = 3, 0.6, 50_000


def prior_draws(limits, weights_rates, bases_rates, held_basis, rng):
    """(weights, bases), each (draws, rank, size), from the exponential priors given the limits."""
    kept, is_free = [], limits.pinned < 0
    while sum(len(weights) for weights, _ in kept) < 10_000:
        bases = rng.exponential(size=(DRAWS, *bases_rates.shape)) / bases_rates
        bases[:, : len(held_basis)] = held_basis
        weights = rng.exponential(size=(DRAWS, *is_free.shape)) * is_free
        if limits.total:  # uniform on what is left of each simplex, then tilted by the rates
            left = limits.total - (limits.pinned * ~is_free).sum(axis=0)
            weights *= left / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
            tilt = (weights * (weights_rates - weights_rates.min(axis=0))).sum(axis=1)
            for j in range(is_free.shape[1]):
                weights[:, :, j] = rng.choice(weights[rng.exponential(size=DRAWS) > tilt[:, j], :, j], DRAWS)
        else:
            weights /= weights_rates
        weights += limits.pinned * ~is_free
        signal = weights * bases.sum(axis=2, keepdims=True)
        is_kept = (signal / signal.sum(axis=1, keepdims=True)).max(axis=2).min(axis=1) >= limits.purity
        for run in np.split(limits.order, limits.run_starts[1:-1]) if len(limits.order) else ():
            steps = np.diff(weights[:, :, run], axis=2)
            is_kept &= ~(np.logical_or.accumulate(steps < 0, axis=2) & (steps > 0)).any(axis=(1, 2))
        kept.append((weights[is_kept], bases[is_kept]))
    return map(np.concatenate, zip(*kept, strict=True))


def summaries(weights, bases):
    entries = np.column_stack([weights.reshape(len(weights), -1), bases.reshape(len(bases), -1)])
    return np.column_stack(
        [entries, np.exp(-entries), entries[:, 1:] * entries[:, :-1], weights.sum(axis=2) * bases.sum(axis=2)]
    )


def worst_z(variant, moves, walk, **noise_prior):
    """``walk`` alternates sweeps with fresh data."""
    rng, (n, m) = np.random.default_rng(0), (4, 6) if "wide" in variant else (6, 4)
    matrix = rng.integers(1, 4, (n, m)).astype(float)
    if "gaps" in variant:
        matrix[[0, 1, 3], [0, 2, 1]] = np.nan
    options = {"bases_rate": rng.uniform(0.7, 2, (RANK, m)), "weights_rate": rng.uniform(0.7, 2, (n, RANK))}
    options |= {"closure": "closure" in variant, "purity": PURITY * ("purity" in variant)}
    options |= {"unimodal": True, "groups": np.arange(n) % 2 if n == 6 else None} if "unimodal" in variant else {}
    options |= {"known": rng.uniform(1, 3, (1, m))} if "held" in variant else {}
    options |= {"loss": "kl"} if "counts" in variant else {"noise": "sample"} if "sample" in variant else {}
    if "known" in variant:
        options["known_amounts"] = np.full((n, RANK), np.nan)
        options["known_amounts"][[0, 1], 0] = 0, 0.4
    data = nmf.Dataset(matrix, errors=rng.uniform(0.4, 2, (n, m)) if "errors" in variant else None)
    run = nmf.start(data, RANK, "gibbs", chains=1, **noise_prior, **options)
    chain, problem = run.solver.chains[0], run.problem
    chain.mix[[move for move in (kernel.SCALE, kernel.COLUMNS, kernel.SHEAR) if not moves]] = 0
    # Without the moves it mixes slowly, and the batches below must be long enough to count as independent.
    out = np.empty((110_000 if moves else 410_000, 2 + RANK * (n + m)))
    walk(run.solver.data, chain, problem.grid.values != 0, out, precompiled.scratch(run))
    parts = np.split(out[10_000:, 2:], [chain.long.values.size], axis=1)
    drawn = problem.sides(
        *(part.reshape(len(part), RANK, -1) / side.rates for part, side in zip(parts, chain, strict=False))
    )
    weights, bases = problem.sides(chain.long, chain.short)
    wanted = summaries(*prior_draws(run.solver.limits, weights.rates, bases.rates, bases.values[: bases.held], rng))
    batches = summaries(*drawn).reshape(50, -1, wanted.shape[1]).mean(axis=1)
    return np.abs(
        (batches.mean(axis=0) - wanted.mean(axis=0)) / (np.hypot(stats.sem(batches), stats.sem(wanted)) + 1e-9)
    ).max()
