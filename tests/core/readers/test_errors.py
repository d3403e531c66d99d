"""Errors from a second file, a sheet, an array or an .xye column."""

import numpy as np
import openpyxl
import pytest

import nmf_core as nmf
from nmf_core import read

RNG = np.random.default_rng(0)
VALUES, ERRORS, AXIS = RNG.uniform(1, 2, (3, 12)), RNG.uniform(0.1, 0.2, (3, 12)), np.arange(400.0, 412)


def rows(matrix, order=(0, 1, 2)):
    return [["Wavelength (nm)", *("abc"[i] for i in order)], *np.c_[AXIS, matrix[list(order)].T].tolist()]


def write(path, matrix, order=(0, 1, 2), separator=","):
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows(matrix, order)))
    return path


def test_a_second_file_is_lined_up_by_name_and_the_script_reads_it_again(tmp_path):
    values, errors = write(tmp_path / "v.csv", VALUES), write(tmp_path / "e.txt", ERRORS, (2, 0, 1), "\t")
    run = nmf.fit(nmf.read(values, errors=errors), 2)
    np.testing.assert_array_equal(run.data.errors, ERRORS)
    run.data.source["files"] = [str(values)]
    exec(nmf.export.script(run), scope := {})
    np.testing.assert_array_equal(scope["run"].bases, run.bases)


@pytest.mark.parametrize("name", ["Uncertainties.csv", "data_SD.csv", "a-unc.csv", "errors.csv"])
def test_two_files_together_are_a_question(tmp_path, name):
    files = [write(tmp_path / "values.csv", VALUES), write(tmp_path / name, ERRORS)]
    with pytest.raises(nmf.Ambiguous) as question:
        nmf.read(files)
    assert (question.value.option, list(question.value.choices)) == ("errors", [name, "none"])
    data = nmf.read(files, errors=name)
    assert (data.name, data.sample_names) == ("values.csv", ("a", "b", "c"))
    np.testing.assert_array_equal(data.errors, ERRORS)
    assert len(nmf.read(files, errors="none").matrix) == 6


def test_two_files_of_samples_are_no_question_but_can_be_corrected(tmp_path):
    data = nmf.read([write(tmp_path / "day1.csv", VALUES), write(tmp_path / "day2.csv", ERRORS)])
    assert (len(data.matrix), data.source["choices"]["errors"]) == (6, ["day1.csv", "day2.csv", "none"])


def test_a_second_sheet(tmp_path):
    book = openpyxl.Workbook()
    for sheet, matrix in ((book.active, VALUES), (book.create_sheet("Std dev"), ERRORS)):
        for row in rows(matrix):
            sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(nmf.Ambiguous, match="Std dev"):
        nmf.read(path)
    data = nmf.read(path, errors="Std dev")
    np.testing.assert_allclose([data.matrix, data.errors], [VALUES, ERRORS])


def test_xye_files_and_an_array(tmp_path):
    for name, values, errors in zip("abc", VALUES, ERRORS, strict=True):
        np.savetxt(tmp_path / f"{name}.xye", np.c_[AXIS, values, errors])
    np.testing.assert_allclose(nmf.read(tmp_path).errors, ERRORS)
    assert nmf.read(tmp_path, errors="none").errors is None
    np.testing.assert_array_equal(nmf.read(tmp_path, errors=2 * ERRORS).errors, 2 * ERRORS)


def test_errors_that_do_not_fit_are_named(tmp_path):
    values = write(tmp_path / "v.csv", VALUES)
    with pytest.raises(nmf.InputError, match="holds 2 × 12 errors, but the data are 3 × 12"):
        nmf.read(values, errors=write(tmp_path / "e.csv", ERRORS, (0, 1)))
    with pytest.raises(nmf.InputError, match="no file"):
        nmf.read(values, errors="absent.csv")


def test_named_columns_are_lined_up_for_errors_and_for_more_samples(tmp_path):
    def species(name, matrix, order):
        lines = [["Site", *(["Fe", "S", "Zn"][i] for i in order)]]
        lines += [[f"site {n}", *row[list(order)]] for n, row in enumerate(matrix)]
        (tmp_path / name).write_text("\n".join(",".join(map(str, line)) for line in lines))
        return tmp_path / name

    values, errors = species("v.csv", VALUES.T, (0, 1, 2)), species("e.csv", ERRORS.T, (2, 0, 1))
    np.testing.assert_array_equal(nmf.read(values, errors=errors).errors, ERRORS.T)
    np.testing.assert_array_equal(nmf.read([values, errors], errors="none").matrix, np.r_[VALUES.T, ERRORS.T])


def test_one_of_the_listed_files_is_named_by_its_path(tmp_path):
    paths = [write(tmp_path / "v.csv", VALUES), write(tmp_path / "e.csv", ERRORS)]
    np.testing.assert_array_equal(nmf.read(paths, errors=paths[1]).errors, ERRORS)


def test_a_file_of_errors_is_told_among_paths_that_can_be_listed_only_once(tmp_path):
    for name, value in (("values", 5), ("sd", 0.5)):
        (tmp_path / f"{name}.csv").write_text("nm,a,b\n" + "".join(f"{400 + i},{value},{value}\n" for i in range(9)))
    data = read(tmp_path.glob("*.csv"), errors=tmp_path / "sd.csv")
    assert (data.matrix.tolist(), data.errors.tolist()) == ([[5] * 9] * 2, [[0.5] * 9] * 2)
