import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from nmf_core import export, locating, naming


def test_a_component_that_moved_to_another_spectrum_takes_that_name():
    data = nmf.example("mixtures")
    settings = nmf.Settings(3, known=data.truth.bases, known_names=("a", "b", "c"), use_known="start")
    names = [component.name for component in naming.components(data, settings, data.truth.bases[[2, 0, 1]])]
    assert names == ["Component 1 (c)", "Component 2 (a)", "Component 3 (b)"]


@pytest.mark.parametrize("method", ["icm", "hals", "mu"])
def test_the_tables_head_each_sugar_with_its_own_name(real_data, method):
    data, pure = (nmf.read(real_data / "carbs" / name) for name in ("mixtures.csv", "pure_spectra.csv"))
    run = nmf.fit(data, 3, method, known=pure, use_known="start")
    header = export.bases_csv(run).decode().splitlines()[0].split(",")[1:]
    for name, basis in zip(header, run.bases, strict=True):
        assert pure.sample_names[np.argmax(pure.matrix @ basis / np.linalg.norm(pure.matrix, axis=1))] in name


@given(st.lists(st.sampled_from(["a", "b", "a #2", "a #3", "a #2 #2"]), max_size=8))
def test_names_to_choose_among_are_distinct(names):
    made = locating.distinct(names)
    assert len(set(made)) == len(names)
    assert all(new.startswith(old) for new, old in zip(made, names, strict=True))


def test_samples_keep_their_numbers_when_others_are_dropped():
    data = nmf.prepare.drop_samples(nmf.Dataset(np.ones((4, 2))), [1])
    assert locating.sample_numbers(data).tolist() == [1, 3, 4]
