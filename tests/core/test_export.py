import csv
import io
from dataclasses import replace

import arviz
import numpy as np
import pytest

import nmf_core as nmf
from nmf_core import export
from tests.core.cases import METHODS, data

NAMES = ("=1+1", "@SUM(A1)", " -2+3", 'a,"b"\nc', "<b>x</b>")


@pytest.fixture(scope="module")
def run():
    named = nmf.Dataset(
        data(5, 8), axis=np.arange(8) * -1.5, axis_name="=axis", sample_names=NAMES, labels={"+t": list(NAMES)}
    )
    return nmf.fit(named, 2, "gibbs", max_iter=300)


def rows(table):
    return list(csv.reader(io.StringIO(table.decode("utf-8-sig"), newline=""), quoting=csv.QUOTE_NONNUMERIC))


def test_tables_hold_the_exact_numbers_and_no_formula(run):
    bases, weights = rows(export.bases_csv(run)), rows(export.weights_csv(run))
    assert bases[0] == ["'=axis", "Component 1", "Component 2"]
    np.testing.assert_array_equal(bases[1:], np.c_[run.data.axis, run.bases.T])
    assert [row[0] for row in weights[1:]] == ["'=1+1", "'@SUM(A1)", "' -2+3", *NAMES[3:]]
    assert (weights[0][1], weights[1][1]) == ("'+t", "'=1+1")
    np.testing.assert_array_equal([row[2:] for row in weights[1:]], run.weights)


def test_bands_and_draws(run, tmp_path):
    post = run.posterior()
    header, *table = rows(export.bands_csv(post))
    assert header[3].startswith("Component 1 lower 95%")
    np.testing.assert_array_equal(np.array(table)[:, [3, 12]].T, [post.bases.lower[0], post.ambiguity().bases.upper[1]])
    (tmp_path / "draws.nc").write_bytes(export.draws_netcdf(post))
    draws = (tree := arviz.from_netcdf(tmp_path / "draws.nc"))["posterior"]
    assert draws["weights"].dims == ("chain", "draw", "observation", "component")
    assert arviz.extract(tree)["weights"].sizes["sample"] == post.weights.draws[..., 0, 0].size
    assert arviz.summary(tree, kind="stats", round_to="none")["mean"]["sigma2"] == pytest.approx(post.sigma2.mean)
    assert tuple(tree["constant_data"]["observation_name"].values[:2]) == NAMES[:2]
    np.testing.assert_array_equal(draws["bases"], post.bases.draws)


def test_exported_bases_read_back_as_known_spectra(tmp_path):
    fitted = nmf.fit(nmf.example("mixtures"), 3, "hals")
    (tmp_path / "bases.csv").write_bytes(export.bases_csv(fitted))
    np.testing.assert_allclose(nmf.read(tmp_path / "bases.csv").matrix, fitted.bases)


def repeat(run):
    exec(export.script(run), scope := {})
    return scope["run"]


@pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("paused", [False, True])
def test_the_script_repeats_the_run(options, paused):
    example = nmf.prepare.remove_baseline(nmf.example("mixtures", samples=12, features=40, seed=4))
    run = nmf.start(example, 3, seed=2, known=example.matrix[:1], max_iter=260, **options)
    run.advance(33) if paused else run.proceed().advance(5)
    np.testing.assert_array_equal(repeat(run).bases, run.bases)


def test_the_script_does_not_pretend_to_repeat_an_edited_matrix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("data.npy", data())
    read, example = nmf.read("data.npy", orientation="rows"), nmf.example("toy")
    assert "pip install" in export.script(nmf.fit(read, 2))
    read.matrix[3, 4] *= 1.001
    with pytest.raises(SystemExit, match="edited in Python"):
        repeat(nmf.fit(read, 2))
    run = nmf.fit(replace(example, matrix=example.matrix + 1), 2)
    assert "nmf.example" not in export.script(run)
    run.save("run.nmf")
    np.testing.assert_array_equal(repeat(run).bases, run.bases)
    run.data.matrix[0] = 1
    with pytest.raises(nmf.InputError, match="changed in place"):
        export.script(run)


def test_the_script_repeats_a_run_with_a_blank_among_its_groups():
    run = nmf.fit(nmf.example("toy"), 2, groups=np.r_[np.nan, np.arange(19) // 10], max_iter=5)
    np.testing.assert_array_equal(repeat(run).bases, run.bases)


def test_no_name_becomes_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "x'\"]); raise SystemExit #.npy"
    np.save(name, data())
    run = nmf.fit(nmf.read(name, orientation="rows"), 2)
    np.testing.assert_array_equal(repeat(run).bases, run.bases)
    source = {"files": [name], "options": {"orientation": "rows", "x=exit()#": 1}}
    assert "exit()" not in export.script(nmf.fit(replace(run.data, source=source), 2))


def test_the_script_names_the_samples_of_an_uploaded_folder_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "day1").mkdir()
    uploads = []
    for name, row in zip("abc", data(), strict=False):
        np.savetxt(path := f"day1/{name}.csv", np.c_[400:430, row], delimiter=",")
        uploads.append(upload := io.BytesIO((tmp_path / path).read_bytes()))
        upload.name = path
    run = nmf.fit(nmf.read(uploads), 2)
    assert export.weights_csv(repeat(run)) == export.weights_csv(run)
