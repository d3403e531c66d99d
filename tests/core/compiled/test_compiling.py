"""The cache, and running without a compiler."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import caching as numba_caching

import nmf_core as nmf
from nmf_core.compiled import caching, kernel

PACKAGE = Path(nmf.__file__).parent


@pytest.mark.parametrize(("failing", "error"), [("save", OSError(errno.ENOSPC, "Full")), ("load", EOFError())])
def test_a_full_disk_or_a_damaged_cache_only_costs_a_compilation(failing, error, monkeypatch):
    def fail(*_):
        raise error

    def double(values):
        values[0] *= 2

    monkeypatch.setattr(numba_caching.IndexDataCacheFile, "save", lambda *_: None)
    monkeypatch.setattr(numba_caching.IndexDataCacheFile, failing, fail)
    kernel(double)(values := np.ones(1))
    assert values[0] == 2


def sources(name):
    return {path.relative_to(PACKAGE).as_posix() for path in caching.sources(PACKAGE / name)}


def test_code_is_stale_only_after_an_edit_to_what_it_can_call():
    sampler, squared = sources("methods/gibbs/sampling.py"), sources("methods/descent/squared.py")
    assert {"compiled/tiles.py", "compiled/blocks.py", "model/layouts.py"} <= sampler & squared
    assert {"methods/gibbs/gaussian.py", "methods/gibbs/moves.py", "compiled/random.py"} <= sampler - squared
    assert {"methods/descent/exact.py", "methods/descent/work.py"} <= squared - sampler
    assert "methods/mu.py" not in sampler | squared | sources("methods/icm.py")


FITS = """
import sys
import numpy as np
import nmf_core as nmf

rng = np.random.default_rng(0)
x = rng.poisson(rng.exponential(3, (9, 3)) @ rng.exponential(size=(3, 12))).astype(float)
gappy = np.where(rng.uniform(size=x.shape) < 0.1, np.nan, x)
rare = rng.poisson(0.05, (40, 50))
cases = [(gappy, {}), (x, {"loss": "kl"}), (nmf.Dataset(x, errors=np.sqrt(x + 1)), {}), (x, {"closure": True})]
methods = "mu", "hals", "icm", "minvol", "gibbs"
cases = [(data, options | {"method": name}) for data, options in cases for name in methods]
cases += [(rare, {"loss": "kl"}), (x, {"method": "gibbs", "noise": "feature"})]
cases += [(x, {"method": "hals", "unimodal": True})]
runs = [nmf.start(data, 3, chains=1, init="spa", **options).advance(4) for data, options in cases]
np.save(sys.argv[1], [run.trace["objective"].ravel() for run in runs])
"""


def test_every_solver_runs_as_plain_python_with_the_same_result(tmp_path, monkeypatch):
    plain, compiled = tmp_path / "plain.npy", tmp_path / "compiled.npy"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", FITS, plain], env=environment, check=True)
    monkeypatch.setattr(sys, "argv", ["", compiled])
    exec(FITS, {})
    np.testing.assert_allclose(np.load(plain), np.load(compiled), rtol=1e-5)
