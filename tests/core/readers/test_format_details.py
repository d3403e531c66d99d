"""What JCAMP-DX, SPC, ENVI, MATLAB and TIFF files say about their numbers is heeded."""

import struct

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nmf_core.errors import InputError
from nmf_core.readers import Ambiguous, read
from tests.core.readers.helpers import AXIS, MATRIX, NAMES, envi, jcamp, mat, mat73, saved, upload
from tests.core.readers.test_images import pictures

BANDS = np.random.default_rng(0).integers(1, 200, (6, 8, 4)).astype("u2")


def difdup(values, width):
    """Lines of differences and repeats, each of which begins with the last one's final value."""

    def packed(number, letters):
        return letters[int(str(abs(number))[0]) * (-1 if number < 0 else 1) + 9] + str(abs(number))[1:]

    lines = []
    for start in range(0, len(values), width):
        steps = np.diff(values[start : start + width + 1])
        line = f"{start + 1}{packed(values[start], 'ihgfedcba@ABCDEFGHI')}"
        for run in filter(len, np.split(steps, 1 + np.flatnonzero(np.diff(steps)))):
            line += packed(run[0], "rqponmlkj%JKLMNOPQR") + " STUVWXYZs"[len(run)] * (len(run) > 1)
        lines.append(line)
    block = jcamp("\n".join(lines)).replace("LASTX=6", f"LASTX={len(values)}")
    return block.replace("NPOINTS=6", f"NPOINTS={len(values)}")


@given(st.lists(st.sampled_from([0, 0, 1, -1, 57, -503]), min_size=2, max_size=40), st.integers(1, 9))
def test_jcamp_differences_round_trip(steps, width):
    values = np.cumsum(steps)
    assert_array_equal(read(upload("a.jdx", difdup(values, width))).matrix[0], values / 2)


@pytest.mark.parametrize(
    ("body", "values"),
    [("1 A0JJ\n3 A2UB0", [10, 11, 12, 12, 12, 20]), ("1 2 ? 4 6 8 1E1", [2, np.nan, 4, 6, 8, 10])],
)
def test_jcamp_repeats_after_a_check_value_and_missing_values(body, values):
    assert_array_equal(2 * read(upload("a.jdx", jcamp(body))).matrix[0], values)


@pytest.mark.parametrize(("body", "cause"), [("1A0JJ\n3A3UB0", "check value"), ("1 1 2\n6 3 4 5 6", "should be at 3")])
def test_jcamp_checks(body, cause):
    with pytest.raises(InputError, match=cause):
        read(upload("a.jdx", jcamp(body)))


def test_jcamp_blocks_of_two_quantities_are_asked_about():
    with pytest.raises(Ambiguous, match="several data sets"):
        read(upload("a.jdx", jcamp() + jcamp().replace("ABSORBANCE", "TRANSMITTANCE")))


def peak_lists(lists, order):
    """An SPC file of mass spectra at minutes 0, 1, 4…, stored in this order, with a directory and its own labels."""
    body, places = b"", {}
    for index in order:
        places[index] = 512 + len(body)
        body += (
            struct.pack("<xb2xff4xI12x", -128, index**2, 0, len(lists[index])) + np.float32(lists[index]).T.tobytes()
        )
    head = struct.pack("<BcxbIddIBBB", 0xF4, b"K", -128, 512 + len(body), 0, 0, len(lists), 9, 0, 5)
    directory = b"".join(struct.pack("<I8x", places[index]) for index in range(len(lists)))
    return upload("a.spc", (head.ljust(218, b"\0") + b"\0Abundance").ljust(512, b"\0") + body + directory)


def test_spc_peak_lists_in_the_order_of_their_directory():
    lists = [[(18.05, 1), (28, 2), (91.1, 3)], [(27.9, 4), (44, 5), (198.2, 6)], [(43.95, 7)]]
    data = read(peak_lists(lists, [2, 0, 1]))
    assert_array_equal(data.axis, [18, 28, 44, 91, 198])
    assert_array_equal(data.matrix, [[1, 2, 0, 3, 0], [0, 4, 5, 0, 6], [0, 0, 7, 0, 0]])
    assert (data.sample_axis.tolist(), data.sample_axis_label, data.value_name) == (
        [0, 1, 4],
        "Time (min)",
        "Abundance",
    )


