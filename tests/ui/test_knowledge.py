import io

import numpy as np
import pytest

import nmf_core as nmf
from nmf_ui.state.bands import Factor
from nmf_ui.views import downloads

MIXED = nmf.example("mixtures", samples=12, features=60, noise=0.003)
TRUE = MIXED.truth.weights


def upload(app, **query):
    """Samples in rows, named m0 to m11, with the first component's amount in a label of its own."""
    lines = ["sample,assay," + ",".join(map(str, range(400, 460)))]
    lines += [f"m{i},{TRUE[i, 0] if i < 5 else ''}," + ",".join(map(str, row)) for i, row in enumerate(MIXED.matrix)]
    return app("data", **query).upload(("mix.csv", "\n".join(lines).encode())).go("fit")


@pytest.mark.parametrize("method", ["mu", "hals", "icm", "minvol"])
def test_any_run_has_bands_without_a_refit(app, method):
    page = app("fit", data="mixtures", method=method).fit()
    run = page.result
    page.go("uncertainty").settle()
    assert page.result is run
    assert run.ambiguity().summary.split(". ")[0] in page.text
    assert all(finding.extent in page.text for finding in run.ambiguity().findings)
    assert "Converged" not in page.text


def test_a_method_that_cannot_use_the_knowledge_says_so_everywhere_and_offers_one_that_can(app):
    page = app("fit", data="mixtures").set("toggle", "Each profile", True)
    for name in ("bases", "uncertainty", "fit"):
        assert "Multiplicative updates cannot use profiles with one maximum" in page.go(name).text
    assert page.click("Switch to").settle().result.settings.unimodal
    assert "The data contradict profiles with one maximum" in page.test.warning[0].value
    assert app("fit", **page.link).value("toggle", "Each profile")
    page.go("compare").view("comparison", "search").set("selectbox", "Setting", "Method")
    assert "Multiplicative updates" not in page.value("multiselect", "Method: values")
    assert not page.view("comparison", "race").click("Race without that").settle().test.error
    assert not page.go("rank").set("text_input", "Ranks", "1 to 2").click("Scan").settle().test.error


def test_amounts_typed_uploaded_or_from_a_label_give_the_same_run(app):
    typed = "; ".join(f"M{i} = {TRUE[i, 0]}" for i in range(5))
    table = "name,assay\n" + "".join(f"m{i},{TRUE[i, 0]}\n" for i in (4, 0, 1, 2, 3))
    pages = [
        upload(app, method="hals").set("text_input", "Sample = amount", typed),
        upload(app, method="hals").set("selectbox", "Or from a label", "assay"),
        upload(app, method="hals").upload(("assays.csv", table.encode()), label="Or a table"),
    ]
    runs = [page.settle().result for page in pages]
    np.testing.assert_allclose(runs[0].amounts[:, 0], TRUE[:, 0], atol=0.05 * TRUE.max())
    for run in runs[1:]:
        np.testing.assert_array_equal(run.amounts, runs[0].amounts)
        assert run.components()[0].nickname == "assay"
    page = pages[2].go("bases").view("bases view", "amounts").settle()
    assert "typical error" in page.figures["calibration"]["c0"]["layout"]["title"]["text"]
    assert b"upper 95%" in downloads.files(page.result, downloads.Shown())["Amounts with their bands, 95% (CSV)"][1](
        page.result
    )


@pytest.mark.parametrize(
    ("label", "text", "words"),
    [
        ("Sample = amount", "m1 0.5", "is not an amount"),
        ("Sample = amount", "m99 = 1", "No sample is named"),
        ("Sample = amount", "m1 = 1,250", "decimals or thousands"),
        ("Sample = amount", "m1 = 1; m0 to m2 = 2", "second amount"),
        ("Sample = amount", "m1 = -1", "negative"),
        ("Samples in each run", "5", "do not make up the 12"),
    ],
)
def test_what_cannot_be_understood_is_refused_and_changes_nothing(app, label, text, words):
    page = upload(app, method="hals")
    before = page.visitor.experiment
    assert words in page.set("text_input", label, text).text
    assert page.visitor.experiment == before
    assert page.value("text_input", label) == text or label != "Sample = amount"


