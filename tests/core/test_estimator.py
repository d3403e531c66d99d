import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import nmf_core as nmf
from nmf_core.estimator import NMF
from tests.core.cases import data


@parametrize_with_checks([NMF(max_iter=50), NMF(2, method="mu", loss="kl", max_iter=50)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("ours", "theirs"), [({}, {}), ({"loss": "kl"}, {"solver": "mu", "beta_loss": 1})])
def test_it_fits_as_well_as_scikit_learns(ours, theirs):
    model, peer = NMF(3, **ours), decomposition.NMF(3, max_iter=5000, tol=1e-9, **theirs)
    rebuilt, peers = (own.inverse_transform(own.fit_transform(data())) for own in (model, peer))
    assert model.reconstruction_err_ == pytest.approx(peer.reconstruction_err_, rel=0.01)
    np.testing.assert_allclose(rebuilt, peers, atol=0.05)


def test_its_error_is_that_of_the_weights_that_it_returns():
    model = NMF(3, max_iter=5, bases_sparsity=0.3)
    residuals = data() - model.fit_transform(data()) @ model.components_
    assert model.reconstruction_err_ == pytest.approx(np.linalg.norm(residuals))


@pytest.mark.slow
def test_defaults_fit_large_data_and_a_lone_sparse_sample_has_a_score():
    model = NMF(method="mu", max_iter=1).fit(np.eye(505))
    assert model.n_components_ == 500
    assert np.isfinite([model.score(row[None]) for row in np.eye(505)[:2]]).all()


def test_a_search_by_its_score_finds_the_true_rank():
    matrix = nmf.example("toy", rank=4, samples=60, noise=0.5).matrix
    search = GridSearchCV(NMF(max_iter=100), {"n_components": [2, 4, 12], "method": ["hals", "icm"]}, cv=3)
    assert search.fit(matrix).best_params_["n_components"] == 4


def test_in_a_pipeline_it_tells_digits_apart():
    digits = nmf.example("digits")
    pipeline = make_pipeline(NMF(16, max_iter=50, random_state=1), KNeighborsClassifier())
    assert cross_val_score(pipeline, digits.matrix, *digits.labels.values(), cv=3).mean() > 0.85


def test_it_keeps_names_and_no_training_data_unless_asked():
    frame = pd.DataFrame(data(2000, 30)).add_prefix("x")
    model = NMF(2, max_iter=5).set_output(transform="pandas")
    assert list(model.fit_transform(frame)) == ["nmf0", "nmf1"]
    assert len(pickle.dumps(model)) < 5000
    assert NMF(2, max_iter=5, keep_run=True).fit(frame).run_.steps == 5


def test_a_parameter_that_only_scikit_learn_has_names_ours():
    with pytest.raises(TypeError, match='loss="kl"'):
        NMF(beta_loss="kullback-leibler")


def test_scikit_learn_is_optional():
    code = (
        "import sys; sys.modules['sklearn'] = None; import nmf_core, nmf_ui; print('fine'); import nmf_core.estimator"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, "pip install scikit-learn" in done.stderr) == ("fine\n", True)


@pytest.mark.parametrize("closure", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_follows_components_that_were_rescaled_and_sorted(closure):
    model = NMF(3, closure=closure)
    weights, score, factors = model.fit_transform(data()), model.score(data()), np.array([2, 0.1, 7])
    model.components_ = model.components_[::-1] * factors[:, None]
    np.testing.assert_allclose(model.transform(data()) * factors, weights[:, ::-1], atol=1e-5 * weights.max())
    assert model.score(data()) == pytest.approx(score, rel=1e-4)
    model.components_ = model.components_[:2]
    assert model.transform(data()).shape == (20, 2)


def test_errors_use_scikit_learns_names():
    with pytest.raises(ValueError, match="n_components must be"):
        NMF(0).fit(data())
    with pytest.raises(ValueError, match="random_state must be"):
        NMF(2, random_state=-1).fit(data())
    with pytest.raises(TypeError, match=r"init=\(W, H\)"):
        NMF(2).fit_transform(data(), W=np.ones((20, 2)), H=np.ones((2, 30)))
    with pytest.raises(ValueError, match="3 columns, but there are 2 components"):
        NMF(2).fit(data()).inverse_transform(np.ones((1, 3)))


@pytest.mark.parametrize("columns", [list("abcdefgh"), np.arange(400, 408)])
@pytest.mark.parametrize("form", ["table", "series", "list"])
def test_known_spectra_keep_their_columns_and_their_names(columns, form):
    rng = np.random.default_rng(0)
    spectra = pd.DataFrame(rng.random((2, 8)), columns=columns, index=["glucose", "lactose"])
    turned, X = spectra.iloc[:, ::-1], pd.DataFrame(rng.random((30, 2)) @ spectra.values, columns=columns)
    known = {"table": turned, "series": turned.iloc[0], "list": [turned.iloc[0], turned.iloc[1]]}[form]
    for run in (NMF(2, known=known, keep_run=True).fit(X).run_, nmf.fit(X, 2, "hals", known=known)):
        np.testing.assert_allclose(run.bases[0], spectra.iloc[0] / np.linalg.norm(spectra.iloc[0]))
        assert "glucose" in run.components()[0].name
