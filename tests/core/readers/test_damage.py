"""Damaged and oversized files give a Dataset or an InputError, soon and in little memory."""

import gzip
import struct
import time
import tracemalloc
import zlib
from contextlib import contextmanager, suppress

import numpy as np
import openpyxl
import pytest
import scipy.io
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from nmf_core import limits
from nmf_core.errors import InputError
from nmf_core.readers import Ambiguous, read
from tests.core.readers import helpers, vendors
from tests.core.readers.helpers import COLUMNS, MATRIX, csv, image, saved, upload, zipped

PIXELS = (25 * MATRIX).astype("u1")
CUBE = PIXELS.reshape(2, 3, 24) // 50
SOURCES = {
    **{name: [csv(getattr(helpers, name))] for name in ("COLUMNS", "ROWS", "PAIRS", "LONG")},
    **{kind: [image(f"a.{kind}", PIXELS)] for kind in ("png", "jpg", "tif", "pgm", "bmp", "gif", "webp")},
    "deep tif": [saved("a.tif", tifffile.imwrite, MATRIX)],
    "gz": [upload("t.csv.gz", gzip.compress(csv(COLUMNS).getvalue(), mtime=0))],
    "zip": [zipped([image("a.png", PIXELS), image("b.png", PIXELS)])],
    "xlsx": [helpers.workbook(A=COLUMNS)],
    "mat": [saved("a.mat", scipy.io.savemat, {"X": PIXELS, "s": {"n": 3, "t": "x"}})],
    "mat 7.3": [helpers.mat73(X=MATRIX)],
    "npy": [saved("a.npy", np.save, PIXELS)],
    "npz": [saved("a.npz", np.savez, X=PIXELS)],
    "spc": [helpers.spc()],
    "jcamp": [upload("a.jdx", helpers.jcamp("1A0J0T%\n4C0%j0\n6B0"))],
    "envi": helpers.envi(MATRIX.reshape(2, 3, 24)),
    **{kind: [helpers.photo(kind, np.dstack([PIXELS] * 3))] for kind in ("heic", "avif")},
    "lzw tif": [saved("a.tif", tifffile.imwrite, CUBE.astype("u2"), compression="lzw")],
    **{
        write.__name__: [write(CUBE)] for write in (vendors.wdf, vendors.horiba, vendors.dm3, vendors.hspy, vendors.bcf)
    },
    **{write.__name__: [write(MATRIX)] for write in (vendors.omnic, vendors.xrdml, vendors.old_spc)},
    "opus": [vendors.opus(absorbance=MATRIX, sample=MATRIX[0])],
    "witec": [vendors.witec(map=CUBE)],
    "emsa": [vendors.emsa(MATRIX[0])],
    "xdi": [vendors.xdi(mutrans=MATRIX[0])],
}
PLACES = st.integers(0, 200) | st.integers(0, 10_000)


@contextmanager
def capped(megabytes=64, seconds=5):
    start = time.process_time()
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
        assert time.process_time() - start < seconds
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module", autouse=True)
def _undamaged_files_read():
    """This also keeps imports out of the caps."""
    for source in SOURCES.values():
        read(source)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", SOURCES)
@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(edits=st.lists(st.tuples(PLACES, st.binary(min_size=1, max_size=3)), max_size=4), cut=st.none() | PLACES)
def test_mutated_and_truncated_files(kind, edits, cut):
    first, *others = SOURCES[kind]
    content = bytearray(first.getvalue())
    for place, new in edits:
        place %= len(content)
        content[place : place + len(new)] = new
    with pytest.MonkeyPatch.context() as patch, capped(), suppress(InputError):
        patch.setattr(limits, "MAX_ENTRIES", 1_000_000)
        assert not np.isinf(read([upload(first.name, bytes(content[:cut])), *others]).matrix).any()


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return saved("a.xlsx", book.save)


def huge_npy():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    return saved("a.npy", np.lib.format.write_array_header_1_0, header)


def huge_mat():
    packed = zlib.compress(struct.pack("<II", 14, 2**32 - 8))
    return upload("a.mat", helpers.mat().getvalue() + struct.pack("<II", 15, len(packed)) + packed)


BOMBS = {
    "xlsx": far_cell,
    "npy": huge_npy,
    "npz": lambda: zipped([huge_npy()], "a.npz"),
    "mat": huge_mat,
    "image": lambda: upload("a.pgm", b"P5 12000 12000 255\n"),
    "larger image": lambda: upload("a.pgm", b"P5 90000 90000 255\n"),
    "jcamp": lambda: upload("a.jdx", helpers.jcamp("1A0Z999999999")),
    "spc": lambda: upload("a.spc", struct.pack("<BcxbI", 0, b"K", 0, 2**31).ljust(600, b"\0")),
    "envi": lambda: helpers.envi(np.ones((1, 1, 1)), more="bands = 9999999999"),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_declared_sizes_are_refused_before_allocating(kind):
    source = BOMBS[kind]()
    with capped(), pytest.raises(InputError, match="limit"):
        read(source)


def test_archives_and_tables_beyond_the_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    monkeypatch.setattr(limits, "MAX_ENTRIES", 100)
    zeros = bytes(20_000_000)
    for source in (zipped([upload("a.csv", zeros)]), upload("a.gz", gzip.compress(zeros)), csv(COLUMNS)):
        with capped(megabytes=15), pytest.raises(InputError, match="limit"):
            read(source)


def test_sizes_are_proposed_for_too_many_pixels(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 100_000)
    photos = [image(f"{index}.jpg", np.zeros((200, 300, 3), "u1")) for index in range(3)]
    with pytest.raises(Ambiguous) as raised:
        read(photos)
    assert (raised.value.option, list(raised.value.choices)) == ("size", [128, 64, 32])
    assert read(photos, size=128).image_shape == (85, 128, 3)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "Give a file"),
        ([], "Give a file"),
        ("no/such.csv", "no file or folder"),
        (upload("a.csv", ""), "empty"),
        (upload("a.csv", "nm,a,b\n"), "No numbers"),
        (upload("a.bin", bytes(range(9)) * 99), "not a format"),
        (zipped([]), "no data files"),
        (zipped([zipped([])]), "another archive"),
    ],
)
def test_what_is_not_data(source, cause):
    with pytest.raises(InputError, match=cause):
        read(source)
