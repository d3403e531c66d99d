import io

import numpy as np
import openpyxl
import pytest

import nmf_core as nmf
from nmf_ui.state.sources import File

NAMED = nmf.Dataset(np.ones((3, 5)), sample_names=["Mix A", "b.txt", "007"], labels={"Time": [0.5, 1.0, 2.0]})
BARE, NAN = nmf.Dataset(np.ones((3, 5))), np.nan
WANTED = {"salt": [0.5, NAN, 2.25], "sugar": [0, NAN, NAN]}


def read(text, data=NAMED, name="amounts.csv"):
    return nmf.read_amounts(File(name, text.encode() if isinstance(text, str) else text), data)


@pytest.mark.parametrize(
    "text",
    [
        "sample,salt,sugar\nMix A,0.5,0\n007,2.25,\n",
        "Sample;salt;sugar\r\n7;2,25;NA\r\n\r\nMIX A;0,5;0\r\n;;\r\n",
        "Assays of May\n\nname\tsalt\tsugar\nmix a\t0.5\t0\nb\t\t\n007\t2.25\tn/a\n",
        "Assays, by ion chromatography\n,salt,sugar\nMix A,0.5,0\n007,2.25,\n",
        ",,,\n,sample,salt,sugar\n,Mix A,0.5,0\n,007,2.25,\n",
        "# Exported: May\n# By: LIMS, v2\nsalt,sample,remark,sugar\n0.5,Mix A,checked,0\n2.25,007,,\n",
        ",salt,sugar\n0,0.5,0\n1,,\n2,2.25,\n",
        "No,salt,sugar\n1,0.5,0\n2,,\n3,2.25,\n",
        "sample,Time,salt,sugar\n,,mM,g/L\nMix A,0.5,0.5,0\n007,2,2.25,\n",
        "salt,sugar\nmM,uM\n0.5,0\n,\n2.25,\n",
        "time,salt,sugar\n2,2.25,\n0.5,0.5,0\n",
        "salt,sugar\n0.5,0\nNA,NA\n2.25,\n",
        "salt,sugar\n0.5,0\n,\n2.25,\n",
        "salt,0.5,NA,2.25\nsugar,0,NA,NA\n",
        ",Mix A,007\nsalt,0.5,2.25\nsugar,0,\n",
        "sample,salt,sugar\nMix A,0.5,0\n007,2.25,\n".encode("utf-16"),
    ],
)
def test_tables_as_people_save_them(text):
    np.testing.assert_equal(read(text), WANTED)


def test_a_workbook_and_tables_without_names():
    book = openpyxl.Workbook()
    for row in (["Assays"], ["Sample", "salt", "sugar"], [1, 0.5, 0], [3, 2.25]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    np.testing.assert_equal(read(file.getvalue(), BARE, "A.XLSX"), WANTED)
    np.testing.assert_equal(read("1,4\n2,5\n3,6.5\n", BARE), {"column 1": [1, 2, 3], "column 2": [4, 5, 6.5]})
    np.testing.assert_equal(read("a,b\n1.5,\n,2\n3,\n", BARE), {"a": [1.5, NAN, 3], "b": [NAN, 2, NAN]})
    np.testing.assert_equal(read("a,b\n1.5,2\n,\n,\n", BARE), {"a": [1.5, NAN, NAN], "b": [2, NAN, NAN]})
    np.testing.assert_equal(read("NO,NO2\n3,1\n1,2\n2,3\n", BARE), {"NO": [3, 1, 2], "NO2": [1, 2, 3]})
    np.testing.assert_equal(read("sample,254,280\nMix A,1.5,2\n"), {"254": [1.5, NAN, NAN], "280": [2, NAN, NAN]})
    np.testing.assert_equal(read("salt\n1.5\n\n3\n", BARE), {"salt": [1.5, NAN, 3]})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sample,salt\nMix A,1\nMix C,2\n", "No sample is named “Mix C”"),
        ("sample,salt\nMix A,1\nmix a,2\n", "twice"),
        ("sample,salt\nMix A,1\nb,<LOD\n", "“<LOD” is not a number"),
        ("sample,salt\nMix A,-1\n", "negative"),
        ("sample,salt,salt\nMix A,1,2\n", "Two columns"),
        ("sample,salt\nx,1\ny,2\nz,3\n", "begin each row with a sample's name"),
        ("1.5,2\n3,4\n", "do not match the 3 samples"),
        ("1,2,3\n4,5,6\n7,8,9\n", "rows or its columns"),
        ("sample,salt\nMix A,NA\n", "no amounts"),
        ("salt\n1,5\n2,5\n3,25\n", "could mark decimals"),
        ("sample,salt\n11,1.5\n12,2\n14,3\n", "a sample's name"),
        ("", "amounts.csv"),
        (b"\x89PNG\0\0\0\0\0", "amounts.csv"),
    ],
)
def test_what_cannot_be_placed_is_refused_with_its_cause(text, words):
    with pytest.raises(nmf.InputError, match=words):
        read(text)
