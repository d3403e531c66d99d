"""The Bases page's linked views, the search, and the Rank page's first look."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.data import immunohistochemistry

import nmf_core as nmf
from nmf_ui.charts.figure import to_json
from nmf_ui.state import changes, lists
from nmf_ui.state.sources import Upload
from nmf_ui.state.studies import Search
from tests.ui.files import SPECTRA, table


@pytest.mark.parametrize(
    ("text", "low", "values"),
    [
        ("4, 9,25 49", 1, [4, 9, 25, 49]),
        ("3–1, 2; 10 to 30 by 10", 1, [1, 2, 3, 10, 20, 30]),
        ("0; 0,2; 0,4", 0.0, [0, 0.2, 0.4]),
        ("0 to .3 by 0.1, 1e-2", 0.0, [0, 0.01, 0.1, 0.2, 0.3]),
    ],
)
def test_lists_as_people_type_them(text, low, values):
    assert lists.read(text, "It", low, 100) == values == lists.read(lists.written(values), "It", low, 100)


@pytest.mark.parametrize(("text", "low"), [("0,1", 0.0), ("1,500", 1)])
def test_a_comma_that_could_be_either_is_refused(text, low):
    with pytest.raises(nmf.InputError, match="no comma within"):
        lists.read(text, "It", low, 10_000)


@given(st.text("0123456789 ,;.-toby e", max_size=12), st.sampled_from([1, 0.0]))
def test_any_text_gives_values_in_range_or_a_message(text, low):
    try:
        values = lists.read(text, "It", low, 500)
    except nmf.InputError as error:
        values = [low] * str(error).startswith("It takes")
    assert low <= values[0] <= values[-1] <= 500


def test_a_click_opens_a_basis_and_then_the_sample_that_uses_it_most(app):
    page = app("data", method="hals").upload(("mix.csv", table(SPECTRA.matrix))).fit().go("bases")
    assert page.press("inspector", "bases", x=410, y=-0.6)["status"].startswith("Component 2 carries")
    most = page.result.weights[:, 1].argmax()
    assert page.press("inspector", "detail", x=0.1, y=0)["status"].startswith(f"s{most} is fitted")
    residual = page.figures["inspector"]["detail"]["data"][0]["y"]
    np.testing.assert_allclose(residual, (page.data.matrix - page.result.weights @ page.result.bases)[most])
    assert f"s{most}" not in page.click("Exclude this sample").settle().data.sample_names


def on_a_map(app):
    """Pixel (1, 2) has a spike."""
    values = nmf.example("mixtures", samples=30, features=80).matrix.reshape(5, 6, 80).copy()
    values[1, 2, 40] += 50
    np.save(file := io.BytesIO(), values)
    return app("data", method="hals").upload(("cube.npy", file.getvalue())).fit().view("bases view", "maps").go("bases")


def test_exclude_takes_the_pixel_on_show_and_its_error_leaves_spikes_out(app):
    page = on_a_map(app)
    assert float(page.press("inspector", "map", x=2, y=1)["status"].split()[-1].strip("%.")) < 10
    answer = page.visitor.screen.answers["inspector"]
    answer({"subject": answer(None)["subject"], "figure": "map", "x": 4, "y": 3})  # The page has not caught up.
    assert page.click("Exclude this pixel").settle().result.problem.unmeasured_samples == [3 * 6 + 4]
    assert "1 excluded or unmeasured pixel, not fitted" in page.text


def test_a_region_drawn_by_keys_stays_on_its_pixels_when_the_map_is_mirrored(app):
    page = on_a_map(app)
    page.press("inspector", "map", x=3, y=1)
    for keys in ([-1, 0, 0], [-1, 0, 0], [0, -1, 0]):
        status = page.press("inspector", "map", keys=keys, shift=True)["status"]
    assert status == "Rows 0 to 1 and columns 1 to 3: 6 pixels."
    old = page.click("Exclude this region").settle().visitor.setup
    new = changes.reread(old, Upload(old.experiment.source.files, {"flip": "vertical"})).setup
    assert not np.array_equal(new.data.pixels, old.data.pixels)
    np.testing.assert_array_equal(new.data.matrix, old.data.matrix)


def test_each_of_many_spectra_has_a_tile_of_its_own(app):
    page = app("fit", data="mixtures", method="hals", rank="32", max_iter="5").fit().go("bases")
    assert page.press("inspector", "bases", x=2.5, y=-2.6)["status"].startswith("Component 15 ")


def test_a_table_of_colours_is_no_picture(app):
    rows = "".join(f"s{i},{i % 3 + 1},{i % 5},{i}\n" for i in range(12))
    assert (
        "focus"
        in app("data").upload(("t.csv", f"Name,Red,Green,Blue\n{rows}".encode())).fit().go("bases").figures["inspector"]
    )


def test_a_stain_has_its_own_colour_and_its_sparsity_stays_with_it(app):
    Image.fromarray(immunohistochemistry()[::8, ::8]).save(file := io.BytesIO(), "PNG")
    page = app("data", method="hals").upload(("a.png", file.getvalue())).click("Unmix").click("Use optical").fit()
    brown = page.result.bases[:, 2].argmax()  # It absorbs blue.
    red, _, blue = bytes.fromhex(page.go("bases").figures["inspector"]["bases"]["data"][brown]["marker"]["color"][1:])
    assert red > 1.5 * blue
    assert page.go("data").set("selectbox", "Data", "Handwritten digits").visitor.experiment["weights_sparsity"] == 0
    assert page.set("selectbox", "Data", "Yours: a.png").visitor.experiment["weights_sparsity"] == 0.1


def test_a_name_shows_on_every_page_and_outlasts_a_refit(app):
    page = app("fit", data="mixtures", method="hals").fit().click("Keep").go("bases").set("text_input", "Name", "Salt")
    named = page.result.bases[0]
    page.go("fit").set("number_input", "Seed", 5).settle().go("uncertainty").settle().go("compare")
    page.view("comparison", "race").click("Race").settle().view("comparison", "baselines").click("Fit all").settle()
    for board in ("fit", "matched", "race", "baselines"):
        assert "Salt" in to_json(page.figures[board]), board
    assert page.result.settings.names[(page.result.bases @ named).argmax()] == "Salt"
    page.go("data").prepare("Crop to a range", To=0.5).fit()
    assert "the one that you named Salt" in page.go("bases").text


def test_the_race_gives_a_component_one_colour(app):
    page = app("compare", data="mixtures", seed="1").view("comparison", "race").click("Race").settle()
    mu, gibbs = (np.array([own["y"] for own in page.figures["race"][name]["data"][:3]]) for name in ("mu", "gibbs"))
    assert nmf.match(mu, gibbs)[1].tolist() == [0, 1, 2]


def test_a_cell_of_the_search_is_shown_and_adopted(app):
    page = app("compare", data="toy", method="hals", max_iter="30").view("comparison", "search")
    page.set("text_input", "Rank: values", "2, 4").set("selectbox", "Second setting", "Sparsity of the bases")
    page.set("text_input", "Sparsity of the bases: values", "0, 0.3").click("Search").settle()
    assert (
        page.press("search", "scores", x=1, y=2)["figures"]["bases"]["layout"]["title"]["text"] == "<b>PCA, rank 4</b>"
    )
    assert not page.offers("Adopt")
    page.press("search", "scores", keys=[0, -1, 0])
    [search] = page.click("Adopt").settle().visitor.studies(Search)
    assert (page.result.settings.rank, page.result.settings.bases_sparsity) == (4, 0.3)
    np.testing.assert_array_equal(page.result.bases, search.cells[1][1].bases)
    assert "not shown" not in page.go("compare").text


def test_a_setting_that_a_method_lacks_is_not_passed_off_as_tried(app):
    page = app("compare", data="toy", max_iter="10").view("comparison", "search").set("selectbox", "Setting", "Method")
    page.set("selectbox", "Second setting", "Sparsity of the bases").set("text_input", "Sparsity of the bases", "0.3")
    notes = page.click("Search").settle().test.dataframe[0].value.set_index("Run")["Note"]
    assert "has no setting" in notes["Method Bayesian NMF (Gibbs), sparsity of the bases 0.3"]
    page.set("selectbox", "Second setting", "None").visitor.refit(bases_sparsity=0.3)
    notes = page.run().click("Search").settle().test.dataframe[0].value.set_index("Run")["Note"]
    assert "has no setting" in notes["Method Bayesian NMF (Gibbs)"]


@pytest.mark.slow
def test_rank_shows_the_floor_at_once_and_offers_only_what_it_recommends(app):
    page = app("rank", data="toy", data_noise="0.1").settle()
    assert "3 above the noise floor" in json.dumps(page.figures["singular"]["scree"]["layout"]["title"])
    assert not page.set("text_input", "Ranks", "1, 2").click("Scan").settle().offers("Use rank")
    assert page.set("text_input", "Ranks", "1, 3, 6").click("Scan").settle().offers("Use rank 3")
