import numpy as np
import pytest
from PIL import Image

import nmf_core as nmf
from tests.browser.inputs import ENDLESS, write_spectra
from tests.core.readers import vendors


def test_images_with_mu_then_spectra_with_gibbs(visit, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for i, row in enumerate(nmf.example("parts", samples=20).matrix):
        Image.fromarray((row.reshape(16, 16).clip(0, 1) * 255).astype(np.uint8)).save(folder / f"{i}.png")
    tab = visit("/data")
    tab.upload(folder, which=1)
    tab.see("20 grey images of 16 × 16")
    tab.click("Fit these data")
    seen = []
    for steps in (2, 25):
        tab.reach(steps)
        seen.append(
            (
                tab.plot("objective").evaluate("p => p._fullData[0]._length"),
                tab.plot("bases").evaluate("p => p.data[0].source"),
            )
        )
    assert seen[0][0] < seen[1][0]
    assert seen[0][1] != seen[1][1]

    tab.go("Data")
    tab.see("Or a whole folder")
    tab.upload(write_spectra(tmp_path / "mix.csv"))
    tab.see("12 spectra × 80 channels")
    tab.go("Fit")
    tab.choose("Bayesian NMF (Gibbs)")
    tab.see("Step")
    tab.reach(10)
    assert tab.plot("sigma2").evaluate("p => [p.data.length, p.layout.shapes[0].label.text]") == [4, "warm-up"]
    tab.go("Uncertainty")
    tab.click("Finish at full speed")
    tab.see("About the chains")
    chart = tab.page.locator(".nmf-plot[data-name^=c]:has(.js-fill)").first
    assert chart.evaluate("p => p.data.filter(trace => trace.fill).length") == 2
    box = chart.locator(".nsewdrag").bounding_box()
    tab.page.mouse.click(box["x"] + box["width"] * 20 / 79, box["y"] + 20)
    tab.see("at Wavelength (nm) 420")


def test_the_first_screen_holds_it_all_and_zoom_and_charts_outlast_frames(visit):
    tab = visit("/?max_iter=1000000&tol=0.0")  # so that it is still running on the slowest machine
    tab.click("Play")
    tab.reach(3)
    for part in (
        *map(tab.plot, ("sample", "objective", "sigma2", "bases")),
        tab.field("Rank"),
        tab.field("Sample"),
        tab.named("Download"),
    ):
        box = part.bounding_box()
        assert box["y"] + box["height"] <= 768
    plot = tab.plot("objective")
    plot.evaluate("p => p.marked = true")
    box = plot.locator(".nsewdrag").bounding_box()
    tab.page.mouse.move(box["x"] + 30, box["y"] + 30)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + 130, box["y"] + 110, steps=5)
    tab.page.mouse.up()
    tab.reach(tab.steps + 2)
    zoomed = plot.evaluate("p => [p.layout.xaxis.autorange, p.layout.xaxis.range]")
    tab.reach(tab.steps + 10)
    tab.click("Pause")
    tab.see("Paused")
    assert zoomed[0] is False
    assert plot.evaluate("p => [p.marked, p.layout.xaxis.range]") == [True, zoomed[1]]
    tab.settle()
    steps = int(tab.page.locator(".nmf-status").inner_text().split()[1].rstrip(".").replace(",", ""))
    tab.click("Step")
    tab.see(f"Step {steps + 1:,}. Paused")
    tab.settle().page.get_by_label("Scrub through the run").fill("2")
    tab.see(f"of {steps + 1:,}, looking back")
    tab.page.wait_for_function(f"document.querySelector('.nmf-board').dataset.steps < {steps}")


# Pictures load as slowly as on a busy machine, and `interrupt` is called once while the bases are loading.
SLOW_PICTURES = """interrupt => {
  const plot = document.querySelector(".nmf-plot[data-name=bases]")
  HTMLImageElement.prototype.setAttribute = function (name, value) {
    setTimeout(() => Element.prototype.setAttribute.call(this, name, value), 200)
    if (window.interrupted || this !== plot._fullData[0]._image) return
    window.interrupted = true
    setTimeout(() => eval(interrupt))
  }
}"""


@pytest.mark.parametrize(
    "interrupt",
    ["plot.style.width = '200px'", "Plotly.relayout(plot, {'xaxis.range': [0, 9]})"],
    ids=["by a resize", "by a zoom"],
)
def test_a_live_view_goes_on_after_a_drawing_is_interrupted(visit, interrupt):
    tab = visit("/?max_iter=1000000&tol=0.0")
    tab.click("Play")
    tab.reach(3)
    tab.settle().page.evaluate(SLOW_PICTURES, interrupt)
    tab.page.wait_for_function("window.interrupted")
    frames = int(tab.page.locator(".nmf-board").get_attribute("data-frames"))
    tab.page.wait_for_function(f"document.querySelector('.nmf-board').dataset.frames > {frames + 2}")
    tab.click("Pause")
    tab.see("Paused")
    tab.page.wait_for_function(
        "p => p.querySelector('image').href.baseVal === p.figure.data[0].source", arg=tab.plot("bases").element_handle()
    )


def test_a_scrub_outlasts_a_lost_frame_and_a_rerun(visit):
    tab = visit("/")
    for step in (1, 2, 3):  # too few for the snapshots to be thinned, so each step is a place
        tab.settle().click("Step")
        tab.see(f"Step {step}. Paused")
    tab.settle().page.route("**/frame/*?at=2", lambda route: route.abort(), times=1)
    tab.page.get_by_label("Scrub through the run").fill("2")
    tab.see("Step 2 of 3, looking back")
    tab.page.wait_for_function("document.querySelector('.nmf-board').dataset.steps == 2")
    tab.page.locator(".nmf-status").evaluate("""line => {
      window.said = []
      new MutationObserver(() => said.push(line.textContent)).observe(line, { childList: true })
    }""")
    tab.choose("Full speed")
    tab.page.wait_for_function("said.length")
    assert set(tab.settle().page.evaluate("said")) == {"Step 2 of 3, looking back."}


