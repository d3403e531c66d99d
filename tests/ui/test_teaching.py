"""The first screen, and the pages of lessons and experiments."""

import ast
import io
import re

import numpy as np
import pytest
from PIL import Image

import nmf_core as nmf
from nmf_ui import lessons, places
from nmf_ui.lessons import runs
from nmf_ui.views import downloads
from tests.ui import drawn

EVERY = [(page, name) for page in lessons.SHELVES for name in lessons.catalogue(page)]


def opened(app, page, name, **values):
    tab, kind = app("fit"), lessons.SHELVES[page][0]
    tab.visitor.view[kind] = name
    tab.visitor.view[f"{kind} {name}"] = lessons.catalogue(page)[name].defaults | values
    return tab.go(page).settle()


def test_the_first_screen_rebuilds_a_face_from_parts(app):
    tab = app("fit")
    tab.settle()
    seen, blurred = drawn.tiles(tab.figures["fit"]["sample"])
    figures = tab.fit().figures["fit"]
    assert list(figures) == ["sample", "bases", "objective", "sigma2"]
    same, sharp = drawn.tiles(figures["sample"])
    np.testing.assert_array_equal(seen, same)
    assert np.linalg.norm(seen - sharp) < 0.5 * np.linalg.norm(seen - blurred)
    assert drawn.cover(drawn.tiles(figures["bases"])) < 0.25

    run, steps = tab.result, tab.result.steps
    figures = tab.set("number_input", "Sample", 7).figures["fit"]
    pair = np.array([run.data.matrix[6], run.weights[6] @ run.bases]) / run.data.matrix[6].max()
    np.testing.assert_allclose(drawn.tiles(figures["sample"]).reshape(2, -1), pair.clip(max=1), atol=0.005)
    np.testing.assert_allclose(drawn.bars(figures["bases"]) / 19, run.weights[6] / run.weights[6].max(), atol=1e-5)
    assert tab.click("Another sample").value("number_input", "Sample") != 7
    assert (tab.result, tab.result.steps) == (run, steps)


@pytest.mark.parametrize("data", ["raman", "indian_pines"])
def test_a_spectrum_is_built_up_from_its_weights_and_the_bases(app, data):
    tab = app("fit", data=data, max_iter="30").fit().set("number_input", "Sample", 9)
    figures, run = tab.figures["fit"], tab.result
    *layers, measured = figures["sample"]["data"]
    at = [np.flatnonzero(run.data.positions == x)[0] for x in layers[0]["x"]]
    np.testing.assert_allclose(sum(layer["y"] for layer in layers), (run.weights[8] @ run.bases)[at], rtol=1e-5)
    np.testing.assert_array_equal(measured["y"], run.data.matrix[8])
    np.testing.assert_allclose(figures["weights"]["data"][0]["y"], run.weights[8], rtol=1e-5)
    assert ("maps" in figures) == (data == "indian_pines")


@pytest.mark.parametrize("data", ["cropped_faces", "raman"])
def test_a_run_at_full_speed_saves_as_an_animation(app, data):
    tab = app("fit", data=data, max_iter="200").fit()
    player = tab.visitor.player
    film = Image.open(io.BytesIO(downloads.Shown().animation(lambda: player, player.run)))
    assert film.n_frames > 15
    first = np.array(film.convert("L"), float)
    film.seek(film.n_frames - 1)
    assert np.abs(np.array(film.convert("L")) - first)[60:].mean() > 3


