import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nmf_core import prepare
from nmf_core.dataset import Dataset, Truth
from nmf_core.errors import InputError

AXIS = np.linspace(1000, 801, 200)
PEAKS = np.exp(-(((AXIS - np.array([[850], [930]])) / 4) ** 2))
BASES = PEAKS / np.linalg.norm(PEAKS, axis=1, keepdims=True)
WEIGHTS = np.random.default_rng(0).uniform(1, 2, (6, 2))
DATA = Dataset(
    WEIGHTS @ BASES,
    axis=AXIS,
    sample_names=tuple("abcdef"),
    labels={"time": [0, 1, 2, 3, 4, 5]},
    truth=Truth(BASES, WEIGHTS, 0.0),
)
MAP = replace(DATA, map_shape=(2, 3))
IMAGES = Dataset(np.arange(144.0).reshape(2, -1), image_shape=(4, 6, 3))
STEPS = [
    {"step": "crop", "low": 820.0, "high": 990.0},
    {"step": "exclude", "low": 880.0, "high": 900.0},
    {"step": "drop_samples", "indices": [1]},
    {"step": "bin_channels", "factor": 3},
    {"step": "absorbance", "percent": False},
    *({"step": "remove_baseline", "method": method} for method in prepare.BASELINES),
    *({"step": "normalise", "method": method} for method in prepare.NORMS),
    {"step": "resize", "size": 2},
]


def test_steps_are_recorded_as_json_and_leave_their_input_alone():
    before = MAP.matrix.copy()
    result = prepare.apply(MAP, STEPS)
    assert json.loads(json.dumps(result.preparation)) == STEPS
    assert result.truth is None
    assert_array_equal(MAP.matrix, before)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", STEPS, ids=str)
def test_missing_values_do_not_spread(step):
    matrix = MAP.matrix + 0.1
    matrix[0, 50] = matrix[1] = np.nan
    result = prepare.apply(replace(MAP, matrix=matrix), [step]).matrix
    assert np.isnan(result).sum() <= result.shape[1] + 1


def test_ranges_and_dropped_samples_keep_the_truth_true():
    result = prepare.drop_samples(prepare.exclude(prepare.crop(DATA, 930, 845), 860, 920), np.array([0, 4]))
    assert result.axis.tolist() == [*range(930, 920, -1), *range(859, 844, -1)]
    assert (result.sample_names, result.labels) == (tuple("bcdf"), {"time": [1, 2, 3, 5]})
    assert_allclose(result.truth.weights @ result.truth.bases, result.matrix)
    assert_allclose(np.linalg.norm(result.truth.bases, axis=1), 1)


def test_a_map_survives_dropped_samples():
    result = prepare.drop_samples(MAP, [2])
    assert result.map_shape == (2, 3)
    assert np.isnan(result.matrix).all(axis=1).tolist() == [False, False, True, False, False, False]


def test_bins_average_what_is_known_and_stop_at_gaps():
    data = Dataset(np.array([[1, 3, 5, 7, np.nan, 9]]), axis=np.array([1, 2, 3, 20, 21, 22]))
    result = prepare.bin_channels(data, 2)
    assert (result.matrix.tolist(), result.axis.tolist()) == ([[2, 5, 7, 9]], [1.5, 3, 20.5, 22])


def test_resizing_averages_areas():
    result = prepare.resize(IMAGES, 3)
    assert result.image_shape == (2, 3, 3)
    assert_allclose(result.matrix, IMAGES.matrix.reshape(2, 2, 2, 3, 2, 3).mean(axis=(2, 4)).reshape(2, -1))
    assert_allclose(prepare.resize(MAP, 2).matrix.mean(axis=0), MAP.matrix.mean(axis=0))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("method", prepare.BASELINES)
def test_baselines_leave_the_peaks(method, scale):
    slope = 0 if method == "offset" else 0.01
    data = replace(DATA, matrix=scale * (DATA.matrix - 20 + slope * AXIS))
    assert_allclose(prepare.remove_baseline(data, method).matrix / scale, DATA.matrix, atol=0.05)


def test_the_rubber_band_is_that_of_pybaselines():
    from pybaselines import Baseline

    rng = np.random.default_rng(1)
    x, rows = np.sort(rng.random(60)), rng.normal(size=(5, 60))
    result = prepare.remove_baseline(Dataset(rows, axis=x)).matrix
    assert_allclose(result, [row - Baseline(x).rubberband(row)[0] for row in rows], atol=1e-12)
    assert result.min() == 0


@pytest.mark.parametrize(("method", "norm"), [("area", 7), ("length", 5), ("max", 4)])
def test_norms(method, norm):
    result = prepare.normalise(Dataset(np.array([[3, 4], [0, 0]])), method)
    assert_allclose(result.matrix, [[3 / norm, 4 / norm], [0, 0]])


@pytest.mark.parametrize("full", [1, 100])
def test_absorbance(full):
    result = prepare.absorbance(Dataset(full * np.array([[1, 0.1, 0.01, 0]])))
    assert_allclose(result.matrix, [[0, 1, 2, np.nan]])
    assert result.preparation == ({"step": "absorbance", "percent": full == 100},)


def test_a_size_is_proposed_only_for_large_images():
    photos = Dataset(np.broadcast_to(0.0, (20, 1200 * 1800)), image_shape=(1200, 1800))
    assert [prepare.proposed_size(data) for data in (photos, IMAGES, DATA)] == [512, None, None]


@pytest.mark.parametrize(
    ("data", "step"),
    [
        (DATA, {"step": "crop", "low": 0, "high": 1}),
        (DATA, {"step": "crop", "low": "a", "high": 1}),
        (DATA, {"step": "exclude", "low": 0, "high": np.inf}),
        (DATA, {"step": "drop_samples", "indices": [6]}),
        (DATA, {"step": "drop_samples", "indices": 1}),
        (DATA, {"step": "drop_samples", "indices": range(6)}),
        (DATA, {"step": "bin_channels", "factor": 0}),
        (DATA, {"step": "resize", "size": 2}),
        (DATA, {"step": "normalise", "method": "best"}),
        (DATA, {"step": "normalise", "how": "max"}),
        (DATA, {"step": "polish"}),
        (DATA, "crop"),
        (IMAGES, {"step": "crop", "low": 0, "high": 9}),
        (IMAGES, {"step": "remove_baseline"}),
        (Dataset(np.full((2, 2), 5000)), {"step": "absorbance"}),
    ],
)
def test_bad_steps(data, step):
    with pytest.raises(InputError):
        prepare.apply(data, [step])