@pytest.mark.parametrize(
    ("more", "values", "axis"),
    [
        ("wavelength = {4, 5, 6}\nbbl = {1, 0, 1}", [10, 10], [4, 6]),
        ("wavelength = {\n; near\n4, 5,\n; far\n6}\nreflectance scale factor = 100", [0.1] * 3, [4, 5, 6]),
        (
            "band names = {4.0 nm, 5 nm, 6 nm}\ndata gain values = {1, 2, 3}\ndata offset values = {0, 0, 1}",
            [10, 20, 31],
            [4, 5, 6],
        ),
    ],
)
def test_envi_headers(more, values, axis):
    data = read(envi(np.full((2, 2, 3), 10), more=more))
    assert_allclose(data.matrix, [values] * 4)
    assert_array_equal(data.axis, axis)


def test_envi_names():
    assert read(envi(BANDS, more="band names = {Fe, Cu, Zn, Pb}\nbbl = {1, 1, 0, 1}")).feature_names == (
        "Fe",
        "Cu",
        "Pb",
    )
    more = f"file type = ENVI Spectral Library\nspectra names = {{{', '.join(NAMES)}}}"
    assert read(envi(MATRIX[..., None], more=more)).sample_names == NAMES


def with_items(add):
    """A MATLAB 7.3 file of wavelengths, and what ``add`` puts beside them."""
    with h5py.File(file := mat73(wavelength=AXIS), "r+") as root:
        add(root)
    return file


def cell(root, name, members, kind="double"):
    items = [root.create_dataset(f"#refs#/{name}{i}", data=member) for i, member in enumerate(members)]
    for item in items:
        item.attrs["MATLAB_class"] = np.bytes_(kind)
    root.create_dataset(name, data=[[item.ref] for item in items], dtype=h5py.ref_dtype)


def test_matlab_73_cells_names_and_sparse_matrices():
    def named_cells(root):
        cell(root, "spectra", MATRIX[..., None])
        cell(root, "names", [np.frombuffer(name.encode("utf-16-le"), "u2")[:, None] for name in NAMES], "char")

    def sparse(root):
        matrix = scipy.sparse.csc_array(MATRIX)
        root["X/data"], root["X/ir"], root["X/jc"] = matrix.data, matrix.indices, matrix.indptr
        root["X"].attrs["MATLAB_sparse"] = 6

    assert read(with_items(named_cells)).sample_names == NAMES
    for add in (named_cells, sparse):
        assert_array_equal(read(with_items(add)).matrix, MATRIX)


def test_the_wavelengths_never_stand_in_for_what_cannot_be_read():
    def table(root):
        root["T"] = np.arange(6)
        root["T"].attrs.update(MATLAB_class=np.bytes_("table"), MATLAB_object_decode=3)

    def complex_numbers(root):
        root["Z"] = np.ones((24, 6), [("real", "f8"), ("imag", "f8")])

    for add, cause in ((table, "T is a MATLAB table"), (complex_numbers, "Z holds complex")):
        with pytest.raises(InputError, match=cause):
            read(with_items(add))


def test_a_sheet_of_cells_is_not_replaced_by_its_wavelengths():
    with pytest.raises(InputError, match="raw is a cell array of words and numbers"):
        read(mat(raw=np.array([list(NAMES), *MATRIX.T.tolist()], object), wn=AXIS))
    assert_array_equal(read(mat(raw=MATRIX.astype(object), wn=AXIS)).matrix, MATRIX)


def test_a_vector_of_depths_goes_with_the_samples():
    data = read(mat(X=np.vstack([MATRIX] * 2), depth=np.arange(12) / 2))
    assert (data.matrix.shape, data.sample_axis_name) == ((12, 24), "depth")


def test_a_dataset_object_has_its_samples_in_rows():
    scales = np.empty((2, 2), object)
    scales[0], scales[1] = (np.arange(24.0), "Time / min"), (AXIS[:6], "Shift (cm-1)")
    fields = {"data": MATRIX.T, "axisscale": scales, "datasetversion": "6.0"}
    content = bytearray(saved("a.mat", scipy.io.savemat, {"X": fields}).getvalue())
    # As WITec does, misstate the size of the cell of axes.
    size = content.index(struct.pack("<6I", 6, 8, 1, 0, 5, 8)) - 4
    content[size] -= 8
    data = read(upload("a.mat", bytes(content)))
    assert_array_equal(data.matrix, MATRIX.T)
    assert (data.axis_label, data.sample_axis_label) == ("Shift (cm-1)", "Time (min)")


