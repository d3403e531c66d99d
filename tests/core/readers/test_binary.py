import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from nmf_core.errors import InputError
from nmf_core.readers import Ambiguous, read
from tests.core.readers.helpers import AXIS, MATRIX, NAMES, envi, jcamp, mat, mat73, saved, spc, upload

NOISE = np.random.default_rng(0).random((24, 10))


def npz(**arrays):
    return saved("data.npz", np.savez_compressed, **arrays)


@pytest.mark.parametrize("save", [mat, mat73, npz])
def test_companions_tell_the_orientation(save):
    data = read(save(X=NOISE, wn=AXIS))
    assert_array_equal(data.matrix, NOISE.T)
    assert_array_equal(data.axis, AXIS)
    assert read(save(X=NOISE, group=np.arange(10) % 2)).labels == {"group": [0, 1] * 5}


@pytest.mark.parametrize("save", [mat, mat73, npz])
def test_the_variable_is_asked_for_only_among_equals(save):
    assert_array_equal(read(save(small=NOISE[:3, :3], big=MATRIX)).matrix, MATRIX)
    with pytest.raises(Ambiguous) as raised:
        read(save(a=MATRIX, b=2 * MATRIX))
    assert (raised.value.option, list(raised.value.choices)) == ("variable", ["a", "b"])
    assert_array_equal(read(save(a=MATRIX, b=2 * MATRIX), variable="b").matrix, 2 * MATRIX)
    with pytest.raises(InputError, match="Choose from a"):
        read(save(a=MATRIX), variable="b")


@pytest.mark.parametrize("compressed", [True, False])
def test_matlab_structs_cells_and_sparse_matrices(compressed):
    run = {
        "data": scipy.sparse.csc_matrix(MATRIX * (MATRIX > 1)),
        "names": np.array(NAMES, object),
        "by": "x",
    }
    data = read(saved("s.mat", scipy.io.savemat, {"run": run}, do_compression=compressed))
    assert_array_equal(data.matrix, MATRIX * (MATRIX > 1))
    assert data.sample_names == NAMES


def test_flattened_images():
    from scipy.ndimage import gaussian_filter

    images = gaussian_filter(np.random.default_rng(0).random((60, 12, 10)), (0, 1.5, 1.5))
    file = mat(X=images.reshape(60, -1, order="F").T)
    assert "image of 12 by 10" in read(file).notes[1]
    assert_array_equal(read(file, image_shape=(12, 10)).matrix.reshape(60, 12, 10), images)
    for stack in (saved("s.npy", np.save, images), mat(X=np.moveaxis(images, 0, 2))):
        data = read(stack, stack="samples")
        assert_array_equal(data.matrix.reshape(-1, *data.image_shape), images)


def test_pickles_and_complex_numbers_are_refused():
    with pytest.raises(InputError, match="never loaded"):
        read(saved("p.npy", np.save, np.array([{}, {}])))
    with pytest.raises(InputError, match="complex"):
        read(mat(z=MATRIX * 1j))


@pytest.mark.parametrize(
    "block",
    [
        jcamp(),
        jcamp("1+10+20+30+30+30+20"),
        jcamp("1A0B0C0UB0"),
        jcamp("1A0J0T%\n4C0%j0\n6B0"),
        jcamp("1,10; 2,20; 3,30\n4,30; 5,30; 6,20", form="XYPOINTS=(XY..XY)"),
    ],
)
def test_jcamp_encodings(block):
    data = read(upload("s.dx", f"##TITLE=all\n##BLOCKS=2\n{block}{jcamp(title='two')}##END=\n"))
    assert_array_equal(data.matrix, [[5, 10, 15, 15, 15, 10]] * 2)
    assert_array_equal(data.axis, [1, 2, 3, 4, 5, 6])
    assert (data.sample_names, data.axis_unit, data.value_name) == (("one", "two"), "cm-1", "Absorbance")


def test_jcamp_with_points_missing():
    with pytest.raises(InputError, match="3 points but declares 6"):
        read(upload("s.jdx", jcamp("1 10 20 30")))


@pytest.mark.parametrize("own_axes", [False, True])
def test_spc(own_axes):
    data = read(spc(own_axes=own_axes))
    assert_allclose(data.matrix, MATRIX, rtol=1e-6)
    assert_allclose(data.axis, AXIS)


@pytest.mark.parametrize(("flags", "dtype", "unit"), [(0, "<i4", 2**29), (1, "<i2", 2**13)])
def test_spc_of_scaled_integers(flags, dtype, unit):
    header = struct.pack("<BcxbIddIBB", flags, b"K", 3, 3, 10, 30, 1, 13, 4).ljust(512 + 32, b"\0")
    data = read(upload("s.spc", header + np.array([unit, -2 * unit, unit // 2], dtype).tobytes()))
    assert_array_equal(data.matrix, [[1, -2, 0.5]])
    assert data.axis_name == "Raman shift"


def test_envi_from_either_path(tmp_path):
    more = "Wavelength Units = nm\nwavelength = {\n 5, 6,\n 7}\ndata ignore value = -1\n"
    files = envi(np.arange(-1.0, 11).reshape(2, 2, 3), more=more)
    for file in files:
        (tmp_path / file.name).write_bytes(file.getvalue())
    for source in (tmp_path, tmp_path / "cube.hdr", tmp_path / "cube.img"):
        data = read(source)
        assert_array_equal(data.matrix[0], [np.nan, 0, 1])
        assert (data.axis.tolist(), data.axis_unit) == ([5, 6, 7], "nm")
    with pytest.raises(InputError, match="needs its binary"):
        read(files[0])
    with pytest.raises(InputError, match=r"cube\.img has 40 bytes"):
        read([files[0], upload("cube.img", bytes(40))])
