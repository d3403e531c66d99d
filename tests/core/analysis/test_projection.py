import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import nnls

import nmf_core as nmf
from nmf_core import limits
from nmf_core.analysis import projection
from tests.core.cases import METHODS, data

LINES = (1000, 50, 15), (1000, 150, 15), (3000, 100, 0.5)  # height, place and width


@pytest.fixture(scope="module")
def run():
    return nmf.fit(data(), 3, "hals")


@given(seed=st.integers(0, 99), count=st.integers(1, 40), missing=st.sampled_from([0, 0.3]), has_errors=st.booleans())
def test_each_sample_gets_its_non_negative_least_squares(run, seed, count, missing, has_errors):
    rng = np.random.default_rng(seed)
    new = rng.normal(1, 2, (count, 3)) @ run.bases + rng.normal(0, 0.2, (count, 30))
    new[rng.uniform(size=new.shape) < 0.2] = 0  # a zero is a measurement, even in every sample
    new[rng.uniform(size=new.shape) < missing] = np.nan
    errors = rng.uniform(0.5, 2, new.shape) if has_errors else np.ones(new.shape)
    found = run.transform(nmf.Dataset(new, errors=errors if has_errors else None))
    for row, own, weights in zip(new, errors, found, strict=True):
        seen = ~np.isnan(row)
        np.testing.assert_allclose(weights, nnls((run.bases / own).T[seen], (row / own)[seen])[0], atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [*METHODS.values(), {"method": "hals", "weights_sparsity": 0.3}, {"method": "hals", "closure": True}],
    ids=str,
)
def test_the_runs_own_samples_get_its_weights_in_any_company(options):
    fitted = nmf.fit(data(), 3, **options | {"max_iter": 3000})
    whole = fitted.transform(data())
    np.testing.assert_allclose(whole, fitted.weights, atol=0.02 * fitted.weights.max())
    np.testing.assert_allclose(fitted.transform(data()[7]), whole[7:8], atol=1e-5 * whole.max())


def test_the_runs_errors_and_sparsity_hold_for_a_sample_on_its_own():
    errors = np.random.default_rng(0).lognormal(size=(20, 30))
    fitted = nmf.fit(given := nmf.Dataset(data(missing=0.2), errors=errors), 3, "hals", weights_sparsity=0.2)
    for index in (0, 7):
        np.testing.assert_allclose(fitted.transform(given.take([index]))[0], fitted.weights[index], atol=1e-3)
    with pytest.raises(nmf.InputError, match="Give the new samples' too"):
        fitted.transform(data())
    shared = nmf.fit(nmf.Dataset(data(), errors=errors[0]), 3, "hals")
    np.testing.assert_allclose(shared.transform(data()), shared.weights, atol=0.01)


def test_a_lone_sample_is_taken_in_any_form_and_checked_like_many():
    frame = pd.DataFrame(data()).add_prefix("x").assign(site="north")
    named, pictures = nmf.fit(frame, 2), nmf.fit(list(data().reshape(20, 5, 6, 1)), 2)
    expected = named.transform(data()[:1])
    for lone in (frame.iloc[0], sparse.csr_array(data())[0], data()[0].tolist()):
        np.testing.assert_array_equal(named.transform(lone), expected)
    np.testing.assert_array_equal(pictures.transform(data()[0].reshape(5, 6)), expected)
    with pytest.raises(nmf.InputError, match="another order"):
        named.transform(frame.iloc[0][::-1])
    np.testing.assert_array_equal(pictures.transform(sparse.coo_array(data()[:1].reshape(1, 5, 6))), expected)
    with pytest.raises(nmf.InputError, match="have the shape"):
        pictures.transform(data().reshape(20, 6, 5))


def test_a_large_sparse_matrix_goes_through_in_pieces(run, monkeypatch):
    monkeypatch.setattr(projection, "_MOST_WRITTEN_OUT", 200)
    monkeypatch.setattr(limits, "MAX_ENTRIES", 300)
    np.testing.assert_allclose(run.transform(sparse.coo_matrix(data())), run.transform(data()), atol=1e-9)


