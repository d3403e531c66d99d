"""The browser's widgets and charts show the server's state, however they are handled."""

import csv
import io

import numpy as np
import pytest

import nmf_core as nmf
from tests.browser.inputs import write_spectra


@pytest.mark.slow
def test_the_picker_names_the_data_after_a_detour(visit):
    tab = visit("/fit").settle()
    tab.go("Data")
    tab.settle().select("Data", "Raman reaction")
    tab.settle().go("Fit")
    assert tab.settle().field("Data").input_value() == "Raman reaction"
    tab.select("Data", "Toy matrix")
    for page in ("Data", "Fit"):
        tab.settle().go(page)
        assert tab.settle().field("Data").input_value() == "Toy matrix"


@pytest.mark.slow
def test_the_level_and_the_band_outlast_longer_runs_refits_and_other_solutions(visit, tmp_path):
    data, noise = nmf.example("digits").matrix[:300], np.random.default_rng(0).normal(size=(300, 64))
    tab = visit("/data?method=gibbs&rank=12&max_iter=250").settle()
    tab.upload(write_spectra(tmp_path / "uneven.csv", matrix=data + noise * np.where(np.arange(64) < 8, 9, 0.1)))
    tab.see("300 spectra")
    tab.settle().go("Uncertainty")
    tab.click("Fit now")
    tab.page.get_by_role("slider", name="Level").press("ArrowLeft")

    def check():
        tab.see("About the chains")
        assert tab.settle().page.get_by_role("switch", name="Ambiguity band").is_checked()
        assert "90%" in tab.page.get_by_test_id("stSlider").first.inner_text()
        assert b"lower 90%" in tab.download("Bands of the bases")

    check()
    tab.page.get_by_role("radiogroup", name="Solution").locator("label").nth(1).click()
    check()
    tab.click("Run longer")
    tab.page.wait_for_url("**longer=*")
    check()
    tab.click("Noise", "radio")
    tab.click("Use Gibbs with one σ² for each feature")
    tab.page.wait_for_url("**noise=feature*")
    tab.click("Bases", "radio")
    check()


@pytest.mark.parametrize("how", ["click", "at once"])
@pytest.mark.slow_except("at once")
def test_apply_takes_what_was_typed_without_enter(visit, how):
    tab = visit("/data?data=raman").settle()
    tab.select("Prepare the data", "Crop")
    tab.type("From", 400, enter=False)
    tab.type("To", 1200, enter=False)
    # A tap on a touch screen leaves the field and presses the button in one go.
    tab.click("Apply") if how == "click" else tab.named("Apply").evaluate("b => { b.focus(); b.click() }")
    tab.see("crop to a range (400 to 1200)")


@pytest.mark.slow
def test_a_sample_is_chosen_by_clicking_and_a_double_click_drops_it_alone(visit, tmp_path):
    tab = visit("/data").settle()
    tab.upload(write_spectra(tmp_path / "steps.csv", matrix=np.arange(1.0, 7)[:, None] + np.linspace(0, 0.1, 30)))
    tab.see("6 spectra")
    tab.settle().select("Prepare the data", "Drop")
    area = tab.settle().plot("samples").locator(".nsewdrag")
    area.click(position={"x": 50, "y": 3})
    tab.see("Apply drops 1 sample: s5.")
    tab.settle().named("Apply").dblclick(delay=80)
    tab.see("drop samples (s5).")
    tab.settle().see("The matrix is 5 × 30")


@pytest.mark.slow
def test_the_fit_page_waits_for_a_slow_step(visit):
    tab = visit("/data?data=mixtures&data_samples=2000&data_features=2000&method=hals&max_iter=3").settle()
    tab.select("Prepare the data", "Remove a baseline")
    tab.select("How", "Reweighted")
    tab.settle().click("Apply")
    tab.go("Fit")
    tab.see("Preparing the data: remove a baseline")
    tab.click("Play")
    tab.see("Finished")
    for page in ("Data", "Fit"):
        tab.settle().go(page)
    assert b"'arpls'" in tab.settle().download("Python script")


