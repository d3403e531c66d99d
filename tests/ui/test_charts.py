import base64
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import nmf_core as nmf
from nmf_core.naming import Component
from nmf_ui.charts import components
from nmf_ui.charts.figure import colour, extremes
from nmf_ui.charts.mosaic import Layout


@given(st.integers(1, 20_000), st.integers(0, 99))
def test_thinned_lines_keep_their_ends_and_extremes(length, seed):
    values = np.random.default_rng(seed).normal(size=length)
    kept = extremes(values, 200)
    assert {0, length - 1, values.argmax(), values.argmin()} <= set(kept)
    assert len(kept) <= 204


@given(st.integers(1, 30), st.integers(1, 300), st.integers(1, 300), st.floats(0.5, 5))
def test_a_click_finds_its_pixel(count, height, width, aspect):
    layout = Layout.of((count, height, width), aspect)
    top, left = layout.corner(count - 1)
    assert layout.locate(left + layout.width - 1.2, top + 0.3) == (count - 1, 0, (layout.width - 1) * layout.stride)
    assert layout.locate(left, top - 1) is None


@pytest.mark.parametrize("transposed", [False, True])
def test_a_stripe_is_drawn_where_it_lies(transposed):
    scene = np.zeros((4, 7))
    scene[1] = 1
    stored = scene.T if transposed else scene
    data = nmf.Dataset(np.ones((28, 3)), map_shape=stored.shape, map_transposed=transposed)
    source = components.maps(data, stored.reshape(-1, 1))["data"][0]["source"]
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))))
    np.testing.assert_array_equal(pixels[-4:] > 0, scene > 0)


def test_a_component_keeps_its_colour_when_sorted():
    data = nmf.example("mixtures")
    lines = components.bases(data, data.truth.bases, [Component(k) for k in (2, 0, 1)])["data"]
    assert [trace["line"]["color"] for trace in lines] == [colour(2), colour(0), colour(1)]
