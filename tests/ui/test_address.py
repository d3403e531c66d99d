import json
from urllib.parse import parse_qsl

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from nmf_ui.controls import SETTINGS
from nmf_ui.state import address
from nmf_ui.state.experiment import MOST_STEPS
from tests.ui.files import MIXTURES, REFERENCES

CROP = '[{"step":"crop","low":0.2,"high":0.7},{"step":"drop_samples","indices":[1,4]}]'
#: Links as release 0.1.0 wrote them, with the data and the options that it made of each.
RELEASED = {
    "data=faces&method=mu&rank=6&tab=0a1b2c3d": (lambda: nmf.example("faces"), {"rank": 6}),
    "data=raman&method=mu&rank=4&loss=kl&max_iter=77&tol=1e-09&bases_sparsity=0.15&chains=2": (
        lambda: nmf.example("raman"),
        {"rank": 4, "loss": "kl", "max_iter": 77, "tol": 1e-9, "bases_sparsity": 0.15},
    ),
    f"data=mixtures&data_noise=0.05&data_rank=4&data_seed=2&prepare={CROP}&method=gibbs&rank=2&seed=9&init=spa"
    "&max_iter=50&prior_strength=3.0&noise_shape=10.0&noise=feature&moves=textbook&chains=2&loss=kl&tol=0.0"
    "&use_known=start": (
        lambda: nmf.prepare.apply(nmf.example("mixtures", noise=0.05, rank=4, seed=2), json.loads(CROP)),
        {"rank": 2, "method": "gibbs", "seed": 9, "init": "spa", "max_iter": 50, "prior_strength": 3.0}
        | {"noise_shape": 10.0, "noise": "feature", "moves": "textbook", "chains": 2, "tol": 0.0},
    ),
    "data=parts&data_overlap=0.3&data_side=12&method=minvol&rank=6&volume=0.3&weights_sparsity=0.1": (
        lambda: nmf.example("parts", overlap=0.3, side=12),
        {"rank": 6, "method": "minvol", "volume": 0.3, "weights_sparsity": 0.1},
    ),
}


@pytest.mark.parametrize("link", RELEASED, ids=lambda link: link[5:10])
def test_a_released_link_opens_the_same_experiment(link):
    query, (data, options) = dict(parse_qsl(link)), RELEASED[link]
    query = address.migrated(query, query.pop("tab", "0a1b2c3d"))
    outcome = address.follow(query)
    assert not outcome.notices
    np.testing.assert_array_equal(outcome.setup.start().proceed().bases, nmf.fit(data(), **options).bases)
    assert address.describe(outcome.setup.experiment) == query


def test_an_upload_and_known_spectra_stay_out_of_a_link_and_it_says_so(app):
    page = app("data").upload(MIXTURES).go("fit").upload(REFERENCES, label="References")
    assert "A link does not carry them" in page.text
    assert page.link == {"data": "own", "method": "mu", "rank": "3", "known": "3"}
    other = app("fit", **page.link)
    assert other.data.name == "Cropped faces"
    assert "made with uploaded data" in other.text
    assert "made with known spectra" in other.text


@pytest.mark.parametrize("options", [{"method": "hals"}, {"method": "mu", "max_iter": "30"}, {"method": "gibbs"}])
@pytest.mark.slow_except("options[01]")
def test_a_link_holds_run_longer(app, options):
    page = app("fit", data="toy", **options).fit()
    first = page.result.steps
    longer = page.click("Run longer").settle().click("Run longer").settle().result
    again = app("fit", **page.link).fit().result
    assert again.steps == longer.steps > first
    np.testing.assert_array_equal(again.bases, longer.bases)
    assert "longer" not in page.set("number_input", "Seed", 1).link


def test_the_app_opens_its_own_link_with_as_many_steps_as_it_allows(app):
    steps = json.dumps([{"step": "normalise", "method": "max"}] * (MOST_STEPS - 1))
    page = app("data", data="toy", prepare=steps).prepare("Normalise each sample")
    assert "The limit is" in page.prepare("Normalise each sample").text
    assert len(app("data", **page.link).data.preparation) == MOST_STEPS


@pytest.mark.parametrize("lesson", ["sampler", "bands"])
def test_a_link_after_a_lesson_holds_the_lessons_data(app, lesson):
    page = app("fit").view("lesson", lesson).go("learn").click("Open this set-up").go("fit")
    other = app("fit", **page.link)
    assert not other.test.warning
    assert page.data.name != "Faces"
    np.testing.assert_array_equal(other.data.matrix, page.data.matrix)


@pytest.mark.parametrize(
    "query",
    [
        {"rank": "0"},
        {"rank": "201"},
        {"seed": "x"},
        {"method": "svd"},
        {"data": "../x"},
        {"bases_sparsity": "nan"},
        {"longer": "-1"},
        {"prepare": "[1]"},
        {"prepare": "{"},
    ],
)
def test_a_bad_value_falls_back_with_a_message(query):
    outcome = address.follow(query)
    assert len(outcome.notices) == 1
    assert outcome.setup.experiment == address.follow({}).setup.experiment


@given(
    st.dictionaries(
        st.sampled_from([*SETTINGS, "data_noise", "data_samples", "data_rank", "prepare", "longer", "least"]),
        st.text() | st.integers().map(str) | st.integers(0, 12).map(str),
    )
)
def test_any_address_gives_a_run_and_its_own_address_gives_it_again(query):
    setup = address.follow(query | {"data": "toy"}).setup
    assert setup.start().steps == 0
    again = address.follow(address.describe(setup.experiment))
    assert (again.setup.experiment, again.notices) == (setup.experiment, [])
