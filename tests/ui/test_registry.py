import threading
import time

import numpy as np
import pytest

import nmf_core as nmf
from nmf_ui.state import changes, history, registry
from nmf_ui.state.sources import Loaded
from nmf_ui.state.studies import Scan

MB = 2**20
ENDLESS = {"tol": 0.0, "max_iter": 10**6}


@pytest.fixture
def visitors(monkeypatch):
    """A registry with a cap of 20 MB, in which the sessions named "here" are connected."""
    monkeypatch.setattr(registry, "MEMORY_CAP", 20 * MB)
    monkeypatch.setattr(registry, "HISTORY_SHARE", 1)
    made = registry.Registry(lambda session: session.startswith("here"))
    yield made
    made.stop_all()


def load(visitor, megabytes):
    data = nmf.Dataset(np.random.default_rng(0).exponential(size=(megabytes * 256, 512)))
    visitor.change("Reading…", changes.open_source, Loaded(data))
    visitor.collect(None)
    return visitor


def test_work_stops_when_its_visitor_leaves(visitors):
    gone, now = visitors.add("cookie", "gone").visitor, time.monotonic()
    gone.refit(**ENDLESS)
    visitors.tidy(now)
    assert gone.player.playing
    visitors.tidy(now + registry.GRACE + 1)
    assert gone.player.job.wait(30)
    assert "no connection" in gone.notices[0].text


def test_those_who_left_make_room_first_and_are_told(visitors):
    gone, here = visitors.add("cookie", "gone"), visitors.add("cookie", "here")
    load(gone.visitor, 8)
    load(load(here.visitor, 4), 4)
    visitors.tidy(time.monotonic() - registry.REFRESH - 1)
    load(here.visitor, 6)
    assert visitors.find(gone.key) is None
    assert len(here.visitor.history.uploads) == 3
    assert "short of memory" in visitors.what_became_of(gone.key)
    assert visitors.what_became_of(("another cookie", gone.key[1])) is None


def test_history_stays_within_the_cap_and_says_what_it_dropped(visitors):
    visitor = visitors.add("cookie", "here").visitor
    for _ in range(10):
        load(visitor, 6)
        assert visitors.bytes_used() <= 20 * MB
    assert len(visitor.history.uploads) == 3
    assert "left this tab's History" in visitor.notices[0].text
    visitor.history.undo()
    assert visitor.setup.data.matrix.nbytes == 6 * MB


def test_past_the_cap_uploads_and_runs_are_refused_and_nobody_loses_anything(visitors):
    first, second = (visitors.add("cookie", session).visitor for session in ("here", "here too"))
    load(load(first, 2), 12)
    with pytest.raises(nmf.InputError, match="no room"):
        load(second, 12)
    with pytest.raises(nmf.InputError, match="no room"):
        first.play()
    assert (len(first.history.uploads), second.setup.data.name) == (2, "Cropped faces")


def test_runs_that_outgrow_the_cap_are_paused(visitors, monkeypatch):
    visitor = visitors.add("cookie", "here").visitor
    visitor.refit(**ENDLESS)
    monkeypatch.setattr(registry, "MEMORY_CAP", 1)
    visitors.tidy(time.monotonic())
    assert not visitor.player.playing
    assert "out of memory" in visitor.notices[0].text


def test_tidying_leaves_a_visitor_alone_while_its_script_holds_the_lock(visitors, monkeypatch):
    seat = visitors.add("cookie", "gone")
    monkeypatch.setattr(registry, "MEMORY_CAP", 1)
    with seat.visitor.lock:
        (tidying := threading.Thread(target=visitors.tidy, args=[time.monotonic() + 1000])).start()
        tidying.join()
        assert visitors.find(seat.key) is seat
    visitors.tidy(time.monotonic() + 1000)
    assert visitors.find(seat.key) is None


def test_an_exception_does_not_end_the_tidying(visitors, caplog):
    stop, calls = threading.Event(), []

    def tidy(_now):
        calls.append(1)
        if len(calls) == 3:
            stop.set()
        raise RuntimeError

    visitors.tidy = tidy
    visitors.keep_tidy(stop, interval=0)
    assert len(calls) == len(caplog.records) == 3


def test_a_copy_shares_memory_and_goes_its_own_way(visitors):
    original = load(visitors.add("cookie", "here").visitor, 2)
    original.step()
    original.player.job.wait()
    used = visitors.bytes_used()
    copy = visitors.add("cookie", "here too", original.copy()).visitor
    assert visitors.bytes_used() == used
    copy.step()
    copy.player.job.wait()
    assert (original.player.steps, copy.player.steps) == (1, 2)
    np.testing.assert_array_equal(copy.player.result.bases, original.setup.start().advance(2).bases)


def test_a_copy_that_has_no_room_leaves_the_original_running(visitors):
    original = load(visitors.add("cookie", "here").visitor, 8)
    original.refit(**ENDLESS)
    copy = visitors.add("cookie", "here too", original.copy()).visitor
    visitors.tidy(time.monotonic())
    assert original.player.playing
    assert "was not copied" in copy.notices[0].text


def test_a_long_unfinished_run_is_dropped_last_and_with_a_word(visitors, monkeypatch):
    monkeypatch.setattr(history, "_QUICKLY_REPEATED", 0)
    visitor = visitors.add("cookie", "here").visitor
    visitor.step()
    visitor.player.job.wait()
    visitor.keep()
    visitor.summary("bands", None, lambda _: "large").wait()
    visitor.refit(seed=1, max_iter=0)
    visitor.history.forget(visitor.history.kept)
    visitor.refit(seed=2)
    visitor.shrink(lambda: len(visitor.history.entries) > 1)
    assert "left this tab's History" in visitor.notices[0].text
    assert len(visitor.history.forgotten) == 1
    assert not any(job.result == "large" for job in visitor.jobs())


def test_a_scan_outlasts_a_short_cut(visitors):
    visitor, now = visitors.add("cookie", "gone").visitor, time.monotonic()
    visitor.start(scan := Scan(visitor.setup, range(1, 100)))
    for later in (0, registry.GRACE + 1):
        visitors.tidy(now + later)
    assert not scan.jobs[0].cancelled.is_set()
    visitors.tidy(now + registry.IDLE + 1)
    assert scan.jobs[0].wait(30)
    assert scan.state == "stopped"
