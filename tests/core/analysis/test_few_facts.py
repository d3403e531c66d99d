"""Bands and amounts where the data or the knowledge say very little."""

import numpy as np
import pandas as pd
import pytest

import nmf_core as nmf
from benchmarks.mixtures import held_by
from tests.core.analysis.test_amounts import mixed, some


@pytest.mark.parametrize("seed", range(4))
def test_a_fit_without_a_residual_does_not_pass_for_exact(seed):
    matrix, _, bases = mixed(seed, samples=3, noise=0.01)
    run = nmf.fit(matrix, 3, "hals")
    assert held_by(run.ambiguity(), run.bases, bases)["bases"] > 0.8
    assert "leaves no residual" in run.ambiguity().summary


def test_given_errors_set_the_band_where_no_residual_can():
    matrix, amounts, bases = mixed(noise=0.01)
    channels = [30, 60, 90]
    run = nmf.fit(nmf.Dataset(matrix[:, channels], errors=0.01), 3, "hals", known=bases[:, channels])
    assert 0.9 <= run.ambiguity().amounts.coverage(amounts) < 1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("rows", "columns", "closure"), [(1, 1, False), (1, 3, False), (2, 1, False), (1, 3, True)])
def test_few_true_assays_are_not_contradicted_and_the_band_holds_the_rest(seed, rows, columns, closure):
    matrix, amounts, _ = mixed(seed, noise=0.01)
    run = nmf.fit(matrix, 3, "hals", known_amounts=some(amounts, slice(rows), slice(columns)), closure=closure)
    band = run.ambiguity()
    lower, upper, true = (values[:, :columns] for values in (band.amounts.lower, band.amounts.upper, amounts))
    assert np.mean((lower <= true) & (true <= upper)) >= 0.9
    assert upper.max() < 1e4
    assert not run.check_knowledge().contradicted
    if rows == 1 and not closure:
        assert "too few to tell" in band.summary
        assert "single known amount" in " ".join(run.notes)


def test_the_error_of_a_lone_standard_is_in_the_band():
    amounts, basis, shares = np.linspace(0.1, 2, 20)[:, None], mixed()[2][1:2], []
    for seed in range(10):
        matrix = amounts @ basis + np.random.default_rng(seed).normal(0, 0.01, (20, 120))
        shares.append(nmf.fit(matrix, 1, "hals", known_amounts=some(amounts, 0)).ambiguity().amounts.coverage(amounts))
    assert np.mean(shares) >= 0.9


def test_a_table_goes_to_its_samples_and_spectra_by_name():
    matrix, amounts, bases = mixed()
    data, known = pd.DataFrame(matrix, [f"m{i}" for i in range(40)]), nmf.Dataset(bases[:2], sample_names=["A", "B"])
    table = pd.DataFrame({"other": amounts[:, 2] * 5, "b": amounts[:, 1] * 100}, data.index).iloc[[9, 2, 30, 4, 7, 1]]
    run = nmf.fit(data, 3, "hals", known=known, known_amounts=table)
    np.testing.assert_allclose(run.amounts[:, 1:] / [100, 5], amounts[:, 1:], atol=0.02)
    assert [part.nickname for part in run.components()] == ["A", "B", "other"]
    np.testing.assert_array_equal(run.copy().settings.known_amounts, run.settings.known_amounts)
    with pytest.raises(nmf.InputError, match="of “other” are of no free component"):
        nmf.fit(data, 2, "hals", known=known, known_amounts=table)
    with pytest.raises(nmf.InputError, match="samples that the data lack: m99"):
        nmf.fit(data, 3, "hals", known_amounts=table.rename({"m9": "m99"}))


def test_the_words_on_held_amounts_follow_their_band_and_their_preparation():
    matrix, amounts, bases = mixed()
    matrix[3] = np.nan
    sloppy = some(amounts * np.random.default_rng(0).normal(1, 0.2, amounts.shape), slice(5, 15), 0)
    run = nmf.fit(matrix, 3, "hals", known=bases, known_amounts=sloppy)
    band = run.ambiguity()
    for k, finding in enumerate(band.findings):
        size = 100 * np.nanmean(band.amounts.width[:, k]) / 2 / np.nanmax(run.amounts[:, k])
        assert f"±{max(size, 0.1):.2g}%" in finding.extent
    assert band.findings[0].cause == "model"
    run = nmf.fit(nmf.prepare.normalise(nmf.Dataset(mixed()[0])), 3, "hals", known=bases)
    assert "normalising" in run.amount_units[0]


def test_too_low_a_rank_does_not_excuse_false_closure():
    matrix = mixed()[0] * np.linspace(0.3, 2, 40)[:, None]
    assert nmf.fit(matrix, 2, "hals", closure=True).check_knowledge().contradicted == ["closure"]


def test_spectra_that_are_not_in_the_sample_and_amounts_of_blank_samples_get_a_note():
    matrix, amounts, bases = mixed()
    assert "unexplained" in " ".join(nmf.fit(matrix[:1], 1, "hals", known=np.roll(bases, 14, axis=1)).notes)
    matrix[5] = np.nan
    run = nmf.fit(matrix, 3, "hals", known_amounts=some(amounts, 5))
    assert run.areas().shape == (1, 3)
    assert "blank samples are not used: Sample 6" in " ".join(run.notes)
