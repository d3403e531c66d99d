"""Counts and given errors, from the choice of the model to predictions."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from nmf_core import prepare


def means(level, samples=60, seed=0):
    data = nmf.example("mixtures", samples=samples, features=120, noise=0, seed=seed)
    return replace(data, matrix=data.matrix * level / data.matrix.mean(), truth=None)


def poisson(level, samples=60, seed=0):
    data = means(level, samples, seed)
    return replace(data, matrix=np.random.default_rng(seed).poisson(data.matrix))


@given(st.sampled_from([0.3, 3, 100, 1e5]), st.sampled_from([60, 500]), st.integers(0, 999), st.booleans())
def test_counts_are_recognised(level, samples, seed, with_gaps):
    data = poisson(level, samples, seed)
    data.matrix[np.random.default_rng(0).uniform(size=data.matrix.shape) < 0.1 * with_gaps] = np.nan
    run = nmf.start(data, 3)
    assert run.settings.loss == "kl"
    assert "scatter as counts do" in " ".join(run.notes)


@pytest.mark.parametrize("level", [0.3, 3, 100, 1e5])
@pytest.mark.parametrize(("missing", "least"), [(0, 0.9), (0.1, 0.85)])
def test_counts_are_usually_recognised_in_a_dozen_samples(level, missing, least):
    """With so few entries, chance can put their variance outside the tolerance."""
    found = []
    for seed in range(400, 500):
        data = poisson(level, 12, seed)
        data.matrix[np.random.default_rng(seed).uniform(size=data.matrix.shape) < missing] = np.nan
        found.append(nmf.start(data, 3).settings.loss == "kl")
    assert np.mean(found) >= least


def test_other_whole_numbers_images_and_bare_arrays_stay_least_squares():
    rng, counts = np.random.default_rng(0), poisson(100)
    cases = {
        "even noise": replace(counts, matrix=np.round(means(100).matrix + 20 + rng.normal(0, 3, (60, 120)))),
        "even noise of the same size": replace(
            counts, matrix=np.round(means(100).matrix + rng.normal(0, 10, (60, 120))).clip(0)
        ),
        "a gain": replace(counts, matrix=4 * counts.matrix),
        "an offset": replace(counts, matrix=counts.matrix + 1000),
        "normalised": prepare.normalise(counts),
        "images": nmf.Dataset(counts.matrix, image_shape=(10, 12)),
        "bare": counts.matrix,
        "given errors": replace(counts, errors=np.sqrt(counts.matrix)),
    }
    assert [name for name, data in cases.items() if nmf.start(data, 3).settings.loss != "squared"] == []


def held_share(data, hidden, rank=3, **options):
    post = nmf.fit(
        replace(data, matrix=np.where(hidden, np.nan, data.matrix)), rank, "gibbs", max_iter=600, **options
    ).posterior()
    rows = np.argsort(-data.matrix.sum(axis=1))[:100]
    bands = [post.predict(int(row)) for row in rows]
    lower, upper = (np.array([getattr(band, end) for band in bands]) for end in ("lower", "upper"))
    return ((lower <= data.matrix[rows]) & (data.matrix[rows] <= upper))[hidden[rows]].mean(), lower


@pytest.mark.parametrize("noise", ["counts", "errors", "feature", "sample"])
def test_predictions_follow_the_model(noise):
    rng, data = np.random.default_rng(0), means(20)
    sizes = np.broadcast_to(rng.choice([0.1, 3], {"feature": 120, "sample": (60, 1)}.get(noise, (60, 120))), (60, 120))
    noisy = replace(
        data, matrix=data.matrix + sizes * rng.normal(size=(60, 120)), errors=sizes / 2 if noise == "errors" else None
    )
    options = {"noise": noise} if noise in ("feature", "sample") else {}
    share, lower = held_share(poisson(20) if noise == "counts" else noisy, rng.uniform(size=(60, 120)) < 0.2, **options)
    assert 0.93 < share < 0.98
    assert noise != "counts" or lower.min() >= 0


def test_sigma_says_by_how_much_the_given_errors_are_too_small():
    rng, data = np.random.default_rng(0), means(20)
    errors = rng.uniform(0.1, 2, data.matrix.shape)
    run = nmf.fit(
        replace(data, matrix=data.matrix + 3 * errors * rng.normal(size=errors.shape), errors=errors),
        3,
        "gibbs",
        max_iter=400,
    )
    assert run.posterior().sigma2.mean == pytest.approx(9, rel=0.06)
    assert "3.1× the given errors" in run.check_residuals().summary


STEPS = [
    {"step": "crop", "low": 0.1, "high": 0.8},
    {"step": "exclude", "low": 0.3, "high": 0.4},
    {"step": "drop_samples", "indices": [1]},
    {"step": "bin_channels", "factor": 3},
    {"step": "resize", "size": 2},
    {"step": "absorbance", "percent": True},
    {"step": "normalise"},
]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["step"])
@pytest.mark.parametrize("is_map", [False, True])
def test_errors_follow_a_step_as_simulated_noise_does(step, is_map):
    rng, data = np.random.default_rng(0), means(10, samples=15)
    data = replace(
        data, matrix=data.matrix + 5, errors=rng.uniform(0.01, 0.1, (15, 120)), map_shape=(3, 5) if is_map else None
    )
    if step["step"] == "resize" and not is_map:
        data = replace(data, axis=None, image_shape=(10, 12))
    data.matrix[2, 7] = np.nan
    noisy = [replace(data, matrix=data.matrix + data.errors * rng.normal(size=(15, 120))) for _ in range(400)]
    spread = np.std([prepare.apply(each, [step]).matrix for each in noisy], axis=0)
    ratios = prepare.apply(data, [step]).errors / spread
    assert np.nanmedian(ratios) == pytest.approx(1, abs=0.05)
    # A sample's norm is taken as exact: its error only rescales the sample, which the weights absorb.
    assert step["step"] == "normalise" or 0.75 < np.nanmin(ratios) <= np.nanmax(ratios) < 1.3


@pytest.mark.parametrize(
    ("errors", "words"), [(np.ones((2, 2)), "one for each entry"), (-1, "negative"), ("x", "real")]
)
def test_bad_errors_are_named(errors, words):
    with pytest.raises(nmf.InputError, match=words):
        nmf.Dataset(np.ones((3, 4)), errors=errors)


def test_errors_spikes_and_the_chosen_loss_are_saved():
    data = poisson(100)
    data.matrix[3, 50] = 1e4
    for each in (data, replace(data, errors=np.sqrt(data.matrix))):
        (run := nmf.fit(each, 3, "gibbs", max_iter=30)).save(file := io.BytesIO())
        again = nmf.load(file)
        assert (again.model.noise, again.spikes.tolist()) == (run.model.noise, [[3, 50]])
        np.testing.assert_array_equal(again.advance(20).bases, run.advance(20).bases)


@pytest.mark.slow
def test_the_particle_in_the_eds_map_is_one_component(real_data):
    data = nmf.read(real_data / "eds_map/eds_map.npz")
    run = nmf.fit(data, 3, max_iter=200)
    owners = [run.weights.sum(axis=0) * run.bases[:, abs(data.axis - line) < 0.1].sum(axis=1) for line in (6.4, 2.31)]
    assert owners[0].argmax() == owners[1].argmax()  # of iron and of sulphur
    assert min(own.max() / own.sum() for own in owners) > 0.95
    share, lower = held_share(data, np.random.default_rng(0).uniform(size=data.matrix.shape) < 0.05)
    assert 0.9 <= share <= 0.99
    assert lower.min() >= 0


def test_air_quality_is_fitted_by_its_errors(real_data):
    files = [real_data / "air_quality" / name for name in ("concentrations.csv", "uncertainties.csv")]
    with pytest.raises(nmf.Ambiguous, match="may hold the errors"):
        nmf.read(files)
    data = nmf.read(files[0], errors=files[1], leave_out=["Mass"])
    for method in ("mu", "hals"):
        run = nmf.fit(data, 7, method)
        assert (((data.matrix - run.weights @ run.bases) / data.errors) ** 2).sum() <= 2400


def test_errors_that_follow_the_signal_do_not_trap_random_starts():
    """Started straight on the weighted cost, three of these five runs and three of the chains leave a peak out."""
    rng, axis = np.random.default_rng(0), np.linspace(400, 1800, 120)
    clean = rng.uniform(size=(40, 3)) @ np.exp(-(((axis - np.array([[700], [1100], [1500]])) / 60) ** 2))
    errors = 0.005 + 0.05 * clean
    data = nmf.Dataset(rng.normal(clean, errors), errors=errors)
    misfits = [nmf.fit(data, 3, seed=seed).trace["objective"][-1] for seed in range(5)]
    misfits += list(nmf.fit(data, 3, "gibbs", chains=8, max_iter=200).trace["objective"][:, -1])
    assert max(misfits) < 1.5 * clean.size


def test_errors_of_zero_alone_are_refused():
    with pytest.raises(nmf.InputError, match="above zero"):
        nmf.Dataset(np.ones((3, 4)), errors=0)


def test_a_frame_without_column_names_is_a_bare_array_and_its_labels_are_told():
    frame = pd.DataFrame(poisson(50).matrix)
    assert nmf.start(frame, 3).model.noise == "single"
    frame["month"] = pd.period_range("2020-01", periods=len(frame), freq="M")
    assert "labels, and not fitted: month" in nmf.start(frame, 3).notes[0]


def test_one_sample_is_observed_as_it_is_among_all():
    errors = np.where(np.eye(60, 120) > 0, np.nan, 1.0)
    run = nmf.start(replace(means(100), errors=errors), 2)
    whole = run.model.observed(run.data.matrix)
    assert np.isnan(whole[3, 3])
    np.testing.assert_array_equal(run.model.observed_sample(run.data.matrix, 3), whole[3])
