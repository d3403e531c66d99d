import io
import json

import numpy as np
import pytest
from PIL import Image

import nmf_core as nmf
from nmf_ui.charts.figure import to_json
from tests.ui.files import SPECTRA, table


@pytest.mark.parametrize("name", nmf.EXAMPLES)
@pytest.mark.slow_except("raman|faces|indian_pines")
def test_every_page_draws_every_built_in_set(app, name):
    page = app("data", data=name, method="gibbs", max_iter="250")
    assert nmf.EXAMPLES[name].credit[:25] in page.text
    page.fit().go("bases")
    assert {"bases", "focus", "detail"} <= set(page.figures["inspector"])
    assert "worst" in page.view("bases view", "worst").figures["inspector"]
    page.go("uncertainty").settle()
    assert "provisional" in page.text or "The chains agree" in page.text
    page.set("toggle", "Most probable", True).settle().set("slider", "Flip", 50)
    assert set(page.view("uncertainty view", "weights").figures["entry"]) == {"trace", "histogram", "correlation"}
    assert ("variance" in page.view("uncertainty view", "noise").figures["noise"]) == (name != "counts")


@pytest.mark.parametrize(
    ("page", "button"),
    [("bases", "Fit now"), ("uncertainty", "Fit now"), ("compare", "Race")],
)
def test_an_empty_page_says_why_and_one_click_fills_it(app, page, button):
    shown = app(page, data="toy")
    assert shown.test.info
    assert all("determine" in info.value for info in shown.click(button).settle().settle().test.info)
    assert any(shown.figures.values())


def test_step_reset_and_refit(app):
    page = app("fit", data="toy")
    assert page.click("Step").click("Step").settle().visitor.player.steps == 2
    assert page.click("Reset").visitor.player.steps == 0
    run = page.set("number_input", "Rank", 2).settle().visitor.player.run
    np.testing.assert_array_equal(run.bases, nmf.fit(nmf.example("toy"), 2).bases)
    steps = run.steps
    assert page.click("Run longer").settle().visitor.player.steps > steps


@pytest.mark.parametrize("method", ["mu", "gibbs", "hals", "icm", "minvol"])
def test_the_exported_script_gives_the_apps_bases(app, method):
    run = app("fit", data="mixtures", data_noise="0.05", method=method, seed="3").fit().visitor.player.run
    exec(nmf.export.script(run), scope := {})
    np.testing.assert_array_equal(scope["run"].bases, run.bases)


def test_a_bad_upload_is_named_and_loses_nothing(app):
    page = app("data").upload(("good.csv", table(SPECTRA.matrix))).fit()
    run = page.visitor.player.run
    page.go("data").upload(("broken.png", b"\x89PNG\r\n\x1a\n nonsense"))
    assert "broken.png" in page.text
    assert page.visitor.player.run is run
    assert "damaged" in page.upload(("old.nmf", b"PK")).text
    assert page.visitor.player.run is run


def test_reruns_never_parse_again(app, monkeypatch):
    page = app("data").upload(("a.csv", table(SPECTRA.matrix)))
    monkeypatch.setattr(nmf, "read", None)
    assert "12 spectra × 60 channels" in page.run().go("fit").go("data").text


def test_doubt_is_a_question_and_a_reading_can_be_corrected(app):
    page = app("data").upload(("counts.txt", b"400\t1,234\t2,000\n401\t2,345\t3,000\n402\t1,111\t4,000\n"))
    assert page.data.name == "Cropped faces"
    assert page.click("Decimal comma").data.matrix[0, 0] == 1.234
    page.widget("selectbox", "Decimal mark").set_value("Decimal point (1.5)")
    assert page.click("Read again").data.matrix[0, 0] == 1234


def test_preparation_is_offered_recorded_and_undone(app):
    page = app("data").upload(("low.csv", table(SPECTRA.matrix - 5)))
    assert "mostly negative" in page.text
    assert "mostly negative" in page.go("fit").settle().text
    page.go("data").click("Remove the baseline").settle()
    assert "mostly negative" not in page.text
    assert set(page.figures["samples"]) == {"before", "samples"}
    page.prepare("Crop to a range", To=429)
    assert page.data.matrix.shape == (12, 30)
    assert page.click("Undo").settle().data.matrix.shape == (12, 60)
    assert page.click("Redo").click("Remove the last step").data.matrix.shape == (12, 60)


