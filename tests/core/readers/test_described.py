"""Names, series, variables and runs are kept as the file has them."""

import os
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nmf_core as nmf
from nmf_core import locating, prepare, references
from nmf_core.readers import Ambiguous, read
from nmf_core.readers.tables.template import Template
from tests.core.readers.helpers import AXIS, COLUMNS, MATRIX, NAMES, ROWS, csv, text, upload, workbook
from tests.core.readers.test_misreads import AMOUNTS, ELEMENTS, labelled

NUMERALS = ("1.10", "1.1", "007", "1e3", "2.0", "4")
TIMES = [0, 0.5, 1, 2, 4, 8]


def in_rows(title, firsts):
    return [[title, *AXIS], *([first, *row] for first, row in zip(firsts, MATRIX, strict=True))]


@pytest.mark.parametrize("save", [csv, lambda rows: workbook(A=rows)])
@pytest.mark.parametrize("names", [NUMERALS, ("a", "a", "NA", "007", "b", "c")])
def test_names_stay_as_written(names, save):
    long = [
        ["Sample", "nm", "value"],
        *([n, x, y] for n, row in zip(names, MATRIX, strict=True) for x, y in np.c_[AXIS, row]),
    ]
    for rows in [[["nm", *names], *COLUMNS[1:]], in_rows("Name", names), long][: 2 + (names is NUMERALS)]:
        data = read(save(rows))
        assert data.sample_names == names
        assert_array_equal(data.matrix, MATRIX)


def test_amounts_find_samples_that_differ_only_as_written():
    data = read(csv([["nm", *NUMERALS], *COLUMNS[1:]]))
    amounts = nmf.read_amounts(csv([["Sample", "salt"], ["1.1", 2], ["1.10", 1], ["7", 3]]), data)
    assert_array_equal(amounts["salt"][:3], [1, 2, 3])


def test_ids_name_the_samples_and_are_no_series():
    data = read(csv(in_rows("Sample", range(101, 107))))
    assert (data.sample_names[0], locating.sample_positions(data)[1]) == ("101", None)


@pytest.mark.parametrize("names", [["0.05", "0.25", "0.5", "2", "10"], ["s1.2", "s1.9", "s1.10", "s2.1"]])
def test_files_are_in_the_order_of_their_numbers(names):
    files = [csv(np.c_[AXIS, MATRIX[0]], f"{name}.csv") for name in names[::-1]]
    assert read(files).sample_names == tuple(names)


def test_file_names_in_other_encodings(tmp_path):
    line = text(np.c_[AXIS, MATRIX[0]])
    with zipfile.ZipFile(archive := upload("a.zip", b""), "w") as packed:
        for name in ("XXXX1.csv", "XXXX2.csv"):
            packed.writestr(name, line)
    assert read(upload("a.zip", archive.getvalue().replace(b"XXXX", "µä".encode()))).sample_names == ("µä1", "µä2")
    try:
        for name in (b"gr\xf6\xdfe1.csv", b"gr\xf6\xdfe2.csv"):
            (tmp_path / os.fsdecode(name)).write_text(line)
    except OSError, UnicodeError:
        pytest.skip("this file system takes only Unicode names")
    assert "größe2" in nmf.export.weights_csv(nmf.fit(read(tmp_path), 1, max_iter=2)).decode()


@pytest.mark.parametrize(
    ("source", "title"),
    [
        (csv([["", *TIMES], *COLUMNS[1:]]), "Position in the series"),
        (csv([["nm", *(f"{t} min" for t in TIMES)], *COLUMNS[1:]]), "Time (min)"),
        (csv([COLUMNS[0], ["Temperature (°C)", *TIMES], *COLUMNS[1:]]), "Temperature (°C)"),
        (csv(in_rows("Depth [cm]", TIMES)), "Depth (cm)"),
        (csv(in_rows("min", TIMES)), "Time (min)"),
        (csv(in_rows("", TIMES)), "Position in the series"),
        (csv(in_rows("When", [f"13/01/2027 {9 + int(t)}:{int(t % 1 * 60):02}" for t in TIMES])), "Time (h)"),
        ([csv(np.c_[AXIS, row], f"run_{t}h.csv") for t, row in zip(TIMES, MATRIX, strict=True)], "Time (h)"),
    ],
)
def test_times_become_the_sample_axis(source, title):
    data = read(source)
    assert_array_equal(data.matrix, MATRIX)
    positions, label = locating.sample_positions(prepare.drop_samples(data, [1]))
    assert (positions.tolist(), label) == ([0, 1, 2, 4, 8], title)
    assert read(source, sample_axis="none").sample_axis is None
    assert locating.series_places(read(source, sample_axis="none"))[1] is None


@pytest.mark.parametrize(
    ("times", "title"),
    [(TIMES * 2, "Time, sample by sample"), ([*TIMES, *np.add(TIMES, 999)], "Time, with the gaps closed")],
)
def test_series_that_start_over_or_are_mostly_gaps_are_spaced_evenly(times, title):
    data = nmf.Dataset(np.ones((12, 3)), sample_axis=times, sample_axis_name="Time")
    places, label, ticks = locating.series_places(data)
    assert (places.tolist(), label, ticks.tolist()) == (list(range(1, 13)), title, times)


