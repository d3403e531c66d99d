"""The generated and real problems that the benchmarks and the real-data tests share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.examples import synthetic

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

GENERATED: dict[str, Callable[..., nmf.Dataset]] = {
    "toy": synthetic.toy,
    "quiet": partial(synthetic.toy, noise=0.03),
    "peaks": synthetic.mixtures,
    "clean peaks": partial(synthetic.mixtures, noise=0.002),
    "broad": partial(synthetic.mixtures, noise=0.005, overlap=1.0),
}


def _mat(path: str, variable: str) -> Array:
    return np.asarray(loadmat(DATA / path)[variable], dtype=float)


def _csv(path: str) -> Array:
    return nmf.read(DATA / path).matrix


_REAL: dict[str, tuple[int, Callable[[], Array]]] = {
    "ORL": (25, lambda: _csv("orl_faces/orl_faces.zip")),
    "CBCL": (49, lambda: _mat("cbcl_faces/CBCL.mat", "X").T),
    "Samson": (3, lambda: _mat("samson/Samson.mat", "V").T),
    "Jasper Ridge": (4, lambda: _mat("jasper_ridge/jasperRidge2_R198.mat", "Y").T),
    "carbs": (3, lambda: _csv("carbs/mixtures.csv")),
    "HPLC": (4, lambda: _mat("formats/mcr_als_v5.mat", "MATRIX")),
    "digits": (16, lambda: nmf.example("digits").matrix),
    "faces": (16, lambda: nmf.example("faces").matrix),
}
REFERENCES: dict[str, Callable[[], Array]] = {
    "Samson": lambda: _mat("samson/Samson_GT.mat", "M").T,
    "Jasper Ridge": lambda: _mat("jasper_ridge/Jasper_GT.mat", "M").T,
    "carbs": lambda: _csv("carbs/pure_spectra.csv"),
    "HPLC": lambda: _mat("formats/mcr_als_v5.mat", "spure"),
}


def problem(name: str, seed: int = 0) -> tuple[Array, int]:
    """A matrix, samples in rows, and the rank to fit. ``seed`` picks among generated data sets."""
    if name in GENERATED:
        return GENERATED[name](seed=seed).matrix, 3
    rank, load = _REAL[name]
    return np.ascontiguousarray(load()), rank


def available(*names: str) -> list[str]:
    """Those of ``names`` that can be loaded here."""
    return [name for name in names if DATA.is_dir() or name in (*GENERATED, *nmf.EXAMPLES)]


def _three_peaks(noise: float = 0.01, weakest: float = 1.0) -> Array:
    """Three peaks of height 1 in 40 × 120, the last of them times ``weakest``."""
    rng = np.random.default_rng(0)
    bases = np.exp(-0.5 * ((np.arange(120) - np.array([[30], [60], [90]])) / 8) ** 2) * [[1], [1], [weakest]]
    return rng.uniform(size=(40, 3)) @ bases + rng.normal(0, noise, (40, 120))


#: Matrices on which a cost goes flat far above its least, each with the rank to fit.
BADLY_SCALED: dict[str, Callable[[], tuple[Array, int]]] = {
    "a constant of 1,000": lambda: (_three_peaks() + 1000, 4),
    "one sample 1,000× larger": lambda: (_three_peaks() * np.where(np.arange(40) == 7, 1e3, 1)[:, None], 3),
    "one feature 1,000,000× larger": lambda: (_three_peaks() * np.where(np.arange(120) == 35, 1e6, 1), 3),
    "one component 1,000× weaker": lambda: (_three_peaks(1e-6, 1e-3), 3),
}
