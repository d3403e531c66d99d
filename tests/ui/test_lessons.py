"""Each lesson's "try this", on the real computation."""

import numpy as np
import pytest

import nmf_core as nmf
from nmf_ui import lessons


def facts(name, **changes):
    module = lessons.catalogue()[name].module
    values = {control.name: control.default for control in module.CONTROLS}
    values |= {key: np.array(first, float) for key, (_, first) in getattr(module, "MATRICES", {}).items()}
    return module.scene(**values | changes).facts


@pytest.mark.parametrize("name", lessons.catalogue())
def test_a_lesson_draws_and_opens_its_set_up(app, name):
    page = app("fit")
    page.visitor.view["lesson"] = name
    assert "Try this" in page.go("learn").text
    assert page.figures[f"lesson_{name}"]
    page.click("Open this set-up")
    assert not page.test.warning
    assert page.fit().visitor.player.run.finished


def test_parts():
    before, after = facts("parts"), facts("parts", weight0=0.0)
    darkened, changed = before["nmf"] - after["nmf"], np.abs(before["pca"] - after["pca"])
    assert darkened.min() >= -1e-12
    assert darkened.max() > 0.15
    assert np.mean(darkened > darkened.max() / 3) < 0.35
    assert np.mean(changed > changed.max() / 10) > 0.7


def test_geometry():
    ends = [facts("geometry", seed=seed) for seed in range(10)]
    assert max(end["error"] for end in ends) < 0.01
    assert min(nmf.match(end["bases"], ends[0]["bases"])[2].max() for end in ends[1:]) > 2


def test_kkt():
    zeroed = np.array([[0, 1], [1, 1], [1, 2]], float)
    locked, free = (facts("kkt", bases=zeroed, floor=floor) for floor in (0.0, 1e-3))
    for step in range(locked["last"] + 1):
        w, _, _, gradient = locked["terms"](step)
        assert w[0, 0] == 0
        assert gradient[0, 0] < -0.02
    w, _, _, gradient = free["terms"](free["last"])
    assert w[0, 0] > 0.1
    assert gradient.min() > -0.02
    w, above, below, _ = (usual := facts("kkt"))["terms"](0)
    np.testing.assert_allclose(w, [[2, 1], [1, 1], [1, 2]])
    np.testing.assert_allclose(usual["terms"](1)[0], w * above / below)


def test_bayes():
    assert facts("bayes")["peak"] > 0.5
    assert facts("bayes", rate=5.0)["peak"] == 0
    for mistake in lessons.catalogue()["bayes"].module.MISTAKES:
        found = facts("bayes", rate=5.0, mistake=mistake)
        off = max(abs(drawn / curve - 1) for drawn, curve in (found["entry"], found["noise"]))
        assert off < 0.02 if mistake == "none" else off > 0.1


def test_sampler():
    assert facts("sampler", noise=0.01)["ess"] < 20
    assert facts("sampler", noise=0.01, moves="auto")["ess"] > 100


def test_bands():
    found = facts("bands", overlap=1.0, noise=0.002)
    assert found["credible"] < 0.5
    assert found["ambiguity"] > 0.95


def test_rank():
    found = facts("rank")
    assert found["best"] == found["likeliest"] == 3
    assert (np.diff(found["training"]) < 0).all()
    assert facts("rank", noise=5.0)["best"] < 3
