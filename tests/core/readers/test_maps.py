"""A stripe down the second column of a 3 × 5 scene, brightest at the top, stays there in every format."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter

from nmf_core import locating
from nmf_core.readers import Ambiguous, read
from tests.core.readers.helpers import AXIS, csv, envi, image, mat, mat73, saved

SCENE = np.ones((3, 5))
SCENE[:, 1] = [9, 8, 7]
CUBE = SCENE[..., None] * (1 + np.arange(24) % 7)
BANDS = CUBE.transpose(2, 0, 1).astype("f4")
BY_ROW = [(x, y) for y in range(3) for x in range(5)]
SCANS = {
    "by row": BY_ROW,
    "by column": sorted(BY_ROW),
    "snake": [(4 - x if y % 2 else x, y) for x, y in BY_ROW],
    "shuffled": np.random.default_rng(0).permutation(BY_ROW).tolist(),
}
TABLES = {
    "wide": lambda scan: [["", "", *AXIS], *([x / 2, y - 7, *CUBE[y, x]] for x, y in scan)],
    "Y first": lambda scan: [["Y (µm)", "X (µm)", *AXIS], *([y, x, *CUBE[y, x]] for x, y in scan)],
    "jitter": lambda scan: [["x", "y", *AXIS], *([x + y / 99, y - x / 99, *CUBE[y, x]] for x, y in scan)],
    "bare": lambda scan: [[x, y, *CUBE[y, x] + 0.0] for x, y in scan],
    "long": lambda scan: [[x, y, *point] for x, y in scan for point in np.c_[AXIS, CUBE[y, x]]],
    "names": lambda scan: [
        ["nm", *(f"p({x}/{y})" for x, y in scan)],
        *np.c_[AXIS, np.array([CUBE[y, x] for x, y in scan]).T],
    ],
}
FLAT = CUBE.reshape(15, 24, order="F").T
FILES = {
    "bsq": (lambda: envi(CUBE), None),
    "bil": (lambda: envi(CUBE, "bil", ">u2"), None),
    "bip": (lambda: envi(CUBE, "bip"), None),
    "npy": (lambda: saved("c.npy", np.save, np.asfortranarray(CUBE)), None),
    "npz, bands first": (lambda: saved("c.npz", np.savez, cube=BANDS, wavelength=AXIS), None),
    "npz, flat": (lambda: saved("c.npz", np.savez, X=CUBE.reshape(15, 24), height=3, width=5), None),
    "mat": (lambda: mat(cube=CUBE), None),
    "mat, flat": (lambda: mat(V=FLAT, nRow=3, nCol=5), None),
    "mat 7.3": (lambda: mat73(cube=CUBE), None),
    "mat 7.3, flat": (lambda: mat73(V=FLAT, nRow=3.0, nCol=5.0), None),
    "tiff pages": (lambda: saved("c.tif", tifffile.imwrite, BANDS), "cube"),
    "tiff bands": (lambda: saved("c.tif", tifffile.imwrite, CUBE, planarconfig="contig"), "cube"),
    "pngs": (lambda: [image(f"{i}.png", band.astype("u1")) for i, band in enumerate(BANDS)], "cube"),
}


@pytest.mark.parametrize("name", FILES)
def test_cube_formats(name):
    make, stack = FILES[name]
    data = read(make(), stack=stack)
    assert_array_equal(data.as_maps(data.matrix), BANDS)


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("table", TABLES)
def test_tables_with_positions(table, scan):
    data = read(csv(TABLES[table](SCANS[scan])))
    assert_array_equal(data.as_maps(data.matrix), BANDS)
    assert data.map_transposed == (scan == "by column")
    assert any("reordered" in note for note in data.notes) == (scan in ("snake", "shuffled"))


def test_scattered_points_are_no_map():
    data = read(csv(TABLES["wide"](BY_ROW[:-1])))
    assert (data.map_shape, data.matrix.shape) == (None, (14, 24))


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize(("across", "down"), [(1, -1), (-1, 1), (-1, -1)])
def test_the_way_up_follows_the_coordinates(across, down, by_column):
    scan = [(x, y) for y in range(3)[::down] for x in range(5)[::across]]
    scan = sorted(scan, key=lambda point: across * point[0]) if by_column else scan
    data = read(csv(TABLES["wide"](scan)))
    assert_array_equal(data.as_maps(data.matrix), BANDS)
    pixels = locating.map_coordinates(data)
    assert list(zip(pixels["Map column"], pixels["Map row"], strict=True)) == scan


PICTURES = gaussian_filter(np.random.default_rng(0).random((40, 12, 20)), (3, 1.5, 1.5))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("save", [lambda table: mat(V=table), csv])
def test_the_true_shape_gives_the_true_picture_however_the_file_runs(save, order):
    file = save(PICTURES.reshape(40, -1, order=order))
    data = read(file, map_shape=(12, 20))
    assert_array_equal(data.as_maps(data.matrix), PICTURES)
    assert_array_equal(read(file, image_shape=(12, 20)).matrix.reshape(40, 12, 20), PICTURES)
    assert read(file, map_shape=(12, 20), scan="columns").map_transposed


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(("flip", "sides"), [(None, ()), ("vertical", 1), ("horizontal", 2), ("both", (1, 2))])
def test_maps_and_images_can_be_turned(flip, sides, transpose):
    expected = np.flip(BANDS.swapaxes(1, 2) if transpose else BANDS, sides)
    data = read(csv(TABLES["wide"]([(x, 2 - y) for x, y in BY_ROW])), flip=flip, transpose=transpose)
    assert_array_equal(data.as_maps(data.matrix), expected)
    data = read(FILES["tiff pages"][0](), flip=flip, transpose=transpose)
    assert_array_equal(data.matrix.reshape(24, *data.image_shape), expected)


def test_bands_that_come_first_are_asked_about():
    cube = np.linspace(1, 2, 90)[:, None, None] * PICTURES[0]
    with pytest.raises(Ambiguous, match="which side"):
        read(mat(cube=cube))
    data = read(mat(cube=cube), stack="bands first")
    assert_array_equal(data.as_maps(data.matrix), cube)
    assert read(mat(cube=np.moveaxis(cube, 0, 2))).map_shape == (12, 20)
