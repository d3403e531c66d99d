"""The optimisers within what is known of the amounts, against general solvers."""

import io
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import nmf_core as nmf
from nmf_core.compiled import unimodal
from tests.core.cases import assert_same

SAMPLES, FEATURES, RUNS = 24, 30, np.repeat(["a", "b"], 12)


def reaction(seed=0, features=FEATURES):
    """Two runs of amounts that sum to one and rise and fall once; their spectra; and some of them as known."""
    rng = np.random.default_rng(seed)
    times = np.r_[np.linspace(0, 1, 12), np.linspace(0.1, 0.9, 12)]
    amounts = special.softmax(-30 * (times[:, None] - [0.1, 0.5, 0.9]) ** 2, axis=1)
    known = np.full(amounts.shape, np.nan)
    known[3, 0], known[6], known[11, 0] = amounts[3, 0], amounts[6], 0
    return amounts, rng.uniform(0.2, 1, (3, features)) ** 3, known


def observed(clean, likelihood, seed=0):
    rng = np.random.default_rng(seed)
    if likelihood == "counts":
        return nmf.Dataset(rng.poisson(clean * 300).astype(float)), {"loss": "kl"}
    errors = rng.uniform(0.005, 0.03, clean.shape) if likelihood == "errors" else None
    matrix = clean + rng.normal(size=clean.shape) * (0.01 if errors is None else errors)
    return nmf.Dataset(
        np.where(rng.uniform(size=clean.shape) < 0.1 * (errors is not None), np.nan, matrix), errors=errors
    ), {}


def valley(profiles):
    rims = np.minimum(np.maximum.accumulate(profiles), np.maximum.accumulate(profiles[::-1])[::-1])
    return ((rims - profiles) / (profiles.max(axis=0) + 1e-300)).max()


@given(st.lists(st.tuples(st.floats(-1, 3), st.floats(0.01, 10)), min_size=1, max_size=12))
def test_unimodal_regression_is_the_best_of_every_split_into_rising_and_falling(pairs):
    targets, weights = np.array(pairs).T
    out, size = np.empty(len(pairs)), len(pairs)
    unimodal.fit_unimodal(targets, weights, np.arange(size), np.zeros((2, unimodal.TABLE_ROWS, size)), out)

    def fit(part, rising):
        return (
            optimize.isotonic_regression(targets[part], weights=weights[part], increasing=rising).x
            if len(targets[part])
            else []
        )

    splits = [np.r_[fit(slice(n), True), fit(slice(n, None), False)].clip(0) for n in range(size + 1)]
    assert weights @ (out - targets) ** 2 == pytest.approx(min(weights @ (x - targets) ** 2 for x in splits), abs=1e-9)
    assert valley(out[:, None]) < 1e-12


KINDS = ["closure", "unimodal", "known", "purity", "closure unimodal known purity"]
COMPILES = partial(pytest.param, marks=pytest.mark.slow)  # a kernel of its own, for about 20 s


@pytest.mark.parametrize(
    ("method", "likelihood", "kinds"),
    [(method, "even", kinds) for method in ("hals", "minvol", "icm", "gibbs") for kinds in KINDS]
    + [COMPILES("hals", likelihood, kinds) for likelihood in ("errors", "counts") for kinds in KINDS]
    + [COMPILES("gibbs", likelihood, KINDS[-1]) for likelihood in ("errors", "counts")]
    + [("mu", likelihood, "closure") for likelihood in ("even", "counts")],
)
@pytest.mark.parametrize("features", [12, FEATURES])
@pytest.mark.slow_except(".*-even-.*")
def test_the_state_honours_the_knowledge_fits_and_goes_on_from_a_file(method, likelihood, kinds, features):
    amounts, bases, known = reaction(features=features)
    data, plain = observed(amounts @ bases, likelihood)
    options = plain | {"closure": "closure" in kinds, "max_iter": 200, "tol": 0}
    options |= {"unimodal": True, "groups": RUNS} if "unimodal" in kinds else {}
    options |= {"known_amounts": known} if "known" in kinds else {}
    options |= {"purity": 0.97} if "purity" in kinds else {}
    run = nmf.fit(data, 3, method, **options)
    weights, own = run.solver.current()
    if "closure" in kinds:
        np.testing.assert_allclose(weights.sum(axis=0), weights[:, 0].sum(), rtol=1e-9)
        np.testing.assert_allclose(run.amounts.sum(axis=1), 1)
    if "unimodal" in kinds:
        assert max(valley(weights.T[part]) for part in (slice(12), slice(12, None))) < 1e-5
    if "known" in kinds:
        assert weights[0, 3] / weights[0, 6] == pytest.approx(known[3, 0] / known[6, 0])
        assert weights[0, 11] < 1e-100
    if "purity" in kinds:
        signal = weights * own.sum(axis=1, keepdims=True)
        assert (signal / signal.sum(axis=0)).max(axis=1).min() >= 0.97
    best = nmf.fit(data, 3, "hals", **plain).trace["objective"][-1]
    assert np.mean(run.trace["objective"][..., -1]) < (2.5 if method == "gibbs" else 1.7) * best
    nmf.start(data, 3, method, **options).advance(37).save(file := io.BytesIO())
    assert_same(nmf.load(file).proceed(), run)


