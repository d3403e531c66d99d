import csv
import io

import numpy as np
import pandas as pd
import pytest

import nmf_core as nmf
from benchmarks import assays, mixtures
from benchmarks.bands import judged
from tests.core.analysis.test_ambiguity import peaks


def table(content):
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def mixed(seed=0, samples=40, noise=0.002):
    """Spectra of very different strength, so that weights and amounts differ."""
    rng = np.random.default_rng(seed)
    amounts, bases = peaks(rng, samples)
    bases = bases * [[4], [1], [10]]
    return amounts @ bases + rng.normal(0, noise, (samples, 120)), amounts, bases


def some(amounts, rows, columns=slice(None)):
    known = np.full(amounts.shape, np.nan)
    known[rows, columns] = amounts[rows, columns]
    return known


@pytest.mark.parametrize("method", ["mu", "hals", "gibbs"])
@pytest.mark.parametrize("samples", [1, 40])
def test_amounts_of_held_spectra_are_multiples_of_them(method, samples):
    matrix, amounts, bases = mixed(samples=samples)
    run = nmf.fit(matrix, 3, method, known=bases)
    np.testing.assert_allclose(run.amounts, amounts, atol=0.01)
    assert run.ambiguity().amounts.coverage(amounts) >= 0.9
    assert run.ambiguity().amounts.width.mean() < 0.01


def test_only_some_components_may_have_amounts():
    matrix, _, bases = mixed()
    assert nmf.fit(matrix, 3).amounts is None
    run = nmf.fit(matrix, 3, "hals", known=bases[:1])
    assert np.isnan(run.amounts).all(axis=0).tolist() == [False, True, True]
    assert len(table(nmf.export.ambiguity_csv(run, "amounts"))) == 4


@pytest.mark.parametrize("method", ["hals", "minvol", "gibbs"])
def test_known_amounts_give_the_units_the_order_and_the_names(method):
    matrix, amounts, bases = mixed()
    matrix, amounts = matrix + 0.3 * bases.sum(axis=0), amounts + 0.3  # no sample is near pure
    molar = amounts * [1000, 1, 0.01]
    run = nmf.fit(
        matrix, 3, method, known_amounts=pd.DataFrame(some(molar, slice(6)), columns=["salt", "sugar", "sand"])
    )
    np.testing.assert_allclose(run.amounts / [1000, 1, 0.01], amounts, atol=0.02)
    band = run.ambiguity()
    assert band.amounts.coverage(molar) >= 0.95
    assert band.bases.width.mean() < 0.5 * nmf.fit(matrix, 3, "hals").ambiguity().bases.width.mean()
    assert [part.nickname for part in run.components()] == ["salt", "sugar", "sand"]
    assert nmf.match(run.bases, bases)[1].tolist() == [0, 1, 2]
    assert (band.calibration.rmse / [1000, 1, 0.01] < 0.02).all()


def test_the_band_widens_to_hold_misses_of_amounts_that_were_left_out():
    matrix, amounts, bases = mixed(noise=1e-4)
    sloppy = amounts * np.random.default_rng(1).normal(1, 0.1, amounts.shape)
    exact, rough = (
        nmf.fit(matrix, 3, "hals", known=bases, known_amounts=some(own, slice(12))).ambiguity()
        for own in (amounts, sloppy)
    )
    assert rough.amounts.width.mean() > 20 * exact.amounts.width.mean()
    assert rough.amounts.coverage(sloppy) >= 0.85
    others = ~np.eye(12, dtype=bool)  # a line through the origin and the other eleven
    slopes = others @ sloppy[:12] ** 2 / (others @ (sloppy * amounts)[:12])
    np.testing.assert_allclose(rough.calibration.predicted, slopes * amounts[:12], atol=2e-3)


@pytest.mark.parametrize("wrong", [None, "closure", "unimodal", "known_amounts", "purity"])
def test_knowledge_that_the_data_contradict_is_reported(wrong):
    matrix, amounts, _ = mixed()
    options = {"closure": True}
    if wrong == "closure":
        matrix = matrix * np.linspace(0.5, 1, 40)[:, None]
    elif wrong == "known_amounts":
        options |= {"known_amounts": some(amounts, slice(8))[[1, 0, *range(2, 40)]]}
    elif wrong == "purity":  # the first component is never alone
        never_alone = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 0], [0, 0, 1]]).repeat(10, axis=0)
        matrix = np.kron(never_alone, np.ones(40)) + np.random.default_rng(0).normal(0, 0.002, matrix.shape)
        options = {"purity": 0.99}
    elif wrong:
        options |= {wrong: True}
    run = nmf.fit(matrix, 3, "hals", **options)
    check = run.check_knowledge()
    assert check.contradicted == [wrong] * bool(wrong)
    assert (str(check) in run.notes) == bool(wrong)
    assert 1 + check.rise == pytest.approx(run.relative_error / nmf.fit(matrix, 3, "hals").relative_error, rel=0.1)