@pytest.mark.parametrize(("page", "name"), EVERY)
def test_each_draws_and_opens_just_what_it_shows(app, monkeypatch, page, name):
    changes = {"sampler": {"noise": 0.05, "moves": "auto"}, "swimmer": {"seed": 4, "sparsity": 0.1}}.get(name, {})
    made, start, lesson = [], runs.started, lessons.catalogue(page)[name]
    monkeypatch.setattr(runs, "started", lambda link: made.append((link, start(link))) or made[-1][1])
    for cached in (value for value in vars(lesson.module).values() if hasattr(value, "cache_clear")):
        cached.cache_clear()
    tab = opened(app, page, name, **changes)
    assert any(key.endswith(name) and figures for key, figures in tab.figures.items())
    for label, link in lesson.module.scene(**lesson.defaults | changes).links.items():
        on_show = next(run for own, run in made[::-1] if own == link)
        tab.go(page).settle().click(label).go("fit").settle()
        assert not tab.test.warning
        assert tab.result.steps == on_show.steps
        np.testing.assert_array_equal(tab.result.bases, on_show.bases)


def test_cells_take_decimals_and_stay_in_the_address(app):
    tab = opened(app, "learn", "kkt").set("text_input", "W, row 1, column 1", "0,25")
    assert tab.figures["lesson_kkt"]["w"]["data"][1]["text"][0] == "0.25"
    assert tab.link["with_w11"] == "0.25"
    for wrong in ("-1", "nan", "", "much"):
        assert "takes a number from 0 to 1000" in tab.set("text_input", "W, row 1, column 1", wrong).text
        assert tab.value("text_input", "W, row 1, column 1") == "0.25"


def test_the_repair_takes_the_users_own_picture(app):
    stripes = np.outer(np.linspace(0.2, 1, 60), 120 + 100 * np.sin(np.arange(80) / 5)).astype(np.uint8)
    Image.fromarray(stripes).save(file := io.BytesIO(), "PNG")
    tab = opened(app, "experiments", "repair").upload(("mine.png", file.getvalue()), label="Your own").settle()
    assert "what is left of this picture" in tab.press("repair", "damaged", stroke=[[40, 30], [50, 35]])["status"]
    original, restored = (drawn.sheet(tab.figures["repair"][name]) for name in ("original", "restored"))
    assert original.shape[:2] == (48, 64)
    assert np.abs(original - restored).max() < 0.05
    assert tab.link["with_paint"]


@pytest.mark.parametrize("name", ["lesson-cloud", "lesson-matrix"])
def test_links_to_the_lessons_own_data_still_open(app, name):
    tab = app("fit", data=name, method="mu", rank="2").fit()
    assert not tab.test.warning
    assert tab.result.relative_error < 0.05


def _sentences():
    """The strings that a page may show, and the lessons' texts."""
    root = places.PACKAGE.parent
    for path in (path for folder in ("nmf_ui", "pages", "nmf_core") for path in (root / folder).rglob("*.py")):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        notes = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        strings = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in notes)
        yield from (node.value for node in strings if isinstance(node.value, str))
    yield from (f"{each.text} {each.exercise}" for page in lessons.SHELVES for each in lessons.catalogue(page).values())


def test_an_abbreviation_stands_beside_plain_words_and_in_the_glossary():
    short = r"\b(HALS|ICM|NNDSVD|SPA|R-hat|BIC|MAP|MU|ESS|RMSE?|SVD)\b"
    for sentence in _sentences():
        for found in re.finditer(short, sentence if " " in sentence else ""):
            assert sentence[found.start() - 1] == "(", sentence
            assert f"| {found[0]} |" in places.static("glossary.md")
    assert not [words for words in _sentences() if re.search(r"(?i)(^| )sweeps?[ .,]|^Sweeps?$", words)]


def test_the_faces_are_cropped_mirrored_and_given_one_contrast():
    faces, whole = nmf.example("cropped_faces").matrix.reshape(-1, 19, 19), nmf.example("faces").matrix
    np.testing.assert_allclose(faces[100:], faces[:100, :, ::-1], atol=1e-12)
    centre = whole[5].reshape(25, 25)[3:-3, 3:-3]
    np.testing.assert_allclose(faces[5], np.clip(0.25 + 0.25 * (centre - centre.mean()) / centre.std(), 0, 1))
