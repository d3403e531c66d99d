import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmf_core.compiled.logarithm import log
from nmf_core.compiled.products import add_product, link, row_products, set_product

link()
link(is_single=True)


@numba.njit
def each(left, right, transposed, added, dotted, written):
    add_product(left, right, added)
    row_products(left, transposed, dotted)
    set_product(left, right, written)


def check(rows, inner, columns, seed, number=np.float64):
    rng, tolerance = np.random.default_rng(seed), 300 * np.finfo(number).eps
    left, right = (rng.normal(size=shape).astype(number) for shape in ((rows, inner), (inner, columns)))
    outs = [np.ones((rows + 1, columns + 17), own) for own in (float, float, number)]  # the margin must stay untouched
    outs[2][:rows, :columns] = np.nan
    each(left, right, right.T.copy(), *(out[:rows, :columns] for out in outs))
    for out, before in zip(outs, (1, 0, 0), strict=True):
        expected = np.ones(out.shape)
        expected[:rows, :columns] = before + left.astype(float) @ right
        np.testing.assert_allclose(out, expected, atol=tolerance)


@pytest.mark.parametrize("number", [np.float64, np.float32])
@given(rows=st.integers(1, 13), inner=st.integers(1, 70), columns=st.integers(1, 140), seed=st.integers(0, 99))
def test_products_equal_numpy(rows, inner, columns, seed, number):
    check(rows, inner, columns, seed, number)


@pytest.mark.slow
def test_products_on_a_processor_without_wide_vectors(tmp_path):
    code = f"import runpy; check = runpy.run_path({__file__!r})['check']"
    code += "; [check(n, 3 * n, 40 - n, n, number) for n in range(1, 14) for number in ('f4', 'f8')]"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0


@pytest.mark.parametrize("number", [np.float64, np.float32])
def test_the_logarithm_has_all_its_digits(number):
    values = np.r_[np.geomspace(1e-30, 1e30, 3001), np.linspace(0.7, 1.42, 1000)].astype(number)
    found = numba.njit(lambda values: np.array([log(x) for x in values]))(values)
    assert found.dtype == number
    np.testing.assert_allclose(found, np.log(values.astype(float)), rtol=8 * np.finfo(number).eps)
