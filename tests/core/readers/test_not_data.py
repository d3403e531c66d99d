"""Text is read only when it is text, and anything else is refused by what it seems to be."""

import bz2
import gzip
import inspect
import json
import lzma
import pickle
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmf_core.errors import InputError
from nmf_core.readers import Ambiguous, read, registry
from tests.core.readers import helpers
from tests.core.readers.helpers import COLUMNS, MATRIX, csv, image, text, upload, zipped

TABLE = text(COLUMNS).encode()
PIXELS = np.zeros((4, 4), "u1")


def tar():
    member = tarfile.TarInfo("a.csv")
    member.size = len(TABLE)
    with tarfile.open(fileobj=(file := upload("a", b"")), mode="w") as archive:
        archive.addfile(member, upload("a.csv", TABLE))
    return file.getvalue()


OTHERS = [
    (lzma.compress(TABLE), "an archive"),
    (bz2.compress(TABLE), "an archive"),
    (tar(), "an archive"),
    (gzip.compress(tar()), "an archive"),
    (gzip.compress(b"RDX3\nX\n" + TABLE), "an R data file"),
    (b"%PDF-1.4\n" + TABLE, "a document"),
    (b"{\\rtf1\\ansi\n" + TABLE, "a document"),
    (b"<!DOCTYPE html>\n<pre>\n" + TABLE, "a document"),
    (b'<?xml version="1.0"?>\n<values>\n' + TABLE + b"</values>", "an XML file"),
    (json.dumps({"values": MATRIX.tolist()}, indent=1).encode(), "a JSON file"),
    (json.dumps(MATRIX.tolist(), indent=1).encode("utf-16"), "a JSON file"),
    (b"#!/bin/sh\ncat <<END\n" + TABLE, "a program"),
    (b"\x7fELF\2\1\1" + bytes(50) + TABLE, "a program"),
    (b"PEPEDataSet" + bytes(50) + TABLE, "a PerkinElmer file"),
    (pickle.dumps(MATRIX), "binary"),
    (inspect.getsource(helpers).encode(), "No table|mostly other text"),
    (b"42\n", "only one number"),
]


@pytest.mark.parametrize("name", ["data", "data.txt"])
@pytest.mark.parametrize(("content", "what"), OTHERS, ids=[what for _, what in OTHERS])
def test_other_files_are_named(content, what, name):
    with pytest.raises(InputError, match=what):
        read(upload(name, content))


@pytest.mark.parametrize(
    ("name", "above"), [("leaf.R", b""), ("a.txt", b'{"gain": "low"}\n'), ("a.txt", b"<by>me</by>\n")]
)
def test_tables_that_only_seem_to_be_something_else(name, above):
    np.testing.assert_array_equal(read(upload(name, above + TABLE)).matrix, MATRIX)


def test_the_pictures_in_a_document_are_not_read():
    with pytest.raises(InputError, match="a document"):
        read(zipped([image("word/media/1.png", PIXELS)], "report.docx"))


@given(seed=st.integers(0, 10**6), size=st.sampled_from([3, 9, 40, 300, 5000]))
def test_random_bytes_under_any_name(seed, size):
    content = np.random.default_rng(seed).bytes(size)
    for suffix in ("", *(own.suffixes[0] for own in registry.all_formats() if own.suffixes)):
        with pytest.raises(InputError):
            read(upload(f"a{suffix}", content))


@pytest.mark.parametrize("file", [csv(COLUMNS), helpers.mat(X=MATRIX), helpers.workbook(A=COLUMNS)])
@pytest.mark.parametrize("name", ["data", "data.xls", "data.spc", "data.png"])
def test_the_content_decides_and_not_the_name(file, name):
    np.testing.assert_array_equal(read(upload(name, file.getvalue())).matrix, MATRIX)


@pytest.mark.parametrize(("pictures", "tables"), [(1, 3), (3, 1)])
def test_pictures_beside_spectra_are_asked_about(pictures, tables):
    files = [image(f"{i}.png", PIXELS) for i in range(pictures)] + [csv(COLUMNS, f"{i}.csv") for i in range(tables)]
    with pytest.raises(Ambiguous) as raised:
        read(files)
    assert (raised.value.option, set(raised.value.choices)) == ("kind", {"images", "spectra"})
    assert [len(read(files, kind=kind).matrix) for kind in ("images", "spectra")] == [pictures, 6 * tables]


def test_other_files_beside_data_are_passed_over():
    data = read([csv(COLUMNS), upload("settings.json", '{"a": 1}'), upload("report.pdf", "%PDF-1.4")])
    assert data.notes[-1] == "Passed over report.pdf and settings.json."


def test_a_librarys_words_stay_out_of_the_message():
    with pytest.raises(InputError) as raised:
        read(upload("a.spa", b"Spectral Data File"))
    assert str(raised.value) == "a.spa is truncated, damaged or unreadable. Save or copy it again."
