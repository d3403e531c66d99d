import re
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import nmf_core as nmf
from benchmarks import mixtures
from benchmarks.bands import CARBS_OFFSET, METHODS, judged
from benchmarks.problems import GENERATED, REFERENCES, problem
from nmf_core.analysis.ambiguity import words
from nmf_core.matching import unit
from tests.core import cases


def peaks(rng, samples=60, features=120, width=8.0):
    bases = np.exp(-0.5 * ((np.arange(features) - np.array([[0.25], [0.5], [0.75]]) * features) / width) ** 2)
    return rng.dirichlet(np.ones(3), samples), unit(bases)


def held(run, weights, bases, level=0.95):
    return mixtures.held_by(run.ambiguity(level), run.bases, bases, weights)


@pytest.mark.parametrize("method", METHODS)
def test_it_equals_the_closed_form_at_rank_two(method):
    rng = np.random.default_rng(0)
    weights, bases = rng.uniform(0.3, 1, (25, 2)), rng.uniform(0.2, 1, (2, 30))
    run = nmf.fit(weights @ bases + rng.normal(0, 1e-5, (25, 30)), 2, method)
    band = run.ambiguity()
    for k, own in enumerate(nmf.match(run.bases, bases)[1]):
        reach = np.linspace(-(bases[k] / bases[1 - k]).min(), (weights[:, 1 - k] / weights[:, k]).min(), 500)
        family = unit(bases[k] + reach[:, None] * bases[1 - k])
        np.testing.assert_allclose(band.bases.lower[own], family.min(axis=0), atol=3e-3)
        np.testing.assert_allclose(band.bases.upper[own], family.max(axis=0), atol=3e-3)
        assert band.angles[own] == pytest.approx(np.degrees(np.arccos((family @ run.bases[own]).min())), abs=0.3)
    assert band.shares["ambiguity"].min() > 0.95


@pytest.mark.parametrize("level", [0.68, 0.95])
def test_with_all_bases_held_it_is_the_interval_of_least_squares(level):
    rng = np.random.default_rng(1)
    weights, bases = peaks(rng, 300)
    run = nmf.fit((weights + 1) @ bases + rng.normal(0, 0.01, (300, 120)), 3, "hals", known=bases)
    half = stats.norm.ppf((1 + level) / 2) * 0.01 * np.sqrt(np.diag(np.linalg.inv(bases @ bases.T)))
    np.testing.assert_allclose(run.ambiguity(level).amounts.width.mean(axis=0) / 2, half, rtol=0.04)
    assert run.ambiguity(level).amounts.coverage(weights + 1) == pytest.approx(level, abs=0.04)


@pytest.mark.parametrize("name", GENERATED)
def test_it_holds_the_truth_of_generated_data_from_the_default_method(name):
    sets = [GENERATED[name](seed=seed) for seed in range(200, 208)]
    shares = [held(nmf.fit(data, 3), data.truth.weights, data.truth.bases) for data in sets]
    assert min(np.mean([own[what] for own in shares]) for what in ("bases", "weights", "angles")) >= 0.95


@pytest.mark.parametrize("kind", ["gaps", "a hidden peak", "counts", "errors", "one held", "a noise each"])
def test_it_follows_the_model(kind):
    rng = np.random.default_rng(2)
    weights, bases = peaks(rng)
    clean, errors = weights @ bases, np.where(np.arange(120) % 3, 0.002, 0.05)
    white, uneven = (clean + sd * rng.normal(size=clean.shape) for sd in (0.002, errors))
    data, options = {
        "gaps": (np.where(rng.uniform(size=clean.shape) < 0.3, np.nan, white), {}),
        "a hidden peak": (np.where((np.arange(60) < 10)[:, None] & (np.arange(120) < 52), np.nan, white), {}),
        "counts": (rng.poisson(clean * 3000).astype(float), {"loss": "kl"}),
        "errors": (nmf.Dataset(uneven, errors=errors), {}),
        "one held": (white, {"known": bases[:1]}),
        "a noise each": (uneven, {"method": "gibbs", "noise": "feature", "max_iter": 1000}),
    }[kind]
    run = nmf.fit(data, 3, **{"method": "hals"} | options)
    shares = held(run, weights * (3000 if kind == "counts" else 1), bases)
    assert shares["weights"] >= 0.95
    assert shares["bases"] >= (0.95 if kind != "one held" else 0.63)  # the held third is equal only to rounding
    assert shares["width"] < 0.75
    if kind == "errors":
        assert shares["width"] < 0.8 * held(nmf.fit(uneven, 3, "hals"), weights, bases)["width"]


@pytest.mark.parametrize("cause", ["noise", "ambiguity", "model"])
def test_the_width_is_put_down_to_its_true_cause(cause):
    """Pure samples and channels leave no ambiguity, and clean data nothing else."""
    rng = np.random.default_rng(3)
    weights, bases = peaks(rng, width=4.0)
    if cause == "ambiguity":
        matrix = (weights + 0.3) @ bases
    else:
        matrix = mixtures.spoiled(np.r_[weights, np.eye(3)], bases, "white" if cause == "noise" else "drift", rng)
    band = nmf.fit(matrix, 3, "hals").ambiguity()
    assert band.shares[cause].mean() > (0.95 if cause == "ambiguity" else 0.5)
    np.testing.assert_allclose(sum(band.shares.values()), 1)
    assert {finding.cause for finding in band.findings} == {cause}


