import os
import subprocess
import sys

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nmf_core.compiled.products import add_product, link, row_products

link()


@numba.njit
def both(left, right, transposed, added, written):
    add_product(left, right, added)
    row_products(left, transposed, written)


def check(rows, inner, columns, seed):
    rng = np.random.default_rng(seed)
    left, right = rng.normal(size=(rows, inner)), rng.normal(size=(inner, columns))
    added, written = np.ones((2, rows + 1, columns + 9))  # with a margin that must stay untouched
    both(left, right, right.T.copy(), added[:rows, :columns], written[:rows, :columns])
    expected = np.zeros_like(added)
    expected[:rows, :columns] = left @ right
    np.testing.assert_allclose(added, expected + 1, atol=1e-12)
    expected[rows:], expected[:, columns:] = 1, 1
    np.testing.assert_allclose(written, expected, atol=1e-12)


@given(st.integers(1, 13), st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_products_equal_numpy(rows, inner, columns, seed):
    check(rows, inner, columns, seed)


def test_products_on_a_processor_without_wide_vectors(tmp_path):
    code = f"import runpy; check = runpy.run_path({__file__!r})['check']"
    code += "; [check(n, 3 * n, 40 - n, n) for n in range(1, 14)]"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
