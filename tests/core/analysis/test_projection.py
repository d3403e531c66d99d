import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

import nmf_core as nmf
from tests.core.cases import METHODS, data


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


def test_blank_samples_and_dead_components_get_zeros(run):
    assert not run.transform(np.zeros((2, 30))).any()
    assert not run.transform([[np.nan] * 30, [0] * 30, [1] * 30])[:2].any()
    sparse = nmf.fit(data(), 6, "icm", prior_strength=100)
    assert len(sparse.dead)
    assert not sparse.transform(data())[:, sparse.dead].any()


def test_other_features_are_refused():
    fitted = nmf.fit(nmf.Dataset(data(), axis=np.arange(30), feature_names=range(30)), 2)
    for new, words in (
        (data(5, 29), "29 features"),
        (nmf.Dataset(data(), axis=np.arange(30)[::-1]), "another axis"),
        (nmf.Dataset(data(), feature_names=range(29, -1, -1)), "another order"),
    ):
        with pytest.raises(nmf.InputError, match=words):
            fitted.transform(new)
