"""Instruments' own formats give their spectra, axis, map and times, whatever the file is called."""

import sys

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nmf_core import limits
from nmf_core.errors import InputError
from nmf_core.readers import Ambiguous, read
from tests.core.readers import vendors
from tests.core.readers.helpers import AXIS, COLUMNS, MATRIX, csv, upload, zipped

CUBE = np.rint(MATRIX.reshape(2, 3, 24)).astype(int)
MAPS = {
    "wdf": vendors.wdf,
    "wip": lambda cube: vendors.witec(scan=cube),
    "Horiba": vendors.horiba,
    "dm3": vendors.dm3,
    "hspy": vendors.hspy,
    "bcf": vendors.bcf,
}
SERIES = {
    "OPUS series": (lambda: vendors.opus(absorbance=MATRIX), 2 * np.arange(6), "Time (s)"),
    "OPUS folder": (
        lambda: [vendors.opus(f"a.{i}", 3 * i, sample=0 * row, absorbance=row) for i, row in enumerate(MATRIX)],
        3 * np.arange(6),
        "Time (min)",
    ),
    "spg": (lambda: vendors.omnic(MATRIX), np.arange(6), "Time (min)"),
    "spa folder": (
        lambda: [vendors.omnic([row], f"s{i}.SPA", [i * i]) for i, row in enumerate(MATRIX)],
        np.arange(6) ** 2,
        "Time (min)",
    ),
    "wdf": (lambda: vendors.wdf(MATRIX[None]), -1.5 * np.arange(6), "Z (µm)"),
    "hspy": (lambda: vendors.hspy(MATRIX, ["Delay"]), 2 * np.arange(6), "Delay (s)"),
    "xrdml": (lambda: vendors.xrdml(MATRIX), 10 * np.arange(6), "Time (min)"),
    "old SPC": (lambda: vendors.old_spc(MATRIX), 10 + 2 * np.arange(6), "Time (min)"),
}


@pytest.mark.parametrize("kind", MAPS)
def test_maps(kind, tmp_path):
    file = MAPS[kind](CUBE)
    (path := tmp_path / file.name).write_bytes(file.getvalue())
    for source in (path, upload("renamed.txt", file.getvalue())):
        data = read(source)
        assert_array_equal(data.as_maps(data.matrix), CUBE.transpose(2, 0, 1))
        assert_allclose(data.axis, AXIS)


@pytest.mark.parametrize("kind", MAPS)
def test_the_limit_on_values_holds(kind, monkeypatch):
    file = MAPS[kind](CUBE)
    monkeypatch.setattr(limits, "MAX_ENTRIES", 100)
    with pytest.raises(InputError, match="limit is 100"):
        read(file)


@pytest.mark.parametrize("kind", SERIES)
def test_series(kind):
    make, places, title = SERIES[kind]
    data = read(make())
    assert_allclose(data.matrix, MATRIX, rtol=1e-6)
    assert_allclose(data.axis, AXIS)
    assert_allclose(data.sample_axis, places)
    assert data.sample_axis_label == title


@pytest.mark.parametrize(
    ("suffix", "write"), [("msa", vendors.emsa), ("xdi", lambda row, name: vendors.xdi(name, mutrans=row, i0=row + 9))]
)
def test_a_zip_of_single_spectra(suffix, write):
    data = read(zipped([write(row, f"s{i}.{suffix}") for i, row in enumerate(MATRIX)]))
    assert_allclose(data.matrix, MATRIX)
    assert_allclose(data.axis, AXIS)
    assert (data.sample_names[:2], data.axis_unit) == (("s0", "s1"), "eV")


def test_absorption_from_detector_readings():
    assert_allclose(read(vendors.xdi(i0=AXIS, itrans=AXIS * np.exp(-MATRIX[0]))).matrix, MATRIX[:1])


@pytest.mark.parametrize(
    ("make", "answer"),
    [
        (lambda: vendors.opus(absorbance=MATRIX[1], transmittance=MATRIX[0]), "Transmittance"),
        (lambda: vendors.witec(map=CUBE, spot=MATRIX[None, :1]), "spot"),
        (lambda: vendors.xdi(mutrans=MATRIX[1], mufluor=MATRIX[0]), "mufluor"),
    ],
)
def test_several_data_sets_are_asked_about(make, answer):
    with pytest.raises(Ambiguous) as raised:
        read(make())
    assert (raised.value.option, answer in raised.value.choices) == ("variable", True)
    assert_allclose(read(make(), variable=answer).matrix, MATRIX[:1], rtol=1e-6)


def test_a_block_that_one_file_lacks_is_not_replaced_by_another():
    files = [vendors.opus("a.0", sample=MATRIX[0], absorbance=MATRIX[1]), vendors.opus("a.1", absorbance=MATRIX[2])]
    with pytest.raises(InputError, match=r"a\.1: It holds no data set named"):
        read(files, variable="Sample Spectrum")
    with pytest.raises(InputError, match="they hold Absorbance and Sample Spectrum"):
        read([files[0], vendors.opus("background.0", sample=MATRIX[3])])


def test_files_beside_their_exports_are_not_read_twice():
    files = [vendors.omnic(MATRIX, "run.spg"), csv(COLUMNS[1:], "run.csv")]
    with pytest.raises(Ambiguous, match="several kinds"):
        read(files)
    assert [len(read(files, kind=kind).matrix) for kind in ("OMNIC", "text", "spectra")] == [6, 6, 12]


def test_a_stage_that_moves_up_is_drawn_by_its_coordinates():
    data = read(vendors.wdf(CUBE, y_step=-1))
    assert_array_equal(data.as_maps(data.matrix), CUBE[::-1].transpose(2, 0, 1))


def test_without_the_extra_it_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rsciio.msa", None)
    with pytest.raises(InputError, match="“instruments” extra"):
        read(vendors.emsa(MATRIX[0]))


def test_an_hspy_file_cannot_bring_in_other_files(tmp_path):
    with h5py.File(tmp_path / "private.h5", "w") as other:
        other["values"] = CUBE
    with h5py.File(file := vendors.hspy(CUBE), "r+") as root:
        del root["Experiments/map/data"]
        root["Experiments/map/data"] = h5py.ExternalLink(tmp_path / "private.h5", "values")
    with pytest.raises(InputError, match="refers to other files"):
        read(file)


def test_a_bcf_file_that_crashes_its_decoder_is_only_refused():
    content = vendors.bcf(CUBE).getvalue()
    pixel = b"\3\0\0\0\0\0\0\0\x18\0\x18\0"  # a line of three, and its first at X = 0
    assert pixel in content
    with pytest.raises(InputError, match="damaged"):
        read(upload("a.bcf", content.replace(pixel, b"\3\0\0\0\xff\xff\xff\x7f\x18\0\x18\0")))
    assert read(vendors.bcf(CUBE)).map_shape == (2, 3)
