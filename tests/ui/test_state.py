"""One experiment stands behind every control and result, and a change destroys nothing."""

import io
import threading

import numpy as np
import pytest
from PIL import Image

import nmf_core as nmf
from nmf_core import prepare
from nmf_ui import places
from nmf_ui.state import picks
from nmf_ui.state.studies import Race, Scan, Search
from tests.ui.files import MIXTURES, SPECTRA, saved, table

DISPUTED = {"data": "digits", "method": "gibbs", "max_iter": "300"}


def test_a_slow_step_holds_for_whichever_page_comes_next(app, monkeypatch):
    go_on, baselines = threading.Event(), prepare._rubber_bands
    monkeypatch.setattr(prepare, "_rubber_bands", lambda *arguments: go_on.wait() and baselines(*arguments))
    page = app("data", data="raman", method="hals").set("selectbox", "Prepare the data", "Remove a baseline")
    page.widget("button", "Apply").click().run()
    page.test.switch_page(str(places.page("fit"))).run()
    assert [button.label for button in page.test.button if not button.disabled] == ["Cancel"]
    go_on.set()
    run = page.run().fit().result
    assert run.data.preparation == ({"step": "remove_baseline", "method": "rubberband"},)
    assert page.go("data").go("fit").result is run


def test_one_spectrum_does_not_leave_its_rank_to_the_next_data(app):
    page = app("data").upload(("one.csv", table(SPECTRA.matrix[:1])))
    assert page.visitor.experiment["rank"] == 1
    assert page.upload(MIXTURES).visitor.experiment["rank"] == 3


def drop(page, typed):
    return page.set("selectbox", "Prepare the data", "Drop samples").set("text_input", "Or type", typed).click("Apply")


def test_samples_are_dropped_by_name_and_named(app):
    page = drop(app("data", data="toy"), "3 to 6")
    assert "drop samples (Sample 3, Sample 4, Sample 5 and Sample 6)" in page.text
    assert drop(page, "7").data.sample_names[:3] == ("Sample 1", "Sample 2", "Sample 8")
    assert "No sample is named “7”" in drop(page, "7").text
    assert len(page.data.matrix) == 15


@pytest.mark.parametrize(
    ("typed", "rows"),
    [("a-1", [0]), ("A-1 to b, c", [0, 1, 2]), ("b-a-1", [0, 1]), ("b #2", [3]), ("x, y", [4]), ("c;b", [1, 2])],
)
def test_typed_names(typed, rows):
    data = nmf.Dataset(np.ones((5, 2)), sample_names=["a-1", "b", "c", "b", "x, y"])
    assert picks.rows(data, typed) == rows


def test_a_corrected_reading_drops_the_same_sample(app):
    page = drop(app("data").upload(MIXTURES), "s5")
    page.set("multiselect", "Columns to leave out", ["s1"]).click("Read again")
    assert set(page.visitor.setup.prepared.raw.sample_names) - set(page.data.sample_names) == {"s5"}
    page.set("multiselect", "Columns to leave out", ["s5"]).click("Read again")
    assert "was not repeated" in page.text
    assert len(page.data.matrix) == 11


@pytest.mark.slow
def test_a_chosen_solution_stays_with_its_run(app):
    page = app("fit", **DISPUTED).fit().go("uncertainty").settle()
    page.set("radio", "Solution", page.widget("radio", "Solution").options[1]).settle()
    page.go("fit").set("number_input", "Seed", 1).settle().go("uncertainty").settle()
    assert "best fit" in page.value("radio", "Solution")


@pytest.mark.parametrize(
    ("kind", "where", "start"),
    [(Race, "race", "Race"), (Search, "search", "Search"), (Scan, None, "Scan")],
)
@pytest.mark.slow_except("(?!Scan).*")
def test_a_study_is_shown_only_for_its_own_experiment(app, kind, where, start):
    name = "compare" if where else "rank"
    page = app(name, data="toy", max_iter="40").view("comparison", where).click(start).settle()
    page.go("data").set("select_slider", "Noise", "0.5").figures.clear()
    assert "not shown, since it was made with Data: Toy matrix" in page.go(name).text
    assert set(page.figures) <= {"singular"}
    assert "not shown" not in page.click("Go back to it").text
    assert page.figures
    assert [study.state for study in page.visitor.studies(kind)] == ["done"]


