"""The optimisers under given errors and on counts, against plain versions and the conditions of an optimum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, nnls
from scipy.special import kl_div

import nmf_core as nmf
from nmf_core.methods.descent.rescue import Descent
from nmf_core.methods.descent.work import EXACT
from tests.core.cases import data

SHAPES = [(30, 12), (12, 30), (300, 70)]


def weighted(shape, missing=0.1):
    rng = np.random.default_rng(0)
    x, errors = data(*shape, missing=missing), rng.uniform(0.05, 2, shape)
    start = rng.uniform(0.1, 1, (shape[0], 3)), rng.uniform(0.1, 1, (3, shape[1]))
    return nmf.Dataset(x, errors=errors), np.where(np.isnan(x), 0, errors**-2), np.nan_to_num(x), start


def counts(shape, missing=0.1, level=1):
    means = data(*shape, missing=missing)
    x = np.random.default_rng(0).poisson(level * np.nan_to_num(means))
    return np.where(np.isnan(means), np.nan, x)


@pytest.mark.parametrize("shape", SHAPES)
def test_weighted_mu_equals_a_naive_version(shape):
    given, p, x, (w, h) = weighted(shape, missing=0)
    run = nmf.fit(given, 3, init=(w, h), max_iter=30, tol=0)
    for _ in range(30):
        w = w * ((p * x) @ h.T) / ((p * (w @ h)) @ h.T)
        h = h * (w.T @ (p * x)) / (w.T @ (p * (w @ h)))
    np.testing.assert_allclose(run.weights @ run.bases, w @ h, rtol=1e-7)
    assert run.trace["objective"][-1] == pytest.approx((p * (x - w @ h) ** 2).sum())


@pytest.mark.parametrize("shape", [(30, 12), (300, 70)])
def test_weighted_hals_equals_a_naive_version(shape):
    given, p, x, (w, h) = weighted(shape)
    run = nmf.fit(given, 3, "hals", init=(w, h), max_iter=8, tol=0)
    for _ in range(8):
        for k in range(3):
            w[:, k] = np.maximum(w[:, k] + (p * (x - w @ h)) @ h[k] / (p @ h[k] ** 2), 0)
        for k in range(3):
            h[k] = np.maximum(h[k] + w[:, k] @ (p * (x - w @ h)) / (w[:, k] ** 2 @ p), 0)
    np.testing.assert_allclose(run.weights @ run.bases, w @ h, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("method", ["mu", "hals", "icm", "minvol"])
def test_equal_errors_change_nothing_but_the_units_of_the_traces(method):
    x = data(30, 12)
    plain, given = (nmf.fit(nmf.Dataset(x, errors=errors), 3, method, max_iter=60, tol=0) for errors in (None, 0.5))
    np.testing.assert_allclose(given.bases, plain.bases, atol=1e-5)  # near a minimum, rounding picks the best step
    np.testing.assert_allclose(given.trace["sigma2"], plain.trace["sigma2"] / 0.25, rtol=1e-6)


@pytest.mark.parametrize("method", ["mu", "hals", "icm", "minvol", "gibbs"])
def test_an_entry_with_a_huge_or_an_unknown_error_does_not_count(method):
    x, errors = data(), np.full((20, 30), 0.1)
    x[3, 4], x[5, 6], errors[3, 4], errors[5, 6] = 30, 30, 1e6, np.nan
    run = nmf.fit(nmf.Dataset(x, errors=errors), 3, method, max_iter=600)
    assert np.abs(run.weights @ run.bases - data()).max() < 1


@pytest.mark.parametrize("shape", SHAPES)
def test_hals_on_counts_meets_the_kkt_conditions_and_mus_divergence(shape):
    x = counts(shape, level=3)
    run = nmf.fit(x, 3, "hals", loss="kl", tol=1e-12)
    w, h, seen = run.weights, run.bases, ~np.isnan(x)
    slopes = seen * (1 - np.nan_to_num(x) / np.maximum(w @ h, 1e-30))
    assert np.abs(np.minimum(w, slopes @ h.T)).max() < 1e-3
    assert run.trace["objective"][-1] == pytest.approx(np.nansum(kl_div(x, w @ h)))
    assert run.trace["sigma2"][-1] == pytest.approx(np.nanmean((x - w @ h) ** 2))
    on = nmf.fit(x, 3, loss="kl", init=(w + 1e-3, h + 1e-4), max_iter=2000, tol=0)
    assert run.trace["objective"][-1] <= on.trace["objective"][-1] * (1 + 1e-5)


@given(st.integers(0, 999), st.floats(0.05, 50), st.floats(0, 0.5))
def test_a_plain_step_on_counts_never_raises_the_divergence(seed, level, missing):
    run = nmf.start(counts((9, 14), missing, level), 3, "icm", loss="kl", seed=seed, prior_strength=1e-6).advance(20)
    costs = run.trace["cost"]
    assert (np.diff(costs) <= 1e-9 * costs[0]).all()


def test_icm_on_counts_is_where_a_general_optimiser_finds_nothing_better():
    x, alpha, beta = counts((8, 10), level=4), 0.8, 1.7
    run = nmf.fit(x, 2, "icm", loss="kl", bases_rate=alpha, weights_rate=beta, tol=1e-12, max_iter=20_000)

    def cost(flat):
        w, h = flat[:16].reshape(8, 2), flat[16:].reshape(2, 10)
        return np.nansum(kl_div(x, w @ h + 1e-30)) + beta * w.sum() + alpha * h.sum()

    shift = np.sqrt(beta * run.weights.sum(axis=0) / (alpha * run.bases.sum(axis=1)))
    ours = np.r_[(run.weights / shift).ravel(), (run.bases * shift[:, None]).ravel()]
    assert run.trace["cost"][-1] == pytest.approx(cost(ours))
    assert minimize(cost, ours, bounds=[(0, None)] * 36).fun > cost(ours) - 1e-5


@given(st.integers(0, 999), st.integers(1, 7), st.booleans())
def test_the_exact_half_step_is_non_negative_least_squares(seed, rank, with_errors):
    rng = np.random.default_rng(seed)
    known, errors = rng.uniform(size=(rank, 12)) + rng.choice([0, 100]), rng.uniform(0.3, 3, (20, 12))
    x = rng.uniform(-0.5, 1, (20, rank)) @ known + rng.normal(size=(20, 12)) + known.mean()
    run = nmf.start(nmf.Dataset(np.abs(x), errors=errors if with_errors else None), rank, "hals", known=known)
    solver = Descent(run.problem, run.settings, rng)
    solver.steps(solver.work._replace(rule=EXACT, passes=1), traces := np.empty((1, 4)))
    by = 1 / errors if with_errors else np.ones(x.shape)
    best = sum(nnls((known * own).T, row * own)[1] ** 2 for row, own in zip(np.abs(x), by, strict=True))
    assert traces[0, 0] * run.problem.noise_unit**2 == pytest.approx(best, rel=1e-6)


def test_gibbs_refuses_counts_with_fractions():
    with pytest.raises(nmf.InputError, match="whole counts"):
        nmf.start(data(), 2, "gibbs", loss="kl")
