"""The scores against independent calculations, and the search against separate fits."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import nmf_core as nmf
from nmf_core.tuning import baselines, scores
from nmf_core.tuning.search import Trial

ALL_DIGITS = nmf.example("digits")
DIGITS = nmf.prepare.drop_samples(ALL_DIGITS, range(150, len(ALL_DIGITS.matrix)))
[LABEL] = scores.class_labels(DIGITS)
MIXTURES = nmf.example("mixtures", samples=30, features=80, noise=0.02)


def test_every_score_agrees_with_a_separate_calculation():
    [trial] = nmf.search(DIGITS, {"rank": [5]}, method="hals", max_iter=80).trials
    run, matrix = nmf.fit(DIGITS, 5, "hals", max_iter=80), DIGITS.matrix
    np.testing.assert_array_equal(trial.bases, run.bases)
    hidden = scores.hidden_entries(matrix.shape)
    blind = nmf.fit(replace(DIGITS, matrix=np.where(hidden, np.nan, matrix)), 5, "hals", max_iter=80)
    others = [nmf.fit(DIGITS, 5, "hals", max_iter=80, init="random", seed=seed).bases for seed in (1000, 2000)]
    expected = {
        "error": 100 * np.linalg.norm(matrix - run.weights @ run.bases) / np.linalg.norm(matrix),
        "held_out": 100
        * np.linalg.norm((matrix - blind.weights @ blind.bases)[hidden])
        / np.linalg.norm(matrix[hidden]),
        "accuracy": 100
        * cross_val_score(KNeighborsClassifier(1), run.weights, DIGITS.labels[LABEL], cv=LeaveOneOut()).mean(),
        "sparseness": np.mean([(8 - np.linalg.norm(own, 1) / np.linalg.norm(own)) / 7 for own in run.bases]),
        "instability": np.mean([nmf.match(own, run.bases)[2] for own in others]),
    }
    assert {name: trial.scores[name] for name in expected} == pytest.approx(expected)
    assert 0.08 < hidden.mean() < 0.12


@pytest.mark.parametrize("method", ["mu", "hals", "gibbs", "PCA", "k-means"])
def test_held_out_entries_never_reach_the_fit_that_they_judge(method, monkeypatch):
    """Whatever stands in the hidden entries, the fit that is scored on them is the same."""
    hidden, fits, error = scores.hidden_entries(MIXTURES.matrix.shape), [], scores.error

    def spy(matrix, factors, errors=None, among=None):
        fits.extend([] if among is None else [factors.fitted(slice(None))])
        return error(matrix, factors, errors, among)

    monkeypatch.setattr(scores, "error", spy)
    for matrix in (MIXTURES.matrix, np.where(hidden, 1.05 * MIXTURES.matrix, MIXTURES.matrix)):
        settings = method if method in baselines.BASELINES else nmf.Settings(3, method, max_iter=40)
        nmf.Search(replace(MIXTURES, matrix=matrix), [Trial({"rank": 3}, settings)], refits=["held_out"]).run()
    np.testing.assert_array_equal(*fits)


def test_held_out_error_finds_the_rank_where_training_error_does_not():
    found = nmf.search(nmf.example("toy", noise=0.3), {"rank": [1, 2, 3, 9]}, method="hals", refits=["held_out"])
    assert (found.best("held_out").rank, found.best("error").rank) == (3, 9)


@pytest.mark.parametrize("matrix", [DIGITS.matrix, MIXTURES.matrix], ids=["tall", "wide"])
def test_the_baselines_are_scikit_learns(matrix):
    ours, theirs = baselines.pca(matrix, 3), PCA(3, svd_solver="full").fit(matrix)
    np.testing.assert_allclose(np.abs(ours.bases), np.abs(theirs.components_), atol=1e-8)
    np.testing.assert_allclose(ours.fitted(slice(None)), theirs.inverse_transform(theirs.transform(matrix)), atol=1e-8)
    ours = baselines.k_means(matrix, 4)
    np.testing.assert_allclose(KMeans(4, init=ours.bases).fit(matrix).cluster_centers_, ours.bases, atol=1e-9)


def test_threads_change_nothing_and_a_run_that_fails_spoils_no_other():
    def searched(threads):
        trials = [Trial({"rank": rank}, nmf.Settings(rank, max_iter=20)) for rank in (2, 3, 400)]
        return nmf.Search(MIXTURES, trials, first="held_out").run(threads).trials

    for one, two in zip(searched(1), trials := searched(2), strict=True):
        assert one.scores | {"seconds": 0} == two.scores | {"seconds": 0}
    assert [bool(trial.failure) for trial in trials] == [False, False, True]


@pytest.mark.parametrize(
    ("grid", "options", "cause"),
    [
        ({"seed": [1]}, {}, "Give the rank"),
        ({"rank": []}, {}, "from 1 to 400"),
        ({"rank": [2]}, {"label": "x"}, "no label"),
        ({"rank": [2], "seed": range(10**9)}, {}, "from 1 to 400"),
        ({"rank": 3}, {}, "must list"),
    ],
)
def test_what_cannot_be_searched_is_refused(grid, options, cause):
    with pytest.raises(nmf.InputError, match=cause):
        nmf.search(MIXTURES, grid, **options)


def test_the_choice_from_a_library_does_not_see_hidden_entries(monkeypatch):
    library, used, complete = np.vstack([MIXTURES.truth.bases, np.eye(80)[:2]]), [], nmf.Run.complete
    monkeypatch.setattr(nmf.Run, "complete", lambda run, *a: used.append(run.settings.use_only) or complete(run, *a))
    matrix = MIXTURES.matrix + 99 * (scores.hidden_entries(MIXTURES.matrix.shape) & (np.arange(80) == 0))
    nmf.search(matrix, {"rank": [3]}, known=library, spikes="keep", refits=["held_out"], max_iter=5)
    assert [3 in own for own in used] == [True, False]


@pytest.mark.parametrize("rank", [3, 4, 6])
def test_pca_with_spare_components_still_predicts_hidden_entries(rank):
    found = nmf.search(nmf.example("mixtures"), {"rank": [rank]}, baselines=True, refits=["held_out"], method="hals")
    assert found.trials[1].scores["held_out"] < 1.2 * found.trials[0].scores["held_out"]


def test_labels_of_a_map_and_labels_that_are_missing():
    labels = {"x (µm)": [0, 1] * 3, "year": [1, 1, 2, 2, np.nan, np.nan]}
    data = nmf.Dataset(np.array([[1.0, 2, 8, 9, 20, 3.5]]).T * [1, 1], map_shape=(3, 2), labels=labels)
    assert scores.class_labels(data) == ["year"]
    assert scores.accuracy(scores.Factors(data.matrix, np.eye(2)), data, "year") == 100
