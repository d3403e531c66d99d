from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from nmf_core import prepare
from nmf_core.references import prepared_like

RAW = nmf.example("mixtures", samples=6, features=101, noise=0)
STEPS = [
    {"step": "crop", "low": 0.1, "high": 0.9},
    {"step": "exclude", "low": 0.4, "high": 0.5},
    {"step": "bin_channels", "factor": 2},
    {"step": "remove_baseline"},
    {"step": "normalise"},
    {"step": "drop_samples", "indices": [3]},
]


@given(st.lists(st.sampled_from(STEPS), max_size=4, unique_by=str), st.booleans())
def test_a_sample_given_as_a_reference_comes_out_as_that_sample(steps, reversed_axis):
    data, way = prepare.apply(RAW, steps), slice(None, None, -1 if reversed_axis else 1)
    known = nmf.Dataset(RAW.matrix[:2, way], axis=RAW.axis[way])
    np.testing.assert_allclose(prepared_like(known, RAW, data).matrix, data.matrix[:2], atol=1e-12)


@pytest.mark.parametrize("with_axis", [False, True])
def test_references_on_the_prepared_channels_are_not_binned_again(with_axis):
    data = prepare.apply(RAW, STEPS[:3])
    known = nmf.Dataset(data.matrix[:2], axis=data.axis if with_axis else None)
    np.testing.assert_array_equal(prepared_like(known, RAW, data).matrix, known.matrix)


@pytest.mark.parametrize("step", STEPS[:2], ids=["ends", "hole"])
def test_nothing_is_invented_where_references_have_no_values(step):
    with pytest.raises(nmf.InputError, match="have no values at"):
        prepared_like(prepare.apply(RAW, [step]), RAW, RAW)
    with pytest.raises(nmf.InputError, match="have no values at"):
        nmf.start(RAW, 2, "hals", known=prepare.apply(nmf.Dataset(RAW.matrix[:2], axis=RAW.axis), [step]))


@pytest.mark.parametrize("as_table", [False, True])
def test_fit_lines_known_profiles_up_by_the_names_of_their_variables(as_table):
    profiles, names = np.array([[5.0, 1, 0, 2], [0, 1, 4, 1]]), ["Fe", "Zn", "Pb", "Cu"]
    data = nmf.Dataset(np.random.default_rng(0).random((12, 2)) @ profiles, feature_names=names)
    shuffled = pd.DataFrame(profiles, columns=names)[names[::-1]]
    run = nmf.fit(
        data, 2, "hals", known=shuffled if as_table else nmf.Dataset(shuffled.values, feature_names=names[::-1])
    )
    np.testing.assert_allclose(run.weights @ run.bases, data.matrix, atol=1e-6)


def test_images_are_resized_and_a_map_is_not():
    faces = nmf.example("faces")
    small = prepare.resize(faces, 10)
    np.testing.assert_allclose(
        prepared_like(replace(faces, matrix=faces.matrix[:2]), faces, small).matrix, small.matrix[:2]
    )
    cube = nmf.example("indian_pines")
    known = nmf.Dataset(cube.matrix[:2], axis=cube.axis)
    np.testing.assert_array_equal(prepared_like(known, cube, prepare.resize(cube, 10)).matrix, known.matrix)