def test_areas_are_taken_along_the_samples_axis_in_each_run():
    times, sizes = np.tile(np.linspace(0, 10, 60), 2), np.repeat([1.0, 3.0], 60)
    profiles = sizes[:, None] * np.exp(-0.5 * (times[:, None] - [4, 5, 6]) ** 2) / np.sqrt(2 * np.pi)
    bases = mixed()[2]
    data = nmf.Dataset(profiles @ bases, labels={"vial": ["=a"] * 60 + ["b"] * 60, "time": times.tolist()})
    run = nmf.fit(data, 3, "hals", known=bases, unimodal=True, groups="vial")
    np.testing.assert_allclose(run.areas(), [[1, 1, 1], [3, 3, 3]], rtol=1e-3)
    areas = table(nmf.export.areas_csv(run))
    assert areas["Run"] == ("'=a", "b")
    assert float(areas["Component 2 area of amounts lower 95%"][1]) <= run.areas()[1, 1]


@pytest.mark.parametrize(("samples", "missing"), [(1, False), (30, False), (30, True)])
def test_a_library_is_ranked_and_only_its_best_matches_are_held(samples, missing):
    rng = np.random.default_rng(0)
    library = np.exp(-0.5 * ((np.arange(200) - rng.uniform(0, 200, (40, 3, 1))) / 4) ** 2).sum(axis=1)
    matrix = rng.uniform(0.2, 1, (samples, 3)) * [3, 2, 1] @ library[[17, 4, 30]] + rng.normal(0, 0.01, (samples, 200))
    known = nmf.Dataset(np.delete(library, [30] * missing, axis=0), sample_names=[f"s{i}" for i in range(40 - missing)])
    run = nmf.fit(matrix, 3, "hals", known=known)
    assert set(run.settings.use_only) == ({17, 4} if missing else {17, 4, 30})
    assert {each.index for each in run.matches[:2]} == {17, 4}
    assert run.relative_error < 0.02
    assert run.components()[2].nickname.startswith("like ") == missing
    assert "known spectra, the fit uses s" in " ".join(run.notes)


@pytest.mark.parametrize("method", ["hals", "gibbs"])
def test_filled_in_entries_are_exported(method):
    matrix, _, _ = mixed()
    gappy = np.where(np.random.default_rng(0).uniform(size=matrix.shape) < 0.1, np.nan, matrix)
    gappy[:, 7] = np.nan
    filled = table(nmf.export.filled_csv(nmf.fit(gappy, 3, method, max_iter=500)))
    true = matrix[
        [int(name.split()[1]) - 1 for name in filled["Sample"]], np.array(filled["Channel"], float).astype(int)
    ]
    assert len(true) == np.isnan(gappy).sum() - 40
    np.testing.assert_allclose(np.array(filled["Filled in"], float), true, atol=0.012)
    if method == "gibbs":
        lower, upper = (np.array(filled[f"{end} 95%"], float) for end in ("Lower", "Upper"))
        assert 0.9 < np.mean((lower <= true) & (true <= upper)) < 0.99


@pytest.mark.parametrize(
    ("design", "known", "ratio"),
    [("scene", {"purity": 0.9}, 0.3), ("shore", {"purity": 0.9}, 0.3), ("elution", {"unimodal": True}, 0.8)],
)
def test_knowledge_narrows_the_band_and_it_still_holds(real_data, design, known, ratio):
    made = [mixtures.case(design, "white", seed) for seed in range(4)]
    before, after = ([judged(x, bases, weights, "hals", **own) for x, weights, bases in made] for own in ({}, known))
    assert sum(own["width"] for own in after) <= ratio * sum(own["width"] for own in before)
    assert np.mean([own["bases"] for own in after]) >= 0.93


@pytest.mark.parametrize("method", ["mu", "hals", "gibbs"])
@pytest.mark.slow_except("hals")
def test_real_assays_are_met_and_held(real_data, method):
    nitrate, reaction = assays.nitrate(method), assays.closed_reaction(method)
    assert max(nitrate["nitrate"], nitrate["nitrite"]) < 0.1
    assert nitrate["held"] >= 22
    assert nitrate["width"] < 1
    assert reaction["rmse"] <= 0.06
    assert reaction["held"] >= 20


def test_unimodal_runs_bring_hplc_closer_to_its_truth(real_data):
    runs = [nmf.fit(assays.hplc()[0], 4, "hals", unimodal=known, groups=assays.HPLC_RUNS) for known in (False, True)]
    (free, _), (angle, areas) = (assays.against_hplc(run.weights, run.bases) for run in runs)
    assert angle < min(4.5, free / 2)
    assert areas < 0.22


def test_the_dyes_read_as_they_were_mixed(real_data):
    run = nmf.fit(nmf.read(real_data / "awkward/dyes.csv"), 3, known=nmf.read(real_data / "awkward/dye_refs.csv"))
    np.testing.assert_allclose(run.amounts[[0, 2]], [[1, 1, 1], [0.2, 0.3, 0.5]], atol=0.02)
