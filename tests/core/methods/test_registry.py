import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nmf_core as nmf
from tests.core.cases import data

NEW_METHOD = """
from nmf_core.methods.hals import METHOD as HALS, Hals
from nmf_core.methods.registry import Method
from nmf_core.options import Option

DAMPING = Option("damping", "Damping", 0.5, "A new option.", limits=(0.0, 1.0), panel="more", sweep=(0.1, 0.9))
METHOD = Method("damped", "Damped HALS", "for a test", 9, Hals, (DAMPING,), {"squared": HALS.rules["squared"]})
"""
CHECK = """
import nmf_core as nmf
from nmf_ui.controls import SETTINGS
from nmf_ui.state import address
assert nmf.__file__.startswith(__import__("os").getcwd())
assert SETTINGS["damping"].methods == ("damped",) and "damped" in SETTINGS["method"].options
outcome = address.follow({"data": "toy", "method": "damped", "damping": "0.9"})
assert not outcome.notices and outcome.setup.experiment.active_settings["damping"] == 0.9
assert nmf.Settings(2, "mu", damping=0.1).notes
"""


def test_one_new_file_gives_the_library_and_the_app_a_method_and_an_option(tmp_path):
    root = Path(nmf.__file__).parents[1]
    for package in ("nmf_core", "nmf_ui"):
        shutil.copytree(root / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "nmf_core" / "methods" / "damped.py").write_text(NEW_METHOD)
    subprocess.run([sys.executable, "-c", CHECK], cwd=tmp_path, check=True)


def test_an_option_of_another_method_is_noted_or_refused():
    assert nmf.fit(data(), 2, volume=3, max_iter=1).notes == [
        "volume has no effect on 'mu'; it is for the method 'minvol'."
    ]
    with pytest.raises(nmf.InputError, match="needs the method 'gibbs'"):
        nmf.fit(data(), 2, noise="sample")
    with pytest.raises(nmf.InputError, match="bases_sparsity does not go with 'gibbs'"):
        nmf.fit(data(), 2, "gibbs", bases_sparsity=0.2)


def test_a_tighter_tolerance_makes_gibbs_run_longer():
    usual, tight = (nmf.fit(nmf.example("toy"), 3, "gibbs", tol=tol) for tol in (1e-6, 1e-9))
    assert tight.converged
    assert tight.posterior().diagnostics.ess > 1400 > usual.posterior().diagnostics.ess


def test_settings_are_frozen_and_pickle():
    settings = nmf.Settings(3, "gibbs", chains=2)
    assert pickle.loads(pickle.dumps(settings)).chosen() == {"method": "gibbs", "rank": 3, "chains": 2}
    with pytest.raises(AttributeError):
        settings.rank = 4
