"""Data large enough for threads and single precision, neither of which may show in the result."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import non_negative_factorization

import nmf_core as nmf
from benchmarks import problems
from nmf_core.methods.descent.optimiser import Optimiser
from nmf_core.methods.descent.precision import IS_SINGLE
from nmf_core.model.layouts import SparseCounts
from tests.core.cases import assert_same


@cache
def counts(level=5.0):
    rng = np.random.default_rng(0)
    return rng.poisson(level * rng.gamma(0.5, size=(1100, 8)) @ rng.gamma(0.5, size=(8, 203))).astype(float)


def gappy():
    return np.where(np.random.default_rng(1).uniform(size=counts().shape) < 0.1, np.nan, counts())


CASES = {
    "mu": lambda: (counts(), {}),
    "mu, wide": lambda: (counts().T, {}),
    "mu, gaps": lambda: (gappy(), {}),
    "hals": lambda: (counts(), {"method": "hals"}),
    "hals, wide, gaps": lambda: (gappy().T, {"method": "hals"}),
    "icm": lambda: (counts(), {"method": "icm"}),
    "minvol": lambda: (counts().T, {"method": "minvol"}),
    "kl": lambda: (gappy(), {"loss": "kl"}),
    "kl, wide": lambda: (counts().T, {"loss": "kl"}),
}
IN_DOUBLE = {
    "kl, sparse": lambda: (counts(0.02), {"loss": "kl"}),
    "kl, hals": lambda: (counts(0.02).T, {"loss": "kl", "method": "hals"}),
    "errors": lambda: (nmf.Dataset(counts(), errors=np.sqrt(counts() + 1)), {"method": "hals"}),
}


def started(case, threads=2):
    data, options = (CASES | IN_DOUBLE)[case]()
    run = nmf.start(data, 8, tol=0, **options)
    run.threads = threads
    return run


def is_single(run):
    return run.solver.work.precision[IS_SINGLE] == 1


@pytest.mark.parametrize("case", CASES | IN_DOUBLE)
def test_neither_threads_nor_pauses_nor_saving_change_a_bit(case):
    alone, shared = started(case, 1).advance(30), started(case, 5)
    assert shared.solver.work.team.long_parts > 1
    shared.advance(12).save(file := io.BytesIO())
    assert_same(nmf.load(file).advance(18), alone)
    assert_same(shared.advance(1).advance(17), alone)
    assert shared.solver._helpers_scratch


def test_runs_on_several_threads_at_once_leave_each_other_alone():
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: started("mu", 3).advance(60), range(4))
    for other in others:
        assert_same(first, other)


@pytest.mark.parametrize("case", CASES)
def test_single_precision_does_not_show(case, monkeypatch):
    rounded = started(case).advance(5)
    assert is_single(rounded)
    monkeypatch.setattr(Optimiser, "may_round", False)
    exact = started(case).advance(60)
    monkeypatch.undo()
    np.testing.assert_allclose(rounded.advance(55).trace["cost"], exact.trace["cost"], rtol=1e-5)
    np.testing.assert_allclose(rounded.bases, exact.bases, atol=1e-4)


@pytest.mark.parametrize("loss", ["squared", "kl"])
def test_the_objective_never_rises_on_the_way_from_single_to_double(loss):
    run = nmf.start(counts()[:, :200], 4, loss=loss, tol=0)
    assert is_single(run)
    assert (np.diff(run.advance(700).trace["objective"]) <= 1e-12 * run.trace["objective"][-1]).all()
    assert not is_single(run)


@pytest.mark.parametrize(
    "spoil", [lambda x: x + 1e5, lambda x: x * np.r_[1e7, np.ones(202)]], ids=["offset", "feature"]
)
def test_badly_scaled_data_leave_single_once_it_would_show(spoil):
    run = nmf.start(matrix := spoil(counts()), 8, "hals", tol=0).advance(30)
    assert not is_single(run)
    assert run.trace["objective"][-1] == pytest.approx(((matrix - run.weights @ run.bases) ** 2).sum(), rel=1e-5)


FLAT = {
    "quiet": lambda rng: 1 + 0.015 * rng.standard_normal((1200, 400)),
    "equal values": lambda rng: 1.0 + (rng.random((1200, 400)) < 0.0005),
    "blocks": lambda rng: np.kron(1 + 0.06 * rng.random((6, 6)), np.ones((240, 64))),
}


@pytest.mark.parametrize("options", [{}, {"method": "hals"}, {"loss": "kl"}], ids=str)
@pytest.mark.parametrize("kind", FLAT)
@pytest.mark.slow_except("equal values.*")
def test_rounding_errors_that_add_up_change_neither_the_trace_nor_the_verdict(kind, options, monkeypatch):
    for seed in range(4):
        rounded = nmf.fit(matrix := FLAT[kind](np.random.default_rng(seed)), 1, seed=seed, **options)
        with monkeypatch.context() as patch:
            patch.setattr(Optimiser, "may_round", False)
            exact = nmf.fit(matrix, 1, seed=seed, **options)
        assert (rounded.steps, rounded.stop_reason) == (exact.steps, exact.stop_reason)
        np.testing.assert_allclose(rounded.trace["objective"], exact.trace["objective"], rtol=2e-4)
        assert rounded.trace["objective"][-1] == pytest.approx(exact.trace["objective"][-1], rel=1e-8)


def test_a_tight_tolerance_is_still_met():
    assert nmf.fit(counts(), 8, "hals", tol=1e-12).converged


def test_an_exact_fit_is_still_found():
    rng = np.random.default_rng(0)
    run = nmf.fit(rng.gamma(0.3, size=(1500, 3)) @ rng.gamma(0.3, size=(3, 200)), 3, "hals")
    assert run.relative_error < 1e-9


@pytest.mark.parametrize("is_wide", [False, True])
def test_sparse_counts_take_the_textbooks_steps(is_wide):
    matrix = counts(0.02).T if is_wide else counts(0.02)
    matrix = matrix[matrix.any(axis=1)][:, matrix.any(axis=0)]
    rng = np.random.default_rng(0)
    weights, bases = rng.uniform(0.1, 1, (len(matrix), 5)), rng.uniform(0.1, 1, (5, matrix.shape[1]))
    run = nmf.fit(sparse.csr_array(matrix), 5, loss="kl", init=(weights, bases), max_iter=10, tol=0, floor=0)
    assert isinstance(run.solver.data, SparseCounts)
    weights, bases, _ = non_negative_factorization(
        matrix, weights, bases, 5, init="custom", solver="mu", beta_loss=1, max_iter=10, tol=0
    )
    np.testing.assert_allclose(run.weights @ run.bases, model := weights @ bases, atol=1e-6)
    divergence = (matrix * np.log(np.maximum(matrix, 1e-99) / np.maximum(model, 1e-99)) - matrix + model).sum()
    assert run.trace["objective"][-1] == pytest.approx(divergence)


@pytest.mark.parametrize("name", ["Samson", "Jasper Ridge"])
def test_real_data_end_where_they_do_in_double(name, real_data, monkeypatch):
    rounded = nmf.fit(*problems.problem(name), max_iter=400)
    monkeypatch.setattr(Optimiser, "may_round", False)
    exact = nmf.fit(*problems.problem(name), max_iter=400)
    np.testing.assert_allclose(rounded.bases, exact.bases, atol=1e-5)
    np.testing.assert_allclose(rounded.trace["objective"], exact.trace["objective"], rtol=1e-4)