@pytest.mark.slow
def test_a_widget_that_undo_has_replaced_cannot_undo_the_undo(visit):
    tab = visit("/fit?data=toy").settle()
    tab.type("Rank", 5)
    tab.settle().page.evaluate(
        """for (const name of ["Undo", "Reset"])
            [...document.querySelectorAll("button")].find(button => button.innerText.includes(name)).click()"""
    )
    assert tab.settle().field("Rank").input_value() == "3"
    assert "rank=3" in tab.page.url


@pytest.mark.slow
def test_zoom_does_not_pass_to_other_data(visit):
    tab = visit("/data?data=mixtures").settle()
    box = tab.plot("samples").locator(".nsewdrag").bounding_box()
    tab.page.mouse.move(box["x"] + 30, box["y"] + 30)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + 130, box["y"] + 110, steps=5)
    tab.page.mouse.up()
    tab.page.wait_for_function("document.querySelector('.nmf-plot').layout.xaxis.autorange === false")
    tab.type("Data seed", 1)
    assert tab.settle().plot("samples").evaluate("p => p._fullLayout.xaxis.range") == pytest.approx([0, 1])


@pytest.mark.parametrize("way_back", ["reset", "scrub", "setting"])
@pytest.mark.slow
def test_the_way_back_from_step_1000_draws_few_ticks(visit, way_back):
    tab = visit("/fit?data=raman&tol=0.0").settle()
    tab.choose("Full speed")
    tab.settle().click("Play")
    tab.see("Finished")
    tab.settle().page.evaluate(
        """() => new MutationObserver(() => {
            window.most = Math.max(window.most ?? 0, document.querySelectorAll(".xtick, .ytick").length)
        }).observe(document.body, { subtree: true, childList: true })"""
    )
    if way_back == "setting":
        tab.type("Most steps", 2)
    else:
        tab.click("Reset") if way_back == "reset" else tab.page.get_by_label("Scrub through the run").fill("0")
    tab.page.wait_for_function("document.querySelector('.nmf-board').dataset.steps <= 2")
    assert tab.settle().page.evaluate("window.most") < 80


@pytest.mark.parametrize(
    ("file", "method", "options"),
    [("orl_faces/orl_faces.zip", "mu", {"rank": 6, "max_iter": 200}), ("carbs/mixtures.csv", "gibbs", {"rank": 3})],
)
@pytest.mark.slow
def test_real_data_from_upload_to_downloads(visit, real_data, tmp_path, file, method, options):
    tab = visit(f"/data?method={method}" + "&max_iter=200" * (method == "mu")).settle()
    tab.upload(real_data / file)
    tab.see("Not read as you meant")
    tab.settle().go("Fit")
    for _ in range(2):
        tab.settle().click("Play")
        tab.see("Finished")
        tab.settle().click("Reset")
        tab.see("This is the start")
    tab.settle().click("Undo")
    run = nmf.fit(nmf.read(real_data / file), method=method, **options)
    assert tab.settle().download("Bases (CSV)") == nmf.export.bases_csv(run)
    np.testing.assert_array_equal(nmf.load(io.BytesIO(tab.download("The whole run"))).weights, run.weights)
    tab.go("Uncertainty")
    tab.see("The bands' width comes")
    header, *rows = csv.reader(io.StringIO(tab.settle().download("Bands of the bases").decode("utf-8-sig")))
    assert len(rows) == run.data.matrix.shape[1]
    assert sum("lower 95%" in name for name in header) == options["rank"]


@pytest.mark.slow
def test_apply_drops_what_was_chosen_and_what_was_typed_without_enter(visit):
    tab = visit("/data?data=toy").settle()
    tab.select("Prepare the data", "Drop")
    tab.select("Samples to drop", "Sample 12")
    tab.page.keyboard.press("Escape")
    tab.settle().type("Or type names", "3 to 5", enter=False)
    tab.click("Apply")
    tab.see("drop samples (Sample 3, Sample 4, Sample 5 and Sample 12)")


def test_an_upload_on_its_way_is_not_lost_to_a_click(visit, tmp_path):
    tab, held = visit("/data").settle(), []
    tab.page.route("**/_stcore/upload_file/**", lambda route: held.append(route), times=1)
    tab.upload(write_spectra(tmp_path / "slow.csv"))
    while not held:
        tab.page.wait_for_timeout(50)
    tab.click("Fit these data")
    tab.go("Fit")
    tab.see("still on their way")
    held[0].continue_()
    tab.see("12 spectra")
