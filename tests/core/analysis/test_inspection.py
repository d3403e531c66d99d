import io

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from skimage import color
from skimage.data import immunohistochemistry

import nmf_core as nmf
from nmf_core.analysis.inspection import highest, peaks
from nmf_core.analysis.singular import singular
from nmf_core.naming import names_like

MIXTURES = nmf.example("mixtures", samples=30, features=80, noise=0.01)


def cube(values):
    return nmf.Dataset(values.reshape(-1, values.shape[2]).astype(float), map_shape=values.shape[:2])


def test_peaks_are_found_and_noise_is_not():
    x = np.arange(500)
    basis = sum(height * np.exp(-(((x - at) / 8) ** 2)) for at, height in ((60, 1), (200, 0.3), (420, 0.7)))
    np.testing.assert_allclose(peaks(basis + np.random.default_rng(0).normal(0, 0.004, 500)), [60, 200, 420], atol=1)


@given(st.lists(st.one_of(st.floats(-1, 9), st.just(np.nan)), min_size=1), st.integers(1, 12))
def test_the_highest_are_those_of_a_sort(values, most):
    assert np.array(values)[highest(np.array(values), most)].tolist() == sorted(v for v in values if v > 0)[::-1][:most]


def test_a_spoiled_sample_fits_worst():
    matrix = MIXTURES.matrix.copy()
    matrix[7] += 0.05 * np.random.default_rng(0).normal(size=80)
    matrix[3], matrix[4, :9] = np.nan, np.nan
    run = nmf.fit(matrix, 3, "hals")
    expected = np.sqrt(np.ma.masked_invalid((matrix - run.weights @ run.bases) ** 2).mean(axis=1).filled(np.nan))
    np.testing.assert_allclose(run.misfits, expected)
    assert np.nanargmax(run.misfits) == 7


@pytest.mark.parametrize("shape", [(40, 300), (2000, 30), (100, 100)])
@pytest.mark.parametrize("missing", [0, 0.05])
def test_the_noise_floor_parts_signal_from_noise(shape, missing):
    rng, counts = np.random.default_rng(0), []
    for _ in range(10):
        matrix = rng.exponential(size=(shape[0], 4)) @ rng.exponential(size=(4, shape[1])) + rng.normal(0, 0.3, shape)
        found = singular(nmf.Dataset(np.where(rng.random(shape) < missing, np.nan, matrix)))
        counts.append(found.above)
        if not missing:
            np.testing.assert_allclose(found.values[:9], np.linalg.svd(matrix, compute_uv=False)[:9], rtol=1e-6)
    assert counts.count(4) >= 8


@pytest.mark.parametrize(
    ("shape", "rank", "noise"),
    [((500, 3), 2, 0.05), ((4, 400), 3, 0), ((500, 5), 3, 0.05), ((6, 300), 4, 0.05), ((8, 300), 1, 0.05)],
)
def test_it_does_so_where_most_values_are_signal(shape, rank, noise):
    rng = np.random.default_rng(0)
    matrix = rng.exponential(size=(shape[0], rank)) @ rng.exponential(size=(rank, shape[1]))
    assert singular(nmf.Dataset(matrix + rng.normal(0, noise, shape))).above == rank


def test_names_reach_the_exports_and_the_saved_run_and_follow_their_bases():
    run = nmf.fit(MIXTURES, 3, "hals")
    run.rename(["salt", "", "=sand"])
    assert b'"Component 1 (salt)","Component 2"' in nmf.export.weights_csv(run)
    run.save(file := io.BytesIO())
    assert nmf.load(io.BytesIO(file.getvalue())).components()[2].name == "Component 3 (=sand)"
    assert names_like(run.bases[::-1], run.bases, run.settings.names) == ("=sand", "", "salt")
    assert names_like(np.eye(80)[:3], run.bases, run.settings.names) == ()


def test_a_masked_region_is_blank_in_the_exported_maps():
    data = cube(MIXTURES.matrix.reshape(5, 6, 80))
    run = nmf.fit(nmf.prepare.mask_region(data, (1, 2), (5, 3)), 3, names=["salt"])
    maps, expected = np.load(io.BytesIO(nmf.export.maps_npy(run))), run.weights.T.reshape(3, 5, 6)
    expected[:, 1:3, 3:] = np.nan
    np.testing.assert_array_equal(maps, expected)
    with tifffile.TiffFile(io.BytesIO(nmf.export.maps_tiff(run))) as stack:
        np.testing.assert_allclose(stack.asarray(), expected, rtol=1e-6)
        assert stack.imagej_metadata["Labels"][0] == "Component 1 (salt)"
    with pytest.raises(nmf.InputError, match="every sample"):
        nmf.prepare.mask_region(data, (0, 4), (0, 5))


def test_optical_density_parts_haematoxylin_from_dab():
    """scikit-image's stain vectors are Ruifrok & Johnston's, measured on other slides."""
    data = nmf.prepare.optical_density(cube(immunohistochemistry()[::3, ::3]))
    assert nmf.match(nmf.fit(data, 2, "hals", weights_sparsity=0.1).bases, color.rgb_from_hed[[0, 2]])[2].max() < 10
