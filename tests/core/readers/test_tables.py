import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nmf_core.errors import InputError
from nmf_core.readers import Ambiguous, read
from nmf_core.readers.tables import delimited
from tests.core.readers.helpers import (
    AXIS,
    COLUMNS,
    LONG,
    MATRIX,
    NAMES,
    PAIRS,
    ROWS,
    csv,
    text,
    upload,
    workbook,
    zipped,
)

LAYOUTS = {"columns": COLUMNS, "rows": ROWS, "pairs": PAIRS, "long": LONG}
ABOVE = [["Run 7 of 12"], ["Integration time", 100], ["Points", 24], [""]]
BELOW = [[""], ["Lamp hours", 1520], ["End"]]


def padded(rows):
    return [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]


SAVES = {
    "plain": csv,
    "tabs": lambda rows: csv(rows, separator="\t"),
    "pipes": lambda rows: csv(rows, separator="|"),
    "spaces after commas": lambda rows: csv(rows, separator=", "),
    "decimal commas": lambda rows: csv(rows, separator=";", decimal=","),
    "quoted decimal commas": lambda rows: csv(rows, decimal=",", quote='"'),
    "trailing separators": lambda rows: csv([[*row, ""] for row in rows]),
    "leading separators": lambda rows: csv([["", *row] for row in rows]),
    "empty rows": lambda rows: csv([*rows[:4], [""], *padded([*rows[4:], [""]])]),
    "comment": lambda rows: csv([*rows[:4], ["# lamp changed"], *rows[4:]]),
    "header and footer": lambda rows: csv(ABOVE + rows + BELOW),
    "padded header and footer": lambda rows: csv(padded(ABOVE + rows + BELOW)),
    "title": lambda rows: csv(padded([["Results"], *rows])),
    "old Mac": lambda rows: upload("T.CSV", text(rows).replace("\n", "\r")),
    "UTF-16": lambda rows: upload("t.txt", text(rows, "\t").replace("\n", "\r\n").encode("utf-16")),
    "UTF-8 with a mark": lambda rows: upload("t.csv", text(rows).encode("utf-8-sig")),
    "gzip": lambda rows: upload("t.csv.gz", gzip.compress(text(rows).encode())),
    "zip": lambda rows: zipped([csv(rows), upload("README.txt", "1,2\n3,4")]),
    "xlsx": lambda rows: workbook(Data=ABOVE + rows + BELOW, About=[["Operator", "A"], ["Scans", 4]]),
}


def check(data, matrix=MATRIX):
    assert_array_equal(data.matrix, matrix)
    assert_array_equal(data.axis, AXIS)