def test_known_spectra_and_errors_that_lack_a_variable_are_refused():
    raw = read(labelled("ID", range(30)))
    other = csv([["Source", "Mass", *ELEMENTS[:0:-1]], ["soil", *AMOUNTS[0]], ["salt", *AMOUNTS[1]]])
    with pytest.raises(nmf.InputError, match="Check Al"):
        references.prepared_like(read(other), raw, raw)
    with pytest.raises(nmf.InputError, match="Check Al"):
        read(labelled("ID", range(30)), errors=other)


def test_dates_that_read_two_ways_are_no_axis():
    assert read(csv(in_rows("Date", [f"01/0{i}/2027" for i in range(1, 7)]))).sample_axis is None


def test_the_user_names_the_axes_and_exports_follow():
    titles = {"axis_name": "Shift", "axis_unit": "cm-1", "sample_axis_name": "Dose", "sample_axis_unit": "Gy"}
    run = nmf.fit(read(csv(COLUMNS), sample_axis=TIMES, **titles), 1, max_iter=2)
    assert nmf.export.bases_csv(run).decode("utf-8-sig").startswith('"Shift (cm-1)"')
    assert nmf.export.weights_csv(run).decode().splitlines()[2].startswith('"ash",0.5,')


@pytest.mark.parametrize("title", ["Year", "Time", "Depth (cm)", "Month", "Distance (km)"])
def test_variables_beside_a_year_or_a_time_are_not_spectra(title):
    data = read(labelled(title, range(1990, 2020)))
    assert_array_equal(data.matrix, AMOUNTS)
    assert (data.feature_names, data.sample_axis[0], data.is_spectra) == (tuple(ELEMENTS), 1990, False)


@pytest.mark.parametrize("titles", [["PM1", "PM2.5", "PM10"], ["Mass", "Cd", "SD"], ["Y", "Zr", "Nb", "Ba", "La"]])
@pytest.mark.parametrize("years", [range(1990, 2020), [1990, 1991, 1992] * 10])
def test_variables_that_could_pass_for_something_else(titles, years):
    data = read(csv([["Year", *titles], *np.c_[years, AMOUNTS[:, : len(titles)]]]))
    assert_array_equal(data.matrix, AMOUNTS[:, : len(titles)])
    assert data.feature_names == tuple(titles)


def test_tables_of_other_variables_are_not_stacked():
    files = [csv([["Site", "Cd", other], ["a", 1, 2], ["b", 3, 4]], f"{other}.csv") for other in ("Cu", "Zn")]
    with pytest.raises(nmf.InputError, match="only one has Cu and Zn"):
        read(files)


def test_potassium_is_no_temperature():
    assert read(csv([["K", *AXIS], *np.c_[TIMES, MATRIX]]), orientation="rows").sample_axis is None


def test_smooth_columns_along_time():
    assert len(read(csv([["Time", *(f"run {i}" for i in range(6))], *COLUMNS[1:]])).matrix) == 6
    with pytest.raises(Ambiguous, match="a variable, or a trace"):
        read(csv([["Time", *NAMES], *COLUMNS[1:]]))


def test_variables_keep_their_names_through_references_preparation_and_export():
    raw = read(labelled("ID", range(30)))
    data = prepare.exclude(raw, 1, 1)
    known = references.prepared_like(read(csv([["ID", *ELEMENTS[::-1]], ["soil", *range(8)]])), raw, data)
    assert known.matrix.tolist() == [[7, 5, 4, 3, 2, 1, 0]]
    lines = nmf.export.bases_csv(nmf.fit(data, 1, max_iter=2)).decode("utf-8-sig").splitlines()
    assert [line.split(",")[0] for line in lines[:3]] == ['"Variable"', '"Al"', '"Fe"']


def test_stacked_files_keep_their_run():
    data = read([csv(in_rows("Time (s)", TIMES), name) for name in ("cold.csv", "warm.csv")])
    assert (data.labels["Run"], data.sample_axis.tolist()) == (["cold"] * 6 + ["warm"] * 6, TIMES * 2)
    assert nmf.start(data, 1, groups="Run").runs[0] == ["cold", "warm"]


def columns(**named):
    return csv([["nm", *named], *np.column_stack([AXIS, *named.values()])])


@pytest.mark.parametrize("title", ["I0", "Monitor", "Dark", "Reference", "Dark current (counts)"])
def test_a_monitor_is_no_sample_unless_asked_for(title):
    file = columns(oak=MATRIX[0], **{title: MATRIX[5]}, ash=MATRIX[1])
    assert_array_equal(read(file).matrix, MATRIX[:2])
    assert title in read(file).notes[1]
    assert_array_equal(read(file, columns=["oak", title]).matrix, MATRIX[[0, 5]])


@pytest.mark.parametrize(
    "titles", [("oak_sd", "ash_sd"), ("SD", "SD.1"), ("err oak", "err ash"), ("oak std", "ash std")]
)
def test_standard_deviations_become_errors(titles):
    file = columns(**{"oak": MATRIX[0], titles[0]: MATRIX[0] / 9, "ash": MATRIX[1], titles[1]: MATRIX[1] / 9})
    assert_array_equal(read(file).matrix, MATRIX[:2])
    assert_allclose(read(file).errors, MATRIX[:2] / 9)
    assert read(file, errors="none").errors is None


