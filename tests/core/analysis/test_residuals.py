"""The check names the cause, and its remedy ends the finding."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import nmf_core as nmf
from benchmarks.mixtures import with_spikes


def spoiled(cause, seed):
    rng, data = np.random.default_rng(seed), nmf.example("mixtures", samples=60, features=200, noise=0, seed=seed)
    clean, noise = data.matrix, rng.normal(0, 0.003, data.matrix.shape)
    matrices = {
        "none": clean + noise,
        "feature": clean + noise * np.where(np.arange(200) < [120, 20, 160][seed], 30, 1),
        "sample": clean + noise * np.where(np.arange(60) < [8, 2, 30][seed], 17, 1)[:, None],
        "spikes": with_spikes(clean + noise, rng),
        "counts": rng.poisson(300 * clean),
        "smoothed": clean + 3 * gaussian_filter1d(noise, 2),
    }
    return replace(data, matrix=matrices[cause])


def causes(run):
    return [finding.cause for finding in run.check_residuals().findings]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cause", ["feature", "sample", "spikes", "counts"])
def test_the_cause_is_named_and_its_remedy_works(cause, seed):
    data, options = spoiled(cause, seed), {"method": "hals", "spikes": "keep", "loss": "squared"}
    run = nmf.fit(data, 3, **options)
    assert causes(run) == [cause]
    assert causes(nmf.fit(data, 3, max_iter=500, **options | run.check_residuals().findings[0].options)) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_higher_rank_is_advised_only_for_a_missing_component(seed):
    assert causes(nmf.fit(spoiled("none", seed), 3, "hals")) == []
    [finding] = nmf.fit(spoiled("none", seed), 2, "hals").check_residuals().findings
    assert finding.options == {"rank": 3}
    [finding] = nmf.fit(spoiled("smoothed", seed), 3, "hals").check_residuals().findings
    assert "Bin the channels" in finding.text


@pytest.mark.parametrize(
    ("name", "cause"), [("most_noisy", "feature"), ("noisy_samples", "sample"), ("gaps_uneven", "feature")]
)
def test_awkward_files(real_data, name, cause):
    assert causes(nmf.fit(nmf.read(real_data / "awkward" / f"{name}.csv"), 3)) == [cause]


PEAKS = np.exp(-(((np.arange(120) - np.array([[25], [60], [95]])) / 5) ** 2))


def test_too_few_counts_are_no_all_clear():
    counts = np.random.default_rng(0).poisson(np.tile(PEAKS, (100, 1)))
    check = nmf.fit(counts, 1, "hals", loss="kl").check_residuals()
    assert "too few" in check.summary


def test_counts_at_too_low_a_rank_are_not_sent_to_least_squares():
    rng = np.random.default_rng(0)
    counts = rng.poisson(50 * rng.uniform(size=(40, 3)) @ PEAKS + 1)
    findings = nmf.fit(counts, 2, "hals", loss="kl").check_residuals().findings
    assert [finding.options for finding in findings if finding.options] == [{"rank": 3}]


def test_a_stuck_run_is_not_told_to_raise_its_rank():
    rng = np.random.default_rng(0)
    run = nmf.fit(rng.uniform(size=(40, 3)) @ PEAKS + rng.normal(1000, 0.01, (40, 120)), 4)
    assert "Finish with it" in run.check_residuals().summary
    assert not run.finish().check_residuals().findings