def with_cell(rows, row, column, cell):
    rows = [list(own) for own in rows]
    rows[row][column] = cell
    return rows


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_table_reads_alike_however_it_is_saved(layout, save):
    data = read(SAVES[save](LAYOUTS[layout]))
    check(data)
    assert data.sample_names == NAMES


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    shape=st.tuples(st.integers(2, 12), st.integers(9, 30)),
    seed=st.integers(0, 999),
    scale=st.sampled_from([1e-12, 1, -1, 1e3, 1e12]),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    step=st.sampled_from([1, -1, 0.25, -7.5]),
    in_rows=st.booleans(),
    named=st.booleans(),
)
def test_generated_tables_round_trip(shape, seed, scale, style, step, in_rows, named):
    matrix = scale * np.random.default_rng(seed).random(shape)
    axis = 900 + step * np.arange(shape[1])
    rows = np.vstack([axis, matrix]).tolist()
    if named:
        rows = [[f"s{index}" if index else "shift", *row] for index, row in enumerate(rows)]
    data = read(csv(rows if in_rows else zip(*rows, strict=True), separator=style[0], decimal=style[1]))
    assert_array_equal(data.matrix, matrix)
    assert_array_equal(data.axis, axis)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_batches_join_up(layout, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH", 300)
    check(read(csv(LAYOUTS[layout], separator=";", decimal=",")))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_names_and_units_survive(encoding):
    names = ("=1+1", "<b>x</b>", "![](x)", "25 °C", "é, 2", '5" lens')
    header = '"Länge (µm)",=1+1,<b>x</b>,![](x),25 °C,"é, 2",5" lens\n'
    data = read(upload("t.csv", (header + text(COLUMNS[1:])).encode(encoding)))
    assert (data.sample_names, data.axis_name, data.axis_unit) == (names, "Länge", "µm")


def test_label_columns_are_kept_and_stated():
    rows = [["", "Brix", "Kind", *AXIS], *([i, 20.5 - i % 3, "ab"[i % 2], *r] for i, r in enumerate(MATRIX))]
    data = read(csv(rows))
    check(data)
    assert data.labels == {"Brix": [20.5, 19.5, 18.5] * 2, "Kind": ["a", "b"] * 3}
    assert data.notes[0] == "6 spectra × 24 channels, in rows; Brix and Kind kept as labels"
    assert list(read(csv(rows), leave_out=["brix"]).labels) == ["Kind"]


TIMES = [0, 0.5, 1, 2, 4, 8]
OTHER_LAYOUTS = {
    "times across": [["", *TIMES], *COLUMNS[1:]],
    "zero in the corner": [[0, *TIMES], *COLUMNS[1:]],
    "numbered samples": [["nm", 1, 2, 3, 4, 5, 6], *COLUMNS[1:]],
    "unordered numbers as names": [["", 5, 2, 9, 4, 1, 6], *COLUMNS[1:]],
    "times down": [["Time (s)", *AXIS], *([t, *r] for t, r in zip(TIMES, MATRIX, strict=True))],
    "a blank among numbered columns": [["", "blank", 1, 2, 3, 4, 5], *COLUMNS[1:]],
    "the corner names the row": [
        ["Wavelength", *AXIS],
        *([t, *r] for t, r in zip(TIMES, MATRIX, strict=True)),
    ],
    "a wavelength as a label": [
        ["", "Excitation (nm)", *AXIS],
        *([r[0], 300 + i, *r[1:]] for i, r in enumerate(ROWS[1:])),
    ],
    "dashes for units": [COLUMNS[0], ["-"] * 7, *COLUMNS[1:]],
    "row of totals": [*ROWS, ["Total", *MATRIX.sum(axis=0)]],
    "no corner cell": [AXIS.tolist(), *ROWS[1:]],
    "dressed axis": [["id", *(f"X{x}" for x in AXIS)], *ROWS[1:]],
    "axis with units": [["id", *(f"{x} nm" for x in AXIS)], *ROWS[1:]],
    "label after the channels": [[*ROWS[0], "Brix"], *([*row, 20.5] for row in ROWS[1:])],
    "a blank among numbers": [ROWS[0], *([i or "blank", *r] for i, r in enumerate(MATRIX))],
    "index before the axis": [["", *COLUMNS[0]], *([i, *row] for i, row in enumerate(COLUMNS[1:]))],
    "axis last": [[*row[1:], row[0]] for row in COLUMNS],
    "rows about the samples": [COLUMNS[0], ["Temperature", 20, 35, 25, 20, 30, 21], *COLUMNS[1:]],
    "row of means": [*COLUMNS, ["Mean", *MATRIX.mean(axis=1)]],
    "bare pairs": PAIRS[2:],
    "pairs with spacers": [[c for i in range(0, 12, 2) for c in (*row[i : i + 2], "")] for row in PAIRS],
    "long, by channel": [LONG[0], *sorted(LONG[1:], key=lambda row: row[1])],
    "one after another": [row[1:] for row in LONG[1:]],
    "blocks with titles": [line for i in range(6) for line in ([f"Scan {i}"], ["nm", "A"], *np.c_[AXIS, MATRIX[i]])],
}


@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_other_layouts(layout):
    check(read(csv(OTHER_LAYOUTS[layout])))


def test_aligned_columns_under_a_comment():
    lines = ["# Wavelength (nm) " + " ".join(NAMES), *("".join(f"{v:12.4f}" for v in r) for r in COLUMNS[1:])]
    data = read(upload("t.dat", "\n".join(lines)))
    check(data)
    assert (data.sample_names, data.axis_unit) == (NAMES, "nm")


@pytest.mark.parametrize("cell", ["", "NA", "nan", "#DIV/0!", "inf"])
@pytest.mark.parametrize("row", [1, 3, -1])
@pytest.mark.parametrize("column", [1, -1])
@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_missing_cells(layout, column, row, cell):
    expected = MATRIX.copy()
    (expected if layout == "rows" else expected.T)[row - (row > 0), column - (column > 0)] = np.nan
    check(read(csv(with_cell(LAYOUTS[layout], row, column, cell))), expected)


@pytest.mark.parametrize("row", [1, 3, -1])
@pytest.mark.parametrize(("layout", "column"), [("rows", 1), ("rows", 5), ("columns", 2), ("long", 2)])
def test_a_word_among_the_numbers_is_named(layout, column, row):
    with pytest.raises(InputError, match=rf"table.csv: Line \d+, column {column + 1} holds 'oops'"):
        read(csv(with_cell(LAYOUTS[layout], row, column, "oops")))


@pytest.mark.parametrize("cell", ["", "about 400.0"])
@pytest.mark.parametrize(("layout", "column"), [("columns", 0), ("long", 1), ("long", 0)])
def test_a_damaged_axis_or_name_is_named(layout, column, cell):
    with pytest.raises(InputError, match="Line 2"):
        read(csv(with_cell(LAYOUTS[layout], 1, column, cell)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_truncated_table_is_named(layout):
    with pytest.raises(InputError, match=r"cut\.csv.*truncated"):
        read(upload("cut.csv", text(LAYOUTS[layout])[:-32]))


@pytest.mark.parametrize(
    ("cell", "style"),
    [
        ("1,234.5", "\t."),
        ("1.234,5", ";,"),
        ("1\u00a0234,5", ";,"),
        ("1.2345D+03", ",."),
        ("１２３４．５", ",."),
        ("12345e−1", ",."),
    ],
)
def test_numbers_as_people_write_them(cell, style):
    data = read(csv(with_cell(COLUMNS, 2, 1, cell), separator=style[0], decimal=style[1]))
    assert data.matrix[0, 1] == 1234.5


@pytest.mark.parametrize(
    ("content", "option", "answers"),
    [
        ("nm\tA\n400\t1,234\n401\t2,345\n402\t1,111\n", "decimal", {",": 1.234, ".": 1234}),
        ("1,5\n1,25\n2,5\n1,75\n1,5\n", "decimal", {",": 1.5}),
        (",10,20,30\n5,1,7,2\n6,8,3,9\n7,2,6,1\n", "orientation", {"rows": 1, "columns": 1}),
    ],
)
def test_equal_readings_are_asked_about(content, option, answers):
    with pytest.raises(Ambiguous, match=f"t.csv.*Set {option}") as raised:
        read(upload("t.csv", content))
    assert raised.value.option == option
    for choice, first in answers.items():
        assert choice in raised.value.choices
        assert read(upload("t.csv", content), **{option: choice}).matrix[0, 0] == first


def test_bare_matrices():
    assert_array_equal(read(csv(MATRIX)).matrix, MATRIX)
    for header in ([], [range(6)], [[f"{10 * i} uM" for i in range(1, 7)]]):
        assert_array_equal(read(csv([*header, *MATRIX.T])).matrix, MATRIX)
    noise = np.random.default_rng(1).random((30, 8))
    data = read(csv(noise))
    assert_array_equal(data.matrix, noise)
    assert "taken as the rows" in data.notes[1]


def test_a_series_that_grows_is_not_its_own_axis():
    series = np.outer(1 - np.exp(-np.arange(1, 13) / 4), MATRIX[0])
    assert_array_equal(read(csv(series)).matrix, series)


def test_overrides():
    assert_array_equal(read(csv(MATRIX), orientation="columns").matrix, MATRIX.T)
    check(read(csv(COLUMNS), leave_out=["oak"]), MATRIX[1:])
    check(read(csv([[*row[1:], row[0]] for row in COLUMNS[1:]]), axis="column 7"))
    assert read(csv(COLUMNS[1:]), axis="none", orientation="columns").matrix.shape == (7, 24)
    data = read(csv(MATRIX.T), axis=AXIS, map_shape=(np.int64(2), 3))
    check(data)
    assert data.map_shape == (2, 3)
    check(read(csv(MATRIX.T), **json.loads(json.dumps(data.source))["options"]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_choice_offered_gives_data_or_a_message(layout):
    outcomes = set()
    for option, values in read(csv(LAYOUTS[layout])).source["choices"].items():
        for value in values:
            try:
                outcomes.add(read(csv(LAYOUTS[layout]), **{option: value}).kind)
            except InputError as error:
                outcomes.add("damaged" if "damaged" in str(error) else "spectra")
    assert outcomes == {"spectra"}


@pytest.mark.parametrize(
    "options",
    [
        {"orientation": "up"},
        {"axis": "nowhere"},
        {"axis": [1, 2]},
        {"axis": 3},
        {"leave_out": ["pine"]},
        {"map_shape": (4, 4)},
        {"map_shape": 6},
        {"size": 0},
        {"patch": 1.5},
        {"decimal": ";"},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        read(csv(COLUMNS), **options)


def test_a_file_or_a_sheet_for_each_spectrum():
    tables = {f"s{4 * i}": np.c_[AXIS, row].tolist() for i, row in enumerate(MATRIX)}
    uploads = [csv(rows, f"{name}.txt") for name, rows in tables.items()]
    for source in (uploads[::-1], workbook(**tables)):
        data = read(source)
        check(data)
        assert data.sample_names == tuple(tables)
    check(read(workbook(**tables), variable="s4"), MATRIX[1:2])


def test_different_axes_are_interpolated():
    one, other = np.c_[AXIS, 2 * AXIS], np.c_[AXIS + 6, 3 * AXIS + 18][:2:-1]
    side_by_side = [["nm", "a", "nm", "b"], *np.c_[one[:21], other], *one[21:]]
    for source in ([csv(one, "a.csv"), csv(other, "b.csv")], csv(side_by_side)):
        data = read(source)
        assert_allclose(data.matrix, np.outer([2, 3], AXIS[6:]))
        assert "interpolated" in data.notes[1]
    with pytest.raises(InputError, match="no range in common"):
        read([csv(one, "a.csv"), csv(one + 500, "b.csv")])


def test_an_axis_in_a_file_of_its_own():
    check(read([csv(MATRIX, "X.csv"), csv(AXIS[:, None], "wavenumbers.csv")]))


@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_time_column_is_no_variable_wherever_it_stands(tmp_path, place):
    values = np.random.default_rng(0).exponential(size=(14, 4))
    titles = np.insert(np.array(["Zinc", "Iron", "Lead", "Tin"], object), place, "Time (min)")
    table = np.insert(values, place, 0.5 + np.arange(14), axis=1)
    np.savetxt(path := tmp_path / "series.csv", table, delimiter=",", header=",".join(titles), comments="")
    data = read(path)
    np.testing.assert_allclose(data.matrix, values)
    assert data.sample_axis.tolist() == table[:, place].tolist()