@pytest.mark.parametrize(
    ("name", "where", "start", "stop"),
    [("compare", "race", "Race", "Stop"), ("compare", "search", "Search", "Cancel"), ("rank", None, "Scan", "Cancel")],
)
def test_a_stopped_study_says_so(app, name, where, start, stop):
    page = app(name, data="indian_pines", tol="0.0", max_iter="1000000").view("comparison", where)
    page.click(start).click(stop).settle()
    assert "was stopped" in page.text
    assert not page.test.success
    assert not page.offers("Use rank")


def test_a_search_from_a_large_seed_runs_five_seeds(app):
    page = app("compare", data="toy", seed="20240101", max_iter="20").view("comparison", "search")
    [search] = page.set("selectbox", "Setting", "Seed").click("Search").settle().visitor.studies(Search)
    assert page.value("text_input", "Seed: values") == "20240101 to 20240105"
    assert len({trial.bases.tobytes() for trial in search.cells[0]}) == 5


CHANGES = {
    "play again": lambda page: page.click("Play").settle(),
    "reset": lambda page: page.click("Reset"),
    "run longer": lambda page: page.click("Run longer").settle(),
    "a setting": lambda page: page.set("number_input", "Rank", 2).settle(),
    "a wrong upload": lambda page: page.go("data").upload(("wrong.csv", table(SPECTRA.matrix[:2]))),
    "a step": lambda page: page.go("data").prepare("Bin channels"),
    "a lesson": lambda page: page.view("lesson", "sampler").go("learn").click("Open this set-up"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("loaded", [False, True])
def test_undo_brings_a_finished_run_back(app, change, loaded):
    page = app("data", method="hals")
    page = page.upload(saved(nmf.fit(SPECTRA, 3, "hals"))).go("fit").settle() if loaded else page.upload(MIXTURES).fit()
    run, steps, link = page.result, page.result.steps, page.link
    assert change(page).go("fit").result is not run
    assert page.click("Undo").result is run
    assert (run.steps, page.link) == (steps, link)


def test_a_run_that_no_undo_leads_to_is_still_in_the_history(app):
    page = app("fit", data="toy").fit()
    run = page.set("number_input", "Rank", 2).settle().result
    page.click("Undo").set("number_input", "Rank", 4).settle()
    [entry] = [option for option in page.widget("radio", "Go back to").options if "rank 2" in option]
    assert page.set("radio", "Go back to", entry).result is run
    assert page.click("Undo").value("number_input", "Rank") == 4


@pytest.mark.parametrize("way_back", ["Undo", "Bring back"])
def test_forgotten_runs_come_back(app, way_back):
    page = app("fit", data="toy").fit().click("Keep").go("compare").click("Forget these")
    assert not page.test.dataframe
    assert len(page.click(way_back).test.dataframe[0].value) == 1


def test_every_upload_stays_in_the_list(app):
    page = app("data").upload(MIXTURES).prepare("Crop to a range", To=429).upload(("b.csv", table(SPECTRA.matrix[:5])))
    assert page.set("selectbox", "Data", "Yours: mix.csv").data.matrix.shape == (12, 30)


def test_a_run_that_was_made_longer_in_python_replays_to_the_same_end(app):
    run = nmf.fit(SPECTRA, 3, "hals")
    run.extend(500, must=True).proceed().save(file := io.BytesIO())
    page = app("data").upload(("run.nmf", file.getvalue())).go("fit").settle()
    np.testing.assert_array_equal(page.fit().result.bases, run.bases)


def test_a_built_in_set_comes_back_as_it_was_prepared(app):
    page = app("data", data="raman").prepare("Bin channels").set("selectbox", "Data", "Faces")
    assert len(page.set("selectbox", "Data", "Raman reaction").data.preparation) == 1


def test_run_longer_is_named_and_changes_no_setting(app):
    page = app("fit", data="toy", max_iter="20").fit().click("Run longer").settle()
    assert "most steps: 20 · run longer, to 120 steps" in page.text
    assert page.value("text_input", "Most steps") == "20"


def test_two_fields_of_one_name_keep_their_own_values(app):
    Image.fromarray(np.arange(64 * 48, dtype=np.uint8).reshape(64, 48)).save(file := io.BytesIO(), "PNG")
    page = (
        app("data").upload(("a.png", file.getvalue()), ("b.png", file.getvalue())).set("selectbox", "Prepare", "Resize")
    )
    assert page.set("text_input", "Reduce images", "16").click("Read again").data.image_shape == (16, 12)