def test_chains_that_disagree_count_as_ambiguity():
    run = nmf.fit(nmf.example("faces"), 10, "gibbs", max_iter=600)
    band, post = run.ambiguity(), run.posterior()
    assert len(post.solutions) > 1
    assert band is post.ambiguity()
    assert band.shares["ambiguity"].min() > 0
    assert (band.bases.lower <= post.bases.lower).all()
    assert (band.weights.upper >= post.weights.upper).all()


def test_a_search_that_is_cut_short_says_so_and_scores_stability():
    band = nmf.fit(nmf.example("faces"), 36, "hals", max_iter=150).ambiguity()
    assert not band.is_complete
    assert "lower limits" in band.summary
    assert "at least" in band.findings[0].extent
    assert 0.3 < band.stability.min() < band.stability.max() <= 1


@pytest.mark.parametrize("parts", [(0.336, 0.336, 0.328), (0.504, 0.304, 0.192), (1.0, 0.0, 0.0)])
def test_the_shares_of_the_width_add_up_as_printed(parts):
    found = [words.Finding("Basis 1", "well determined", "within 1°", "noise", "Measure more.")]
    shares = {cause: np.array([part]) for cause, part in zip(words.CAUSES, parts, strict=True)}
    printed = [int(each) for each in re.findall(r"(\d+)%", words.summary(found, shares, []))]
    assert sum(printed) == 100
    assert printed == pytest.approx(100 * np.array(parts), abs=1)


def test_a_rank_that_is_too_high_is_named():
    rng = np.random.default_rng(4)
    matrix = mixtures.spoiled(*peaks(rng), "white", rng)
    assert "Only 3 of the components" in nmf.fit(matrix, 5, "hals").ambiguity().summary
    assert "Only" not in nmf.fit(matrix, 3, "hals").ambiguity().summary


@settings(max_examples=60)
@given(
    st.integers(1, 12),
    st.integers(1, 12),
    st.integers(1, 4),
    st.sampled_from([*METHODS, "icm"]),
    st.sampled_from([0, 0.3]),
    st.integers(0, 20),
)
def test_any_run_has_a_finite_band_that_holds_it(samples, features, rank, method, missing, steps):
    matrix = cases.data(samples, features, missing if samples * features > 9 else 0)
    matrix[1:2] = 0 if samples > 5 else matrix[1:2]
    run = nmf.fit(matrix, min(rank, samples, features), method, max_iter=steps)
    band = run.ambiguity()
    for own, values in ((band.bases, run.bases), (band.weights, run.weights)):
        assert np.isfinite(own.width).all()
        assert own.coverage(values) == 1
        assert own.lower.min() >= 0
    assert ((band.angles >= 0) & (band.angles <= 90)).all()


def test_it_depends_on_neither_units_nor_cores_and_can_be_cancelled():
    one, other = nmf.fit(cases.data(), 3, "hals"), nmf.fit(cases.data() * 2.0**40, 3, "hals")
    one.threads, other.threads = 1, 2

    def cancel(_):
        raise CancelledError

    with pytest.raises(CancelledError):
        one.ambiguity(progress=cancel)
    np.testing.assert_allclose(one.ambiguity().weights.upper * 2.0**40, other.ambiguity().weights.upper, rtol=1e-6)
    assert one.ambiguity(0.5).bases.width.mean() < one.ambiguity(0.99).bases.width.mean()


def test_a_band_that_is_found_while_the_run_goes_on_is_not_kept_for_the_later_step():
    run = nmf.start(cases.data(), 3).advance(2)
    find = run.band_finder()
    assert find(lambda _: run.advance(50)) is not run.ambiguity()


@pytest.mark.parametrize(
    ("design", "widest"), [("sugars", 0.31), ("kinetics", 0.39), ("elution", 1.4), ("scene", 0.9), ("shore", 0.89)]
)
@pytest.mark.slow_except("kinetics.*|shore.*")
def test_it_holds_spoiled_mixtures_of_real_spectra(real_data, design, widest):
    made = [mixtures.case(design, flaw, 7) for flaw in mixtures.FLAWS]
    shares = [judged(x, bases, weights, method) for x, weights, bases in made for method in METHODS[:3]]
    assert min(np.mean([own[what] for own in shares]) for what in ("bases", "weights")) >= 0.95
    assert min(own["bases"] for own in shares) >= 0.8
    assert np.mean([own["width"] for own in shares]) <= widest


@pytest.mark.parametrize("name", REFERENCES)
def test_it_holds_the_reference_spectra_of_real_data(real_data, name):
    truth = REFERENCES[name]() + CARBS_OFFSET * (name == "carbs")
    assert judged(problem(name)[0], truth, None, "hals")["bases"] >= (0.95 if name == "HPLC" else 0.9)