@pytest.mark.parametrize("header", ["Mean A,SD A,Mean B,SD B", "A_mean,A_SE,B_mean,B_SE", "Mean,SD,Mean,SD"])
def test_means_with_their_deviations(header):
    data = read(csv([["nm", header], *np.c_[AXIS, MATRIX[0], MATRIX[0] / 9, MATRIX[1], MATRIX[1] / 9]]))
    assert_allclose([data.matrix, 9 * data.errors], [MATRIX[:2]] * 2)


@pytest.mark.parametrize(
    "header", ["BSA,BSA SDS,SDS", "Red,White,Rose", "Ref #1,Ref #2,Unknown", "Absorbance1,Absorbance2,Absorbance3"]
)
def test_samples_with_names_like_those_stay(header):
    assert_array_equal(read(csv([["nm", header], *np.c_[AXIS, MATRIX[:3].T]])).matrix, MATRIX[:3])


def test_standards_are_samples():
    assert len(read(columns(oak=MATRIX[0], Std=MATRIX[1], **{"Std 2": MATRIX[2], "Cu std": MATRIX[3]})).matrix) == 4


def test_stages_of_one_measurement_are_asked_about():
    file = columns(**{"Dark": MATRIX[2], "Raw data": MATRIX[1], "Dark Subtracted": MATRIX[0], "Absorbance": 0 * AXIS})
    with pytest.raises(Ambiguous) as raised:
        read(file)
    assert (raised.value.option, list(raised.value.choices)) == ("columns", ["Raw data", "Dark Subtracted"])
    assert_array_equal(read(file, columns="Dark Subtracted").matrix, MATRIX[:1])


@pytest.mark.parametrize("blank", ["", 0])
def test_uncalibrated_edges_are_left_out(blank):
    edge = [[blank, *range(1, 7)]] * 2
    data = read(csv([COLUMNS[0], *edge, *COLUMNS[1:], *edge]))
    assert_array_equal(data.matrix, MATRIX)
    assert "left out: 4" in data.notes[1]


@pytest.mark.parametrize(
    ("rows", "axis"), [(ROWS, "none"), (in_rows("Sample", NAMES), "none"), (ROWS, "numbers"), (COLUMNS[1:], "numbers")]
)
def test_without_an_axis_the_header_is_still_no_spectrum(rows, axis):
    data = read(csv(rows), axis=axis)
    assert_array_equal(data.matrix, MATRIX)
    assert data.axis is None


def test_the_file_of_errors_has_overrides_of_its_own():
    errors = upload("sd.txt", "".join(f"{x}\t" + "\t".join(["1,500"] * 6) + "\n" for x in range(24)))
    bare = csv(np.c_[range(24), MATRIX.T])
    with pytest.raises(Ambiguous) as raised:
        read(bare, errors=errors, orientation="columns")
    assert (raised.value.option, "errors_decimal" in raised.value.offered) == ("errors_decimal", True)
    assert (read(bare, errors=errors, orientation="columns", errors_decimal=",").errors == 1.5).all()


CHANGES = {
    "nothing": lambda rows: rows,
    "a setting": lambda rows: [["Operator", "someone else"], *rows[1:]],
    "a drift": lambda rows: [*rows[:3], *([x + 0.5, y] for x, y in rows[3:])],
    "a gap": lambda rows: [*rows[:-1], [rows[-1][0], ""]],
    "a word": lambda rows: [*rows[:9], [rows[9][0], "oops"], *rows[10:]],
    "the columns": lambda rows: [*rows[:2], *(row[::-1] for row in rows[2:])],
    "the quantity": lambda rows: [*rows[:2], ["nm", "Transmittance"], *rows[3:]],
    "more data": lambda rows: [rows[0], rows[2], [397.5, 1], *rows[3:]],
}


@pytest.mark.parametrize("style", [{}, {"separator": ";", "decimal": ","}, {"separator": " "}])
@pytest.mark.parametrize("change", CHANGES)
def test_a_folder_reads_alike_with_and_without_a_template(change, style, monkeypatch):
    def outcome():
        try:
            data = read(files)
        except nmf.InputError as error:
            return str(error)
        return data.matrix.tobytes(), data.axis.tobytes(), data.value_name

    tables = [[["Operator", "me"], ["Lamp on"], ["nm", "Absorbance"], *np.c_[AXIS, row].tolist()] for row in MATRIX[:3]]
    files = [csv(CHANGES[change](rows) if i == 1 else rows, f"{i}.csv", **style) for i, rows in enumerate(tables)]
    made, make = [], Template.of
    monkeypatch.setattr(Template, "of", lambda *parts: made.append(make(*parts)) or made[-1])
    quick = outcome()
    assert made[0] is not None
    assert len(made) == 1 or change != "nothing"
    monkeypatch.setattr(Template, "of", lambda *parts: None)
    assert quick == outcome()
