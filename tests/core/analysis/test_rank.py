import threading

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

import nmf_core as nmf
from benchmarks.problems import GENERATED
from nmf_core.analysis import evidence


@pytest.mark.parametrize(("name", "rank"), [("toy", 2), ("quiet", 5), ("peaks", 3), ("clean peaks", 2)])
@pytest.mark.slow_except("toy-2")
def test_finds_the_true_rank(name, rank):
    data = GENERATED[name](rank=rank, seed=11)
    scan = nmf.select_rank(data, range(1, 7), effort=0.3)
    assert (scan.best, scan.clear) == (rank, True)
    assert f"Rank {rank}" in scan.reason
    np.testing.assert_allclose(scan.scree[:rank], np.linalg.svd(data.matrix, compute_uv=False)[:rank], rtol=1e-3)


def test_says_so_when_the_curve_has_no_best():
    scan = nmf.select_rank(GENERATED["quiet"](rank=5), [1, 2, 3], effort=0.1)
    assert not scan.clear
    assert "no clear best" in scan.reason


def test_results_do_not_depend_on_the_cores_or_the_units():
    x = GENERATED["toy"]().matrix
    one, two, tiny = (nmf.RankScan(x * f, [2, 3], effort=0.1).run(n) for f, n in ((1, 1), (1, 2), (1e-12, 2)))
    assert [(s.held_out, s.log_evidence) for s in one.scores] == [(s.held_out, s.log_evidence) for s in two.scores]
    assert tiny.best == one.best


def test_cancelling_keeps_what_is_done():
    scan = nmf.RankScan(GENERATED["peaks"](), range(1, 40))
    (worker := threading.Thread(target=scan.run)).start()
    while not scan.scores:
        worker.join(0.02)
    scan.cancel()
    worker.join()
    assert 1 <= len(scan.scores) < 10


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("gap", [False, True])
def test_marginal_likelihood_equals_brute_force(rank, gap):
    x, rng = np.array([[1.0, 2.5, 0.4], [0.7, np.nan if gap else 3.1, 1.2]]), np.random.default_rng(0)
    shape, scale, count = 3.0, 2.0, np.isfinite(x).sum()
    models = rng.exponential(1 / 0.8, (10**6, 2, rank)) @ rng.exponential(1 / 1.5, (10**6, rank, 3))
    power, errors = shape + count / 2, np.nansum((x - models) ** 2, axis=(1, 2))
    likelihoods = gammaln(power) - gammaln(shape) + shape * np.log(scale) - power * np.log(scale + errors / 2)
    expected = logsumexp(likelihoods) - np.log(10**6) - count / 2 * np.log(2 * np.pi)
    priors = {"weights_rate": 0.8, "bases_rate": 1.5, "noise_shape": shape, "noise_scale": scale}
    value, error = evidence.combine(
        evidence.log_weights(evidence.annealing(x, rank, 5000, chains=16, **priors).proceed())
    )
    assert error < 0.05
    assert value == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("ranks", [[], [0], [50], [1.5]])
def test_bad_ranks_are_refused(ranks):
    with pytest.raises(nmf.InputError):
        nmf.select_rank(np.ones((5, 5)), ranks)


@pytest.mark.parametrize("seed", range(3))
def test_few_samples_never_give_a_confident_wrong_answer(seed):
    scan = nmf.select_rank(GENERATED["quiet"](samples=4, features=300, seed=seed), effort=0.3)
    assert scan.best == 3 or not scan.clear


def test_a_scan_that_starts_too_high_says_so():
    assert "scan lower" in nmf.select_rank(GENERATED["quiet"](), [5, 6], effort=0.1).reason


def test_a_weak_component_is_predicted_at_the_noise_level():
    data = GENERATED["peaks"](features=120, noise=0)
    x = data.truth.weights * [1, 1, 0.01] @ data.truth.bases + np.random.default_rng(0).normal(0, 1e-4, (40, 120))
    scan = nmf.select_rank(x, range(2, 5), effort=0.3)
    assert scan.best == 3
    assert scan.scores[1].held_out < 1.5e-8


def test_a_scan_holds_known_spectra():
    data = GENERATED["peaks"](features=120)
    wrong = np.linspace(0, 1, 120) ** 8
    scan = nmf.select_rank(data, effort=0.1, known=[data.truth.bases[0], wrong])
    assert (scan.ranks[0], scan.best) == (2, 4)  # the useless one takes up a place
    with pytest.raises(nmf.InputError, match="scan from rank 2"):
        nmf.select_rank(data, [1, 2], known=data.truth.bases[:2])


def test_a_scan_of_one_rank_claims_no_trend():
    assert "only rank 3 was scored" in nmf.select_rank(GENERATED["toy"](), [3], effort=0.1).reason


@pytest.mark.parametrize("noise", ["counts", "errors", "feature", "sample"])
@pytest.mark.slow_except("counts")
def test_a_scan_follows_the_model(noise):
    rng, clean = np.random.default_rng(0), GENERATED["peaks"](features=100, noise=0)
    sizes = rng.choice([0.003, 1], {"feature": 100, "sample": (40, 1)}.get(noise, (40, 100)), p=[0.7, 0.3])
    matrix = rng.poisson(100 * clean.matrix) if noise == "counts" else clean.matrix + sizes * rng.normal(size=(40, 100))
    data = nmf.Dataset(matrix, axis=clean.axis, errors=sizes if noise == "errors" else None)
    scan = nmf.select_rank(
        data, range(1, 6), effort=0.2, **({"noise": noise} if noise in ("feature", "sample") else {})
    )
    assert scan.best == 3
    assert 0.7 < scan.scores[2].held_out < 1.6
    assert np.isnan(scan.scores[2].log_evidence) == (noise == "counts")


def test_equal_given_errors_leave_the_marginal_likelihood_as_it_is():
    x = GENERATED["toy"](samples=6, features=8).matrix
    plain, given = (
        evidence.log_weights(evidence.annealing(nmf.Dataset(x, errors=errors), 2, 3000, noise_scale=scale).proceed())
        for errors, scale in ((None, 4.0), (2.0, 1.0))
    )
    assert evidence.combine(given)[0] == pytest.approx(evidence.combine(plain)[0], abs=0.7)


@pytest.mark.parametrize("noise", [0.5, 2.0, 5.0])
def test_a_spare_component_does_not_run_away_on_the_hidden_entries(noise):
    errors = [
        score.held_out for score in nmf.select_rank(nmf.example("toy", noise=noise), [3, 5, 6], effort=0.1).scores
    ]
    assert max(errors) < 1.7 * noise**2
