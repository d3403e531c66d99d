"""Geweke's (2004) test. Alternating a sweep with fresh data from the model must leave the prior as it is.

Each move passes it alone and with the others, and it rejects the three mistakes that circulate.
"""
# ruff: noqa: NPY002  (numba supports only the legacy global generator without one being passed in)

import numba
import numpy as np
import pytest
from scipy import special, stats

import nmf_core as nmf
from nmf_core.compiled.products import link
from nmf_core.compiled.random import normal
from nmf_core.methods.gibbs import chain as kernel
from nmf_core.methods.gibbs import sampling
from nmf_core.methods.gibbs.conditionals import TIE
from nmf_core.model.layouts import Grid, Weighted
from tests.core.methods import precompiled, within_limits

link()
SAMPLES, FEATURES, RANK, SHAPE, SCALE = 5, 4, 3, 4.0, 1.5
MOVES = {
    "textbook": [],
    "scale": [kernel.SCALE],
    "columns": [kernel.COLUMNS],
    "shear": [kernel.SHEAR],
    "level": [kernel.LEVEL],
    "collapsed": [kernel.COLLAPSED],
    "level collapsed": [kernel.LEVEL_COLLAPSED],
    "all": list(range(kernel.MOVES)),
}


@numba.njit
def record(chain, variance, row):
    long, short = chain.long, chain.short
    row[0] = chain.numbers[1] if chain.is_uneven else variance
    row[1] = (long if chain.uneven_is_long else short).precision[0] * chain.numbers[1]
    for k, i in np.ndindex(long.values.shape):
        row[2 + k * long.values.shape[1] + i] = long.values[k, i] * long.rates[k, i]
    for k, j in np.ndindex(short.values.shape):
        row[2 + long.values.size + k * short.values.shape[1] + j] = short.values[k, j] * short.rates[k, j]


@numba.njit
def mean_at(chain, i, j):
    return sum([chain.long.values[k, i] * chain.short.values[k, j] for k in range(len(chain.long.values))])


@numba.njit
def alternate(grid, chain, observed, out, others):
    variance = 1.0
    for row in out:
        energy = 0.0
        for i, j in np.ndindex(observed.shape):
            spread = np.sqrt(
                (1 if chain.is_uneven else variance) / (chain.long.precision[i] * chain.short.precision[j])
            )
            grid.values[i, j] = (mean_at(chain, i, j) + spread * normal(chain.state)) * observed[i, j]
            energy += grid.values[i, j] ** 2
        fresh = Grid(grid.values, grid.width, grid.starts, grid.columns, energy, grid.observed)
        sampling.measure(fresh, chain, False)
        variance = precompiled.sweep(fresh, chain, others)
        record(chain, variance, row)


@numba.njit
def alternate_weighted(data, chain, observed, out, others):
    variance = 1.0
    for row in out:
        for i, j in zip(*np.nonzero(observed)):  # noqa: B905
            data.values[i, j] = mean_at(chain, i, j) + np.sqrt(variance / data.precision[i, j]) * normal(chain.state)
        data.products[:] = data.precision * data.values
        energy = (data.products * data.values).sum()
        fresh = Weighted(data.values, data.precision, data.products, data.width, energy, data.observed)
        sampling.measure(fresh, chain, False)
        variance = precompiled.sweep(fresh, chain, others)
        record(chain, variance, row)


@numba.njit
def alternate_counts(data, chain, observed, out, others):
    """The sweep reads the counts from the long side's lines alone, and a stored zero is as good as none."""
    np.random.seed(0)
    lines = data.long
    for row in out:
        for i in range(len(observed)):
            for p in range(lines.starts[i], lines.starts[i + 1]):
                lines.values[p] = np.random.poisson(data.unit * mean_at(chain, i, lines.places[p])) / data.unit
        precompiled.sweep(data, chain, others)
        record(chain, chain.noise_scale / np.random.gamma(SHAPE, 1.0), row)


def walk_for(variant):
    return alternate_counts if "counts" in variant else alternate_weighted if "errors" in variant else alternate


