"""Every wrong reading can be corrected on the page, in words."""

import re

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from nmf_core.readers.options import NAMES
from nmf_ui.state import labels, overrides
from tests.core.readers import helpers, vendors
from tests.ui.files import MIXTURES, SPECTRA, table

PYTHON_NAMES = "|".join(name for name in NAMES if "_" in name) + r"|Set \w+ to|None\b|Error\b"


def as_pair(file):
    return file.name, file.getvalue()


def test_every_override_has_a_label():
    assert list(overrides.LABELS) == list(NAMES)


def test_after_a_refusal_the_form_belongs_to_the_refused_file(app):
    rows = [list(row) for row in helpers.COLUMNS]
    rows[3][2] = "oops"
    page = app("data").upload(MIXTURES).upload(as_pair(helpers.csv(rows, "trees.csv")))
    assert "holds 'oops'" in page.text
    assert [box.label.replace("\\", "") for box in page.test.expander] == ["Say how to read trees.csv"]
    page.set("multiselect", "Columns to leave out", ["ash"]).click("Read again")
    assert (page.data.name, page.data.sample_names[:2]) == ("trees.csv", ("oak", "elm"))
    assert page.value("multiselect", "Columns to leave out") == ["ash"]
    assert labels.details(page.visitor.setup)["Data"] == "trees.csv (Columns to leave out: ash)"


def test_undo_takes_a_correction_out_of_the_form_too(app):
    page = app("data").upload(MIXTURES).set("multiselect", "Columns to leave out", ["s1"]).click("Read again")
    assert page.click("Undo").value("multiselect", "Columns to leave out") == []


def test_references_that_do_not_fit_get_the_form(app):
    file = as_pair(helpers.mat(A=np.ones((3, 900)), M=SPECTRA.truth.bases))
    page = app("data").upload(MIXTURES).go("fit").upload(file, label="References")
    page.set("selectbox", "Data set, variable", "M").click("Read again")
    np.testing.assert_allclose(page.visitor.setup.known.matrix, SPECTRA.truth.bases)


@pytest.mark.parametrize("typed", ["5", "5 × 5", "0 × 12"])
def test_a_grid_that_does_not_fit_is_refused_in_words_and_can_be_corrected(app, typed):
    page = app("data").upload(MIXTURES).set("text_input", "Grid of", typed).click("Read again")
    assert page.test.error
    assert not re.search(PYTHON_NAMES, page.text)
    page.set("text_input", "Grid of", "3 x 4").click("Read again")
    page.set("selectbox", "Mirror", "Top to bottom").set("text_input", "Name of the axis", "Shift").click("Read again")
    assert (page.data.as_maps(np.ones((12, 1))).shape, page.data.map_flips) == ((1, 3, 4), (True, False))
    assert app.figures["samples"]["samples"]["layout"]["xaxis"]["title"]["text"] == "Shift (nm)"


def test_one_click_shows_rows_as_images(app):
    images = gaussian_filter(np.random.default_rng(0).random((40, 12, 10)), (0, 1.5, 1.5))
    page = app("data").upload(as_pair(helpers.csv(images.reshape(40, -1))))
    assert not re.search(PYTHON_NAMES, page.text)
    page.click("Show the samples as images")
    np.testing.assert_array_equal(page.data.matrix.reshape(40, *page.data.image_shape), images)


def test_references_are_asked_about_and_corrected(app):
    bases = SPECTRA.truth.bases
    file = as_pair(helpers.mat(pure=bases, doubled=2 * bases))
    page = app("data").upload(MIXTURES).go("fit").upload(file, label="References")
    assert "Which is right?" in page.text
    assert not re.search(PYTHON_NAMES, page.text)
    page.click("pure")
    np.testing.assert_allclose(page.visitor.setup.known.matrix, bases)
    page.set("selectbox", "Data set, variable", "doubled").click("Read again")
    np.testing.assert_allclose(page.visitor.setup.known.matrix, 2 * bases)
    assert page.data.name == "mix.csv"


def test_errors_are_asked_about_and_the_preparation_stays(app):
    file = as_pair(helpers.mat(sd=np.full((12, 60), 0.5), variance=np.full((12, 60), 0.25)))
    page = app("data").upload(MIXTURES).prepare("Crop to a range", To=429)
    page.upload(file, label="Errors of").click("sd")
    np.testing.assert_array_equal(page.data.errors, np.full((12, 30), 0.5))
    assert page.value("selectbox", "Errors' file: data set") == "sd"


def test_stacked_files_are_runs(app):
    page = app("data").upload(("cold.csv", table(SPECTRA.matrix[:6])), ("warm.csv", table(SPECTRA.matrix[6:])))
    page.set("multiselect", "Columns to leave out", ["s1"]).click("Read again")
    assert page.fit().result.runs[0] == ["cold", "warm"]


def test_named_variables_are_bars_and_times_are_the_sample_axis(app):
    rows = [["Year", "Cd", "<b>Cu", "Fe", "Zn"], *np.c_[1990:2002, SPECTRA.matrix[:, ::15].clip(0)].tolist()]
    page = app("data", method="hals").upload(as_pair(helpers.csv(rows))).fit()
    charts = [
        chart
        for name in ("bases", "uncertainty")
        if page.go(name).settle()
        for own in app.figures.values()
        for chart in (own or {}).values()
    ]
    along = {
        chart["layout"]["xaxis"]["title"]["text"]: chart for chart in charts if "title" in chart["layout"]["xaxis"]
    }
    assert along["Variable"]["layout"]["xaxis"]["ticktext"] == ["Cd", "&lt;b&gt;Cu", "Fe", "Zn"]
    assert along["Year"]["data"][0]["x"][0] == 1990
    for chart in (
        chart
        for chart in charts
        if "ticktext" in chart["layout"]["xaxis"] and chart["layout"]["xaxis"]["ticktext"][0] == "Cd"
    ):
        assert not any(trace.get("mode") == "lines" for trace in chart["data"])


def test_a_vendors_data_sets_are_offered_by_name(app):
    cube = helpers.MATRIX.reshape(2, 3, 24)
    page = app("data").upload(as_pair(vendors.witec(**{"*cell*": cube, "line": cube[:1]})))
    assert page.click("\\*cell\\*").data.map_shape == (2, 3)