def test_amounts_and_runs_stay_with_their_samples_and_come_back_from_a_saved_run(app):
    page = upload(app, method="hals").set("text_input", "Sample = amount", "m3 = 0,5; m7 to m8 = 0")
    page.set("text_input", "Samples in each run", "4").go("data").set("selectbox", "Prepare the data", "Drop samples")
    run = page.set("text_input", "Or type names", "m0 to m1").click("Apply").fit().result
    np.testing.assert_array_equal(run.settings.known_amounts[[1, 5, 6], 0], [0.5, 0, 0])
    assert run.settings.groups.tolist() == [1, 1, 2, 2, 2, 2, 3, 3, 3, 3]
    run.save(file := io.BytesIO())
    again = app("data").upload(("run.nmf", file.getvalue())).go("fit").click("Play").settle()
    np.testing.assert_array_equal(again.result.amounts, run.amounts)
    assert "Area under the weights" in again.go("uncertainty").view("uncertainty view", "weights").settle().text
    other = page.go("fit").set("selectbox", "Data", nmf.EXAMPLES["toy"].title)
    assert "is not used here" in other.text
    assert not other.visitor.experiment.knowledge


def test_amounts_stay_with_their_substance_when_the_known_spectra_change(app):
    spectra = "name," + ",".join(map(str, range(400, 460))) + "\n"
    spectra += "".join(
        f"{name}," + ",".join(map(str, row)) + "\n" for name, row in zip("ABC", MIXED.truth.bases, strict=True)
    )
    table = "name,c\n" + "".join(f"m{i},{100 * TRUE[i, 2]}\n" for i in range(5))
    page = upload(app, method="hals").upload(("assays.csv", table.encode()), label="Or a table")
    page.upload(("pure.csv", spectra.encode()), label="References")
    for chosen, place in ((["A", "B", "C"], 2), (["B", "C"], 1)):
        run = page.set("multiselect", "Which to use", chosen).settle().result
        np.testing.assert_allclose(run.amounts[:, place], 100 * TRUE[:, 2], atol=10 * TRUE.max())
    assert "Not in use until you choose" in page.set("multiselect", "Which to use", ["B"]).text
    assert page.settle().result.settings.known_amounts is None


def test_knowledge_of_a_built_in_set_is_there_on_returning_to_it(app):
    page = app("fit", data="mixtures", method="hals", closure="True")
    assert "It stays with the data" in page.set("selectbox", "Data", nmf.EXAMPLES["toy"].title).text
    assert page.set("selectbox", "Data", nmf.EXAMPLES["mixtures"].title).visitor.experiment.knowledge == ["closure"]


def test_a_colour_pixel_shows_all_three_channels(app):
    data = nmf.Dataset(MIXED.matrix[:, :48], image_shape=(4, 4, 3))
    nmf.fit(data, 2, "gibbs", max_iter=50).save(file := io.BytesIO())
    page = app("data").upload(("run.nmf", file.getvalue())).settle().go("uncertainty").settle()
    assert all(f"{name} **" in page.text for name in ("Red", "Green", "Blue"))
    assert len(page.figures["entry"]["histogram"]["data"]) == 3
    factor = Factor("bases", page.visitor.summary("bands", (0.95, 0), None).result)
    assert [factor.stepped(4, *keys) for keys in ((1, 0), (0, 1), (0, -1))] == [6, 15, 3]


@pytest.mark.slow
def test_at_high_rank_the_bases_can_be_sorted_by_stability(app):
    page = app("fit", data="digits", method="hals", rank="14", max_iter="60").fit().go("uncertainty").settle()
    assert "lower limits" in page.text
    labels = page.set("toggle", "Most stable first", True).figures["bands_bases"]["mean"]["data"][1]["text"]
    scores = [float(label.split()[-1]) for label in labels]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]
