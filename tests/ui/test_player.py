import time

import numpy as np

import nmf_core as nmf
from nmf_ui import jobs, player, registry
from nmf_ui.player import Player

ENDLESS = {"method": "mu", "rank": 3, "tol": 0.0, "max_iter": 10**6}


def test_commands_are_idempotent_and_pausing_changes_nothing():
    played = Player(nmf.example("toy"), {"method": "gibbs", "rank": 3})
    played.play()
    played.play()
    while played.steps < 3:
        time.sleep(0.02)
    played.pause()
    played.pause()
    assert not played.busy
    assert played.steps < 100  # paced, where full speed would have finished
    played.hurry()
    assert played.job.wait(30)
    np.testing.assert_array_equal(played.run.bases, nmf.fit(played.data, 3, "gibbs").bases)


def test_snapshots_stay_bounded_and_keep_both_ends(monkeypatch):
    monkeypatch.setattr(player, "_SNAPSHOT_BYTES", 10 * 1200)
    played = Player(nmf.example("toy"), ENDLESS)
    played.job.wait()
    for _ in range(50):
        played.step()
    assert len(played.snapshots) <= 10
    assert (played.snapshots[0].steps, played.steps) == (0, 50)


def test_an_error_is_reported_not_raised():
    played = Player(nmf.Dataset(-np.ones((3, 3))), ENDLESS)
    played.play()
    assert played.job.wait(30)
    assert "mostly negative" in played.error


def test_work_stops_when_its_visitor_leaves_and_idle_data_are_dropped_with_a_word(monkeypatch):
    visitors, now = registry.Registry(), time.monotonic()
    monkeypatch.setattr(visitors, "_janitor", object())
    monkeypatch.setattr(registry, "is_connected", lambda session: session == "here")
    gone, here = (visitors.visit((name, "tab"), name)[0] for name in ("gone", "here"))
    gone.use(nmf.Dataset(np.random.default_rng(0).exponential(size=(30, 30))))
    gone.refit(**ENDLESS)
    visitors.tidy(now)
    assert gone.busy
    visitors.tidy(now + registry.GRACE + 1)
    assert gone.player.job.wait(10)
    assert not jobs.active()
    assert visitors.visit(("here", "other tab"), "here")[0] is not here

    monkeypatch.setattr(registry, "MEMORY_CAP", 1)
    visitors.tidy(now + registry.GRACE + 2)
    assert visitors.by_token(gone.token) is None
    assert visitors.by_token(here.token) is here
    back, is_new = visitors.visit(("gone", "tab"), "here")
    assert is_new
    assert "dropped your data" in back.messages[0]