def test_the_blocks_of_a_fourth_dimension_are_asked_about():
    file = mat(C=np.stack([BANDS, 2 * BANDS], axis=3))
    with pytest.raises(Ambiguous):
        read(file)
    assert_array_equal(read(file, variable="C, block 2").matrix, 2 * BANDS.reshape(48, 4))


def tiff(values, **options):
    return saved("a.tif", tifffile.imwrite, values, **options)


@pytest.mark.parametrize("dtype", ["u1", ">u2", ">i2", ">f4"])
@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
def test_a_fourth_band_is_data_at_any_depth_and_compression(dtype, compression):
    file = tiff(BANDS.astype(dtype), photometric="rgb", extrasamples=[0], compression=compression)
    assert_array_equal(pictures(file), BANDS.transpose(2, 0, 1))


def test_a_fourth_band_that_is_marked_as_transparency_by_default_is_asked_about():
    bands = BANDS.astype("u1")
    bands[0, 0, 3] = 255
    with pytest.raises(Ambiguous, match="looks like data"):
        read(tiff(bands))
    assert_array_equal(pictures(tiff(bands), alpha=False), bands.transpose(2, 0, 1))
    assert read(tiff(bands), alpha=True).image_shape == (6, 8, 3)


@pytest.mark.parametrize(("mark", "missing"), [("-3.4028234663852886e+38", 1), ("-3.40282e+38", 1), ("nan", 0)])
def test_the_no_data_value_takes_no_zero_with_it(mark, missing):
    values = np.float32([[np.finfo("f4").min, 0], [1, 2]])
    assert np.isnan(read(tiff(values, extratags=[(42113, "s", 0, mark)])).matrix).tolist() == [[missing, 0, 0, 0]]


def test_pages_keep_their_order():
    with tifffile.TiffWriter(file := upload("a.tif", b"")) as writer:
        for index in range(6):
            writer.write(np.full((4, 4), index, "u1"), compression=[None, "zlib"][index % 2], metadata=None)
    assert read(file).matrix[:, 0].tolist() == list(range(6))


def test_what_a_tiff_says_about_its_values():
    grey, clear = BANDS[..., 0], np.dstack([BANDS[..., :3], np.eye(6, 8, dtype="u2") * 65535])
    assert_array_equal(pictures(tiff(clear))[0], np.where(np.eye(6, 8)[..., None], BANDS[..., :3], 65535))
    assert_array_equal(pictures(tiff(grey, photometric="miniswhite")), [65535 - grey])
    marked = tiff(grey, extratags=[(42113, "s", 0, str(grey[0, 0]))])
    assert_array_equal(np.isnan(pictures(marked)[0]), grey == grey[0, 0])
    colours = np.arange(768, dtype="u2").reshape(3, 256) % 251
    assert_array_equal(pictures(tiff(grey.astype("u1"), colormap=257 * colours))[0], colours.T[grey])
    inks = np.dstack([BANDS[..., :3], 0 * grey]).astype("u1")
    assert_allclose(pictures(tiff(inks, photometric="separated"))[0], 255 - inks[..., :3])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_tiffs_are_turned_as_pillow_turns_shallow_ones(orientation):
    from PIL import Image, ImageOps

    picture = Image.fromarray(BANDS[..., :3].astype("u1"))
    picture.getexif()[274] = orientation
    file = tiff(BANDS[..., :3], extratags=[(274, "H", 1, orientation)])
    assert_array_equal(pictures(file)[0], ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}])
def test_hyperstacks(options):
    stack = np.arange(5 * 2 * 48, dtype="u2").reshape(5, 2, 6, 8)
    file = tiff(stack, metadata={"axes": "TCYX"}, **options)
    assert_array_equal(pictures(file), stack.reshape(10, 6, 8))
    assert read(file).labels == {"Frame": np.repeat(range(1, 6), 2).tolist(), "Channel": [1, 2] * 5}
    assert_array_equal(pictures(file, variable="Channel 2"), stack[:, 1])
    with pytest.raises(Ambiguous):
        read(file, stack="cube")
    with pytest.raises(InputError, match="truncated"):
        read(upload("a.tif", file.getvalue()[:900]))
