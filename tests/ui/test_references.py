"""Known spectra follow the experiment that they belong to."""

import numpy as np
import pytest

import nmf_core as nmf
from nmf_core.matching import unit
from nmf_ui.state.studies import Scan
from tests.ui.files import MIXTURES, PURE, REFERENCES, SPECTRA, saved, table

TRUE = SPECTRA.truth.bases


def give_references(page, file=REFERENCES):
    return page.go("fit").upload(file, label="References").settle()


def test_they_lose_the_hole_when_the_data_do(app):
    page = give_references(app("data", method="hals").upload(MIXTURES).prepare("Exclude a range", From=420, To=440))
    assert page.result.bases.shape == (3, 39)
    np.testing.assert_allclose(page.go("data").click("Remove the last step").fit().result.bases, TRUE)


@pytest.mark.parametrize("leave", ["upload", "lesson", "example"])
def test_they_stay_with_their_data_and_the_page_says_so(app, leave):
    page = give_references(app("data", method="hals").upload(MIXTURES))
    assert "3 known spectra held fixed" in page.go("rank").text
    if leave == "upload":
        assert "you had before, mix.csv" in page.go("data").upload(("other.csv", table(SPECTRA.matrix[:6] + 1))).text
    elif leave == "lesson":
        page.view("lesson", "sampler").go("learn").click("Open this set-up")
    else:
        page.go("fit").set("selectbox", "Data", "Toy matrix")
    assert page.go("fit").settle().fit().result.settings.known is None
    assert "held fixed" not in " ".join(caption.value for caption in page.test.caption)


@pytest.mark.parametrize("step_first", [True, False])
def test_they_take_the_datas_preparation_unless_told_not_to(app, step_first):
    page = app("data", method="hals").upload(("T.csv", table(100 * 10**-SPECTRA.matrix)))
    references = "T pure.csv", table(10**-TRUE, PURE)  # fractions, where the data are percentages
    if not step_first:
        give_references(page, references).go("data")
    page.prepare("Transmittance to absorbance")
    page = give_references(page, references) if step_first else page.fit()
    np.testing.assert_allclose(page.result.bases, TRUE)
    assert "Applied to them: transmittance to absorbance" in page.text
    assert "known" in page.go("data").figures["samples"]
    np.testing.assert_allclose(
        page.go("fit").set("toggle", "Prepare them", False).settle().result.bases, unit(10**-TRUE)
    )


def test_references_that_are_already_absorbances_are_left_so(app):
    page = app("data", method="hals").upload(("T.csv", table(100 * 10**-SPECTRA.matrix)))
    give_references(page.prepare("Transmittance to absorbance"))
    assert "Not applied to them" in page.text
    np.testing.assert_allclose(page.result.bases, TRUE)


def test_the_rank_follows_their_number_until_a_lower_one_is_chosen(app):
    one = app("data", method="hals").upload(("one.csv", table(SPECTRA.matrix[:1])))
    assert give_references(one).go("data").prepare("Crop to a range", To=450).fit().result.settings.rank == 3

    two_parts = SPECTRA.truth.weights[:, :2] @ TRUE[:2] + np.random.default_rng(0).normal(0, 0.003, (12, 60))
    page = give_references(app("data", method="hals").upload(("two.csv", table(two_parts))))
    assert page.value("number_input", "Rank") == 3
    assert "from 3 to" in page.go("rank").set("text_input", "Ranks", "1 to 3").click("Scan").text
    page.set("text_input", "Ranks", "3").click("Scan").settle()
    assert not page.offers("Use rank 2")
    assert page.visitor.studies(Scan)[0].result.scores[0].rank == 3
    assert set(page.go("fit").set("number_input", "Rank", 2).settle().result.settings.use_only) == {0, 1}
    assert page.go("bases").text.count("(used)") == 2


def test_clearing_the_choice_keeps_the_file(app):
    page = give_references(app("data", method="hals").upload(MIXTURES)).set("multiselect", "Which to use", []).settle()
    assert page.result.settings.known is None
    assert page.set("multiselect", "Which to use", ["sand"]).settle().result.settings.known_names == ("sand",)


def test_those_that_no_longer_cover_the_data_go_out_of_use_with_a_word(app):
    page = app("data", method="hals").upload(MIXTURES).prepare("Crop to a range", To=429)
    give_references(page, ("short.csv", table(TRUE[:, :30], PURE))).go("data").click("Remove the last step")
    assert "no longer in use" in page.text
    assert page.visitor.setup.known is None
    assert len(page.click("Undo").visitor.setup.known.matrix) == 3


def test_a_loaded_run_shows_its_own_priors_and_references(app):
    known = nmf.Dataset(TRUE[:1], sample_names=["chalk"])
    options = {"prior_strength": 2.5, "noise_shape": 7, "chains": 9, "warmup": 20, "bases_rate": np.ones((3, 60))}
    run = nmf.fit(SPECTRA, 3, "gibbs", max_iter=50, known=known, seed=2**60, **options)
    page = give_references(app("data").upload(MIXTURES)).go("data").upload(saved(run)).go("fit").settle()
    assert [page.value("select_slider", label) for label in ("Prior strength", "Shape")] == ["2.5", "7"]
    assert (page.value("number_input", "Chains"), page.value("text_input", "Seed")) == (9, str(2**60))
    assert page.widget("multiselect", "Which to use").options == ["chalk"]
    assert "bases_rate: given, warmup: 20" in page.text
    again = page.fit().result
    assert again is not page.visitor.history.undos[-1].entry.player.run
    np.testing.assert_array_equal(again.bases, run.bases)
    assert page.set("number_input", "Rank", 2).settle().result.settings.bases_rate is None
    assert page.set("selectbox", "Data", "Toy matrix").settle().result.settings.prior_strength == 1


def test_a_loaded_runs_references_take_only_the_steps_that_follow(app):
    data = nmf.prepare.absorbance(nmf.Dataset(10**-SPECTRA.matrix, axis=SPECTRA.axis))
    page = app("data").upload(saved(nmf.fit(data, 3, "hals", known=TRUE))).settle().prepare("Remove a baseline")
    expected = nmf.prepare.remove_baseline(nmf.Dataset(TRUE, axis=SPECTRA.axis)).matrix
    np.testing.assert_allclose(page.fit().result.bases, unit(expected), atol=1e-12)