def test_blank_samples_and_dead_components_get_zeros(run):
    assert not run.transform(np.zeros((2, 30))).any()
    assert not run.transform([[np.nan] * 30, [0] * 30, [1] * 30])[:2].any()
    pressed = nmf.fit(data(), 6, "icm", prior_strength=100)
    assert len(pressed.dead)
    assert not pressed.transform(data())[:, pressed.dead].any()


def test_other_features_are_refused():
    fitted = nmf.fit(nmf.Dataset(data(), axis=np.arange(30), feature_names=range(30)), 2)
    for new, words in (
        (data(5, 29), "29 features"),
        (nmf.Dataset(data(), axis=np.arange(30)[::-1]), "another axis"),
        (nmf.Dataset(data(), feature_names=range(29, -1, -1)), "another order"),
    ):
        with pytest.raises(nmf.InputError, match=words):
            fitted.transform(new)


@pytest.mark.parametrize("loss", ["squared", "kl"])
def test_a_learned_line_stays_and_a_spike_goes_in_any_company_and_form(loss):
    rng, axis = np.random.default_rng(0), np.arange(200.0)
    bases = np.array([height * np.exp(-0.5 * ((axis - at) / sd) ** 2) for height, at, sd in LINES])
    amounts = rng.uniform(0.2, 1, (80, 3))
    amounts[61:, 2] = 0  # of the new samples, only the first has the narrow line
    spectra = rng.poisson(amounts @ bases).astype(float)
    fitted = nmf.fit(nmf.Dataset(spectra[:60], axis=axis), 3, "hals", loss=loss, known=bases)
    new = spectra[60:]
    expected = nmf.fit(new, 3, "hals", loss=loss, known=bases).weights
    np.testing.assert_allclose(fitted.transform(new), expected, atol=1e-3 * expected.max())
    new[1, 55] += 20_000
    new[2, 100] += 20_000  # on the narrow line, but without its wings
    for company in (nmf.Dataset(new, axis=axis), new, new[:3]):
        np.testing.assert_allclose(fitted.transform(company)[:3], expected[:3], atol=0.01 * expected.max())
    pure = fitted.transform(rng.poisson(bases[2]))  # far more of the line, for its size, than the run has seen
    assert pure[0, 2] == pytest.approx(np.linalg.norm(bases[2]), rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("closure", [False, True])
def test_blank_and_negative_samples_get_the_same_weights_in_any_company(closure):
    fitted = nmf.fit(data(), 3, "hals", closure=closure)
    new = np.array([data()[0], -2 * data()[1], np.zeros(30), np.random.default_rng(0).normal(-0.1, 1, 30)])
    alone = np.vstack([fitted.transform(row) for row in new])
    np.testing.assert_allclose(fitted.transform(new), alone, atol=1e-5 * alone.max())
    with pytest.raises(nmf.InputError, match="infinite"):
        fitted.transform(np.full(30, -np.inf))


@pytest.mark.parametrize(
    "columns",
    [
        [str(400 + i / 2) for i in range(30)],
        [str(7 * i % 30) for i in range(30)],
        pd.MultiIndex.from_product([["a", "b"], range(15)]),
        pd.MultiIndex.from_arrays([[f"x{i}" for i in range(30)]]),
    ],
)
def test_a_tables_columns_are_checked_however_they_are_named(columns):
    fitted = nmf.fit(frame := pd.DataFrame(data(), columns=columns), 2)
    assert fitted.data.is_spectra == (columns[0] == "400.0")
    np.testing.assert_array_equal(fitted.transform(frame), fitted.transform(data()))
    with pytest.raises(nmf.InputError, match=r"another (order|axis)"):
        fitted.transform(frame.iloc[:, ::-1])


@pytest.mark.parametrize("loss", ["squared", "kl"])
def test_a_weight_that_gaps_leave_open_does_not_follow_the_other_samples(loss):
    matrix = np.random.default_rng(0).random((20, 2)) @ np.array([[1, 2, 1, 0, 0, 0], [0, 0, 0, 1, 3, 1.0]])
    fitted, half = nmf.fit(matrix, 2, loss=loss), np.r_[matrix[0, :3], [np.nan] * 3]
    np.testing.assert_allclose(fitted.transform([half, 100 * matrix[1]])[:1], fitted.transform(half), atol=1e-4)