def worst_z(standardised, variances, scale):
    """How far from the prior, in standard errors of batch means: entries times their rates are Exp(1)."""
    departures = np.column_stack(
        [
            standardised - 1,
            np.exp(-standardised) - 0.5,
            standardised.mean(axis=1) - 1,
            (standardised[:, 1:] - 1) * (standardised[:, :-1] - 1),
            np.log(variances) - np.log(scale) + special.digamma(SHAPE),
        ]
    )
    batches = (
        departures[len(departures) // 101 :][: len(departures) // 101 * 100]
        .reshape(100, -1, departures.shape[1])
        .mean(axis=1)
    )
    return np.abs(batches.mean(axis=0) / stats.sem(batches)).max()


@pytest.mark.parametrize(
    ("moves", "variant"),
    [(moves, kind) for moves in MOVES for kind in ("plain", "errors")]
    + [(moves, "counts") for moves in ("textbook", "scale", "shear", "level")]
    + [("all", v) for v in ("wide", "gaps", "feature", "held", "wide gaps feature held", "gaps feature held")]
    + [("all", v) for v in ("sample", "wide gaps sample held", "errors gaps", "errors wide gaps held")]
    + [("all", v) for v in ("counts", "counts gaps", "counts wide gaps held", "counts many", "counts many gaps")],
)
@pytest.mark.slow_except("all-(plain|errors|counts|wide gaps feature held)")
def test_the_sampler_keeps_the_joint_distribution(moves, variant):
    rng, (n, m) = np.random.default_rng(0), (FEATURES, SAMPLES) if "wide" in variant else (SAMPLES, FEATURES)
    matrix = np.full((n, m), 9.0 if "many" in variant else 1.0)  # its level sets the counts in a working unit
    if "gaps" in variant:
        matrix[[0, 1, 1, 3], [0, 2, 3, 1]] = np.nan
    level = np.sqrt(np.nanmean(matrix))
    options = {
        "bases_rate": rng.uniform(0.7, 2, (RANK, m)) / level,
        "weights_rate": rng.uniform(0.7, 2, (n, RANK)) / level,
    }
    options |= {"noise": next((noise for noise in ("feature", "sample") if noise in variant), "single")}
    options |= {"known": rng.uniform(0.5, 1, (1, m))} if "held" in variant else {}
    options |= {"loss": "kl"} if "counts" in variant else {}
    data = nmf.Dataset(matrix, errors=rng.uniform(0.4, 2, (n, m)) if "errors" in variant else None)
    run = nmf.start(data, RANK, "gibbs", chains=1, noise_shape=SHAPE, noise_scale=SCALE, **options)
    chain, allowed = run.solver.chains[0], run.solver.all_moves().any(axis=1)
    chain.mix[:] = 0
    chain.mix[[move for move in MOVES[moves] if allowed[move]]] = 6
    free = np.concatenate([np.repeat(np.arange(RANK) >= side.held, side.values.shape[1]) for side in chain[:2]])
    # The path differs between processors, and a rare one fails by chance. A true bias doubles in four times the steps.
    for steps in (120_000, 480_000):
        out = np.empty((steps * (1 + 3 * ("many" in variant)), 2 + RANK * (n + m)))
        walk_for(variant)(run.solver.data, chain, run.problem.grid.values != 0, out, precompiled.scratch(run))
        if (z := worst_z(out[:, 2:][:, free], out[:, 0], chain.noise_scale)) < 4.5:
            break
    assert z < 4.5
    if chain.is_uneven:
        assert stats.kstest(out[::100, 1], stats.gamma(TIE, scale=1 / TIE).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("variant", "moves"),
    [(kind, moves) for kind in ("closure", "unimodal", "known", "purity") for moves in (False, True)]
    + [(v, True) for v in ("wide closure purity", "wide unimodal held", "closure unimodal known purity gaps")]
    + [("sample closure held", True)]
    + [
        pytest.param(v, True, marks=pytest.mark.slow)
        for v in (
            "errors closure unimodal",
            "errors wide known purity gaps",
            "counts closure known",
            "counts wide unimodal purity gaps",
        )
    ],
)
@pytest.mark.slow_except("wide closure purity-True|unimodal-True|known-True")
def test_it_does_so_within_what_is_known_of_the_amounts(variant, moves):
    assert within_limits.worst_z(variant, moves, walk_for(variant), noise_shape=SHAPE, noise_scale=SCALE) < 4.5


@numba.njit
def naive(mistake, rate, steps):
    """The textbook sampler, entry by entry, with one of the mistakes."""
    np.random.seed(0)
    w, h, variance = np.ones((FEATURES, 2)), np.ones((SAMPLES, 2)), 1.0
    out = np.empty((steps, 1 + w.size + h.size))
    for step in range(steps):
        data = w @ h.T + np.sqrt(variance) * np.random.randn(FEATURES, SAMPLES)
        shape = SHAPE + data.size / 2 + (mistake == 2)
        variance = (SCALE + ((data - w @ h.T) ** 2).sum() / 2) / np.random.gamma(shape, 1.0)
        for own, other, seen in ((w, h, data), (h, w, data.T.copy())):
            c, d = other.T @ other, seen @ other
            for i, k in np.ndindex(own.shape):
                pull = (0 if mistake == 3 else 2 if mistake == 4 else 1) * rate * variance
                mean = (d[i, k] - own[i, 1 - k] * c[1 - k, k] - pull) / c[k, k]
                sd = np.sqrt(c[k, k] / (2 * variance) if mistake == 1 else variance / c[k, k])
                own[i, k] = min(sd * naive_positive_normal(mean / sd) + 1e-9, 1e3)
        out[step, 0] = variance
        out[step, 1:] = rate * np.concatenate((w.ravel(), h.ravel()))
    return out


@numba.njit
def naive_positive_normal(mean):
    while True:
        if mean > -1:
            value = mean + np.random.randn()
            if value >= 0:
                return value
        else:
            value = np.random.exponential(-1 / mean)
            if np.random.rand() < np.exp(-value * value / 2):
                return value


@pytest.mark.parametrize("mistake", ["none", "variance upside down", "shape plus one", "pull lost", "pull twice"])
def test_the_test_rejects_each_mistake(mistake):
    index = ["none", "variance upside down", "shape plus one", "pull lost", "pull twice"].index(mistake)
    out = naive(index, 1.3, 40_000)
    z = worst_z(out[:, 1:], out[:, 0], SCALE)
    assert z < 4.5 if mistake == "none" else z > 10