@pytest.mark.slow
def test_a_run_survives_page_changes_and_a_refresh(visit):
    tab = visit(ENDLESS)
    tab.click("Play")
    tab.reach(20)
    tab.go("Data")
    tab.see("Prepare the data")
    tab.page.reload()
    tab.see("Prepare the data")
    tab.go("Fit")
    tab.see("Running")
    tab.reach(21)
    assert tab.page.get_by_role("button", name="Pause").is_enabled()


def test_visitors_never_see_each_other_even_with_a_pasted_address(visit, tmp_path):
    owner = visit("/data")
    owner.upload(write_spectra(tmp_path / "private.csv"))
    owner.see("12 spectra")
    owner.click("Fit these data")
    owner.reach(5)
    other = visit(owner.page.url)
    other.see("a link never shares")
    other.see("This is the start")
    other.go("Data")
    other.see("100 faces")
    assert "private" not in other.page.content()
    assert other.page.request.get(next(url for url in owner.requests if "/frame/" in url)).json() is None
    owner.page.reload()
    owner.go("Data")
    owner.see("private.csv")


def test_names_stay_text(visit, tmp_path):
    names = ["=1+1", "<b>x</b>", "![](x)"]
    tab = visit("/data")
    np.savetxt(
        path := tmp_path / "![](x) $a$ :smile:.csv",
        np.c_[1:9, np.eye(8)[:, :3]],
        delimiter=",",
        header=",".join(["<i>nm</i>", *names]),
        comments="",
    )
    tab.upload(path)
    tab.see("3 spectra")
    tab.see("<b>x</b>")
    assert tab.plot("samples").locator(".legendtext").all_text_contents() == names
    assert path.name in tab.page.get_by_test_id("stMain").inner_text().replace("\u2060", "")
    assert not any(url.endswith("/x") for url in tab.requests)


def test_downloads_and_opening_a_saved_run(visit, tmp_path):
    tab = visit("/bases?data=parts&method=gibbs&max_iter=300")
    tab.click("Fit now")
    tab.plot("focus")
    tab.click("Download")
    for label in ("Bases (PNG)", "Bands of the bases", "Draws for ArviZ", "Python script", "The whole run"):
        with tab.page.expect_download() as download:
            tab.click(label)
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        assert path.stat().st_size > 100
    assert nmf.load(path).steps == 300
    other = visit("/data")
    other.upload(path)
    other.see("is open. See its run")
    other.go("Fit")
    other.see("Step 300")


@pytest.mark.slow
def test_one_of_each_real_format_reaches_a_fit(visit, real_data):
    tab = visit("/data?data=toy&method=hals&rank=2&max_iter=10")
    cases = [
        "witec_map_wide.txt",
        "cary300_pairs.xlsx",
        "uvvis_kinetics_blocks.jdx",
        "nir_multi.spc",
        "bundles_v73.mat",
    ]
    for pattern in [*cases, "imagej_stack_float32.tif", "rgb_lzw.tif", "envi_ftir_bip.*"]:
        files = sorted((real_data / "formats").glob(pattern))
        tab.see("Or a whole folder")
        tab.upload(files)
        tab.page.locator(".st-key-experiment").get_by_text(files[0].name if len(files) == 1 else "2 files").wait_for()
        if len(files) > 1:
            tab.click("Remove the baseline")
            tab.see("Applied: remove a baseline")
        tab.click("Fit these data")
        tab.see("Finished")
        assert tab.steps == 10
        tab.go("Data")


@pytest.mark.parametrize("page", ["data", "fit", "bases", "uncertainty", "compare", "rank"])
@pytest.mark.slow_except("fit")
def test_deep_links_keep_their_page_and_settings(visit, page):
    tab = visit(f"/{page}?data=raman&rank=4&seed=oops")
    tab.see("cannot be used")
    tab.page.wait_for_url(f"**/{page}?data=raman&method=mu&rank=4&tab=*")
    assert "seed" not in tab.page.url


@pytest.mark.slow
def test_a_vendors_map_and_a_folder_of_vendor_spectra_with_a_grid_to_correct(visit, tmp_path):
    cube = nmf.example("mixtures", samples=12, features=24).matrix.reshape(3, 4, 24)
    (folder := tmp_path / "scan").mkdir()
    (tmp_path / "map.wdf").write_bytes(vendors.wdf(cube).getvalue())
    for index, row in enumerate(cube.reshape(12, 24)):
        (folder / f"spot.{index}").write_bytes(vendors.opus(minute=index, absorbance=row).getvalue())
    tab = visit("/data?data=toy&method=hals&rank=2&max_iter=10")
    tab.see("Or a whole folder")
    tab.upload(tmp_path / "map.wdf")
    tab.see("12 spectra × 24 channels, on a grid of 3 × 4")
    tab.plot("map")
    tab.upload(folder, which=1)
    tab.see("a series in Time from 0 to 11 min")
    tab.choose("Not read as you meant? Correct it")
    tab.type("Grid of the spectra (rows × columns)", "4 × 4", enter=False)
    tab.click("Read again")
    tab.see("has 16 pixels, but there are 12 spectra")
    tab.settle().type("Grid of the spectra (rows × columns)", "3 × 4", enter=False)
    tab.click("Read again")
    tab.see("on a grid of 3 × 4")
    tab.click("Fit these data")
    tab.see("Finished")
    assert tab.download("Weights (CSV)").decode("utf-8-sig").splitlines()[6].startswith('"spot.5",1,1,')
