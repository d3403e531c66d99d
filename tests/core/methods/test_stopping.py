"""An optimiser that says "converged" is near the best that the data allow."""

import numpy as np
import pytest

import nmf_core as nmf
from benchmarks.problems import BADLY_SCALED


@pytest.mark.parametrize("case", BADLY_SCALED)
def test_no_run_converges_far_above_the_best_error(case):
    x, rank = BADLY_SCALED[case]()
    runs = {m: [nmf.fit(x, rank, m, seed=seed) for seed in range(10)] for m in ("mu", "hals", "icm", "minvol")}
    errors = {m: np.array([((x - run.weights @ run.bases) ** 2).sum() for run in own]) for m, own in runs.items()}
    best = min(own.min() for own in errors.values())
    if "sample" not in case:  # where the large sample's noise is negative, no non-negative model follows it
        assert best < 1.05 * (np.linalg.svd(x, compute_uv=False)[rank:] ** 2).sum()
    assert (errors["hals"] < 1.05 * best).sum() >= 9
    for method, own in runs.items():
        assert not any(run.converged and error > 2 * best for run, error in zip(own, errors[method], strict=True))


@pytest.mark.parametrize("case", BADLY_SCALED)
def test_mu_says_when_it_falls_short_and_hals_finishes_it(case):
    x, rank = BADLY_SCALED[case]()
    run = nmf.fit(x, rank)
    assert run.falls_short
    assert "(HALS) soon finds a cost" in run.stop_reason
    np.testing.assert_array_equal(run.bases, nmf.fit(x, rank, tol=0, max_iter=run.steps).bases)
    finished = run.finish()
    assert finished.converged
    assert finished.trace["objective"][0] <= run.trace["objective"][-1]
    assert finished.trace["objective"][-1] < 1.05 * nmf.fit(x, rank, "hals").trace["objective"][-1]
    exec(nmf.export.script(nmf.fit(nmf.example("toy"), 3, max_iter=9).finish()), scope := {})
    assert scope["run"].settings.mu_steps == 9


@pytest.mark.parametrize("method", ["hals", "icm"])
def test_a_dead_component_is_revived(method):
    data = nmf.example("mixtures")
    weights, bases = data.truth.weights * [1, 1, 0], data.truth.bases * [[1], [1], [0]]
    assert nmf.start(data, 3, method, init=(weights, bases)).advance(5).dead.tolist() == [2]
    assert nmf.fit(data, 3, method, init=(weights, bases)).trace["sigma2"][-1] < 1.1e-4


def test_dead_components_are_named():
    collapsed = nmf.fit(nmf.example("faces"), 6, "icm", prior_strength=100)
    assert not collapsed.converged
    assert collapsed.stop_reason.startswith("It collapsed. Every component is dead")
    data = nmf.example("mixtures")
    locked = nmf.fit(data, 3, init=(data.truth.weights * [1, 0, 1], data.truth.bases), floor=0)
    assert "Component 2 is dead" in locked.stop_reason
    assert "dead, with no more than noise" in nmf.fit(nmf.example("toy"), 5, "gibbs").notes[-1]


@pytest.mark.parametrize("case", BADLY_SCALED)
def test_searches_do_not_depend_on_pauses_or_on_saving(case):
    x, rank = BADLY_SCALED[case]()
    whole, pieces = nmf.fit(x, rank, "hals"), nmf.start(x, rank, "hals")
    while not pieces.finished:
        pieces = pieces.proceed(13).copy()
    np.testing.assert_array_equal(pieces.bases, whole.bases)
    np.testing.assert_array_equal(nmf.start(x, rank, "hals").advance(whole.steps).bases, whole.bases)


def test_a_run_taken_past_its_end_does_not_search_at_every_review(monkeypatch):
    from nmf_core.methods.descent import rescue

    run, searches, search = nmf.fit(nmf.example("toy"), 3, "hals"), [], rescue.search
    monkeypatch.setattr(rescue, "search", lambda *arguments: searches.append(1) or search(*arguments))
    assert run.converged
    run.advance(1000)
    assert len(searches) <= 4  # one at each doubling