@pytest.mark.parametrize(
    ("method", "likelihood"),
    [("hals", "even"), ("hals", "errors"), ("hals", "counts"), ("mu", "even"), ("mu", "counts")],
)
@pytest.mark.slow_except(".*even")  # each other likelihood takes most of a minute to compile
def test_closure_on_held_spectra_equals_a_general_constrained_solver(method, likelihood):
    amounts, bases, _ = reaction(1)
    data, options = observed(amounts @ bases, likelihood)
    bases = bases * (300 if likelihood == "counts" else 1)
    run = nmf.fit(
        data, 3, method, known=bases, closure=True, tol=0, max_iter=5000 if method == "mu" else 100, **options
    )
    for sample, seen in enumerate(data.matrix[:8]):
        errors = 1 if data.errors is None else data.errors[sample] * 100

        def cost(x, seen=seen, errors=errors):
            is_counts = likelihood == "counts"
            return (
                special.kl_div(seen, x @ bases).sum() / 300
                if is_counts
                else np.nansum(((seen - x @ bases) / errors) ** 2)
            )

        closed = optimize.LinearConstraint(np.ones(3), 1, 1)
        best = optimize.minimize(cost, np.ones(3) / 3, bounds=[(0, 1)] * 3, constraints=closed, tol=1e-13).x
        np.testing.assert_allclose(run.amounts[sample], best, atol=1e-3)


def test_closed_unimodal_profiles_equal_a_general_constrained_solver():
    amounts, bases, _ = reaction(2)
    matrix = amounts[:12] @ bases + np.random.default_rng(0).normal(0, 0.1, (12, FEATURES))
    found = nmf.fit(matrix, 3, "hals", known=bases, closure=True, unimodal=True).amounts
    signs = np.where(np.arange(11)[:, None] < found.argmax(axis=0), 1, -1)
    rules = [
        {"type": "eq", "fun": lambda x: x.reshape(12, 3).sum(axis=1) - 1},
        {"type": "ineq", "fun": lambda x: (np.diff(x.reshape(12, 3), axis=0) * signs).ravel()},
    ]

    def cost(x):
        return np.sum((matrix - x.reshape(12, 3) @ bases) ** 2)

    best = optimize.minimize(cost, amounts[:12].ravel(), bounds=[(0, 1)] * 36, constraints=rules, tol=1e-12)
    assert cost(found) == pytest.approx(best.fun, rel=1e-4)


def test_multiplicative_updates_with_closure_never_raise_the_objective():
    amounts, bases, _ = reaction()
    trace = nmf.fit(observed(amounts @ bases, "even")[0], 3, closure=True, init="random").trace["objective"]
    assert (np.diff(trace) <= 1e-9 * trace[1:]).all()
    assert trace[-1] < trace[0] / 5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "mu", "unimodal": True}, "unimodal does not go with 'mu'.*hals"),
        ({"method": "mu", "purity": 0.9}, "purity does not go with 'mu'"),
        ({"method": "mu", "known_amounts": np.ones(SAMPLES)}, "known_amounts does not go with 'mu'"),
        ({"closure": "yes"}, "True or False"),
        ({"groups": "vial"}, "no label 'vial'"),
        ({"groups": [1, 2]}, "given for 2 samples"),
        ({"known_amounts": np.ones((3, SAMPLES))}, "have 3 rows"),
        ({"known_amounts": np.ones((SAMPLES, 4))}, "rank must be at least"),
        ({"known_amounts": -np.ones(SAMPLES)}, "zero or more"),
        ({"known_amounts": np.zeros(SAMPLES)}, "absent from every sample"),
        ({"known_amounts": np.full(SAMPLES, 40.0), "closure": True}, "sum to 40"),
        ({"known_amounts": [1, 0, 1] + [np.nan] * 21, "unimodal": True}, "dip at Sample 2"),
        ({"known": np.ones((2, FEATURES)), "use_only": [2]}, "there are 2"),
    ],
)
def test_knowledge_that_cannot_be_used_is_refused_by_name(options, words):
    amounts, bases, _ = reaction()
    with pytest.raises(nmf.InputError, match=words):
        nmf.start(amounts @ bases, 3, **{"method": "hals"} | options)


def test_the_script_repeats_a_run_with_knowledge():
    known = np.full((40, 2), np.nan)
    known[:2] = [[1, 2], [0, np.nan]]
    run = nmf.fit(
        nmf.example("mixtures"), 3, "hals", known_amounts=known, groups=np.repeat(["a", "b"], 20), max_iter=30
    )
    exec(nmf.export.script(run).rsplit("print(", 1)[0], scope := {})
    np.testing.assert_array_equal(scope["run"].amounts, run.amounts)
