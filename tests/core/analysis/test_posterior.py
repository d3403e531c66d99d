import numpy as np
import pytest
from arviz_stats.base import array_stats

import nmf_core as nmf
from benchmarks.calibration import NOISES, p_values
from benchmarks.problems import BADLY_SCALED, GENERATED
from nmf_core.analysis.comparison import relative_error
from nmf_core.examples import synthetic
from nmf_core.methods.gibbs import history, solutions


def posterior(data, rank=3, **options):
    return nmf.fit(data, rank, "gibbs", **options).posterior()


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("missing", [0, 0.25])
@pytest.mark.slow_except("0.25-single")
def test_simulation_based_calibration(noise, missing):
    assert p_values(200, missing, noise).min() > 1e-3


def test_summaries_are_those_of_the_draws_and_the_verdict_holds_for_all_entries():
    run = nmf.fit(synthetic.toy(), 3, "gibbs")
    post = run.posterior(0.9)
    for band in (post.bases, post.weights, post.sigma2):
        flat = band.draws.reshape(-1, *band.draws.shape[2:]).astype(float)
        expected = flat.mean(axis=0), flat.std(axis=0), *np.quantile(flat, [0.05, 0.95], axis=0, method="weibull")
        np.testing.assert_allclose([band.mean, band.sd, band.lower, band.upper], expected, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(np.linalg.norm(post.bases.draws, axis=-1), 1, rtol=1e-5)
    np.testing.assert_allclose(run.weights @ run.bases, post.weights.mean @ post.bases.mean, rtol=1e-4)
    assert post.converged
    assert np.quantile(array_stats.rhat(post.bases.draws, chain_axis=0, draw_axis=1), 0.95) <= 1.01
    assert np.quantile(array_stats.ess(post.bases.draws, chain_axis=0, draw_axis=1), 0.05) >= 400


@pytest.mark.parametrize("name", GENERATED)
@pytest.mark.slow_except("toy|quiet")
def test_bands_hold_the_truth(name):
    posts = [posterior(GENERATED[name](seed=seed), max_iter=1500, tol=0) for seed in range(200, 212)]
    if name in ("toy", "quiet"):
        assert 0.92 <= np.mean([post.coverage(post.bases.range) for post in posts]) <= 0.98
    assert np.mean([post.coverage(post.ambiguity().bases) for post in posts]) >= 0.95


def test_textbook_gibbs_on_clean_data_is_not_converged():
    post = posterior(GENERATED["clean peaks"](), moves="textbook")
    assert not post.converged
    assert "Textbook" in post.reasons[-1]


def test_a_short_run_is_still_mixing_and_can_go_on():
    run = nmf.fit(synthetic.toy(), 3, "gibbs", max_iter=60)
    assert run.posterior().status == "mixing"
    assert "more steps" in run.posterior().verdict
    assert run.extend(10_000).proceed().posterior().converged


@pytest.mark.parametrize(("name", "rank"), [("faces", 16), ("digits", 12)])
@pytest.mark.slow
def test_different_solutions_are_not_averaged(name, rank):
    data = nmf.example(name)
    run = nmf.fit(data, rank, "gibbs", max_iter=1500)
    post = run.posterior()
    means = zip(post.weights.draws.mean(axis=1), post.bases.draws.mean(axis=1), strict=True)
    assert not post.converged
    assert (
        relative_error(data.matrix, run.weights, run.bases)
        <= min(relative_error(data.matrix, *m) for m in means) * 1.002
    )
    if name == "digits":
        assert "different solutions" in post.verdict
        assert nmf.match(run.solution(1)[1], post.bases.mean)[2].max() > 5


def test_surplus_components_are_labelled_and_spoil_nothing():
    data = synthetic.toy()
    post = posterior(data, 5)
    live = np.setdiff1d(range(5), post.surplus)
    assert post.converged
    assert post.shared.tolist() == live.tolist()
    assert len(live) == 3
    assert nmf.match(post.bases.mean[live], data.truth.bases)[2].max() < 15


def test_a_component_keeps_its_index_from_warm_up_to_the_end():
    run = nmf.start(synthetic.mixtures(), 3, "gibbs").advance(80)
    early = run.bases
    assert run.trace["objective"][0, -1] == pytest.approx(
        ((run.data.matrix - run.weights @ early) ** 2).sum(), rel=1e-5
    )
    assert nmf.match(run.proceed().bases, early)[1].tolist() == [0, 1, 2]


def test_uneven_noise_is_noticed_and_the_remedy_measures_it():
    truth, sd = synthetic.toy(150, 60, noise=0), np.geomspace(0.05, 0.6, 60)
    x = truth.matrix + np.random.default_rng(0).normal(size=truth.matrix.shape) * sd
    single, each = (nmf.fit(x, 3, "gibbs", noise=noise, max_iter=600) for noise in ("single", "feature"))
    assert single.check_residuals().uneven
    assert not each.check_residuals().uneven
    assert not each.check_residuals().structured
    assert each.posterior().feature_sigma2.range.coverage(sd**2) > 0.8


@pytest.mark.parametrize("name", GENERATED)
def test_residuals_are_structured_only_when_a_component_is_missing(name):
    right, low = (nmf.fit(GENERATED[name](seed=3), rank, "gibbs", max_iter=400).check_residuals() for rank in (3, 1))
    assert (right.uneven, right.structured, low.structured) == (False, False, True)


def test_missing_entries_get_honest_intervals_and_the_mode_lies_in_the_band():
    data = synthetic.toy(40, noise=0.5)
    hidden = np.random.default_rng(0).uniform(size=data.matrix.shape) < 0.25
    post = posterior(np.where(hidden, np.nan, data.matrix))
    inside = [
        (band.lower <= row) & (row <= band.upper)
        for band, row in zip(map(post.predict, range(40)), data.matrix, strict=True)
    ]
    assert 0.92 < np.array(inside)[hidden].mean() < 0.98
    assert post.bases.range.coverage(post.mode()[1]) > 0.75


def test_known_spectra_narrow_the_bands():
    data = GENERATED["broad"]()
    free, helped = posterior(data), posterior(data, known=data.truth.bases[:2])
    assert helped.ambiguity().weights.width.mean() < 0.8 * free.ambiguity().weights.width.mean()


def test_stored_draws_stay_bounded(monkeypatch):
    monkeypatch.setattr(history, "BYTES", 200_000)
    run = nmf.start(synthetic.toy(), 3, "gibbs")
    for _ in range(8):
        stores = run.advance(1700).solver.history
        assert 90_000 < stores.bases.nbytes <= 200_000 >= stores.weights.nbytes
        assert 500 <= len(stores.probes.sweeps) <= 1024
        assert len(set(np.diff(stores.bases.sweeps))) == 1


def test_no_posterior_without_draws():
    with pytest.raises(nmf.InputError, match="gibbs"):
        nmf.fit(synthetic.toy(), 2).posterior()
    with pytest.raises(nmf.InputError, match="too few"):
        nmf.start(synthetic.toy(), 2, "gibbs").posterior()


def test_weights_that_do_not_mix_under_held_spectra_are_not_called_converged():
    rng, known = np.random.default_rng(0), np.exp(-(((np.linspace(0, 1, 80) - [[0.5], [0.505], [0.51]]) / 0.2) ** 2))
    x = rng.exponential(size=(30, 3)) @ known + rng.normal(0, 0.01, (30, 80))
    post = posterior(x, known=known, max_iter=3000)
    assert post.converged == (np.quantile(array_stats.rhat(post.weights.draws, chain_axis=0, draw_axis=1), 0.95) < 1.02)


def test_what_was_never_measured_is_not_certain_and_held_spectra_come_back_whole():
    data = synthetic.toy(noise=0.03)
    x = data.matrix.copy()
    x[3], x[:, :30] = np.nan, np.nan
    run = nmf.fit(x, 3, "gibbs", known=data.truth.bases)
    post, measured = run.posterior(), np.arange(20) != 3
    np.testing.assert_allclose([run.bases, post.bases.lower, post.bases.upper], [data.truth.bases] * 3, atol=1e-6)
    np.testing.assert_allclose(run.weights[measured], data.truth.weights[measured], atol=0.3)
    assert post.bases.sd.max() < 1e-6
    assert (post.weights.upper[3] == post.weights.upper.max(axis=0)).all()
    assert (posterior(x).bases.upper[:, :30] > 0.1).all()


def test_the_result_fits_as_well_as_a_draw_under_a_large_constant():
    x = BADLY_SCALED["a constant of 1,000"]()[0] - 900
    run = nmf.fit(x, 4, "gibbs")
    assert ((x - run.weights @ run.bases) ** 2).sum() <= np.median(run.trace["objective"][:, -100:])


@pytest.mark.parametrize("noise", ["feature", "sample"])
def test_the_mode_follows_uneven_noise(noise):
    truth, rng = synthetic.toy(60, 60, noise=0), np.random.default_rng(0)
    sizes = np.where(np.arange(60) < 30, 2, 0.05)
    x = truth.matrix + rng.normal(size=(60, 60)) * (sizes if noise == "feature" else sizes[:, None])
    post = posterior(x, noise=noise, max_iter=1500)
    weights, bases = post.mode()
    assert min(post.weights.range.coverage(weights), post.bases.range.coverage(bases)) > 0.8
    assert getattr(post, f"{noise}_sigma2").range.coverage(sizes**2) > 0.75


def test_a_channel_that_no_sample_has_is_not_filled_in():
    x = synthetic.toy().matrix.copy()
    x[:, 5], x[0, 6] = np.nan, np.nan
    band = posterior(x, max_iter=100).predict(0)
    assert np.isnan([band.mean, band.lower, band.upper]).all(axis=0).nonzero()[0].tolist() == [5]


def test_chains_that_differ_slightly_are_not_said_to_share_everything():
    rng, post = np.random.default_rng(0), posterior(synthetic.toy(), max_iter=60)
    bases, weights = nmf.matching.unit(rng.uniform(size=(3, 100))), rng.uniform(1, 9, (3, 20))
    other = nmf.matching.unit(bases + [[0.03], [0], [0]] * bases[1])
    halves = np.array([[weights] * 2] * 2), np.array([[bases, other]] * 2)
    post.found = solutions.find(*halves, np.ones(2), 1e-6, (np.ones(20), np.ones(100)), 0, 0)
    post.solutions = post.found.groups
    assert post.verdict == "The chains found 2 close solutions. They differ in component 1, by under 5°."
    assert post.shared.tolist() == [1, 2]


@pytest.mark.parametrize("sweeps", [101, 102, 104, 109])
def test_a_run_that_ends_just_after_its_warm_up_can_be_exported(sweeps):
    run = nmf.fit(nmf.example("toy"), 3, "gibbs", warmup=100, max_iter=sweeps)
    exec(nmf.export.script(run), scope := {})
    np.testing.assert_array_equal(scope["run"].bases, run.bases)


@pytest.mark.parametrize("chains", [1, 16])
def test_draws_take_no_more_than_the_manual_says(monkeypatch, chains):
    monkeypatch.setattr(history, "BYTES", 50_000)
    stores = nmf.start(synthetic.toy(20, 400), 3, "gibbs", chains=chains).advance(500).solver.history
    assert stores.bases.nbytes <= max(50_000, 16 * chains * 3 * 400)
