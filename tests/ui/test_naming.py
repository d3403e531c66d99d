"""The screen and the files name and order things alike."""

import csv
import io
import re

import numpy as np
import pytest
from PIL import Image

import nmf_core as nmf
from nmf_ui.charts import components
from nmf_ui.charts.figure import colour
from nmf_ui.views import downloads
from tests.ui.files import MIXTURES, PURE, REFERENCES


def download(page, label, **shown):
    return downloads.files(page.result, downloads.Shown(**shown))[label][1](page.result)


def rows(table):
    return list(csv.reader(io.StringIO(table.decode("utf-8-sig"))))


def legend(figure):
    return [trace["name"] for trace in figure["data"] if trace.get("showlegend", True)]


@pytest.mark.parametrize("use", ["hold", "start", "match"])
@pytest.mark.parametrize("by_share", [False, True])
def test_legends_and_tables_have_the_same_names_in_the_same_order(app, use, by_share):
    page = app("data", method="icm", use_known=use).upload(MIXTURES).go("fit")
    live = legend(page.upload(REFERENCES, label="References").settle().figures["fit"]["bases"])
    page.go("bases").set("toggle", "Largest first", by_share)
    header = rows(download(page, "Weights (CSV)", by_share=by_share))[0][1:]
    assert legend(page.figures["inspector"]["weights"]) == header
    assert live[:3] == sorted(header)
    assert all(name in " ".join(header) for name in PURE)
    assert use == "hold" or sorted(live[3:]) == sorted(PURE)


@pytest.mark.parametrize("by_share", [False, True])
def test_a_gallery_is_labelled_and_ordered_as_on_the_page(app, by_share):
    page = app("fit", data="parts", method="hals").fit().go("bases").set("toggle", "Largest first", by_share)
    numbers = [
        int(re.search(r"> (\d+) ·", label)[1]) for label in page.figures["inspector"]["bases"]["data"][1]["text"]
    ]
    picture = Image.open(io.BytesIO(download(page, "Bases (PNG)", by_share=by_share)))
    assert picture.text["Description"].splitlines() == [f"Component {number}" for number in numbers]
    assert (numbers == sorted(numbers)) != by_share
    ink = (np.array(picture.convert("L")) < 128).mean(axis=1)  # of each row of pixels
    assert np.argmax(ink > 0.4) - np.argmax(ink > 0) > 15, "a line of text stands above the dark tiles"


@pytest.mark.parametrize(
    ("data", "view", "table", "columns"),
    [("parts", "bases", "Bases (CSV)", slice(0, 2)), ("indian_pines", "weights", "Weights (CSV)", slice(1, 3))],
)
def test_the_page_counts_pixels_as_the_tables_do(app, data, view, table, columns):
    page = app("fit", data=data, method="gibbs", max_iter="20").fit().view("uncertainty view", view)
    page.go("uncertainty").settle()
    header, *body = rows(download(page, table))
    row = body[page.visitor.entry.view[f"entry of {view}"][1]]
    assert ", ".join(f"{name} {value}" for name, value in zip(header[columns], row[columns], strict=True)) in page.text


def test_a_doubtful_result_is_marked_wherever_it_shows(app):
    page = app("fit", data="digits", method="gibbs", max_iter="250").fit().click("Keep")
    verdict = page.result.posterior().verdict
    assert not page.result.posterior().converged
    assert verdict[:12] in page.go("bases").test.warning[0].value
    assert page.go("compare").test.dataframe[0].value["Status"][0] in ("Still mixing", "Chains disagree")
    assert "Provisional" in page.text


def test_no_component_is_left_out_without_a_word(app):
    page = app("fit", data="mixtures", method="hals", max_iter="10").fit().click("Keep")
    page.set("number_input", "Rank", 25).settle().click("Keep").go("bases")
    assert page.figures["inspector"]["weights"]["data"][0]["z"].shape[1] == 25
    small, large = page.go("compare").figures["matched"].values()
    colours = [
        [own["line"]["color"] for own in run["data"] if own.get("line", {}).get("dash") == "solid"]
        for run in (small, large)
    ]
    places = nmf.match(*(run.bases for run in page.visitor.history.kept))[0]
    assert colours == [[colour(k) for k in places], [colour(k) for k in range(25)]]


def test_a_chart_that_cannot_hold_all_components_says_so():
    assert "100 of 120" in components.bases(nmf.example("toy"), np.ones((120, 100)))["layout"]["title"]["text"]
