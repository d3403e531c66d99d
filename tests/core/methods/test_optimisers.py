import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.decomposition import NMF

import nmf_core as nmf
from nmf_core.analysis.comparison import sparseness
from nmf_core.examples import synthetic


def angle(bases, data):
    return nmf.match(bases, data.truth.bases)[2].mean()


@pytest.mark.filterwarnings("ignore:Maximum number")
def test_hals_reaches_scikit_learns_error_and_meets_kkt():
    x = np.abs(synthetic.toy(60, 45, 5).matrix)
    run = nmf.fit(x, 5, "hals", tol=1e-12)
    assert run.trace["objective"][-1] <= NMF(5, max_iter=2000, tol=1e-8).fit(x).reconstruction_err_ ** 2 * 1.0001
    gradient = (run.weights @ run.bases - x) @ run.bases.T
    assert np.abs(np.minimum(run.weights, gradient)).max() < 1e-4


def test_icm_ends_where_the_log_posterior_is_level():
    x, alpha, beta = synthetic.toy(15, 25).matrix, 0.8, 1.7
    run = nmf.fit(
        x, 3, "icm", bases_rate=alpha, weights_rate=beta, noise_shape=2, noise_scale=3, max_iter=20_000, tol=0
    )
    shift = np.sqrt(beta * run.weights.sum(axis=0) / (alpha * run.bases.sum(axis=1)))
    w, h, variance = run.weights / shift, run.bases * shift[:, None], run.trace["sigma2"][-1]
    residual = w @ h - x
    assert variance == pytest.approx((3 + (residual**2).sum() / 2) / (2 + x.size / 2 + 1))
    assert np.abs(np.minimum(w, residual @ h.T / variance + beta)).max() < 1e-4
    assert np.abs(np.minimum(h, w.T @ residual / variance + alpha)).max() < 1e-4


@pytest.mark.parametrize("shape", [(400, 200), (40, 400)])
@pytest.mark.parametrize(("method", "rank"), [("minvol", 4), ("hals", 7)])
def test_no_component_is_lost_to_a_drift_of_its_scale(shape, method, rank):
    for seed in range(5):
        solver = nmf.fit(synthetic.mixtures(*shape, 4, 0.005, 1.0, seed), rank, method, tol=0, max_iter=2000).solver
        ratios = solver.weights.factor.mean(axis=1) / solver.bases.factor.mean(axis=1)
        assert np.abs(np.log10(ratios)).max() < 6  # it is held from 4 on, and underflows near 120


@pytest.mark.filterwarnings("ignore:Maximum number")
def test_minimum_volume_halves_scikit_learns_angle_on_broad_spectra():
    sets = [synthetic.mixtures(400, 200, 4, 0.005, 1.0, seed) for seed in range(4)]
    ours = np.mean([angle(nmf.fit(data, 4, "minvol").bases, data) for data in sets])
    assert ours < 0.5 * np.mean([angle(NMF(4).fit(np.abs(data.matrix)).components_, data) for data in sets])


def test_minimum_volume_reports_its_penalised_cost():
    run = nmf.fit(synthetic.mixtures(), 3, "minvol")
    weight, delta = run.solver.penalty
    simplex = run.bases / run.bases.sum(axis=1, keepdims=True)
    penalty = weight * run.problem.scale**2 * np.linalg.slogdet(np.eye(3) + simplex @ simplex.T / delta)[1]
    assert run.trace["cost"][-1] == pytest.approx(run.trace["objective"][-1] + penalty)


def test_spa_starts_at_the_pure_samples():
    rng = np.random.default_rng(0)
    bases, weights = rng.exponential(size=(3, 50)), np.r_[rng.dirichlet([3] * 3, 30), np.eye(3)]
    assert nmf.match(nmf.start(weights @ bases, 3, init="spa").bases, bases)[2].max() < 1e-3


def test_nndsvd_is_close_and_has_no_zeros():
    data = synthetic.parts()
    near, far = (nmf.start(data, 6, init=init, floor=0) for init in ("nndsvd", "random"))
    assert near.bases.min() > 0 < near.weights.min()
    assert np.linalg.norm(data.matrix - near.weights @ near.bases) < 0.7 * np.linalg.norm(
        data.matrix - far.weights @ far.bases
    )


@pytest.mark.parametrize("options", [{}, {"loss": "kl"}, {"method": "hals"}, {"method": "icm"}, {"method": "minvol"}])
@pytest.mark.parametrize("factor", ["bases", "weights"])
def test_sparsity_really_sparsifies(options, factor):
    x = np.abs(synthetic.toy(40, 60, 4, 0.3).matrix)
    runs = [nmf.fit(x, 4, **options, **{f"{factor}_sparsity": level}) for level in (0, 0.4, 0.7)]
    measured = [sparseness(run.bases if factor == "bases" else run.weights.T) for run in runs]  # blind to scale
    assert measured[0] + 0.02 < measured[1] < measured[2]


@pytest.mark.parametrize("method", ["mu", "hals", "icm", "minvol", "gibbs"])
def test_held_spectra_stay_and_the_rest_is_found(method):
    data = synthetic.mixtures(noise=0.002)
    run = nmf.fit(data, 3, method, known=data.truth.bases[[2, 0]], max_iter=1500)
    np.testing.assert_allclose(run.bases[:2], data.truth.bases[[2, 0]], atol=1e-6)
    assert run.bases[2] @ data.truth.bases[1] > 0.97


def test_holding_all_projects_even_one_sample():
    data = synthetic.mixtures()
    run = nmf.fit(data.matrix[:1], 3, "hals", known=data.truth.bases, tol=1e-12)
    np.testing.assert_allclose(run.weights[0], nnls(data.truth.bases.T, data.matrix[0])[0], rtol=1e-5)


def test_known_spectra_can_start_or_only_be_compared_and_are_interpolated():
    data = synthetic.mixtures()
    fine = np.linspace(1, 0, 999)
    known = nmf.Dataset([np.interp(fine, data.axis, row) for row in data.truth.bases], axis=fine)
    started = nmf.start(data, 3, known=known, use_known="start")
    assert angle(started.bases, data) < 0.5
    assert not np.allclose(started.bases, started.advance(5).bases)
    np.testing.assert_array_equal(nmf.fit(data, 3, known=known, use_known="match").bases, nmf.fit(data, 3).bases)
    with pytest.raises(nmf.InputError, match="cover"):
        nmf.start(data, 3, known=nmf.Dataset(known.matrix, axis=fine / 2))


@pytest.mark.parametrize("method", ["hals", "minvol"])
@pytest.mark.slow
def test_an_overshoot_is_not_mistaken_for_convergence(method):
    for seed in range(40):
        x = synthetic.toy(30, 80, noise=0.1, seed=seed).matrix
        x[np.random.default_rng(seed).uniform(size=x.shape) < 0.75] = np.nan
        run = nmf.fit(x, 3, method)
        cost = run.trace["cost"][-1]
        assert run.steps == run.max_iter or run.advance(300).trace["cost"][-1] > 0.9 * cost


def test_few_runs_stay_in_a_bad_minimum_where_most_entries_are_missing():
    stuck = 0
    for seed in range(100):
        x = synthetic.toy(30, 80, noise=0.1, seed=seed).matrix
        x[np.random.default_rng(seed).uniform(size=x.shape) < 0.75] = np.nan
        stuck += nmf.fit(x, 3, "hals").trace["objective"][-1] > 2 * np.isfinite(x).sum() * 0.1**2  # twice the noise
    assert stuck <= 3
