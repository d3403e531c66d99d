"""What holds for every method."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from tests.core.cases import METHODS, assert_same, data

every_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


@every_method
@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_shapes_units_and_gaps(options, shape):
    x, clean = data(*shape, missing=0.2), data(*shape)
    before, run = x.copy(), nmf.fit(x, 3, **options)
    np.testing.assert_array_equal(x, before)
    assert (run.weights.shape, run.bases.shape) == ((shape[0], 3), (3, shape[1]))
    np.testing.assert_allclose(np.linalg.norm(run.bases, axis=1), 1)
    assert run.trace["objective"].shape == run.trace["sigma2"].shape
    assert run.trace["sigma2"].shape[-1] == run.steps
    assert 0.004 < run.trace["sigma2"][..., -1].mean() < 0.02
    assert np.sqrt(np.mean((run.weights @ run.bases - clean)[np.isnan(x)] ** 2)) < 0.3
    assert run.finished
    assert run.stop_reason
    assert run.shares.sum() == pytest.approx(1)


@every_method
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_units_never_matter(options, factor):
    one, other = (nmf.fit(data(missing=0.1) * f, 3, max_iter=300, tol=0, **options) for f in (1, factor))
    np.testing.assert_allclose(other.bases, one.bases, atol=1e-5)  # near a minimum, rounding picks the best step
    np.testing.assert_allclose(other.trace["sigma2"], one.trace["sigma2"] * factor**2, rtol=1e-6)


@every_method
@pytest.mark.parametrize("pieces", [(40, 60), (1, 7, 120, 0, 272, 1700)])
def test_pausing_changes_nothing(options, pieces):
    run = nmf.start(data(missing=0.1), 3, max_iter=sum(pieces), tol=0, **options)
    for steps in pieces:
        _ = run.advance(steps).bases
    assert_same(run, nmf.fit(data(missing=0.1), 3, max_iter=sum(pieces), tol=0, **options))


@every_method
def test_playing_in_slices_on_shared_cores_stops_at_the_same_place(options):
    def play(size):
        run = nmf.start(data(), 3, **options)
        run.threads = 1 + size % 2
        while not run.finished:
            run.proceed(size)
        return run

    with ThreadPoolExecutor(3) as pool:
        for run in pool.map(play, (17, 100, 333)):
            assert_same(run, nmf.fit(data(), 3, **options))


@every_method
def test_blanks_are_named_keep_their_place_and_leave_the_noise_alone(options):
    x = np.insert(np.insert(data(), [2, 2], [[0], [np.nan]], axis=0), [0] * 30, 0, axis=1)
    run, plain = (nmf.fit(matrix, 3, max_iter=250, **options) for matrix in (x, data()))
    assert run.blank_samples.tolist() == [2, 3]
    assert run.blank_features.tolist() == list(range(30))
    assert "Sample 3, Sample 4" in run.notes[0]
    assert not run.weights[2:4].any()
    assert not run.bases[:, :30].any()
    np.testing.assert_allclose(run.bases[:, 30:], plain.bases, atol=1e-6)
    np.testing.assert_allclose(run.trace["sigma2"], plain.trace["sigma2"], rtol=1e-6)


HARD = {
    "exact": (np.outer(np.arange(1, 9), np.arange(1, 7)), 1),
    "surplus": (np.outer(np.arange(1, 9), np.arange(1, 7)), 6),
    "constant": (np.ones((5, 7)), 5),
    "identity": (np.eye(4), 4),
    "one entry": (np.array([[0, 0], [0, 3]]), 2),
    "one sample": (np.array([[1, 2, 3]]), 1),
    "wild": (np.diag([1e-9, 1, 1e9]), 3),
}


@every_method
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("init", ["random", "nndsvd", "spa"])
def test_degenerate_problems_give_finite_results(options, name, init):
    run = nmf.fit(*HARD[name], init=init, max_iter=300, **options)
    results = [run.bases, run.weights, *run.trace.values(), run.check_residuals().by_feature]
    if run.settings.method == "gibbs" and init == "random":
        post = run.posterior()
        results += [post.bases.upper, post.weights.lower, post.sigma2.mean, post.ambiguity().bases.upper]
        assert post.verdict
    assert all(np.isfinite(values).all() and (values >= 0).all() for values in results)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 10**6), st.sampled_from(list(METHODS.values())))
def test_any_small_matrix_fits_or_is_refused(samples, features, seed, options):
    rng = np.random.default_rng(seed)
    x = rng.choice([0, 0, 1, 2.5, 1e6, -0.3, np.nan], (samples, features))
    try:
        run = nmf.fit(x, int(rng.integers(1, 4)), max_iter=220, **options)
    except nmf.InputError:
        return
    assert np.isfinite(run.weights @ run.bases).all()


@pytest.mark.parametrize(
    ("matrix", "options", "words"),
    [
        ([[1, np.inf], [1, 1]], {}, "Sample 1, feature 2 is infinite"),
        ([[1, -3], [-2, 1]], {}, "mostly negative"),
        (np.zeros((3, 3)), {}, "all zero"),
        (np.full((3, 3), np.nan), {}, "missing"),
        (np.ones((3, 5)), {"rank": 4}, "at most 3"),
        (np.ones(3), {}, "2-D"),
        ([["a", "b"]], {}, "real numbers"),
        (np.ones((3, 3)), {"rank": 1.5}, "whole number"),
        (np.ones((3, 3)), {"method": "svd"}, "one of"),
        (np.ones((3, 3)), {"maxiter": 3}, "max_iter"),
        (np.ones((3, 3)), {"init": (np.ones((2, 1)), np.ones((1, 3)))}, "shapes"),
        (np.ones((3, 3)), {"init": (-np.ones((3, 1)), np.ones((1, 3)))}, "non-negative"),
        (np.ones((3, 3)), {"method": "gibbs", "bases_rate": np.ones((2, 2))}, "shape"),
        (np.ones((3, 3)), {"method": "gibbs", "weights_rate": 0}, "above zero"),
        (np.ones((3, 3)), {"known": np.ones((2, 3)), "use_only": [0, 1]}, "at least 2"),
    ],
)
def test_bad_input_is_named(matrix, options, words):
    with pytest.raises(nmf.InputError, match=words):
        nmf.fit(matrix, **{"rank": 1} | options)


def test_negative_values_are_fitted_as_they_are():
    x = np.outer(np.ones(400), [0.05, 1]) + np.random.default_rng(0).normal(0, 0.3, (400, 2))
    run = nmf.fit(x, 1, "gibbs")
    assert run.bases[0, 0] / run.bases[0, 1] == pytest.approx(0.05, abs=0.04)  # clipping would give 0.15


@pytest.mark.parametrize("name", nmf.EXAMPLES)
def test_examples_load_and_fit(name):
    example = nmf.example(name)
    run = nmf.fit(example, nmf.EXAMPLES[name].rank, "hals")
    assert run.trace["objective"][-1] < 0.15 * (example.matrix**2).sum()


def test_a_data_frame_keeps_its_names_axis_and_gaps():
    frame = pd.DataFrame(data(4, 5), index=list("abcd"), columns=[400, 410, 420, 430, 440]).astype("Float64")
    frame.iloc[0, 0] = pd.NA
    fitted = nmf.fit(frame, 2).data
    assert (fitted.sample_names[1], fitted.axis[1], np.isnan(fitted.matrix).sum()) == ("b", 410, 1)


def test_a_data_frames_dates_and_words_are_labels_and_not_data():
    frame = pd.DataFrame(data(6, 4), columns=[400, 410, 420, 430])
    frame.insert(0, "Date", pd.date_range("2020-01-01", periods=6))
    frame["Site"] = list("aabbcc")
    fitted = nmf.fit(frame, 2).data
    assert (fitted.axis.tolist(), list(fitted.labels)) == ([400, 410, 420, 430], ["Date", "Site"])
    np.testing.assert_array_equal(fitted.matrix, data(6, 4))
    with pytest.raises(nmf.InputError, match="real numbers"):
        nmf.fit(pd.DataFrame({"a": [1, 2, "oops"], "b": [1, 2, 3]}), 1)
