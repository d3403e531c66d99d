"""Tables that could pass for something else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nmf_core.errors import InputError
from nmf_core.readers import Ambiguous, read
from tests.core.readers.helpers import AXIS, COLUMNS, MATRIX, NAMES, ROWS, csv, text

ELEMENTS = ["Al", "Si", "Fe", "Ca", "K", "Zn", "Pb", "Cu"]
AMOUNTS = np.random.default_rng(0).uniform(0, 50, (30, 8)).round(2)


def labelled(title, first, width=8):
    return csv([[title, *ELEMENTS[:width]], *([x, *row[:width]] for x, row in zip(first, AMOUNTS, strict=True))])


@pytest.mark.parametrize(
    ("table", "where"),
    [
        (COLUMNS, np.s_[:5, :]),
        (COLUMNS, np.s_[:1, :5]),
        (COLUMNS, np.s_[-2:, :5]),
        (COLUMNS, np.s_[10:12, :]),
        (COLUMNS, np.s_[:18, 2]),
        (ROWS, np.s_[0, :18]),
        (ROWS, np.s_[-1, :18]),
        (ROWS, np.s_[2:4, :]),
    ],
)
def test_saturated_cells_are_missing_or_named(table, where):
    cells, expected = np.array(table, object), np.array(table, object)[1:, 1:].astype(float)
    cells[1:, 1:][where], expected[where] = "OVRFLW", np.nan
    data = read(csv(cells))
    assert_array_equal(data.matrix, expected if table is ROWS else expected.T)
    assert data.sample_names == NAMES
    cells[1:, 1:][where] = "HIGH"
    with pytest.raises(InputError, match="holds 'HIGH'"):
        read(csv(cells))


@pytest.mark.parametrize("table", [COLUMNS, ROWS])
def test_a_row_of_units_is_no_damage(table):
    units = ["Unit", *["AU"] * (len(table[0]) - 1)]
    assert_array_equal(read(csv([table[0], units, *table[1:]])).matrix, MATRIX)


@pytest.mark.parametrize("axis", [np.tile(AXIS[:8], 3), np.roll(AXIS, 12), np.r_[AXIS[:12], AXIS[:11:-1] - 40]])
@pytest.mark.parametrize("first", [[], ["", *NAMES], ["Sample", *NAMES], ["", *range(6)]])
def test_a_header_of_joined_ranges_is_the_axis(axis, first):
    data = read(csv([*first[i : i + 1], *row] for i, row in enumerate([axis, *MATRIX])))
    assert_array_equal(data.matrix, MATRIX)
    assert_array_equal(data.axis, axis)


def test_a_shuffled_header_is_no_sample():
    assert_array_equal(read(csv([["", *np.random.default_rng(0).permutation(AXIS)], *ROWS[1:]])).matrix, MATRIX)


@pytest.mark.parametrize("title", ["Sample", "ID", "Site", "SampleID"])
@pytest.mark.parametrize("ids", [range(1, 31), range(101, 131), 1001 + np.arange(30) * 7 % 30])
@pytest.mark.parametrize("width", [3, 8])
def test_identified_samples_are_rows(title, ids, width):
    data = read(labelled(title, ids, width))
    assert_array_equal(data.matrix, AMOUNTS[:, :width])
    assert data.labels == {title: list(ids)}


def test_a_count_beside_rough_values_is_asked_about():
    with pytest.raises(Ambiguous, match="only counts"):
        read(labelled("", range(30)))
    assert_array_equal(read(labelled("", range(30)), orientation="rows").matrix, AMOUNTS)


@pytest.mark.parametrize(
    ("title", "axis"),
    [("Channel", range(30)), ("", range(400, 430)), ("Sample", range(400, 460, 2))],
)
def test_noisy_spectra_with_an_axis_are_columns(title, axis):
    assert_array_equal(read(labelled(title, axis)).matrix, AMOUNTS.T)


@pytest.mark.parametrize("unit", ["%", " AU"])
@pytest.mark.parametrize("table", [COLUMNS, ROWS, [row[:2] for row in COLUMNS]])
def test_values_with_a_unit_are_named(table, unit):
    with pytest.raises(InputError, match=f"holds '[0-9.]+{unit}'"):
        read(csv([table[0], *([row[0], *(f"{value}{unit}" for value in row[1:])] for row in table[1:])]))


def test_files_of_one_name_keep_their_folders(tmp_path):
    paths = [tmp_path / day / "a.csv" for day in ("day1", "day2")]
    for path, row in zip(paths, MATRIX, strict=False):
        path.parent.mkdir()
        path.write_text(text(np.c_[AXIS, row]))
    data = read(paths)
    assert data.source["files"] == ["day1/a.csv", "day2/a.csv"]
    assert data.sample_names == ("day1/a", "day2/a")


def test_a_hole_is_not_interpolated():
    line = np.c_[AXIS, 2 * AXIS]
    data = read([csv(line, "a.csv"), csv(np.delete(line, [2, *range(8, 16)], axis=0), "b.csv")])
    line[8:16] = np.nan
    assert_allclose(data.matrix[1], line[:, 1])


def test_summaries_are_passed_over_or_noted():
    means = [[*row, mean] for row, mean in zip(COLUMNS, ["Mean", *MATRIX.mean(axis=0)], strict=True)]
    for table in (means, [*ROWS, ["Std. Dev.", *MATRIX.std(axis=0)]]):
        data = read(csv(table))
        assert_array_equal(data.matrix, MATRIX)
        assert "passed over" in data.notes[1].lower()
    assert "Mean" in read(csv([ROWS[0], ["Mean", *MATRIX.mean(axis=0)], *ROWS[1:]])).notes[1]


def test_the_errors_of_an_xye_file_are_no_spectrum():
    data = read(csv(np.c_[AXIS, MATRIX[0], MATRIX[0] ** 0.5], "scan.xye", separator=" "))
    assert_array_equal(data.matrix, MATRIX[:1])
    assert "errors" in data.notes[1]