def test_missing_entries_are_filled_in(app):
    gappy = np.where(np.random.default_rng(0).uniform(size=(12, 60)) < 0.1, np.nan, SPECTRA.matrix)
    page = app("data", method="gibbs", max_iter="300").upload(("gaps.csv", table(gappy))).fit()
    assert "Missing entries" in page.text
    page.go("uncertainty").settle().view("uncertainty view", "missing")
    assert len(page.figures["missing"]["filled"]["data"][1]["x"]) == np.isnan(gappy[0]).sum()


def test_known_spectra_and_a_saved_run(app):
    page = app("data", method="hals", rank="3").upload(("mix.csv", table(SPECTRA.matrix))).go("fit")
    page.upload(("pure.csv", table(SPECTRA.truth.bases)), label="References").set(
        "multiselect", "Which to use", ["s2"]
    ).settle()
    run = page.visitor.player.run
    np.testing.assert_allclose(run.bases[0], SPECTRA.truth.bases[2])
    run.save(file := io.BytesIO())
    other = app("data").upload(("run.nmf", file.getvalue())).go("fit").settle()
    assert (other.value("radio", "Method"), len(other.visitor.setup.known.matrix)) == ("Fastest fit (HALS)", 1)
    np.testing.assert_array_equal(other.visitor.player.run.bases, run.bases)
    assert other.go("data").go("bases").figures["inspector"]


@pytest.mark.parametrize("data", ["mixtures", "parts"])
def test_keeping_racing_and_searching(app, data):
    page = app("fit", data=data, method="hals").fit().click("Keep")
    assert page.widget("button", "Kept as run 1").disabled
    page.go("compare").view("comparison", "race").click("Race").settle().click("Keep both").view("comparison", "kept")
    shown = page.test.dataframe[0].value
    assert shown["Method"].tolist() == ["Fastest fit (HALS)", "Multiplicative updates", "Bayesian NMF (Gibbs)"]
    assert "Seed" not in shown
    assert (shown["Angle to reference (°)"] < 30).all()
    page.view("comparison", "search").set("text_input", "Rank: values", "1 to 3").click("Search").settle()
    assert page.test.dataframe[0].value["Relative error (%)"][:3].is_monotonic_decreasing


def test_a_rank_is_recommended_and_applied(app):
    page = (
        app("rank", data="toy", data_noise="0.1", rank="1").set("text_input", "Ranks", "1 to 4").click("Scan").settle()
    )
    assert page.click("Use rank 3").visitor.experiment["rank"] == 3


def test_names_stay_text_in_every_chart(app):
    names = ["=1+1", "<b>x</b>", "![](x)", "<img src=x>"]
    page = app("data", method="gibbs", max_iter="50").upload(("<i>n.csv", table(SPECTRA.matrix[:4], names)))
    page.fit().go("bases").set("text_input", "Name", "<i>k").go("fit").click("Keep").go("bases")
    page.view("bases view", "worst").go("uncertainty").settle().go("compare")
    drawn = json.dumps(json.loads(to_json(page.figures)))
    assert "&lt;b&gt;x" in drawn
    assert not any(markup in drawn for markup in ("<b>x", "<img", "<i>"))


def test_an_upload_outlasts_lessons_examples_and_a_second_reading(app):
    page = app("data").upload(("mix.csv", table(SPECTRA.matrix))).prepare("Crop to a range", To=429)
    assert page.click("Read again").data.matrix.shape == (12, 30)
    page.go("fit").upload(("pure.csv", table(SPECTRA.truth.bases[:2], ["salt", "sugar"])), label="References")
    page.set("number_input", "Rank", 4).view("lesson", "sampler").go("learn").click("Open this set-up").go("fit")
    assert page.data.matrix.shape == (20, 10)
    run = (
        page.set("selectbox", "Data", "Handwritten digits")
        .set("selectbox", "Data", "Yours: mix.csv")
        .settle()
        .visitor.player.run
    )
    assert run.bases.shape == (4, 30)
    assert b"Component 2 (sugar)" in nmf.export.weights_csv(run)


def test_one_image_is_offered_patches(app):
    Image.fromarray(np.arange(64 * 48, dtype=np.uint8).reshape(64, 48)).save(file := io.BytesIO(), "PNG")
    assert app("data").upload(("one.png", file.getvalue())).click("Cut it").data.matrix.shape == (12, 256)
