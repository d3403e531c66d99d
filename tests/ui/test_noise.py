"""The app offers each noise model, and says which it used."""

import numpy as np
import pytest

import nmf_core as nmf
from benchmarks.problems import BADLY_SCALED
from nmf_ui.state.studies import Scan
from tests.ui.files import MIXTURES, SPECTRA, saved, table

COUNTS = np.random.default_rng(0).poisson(50 * SPECTRA.matrix.clip(0))
ERRORS = "errors.csv", table(np.full(SPECTRA.matrix.shape, 0.01))


def through_every_page(page):
    page.fit().click("Keep").go("bases").view("bases view", "residuals").settle().go("uncertainty").settle()
    page.set("toggle", "Most probable", True).settle().view("uncertainty view", "noise").settle()
    page.go("compare").go("rank").set("text_input", "Ranks", "1 to 2").click("Scan").settle()
    assert not page.test.error
    return page


def test_counts_are_announced_and_can_be_overruled(app):
    page = through_every_page(app("data", method="gibbs", max_iter="250").upload(("counts.csv", table(COUNTS))))
    assert "not for counts" in page.figures["ranks"]["evidence"]["layout"]["title"]["text"]
    assert "scatter as counts do" in page.go("fit").text
    assert "Multinomial" in " ".join(block.value for block in page.test.markdown)
    assert page.set("selectbox", "Loss", "Squared error").settle().result.model.noise == "single"
    assert "not shown, since it was made with Loss" in page.go("rank").text


@pytest.mark.parametrize("together", [True, False])
def test_errors_come_with_the_data_or_after_them(app, together):
    page = app("data", method="gibbs", max_iter="250")
    if together:
        assert "may hold the errors of mix.csv" in page.upload(MIXTURES, ERRORS).text
        page.click("errors")
    else:
        page.upload(MIXTURES).prepare("Crop to a range", To=450).upload(ERRORS, label="Errors of")
        assert len(page.data.preparation) == 1
    assert "The errors come from errors.csv" in page.text
    assert through_every_page(page).visitor.studies(Scan)[0].result.model.noise == "errors"
    assert page.result.posterior().sigma2.mean == pytest.approx(1, abs=0.25)


def test_a_spike_is_marked_and_can_be_fitted_after_all(app):
    spiked = SPECTRA.matrix.copy()
    spiked[4, 33] = 9
    page = app("data", method="hals").upload(("ray.csv", table(spiked)))
    assert "Spikes, set aside as missing: 1, in s4 at Wavelength (nm) 433" in page.text
    assert page.figures["samples"]["samples"]["data"][-1]["x"].tolist() == [433]
    page.click("Fit them after all").settle().go("bases").view("bases view", "residuals").settle()
    assert not len(page.result.spikes)
    assert page.click("Set them aside").settle().result.spikes.tolist() == [[4, 33]]


def test_uneven_samples_are_mended_in_one_click(app):
    noise = np.random.default_rng(0).normal(size=(30, 60)) * np.where(np.arange(30) < 4, 0.1, 0.003)[:, None]
    matrix = nmf.example("mixtures", samples=30, features=60, noise=0).matrix + noise
    page = app("data", method="hals").upload(("uneven.csv", table(matrix))).fit()
    page.go("bases").view("bases view", "residuals").settle().click("Use Gibbs with one σ² for each sample")
    assert "look like the noise" in page.settle().settle().text
    assert page.result.model.noise == "sample"


def test_a_stuck_run_says_so_and_hals_finishes_it(app):
    x, rank = BADLY_SCALED["a constant of 1,000"]()
    page = app("data", rank=str(rank)).upload(("high.csv", table(x))).fit()
    stuck = page.result
    assert "(HALS) soon finds a cost" in page.go("bases").test.warning[0].value
    np.testing.assert_array_equal(page.click("Finish with the fastest").settle().result.bases, stuck.finish().bases)
    assert page.link["mu_steps"] == str(stuck.steps)


@pytest.mark.parametrize("sweeps", [101, 102, 104])
def test_a_run_that_ends_just_after_its_warm_up_breaks_no_page(app, sweeps):
    page = app("data").upload(saved(nmf.fit(SPECTRA, 3, "gibbs", warmup=100, max_iter=sweeps)))
    for name in ("fit", "bases", "uncertainty"):
        assert not page.go(name).settle().test.error


def test_a_released_link_does_not_hand_mus_loss_to_gibbs(app):
    assert app("fit", data="digits", method="gibbs", loss="kl", tab="0a1b2c3d").visitor.experiment["loss"] == "auto"
    assert app("fit", data="digits", method="mu", loss="kl", tab="0a1b2c3d").visitor.experiment["loss"] == "kl"
