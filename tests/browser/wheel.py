"""The app as users install it. A wheel is laid out differently from the checkout, so the browser tests run on one."""

import shutil
import subprocess
import sys
from functools import partial

from benchmarks import serving


def install(folder):
    """Build the wheel and install it under ``folder``. Returns a function that serves it, like ``serving.serve``."""
    quietly = partial(subprocess.run, cwd=serving.ROOT, check=True, capture_output=True)
    quietly([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder])
    site = folder / "site"
    quietly(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *folder.glob("*.whl")]
    )
    _share_compiled(site)
    command = [sys.executable, str(site / "bin" / "nmf-explorer")]

    def serve(*options, path=(), **environment):
        python_path = ":".join(map(str, [*path, site]))
        return serving.serve([*command, *options], folder, PYTHONPATH=python_path, **environment)

    serve.site = site
    serve.compile = partial(quietly, [sys.executable, "-m", "nmf_ui.engine"], cwd=site)
    return serve


def _share_compiled(site):
    """Hand the wheel the checkout's compiled code, to save a minute. numba trusts it if the sources' dates agree."""
    for own in serving.ROOT.glob("nmf_core/**/*.py"):
        shutil.copystat(own, source := site / own.relative_to(serving.ROOT))
        (cache := source.parent / "__pycache__").mkdir(exist_ok=True)
        for compiled in own.parent.glob(f"__pycache__/{own.stem}.*.nb[ic]"):
            shutil.copy(compiled, cache)
