import time

import numpy as np
import pytest

import nmf_core as nmf
from nmf_ui.runtime import player
from nmf_ui.runtime.player import Player
from nmf_ui.state.experiment import Experiment
from nmf_ui.state.setup import Prepared, Setup
from nmf_ui.state.sources import Loaded

ENDLESS = {"tol": 0.0, "max_iter": 10**6}


def setup(data=None, **settings):
    return Setup.of(Experiment(settings=settings), Prepared.read(Loaded(data or nmf.example("toy"))))


def paused_after(played, steps):
    while played.steps < steps:
        time.sleep(0.01)
    played.pause()
    played.pause()
    assert played.job.wait(30)
    return played


def test_commands_are_idempotent_and_pausing_changes_nothing():
    played = Player(setup(method="gibbs"))
    played.play()
    played.play()
    assert paused_after(played, 3).steps < 100  # paced, where full speed would have finished
    played.play(hurried=True)
    assert played.job.wait(30)
    np.testing.assert_array_equal(played.result.bases, nmf.fit(played.setup.data, 3, "gibbs").bases)


@pytest.mark.parametrize(("steps", "hurried"), [(3, False), (300, True)])
def test_a_paused_sampler_shows_what_it_exports(steps, hurried):
    played = Player(setup(method="gibbs", **ENDLESS))
    played.play(hurried)
    shown = paused_after(played, steps).snapshots[-1]
    assert shown.is_mean == hurried
    np.testing.assert_array_equal(shown.bases, played.result.bases.astype(np.float32))


def test_snapshots_stay_bounded_and_keep_both_ends(monkeypatch):
    monkeypatch.setattr(player, "_SNAPSHOT_BYTES", 10 * 1200)
    played = Player(setup(**ENDLESS))
    for _ in range(50):
        played.step()
    assert played.job.wait(30)
    assert len(played.snapshots) <= 10
    assert (played.snapshots[0].steps, played.steps) == (0, 50)


def test_an_error_is_reported_not_raised():
    played = Player(setup(nmf.Dataset(-np.ones((3, 3)))))
    played.play()
    assert played.job.wait(30)
    assert "mostly negative" in played.error
