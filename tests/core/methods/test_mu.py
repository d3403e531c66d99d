import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import kl_div
from sklearn.decomposition import non_negative_factorization

import nmf_core as nmf

SHAPES = [(30, 12), (12, 30), (700, 70), (70, 700)]


def problem(shape, rank=4, seed=0):
    rng = np.random.default_rng(seed)
    return rng.exponential(size=shape), rng.uniform(0.1, 1, (shape[0], rank)), rng.uniform(0.1, 1, (rank, shape[1]))


@pytest.mark.parametrize("shape", SHAPES)
def test_equals_a_naive_version(shape):
    x, w, h = problem(shape)
    x -= 0.2
    run, errors = nmf.fit(x, 4, init=(w, h), max_iter=30, tol=0), []
    for _ in range(30):
        w = w * np.maximum(x @ h.T, 0) / (w @ h @ h.T + 1e-300)
        h = h * np.maximum(w.T @ x, 0) / (w.T @ w @ h + 1e-300)
        errors.append(((x - w @ h) ** 2).sum())
    np.testing.assert_allclose(run.weights @ run.bases, w @ h, atol=1e-7)
    np.testing.assert_allclose(run.trace["objective"], errors, rtol=1e-8)
    np.testing.assert_allclose(run.trace["sigma2"], np.array(errors) / x.size, rtol=1e-8)


@pytest.mark.filterwarnings("ignore:Maximum number")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("loss", "theirs"), [("squared", "frobenius"), ("kl", "kullback-leibler")])
def test_equals_scikit_learn(shape, loss, theirs):
    x, w, h = problem(shape)
    run = nmf.fit(x, 4, init=(w, h), max_iter=50, tol=0, loss=loss)
    w, h, _ = non_negative_factorization(x, w, h, 4, init="custom", solver="mu", beta_loss=theirs, max_iter=50, tol=0)
    np.testing.assert_allclose(run.weights @ run.bases, w @ h, rtol=1e-7)
    assert run.trace["objective"][-1] == pytest.approx((kl_div(x, w @ h) if loss == "kl" else (x - w @ h) ** 2).sum())


@given(
    st.integers(3, 40),
    st.integers(3, 40),
    st.integers(1, 3),
    st.floats(0, 0.6),
    st.floats(0, 0.5),
    st.integers(0, 999),
    st.sampled_from(["mu", "kl", "hals"]),
)
def test_the_objective_never_rises(samples, features, rank, missing, shift, seed, method):
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=(samples, features)) - shift * (method != "kl")
    x[rng.uniform(size=x.shape) < missing] = np.nan
    x[0, 0] = 10
    run = nmf.fit(x, rank, max_iter=60, tol=0, **({"loss": "kl"} if method == "kl" else {"method": method}))
    objective, model = run.trace["objective"], run.weights @ run.bases
    assert (np.diff(objective) <= 1e-9 * objective[0] + 1e-12).all()
    assert objective[-1] == pytest.approx(
        np.nansum(kl_div(x, model) if method == "kl" else (x - model) ** 2), rel=1e-6, abs=1e-8
    )


def test_the_kkt_residual_sees_a_locked_zero():
    x, w, h = problem((12, 8), 2)
    w[0] = 0
    locked, free = (nmf.fit(x, 2, init=(w, h), floor=floor, max_iter=5000, tol=0) for floor in (0, 1e-12))
    assert not locked.weights[0].any()
    assert locked.trace["kkt"][-1] > 0.01 > 1e-4 > free.trace["kkt"][-1]


def test_kl_alone_refuses_negative_values():
    with pytest.raises(nmf.InputError, match="negative"):
        nmf.fit(problem((9, 9))[0] - 0.1, 2, loss="kl")
