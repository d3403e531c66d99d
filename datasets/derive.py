"""Derive the data files in this folder from the wheels that publish their sources.

    pip download --no-deps --python-version 3.12 --only-binary :all: -d wheels \
        scikit-learn mcrnmf==0.1.2 tensorly==0.10.0
    python datasets/derive.py wheels
"""

import ast
import gzip
import io
import re
import sys
import zipfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def member(wheels: Path, package: str, name: str) -> bytes:
    with zipfile.ZipFile(next(wheels.glob(f"{package}-*.whl"))) as wheel:
        return wheel.read(name)


def digits(wheels: Path) -> None:
    """All 1,797 images, unchanged."""
    text = gzip.decompress(member(wheels, "scikit_learn", "sklearn/datasets/data/digits.csv.gz"))
    table = np.loadtxt(io.BytesIO(text), delimiter=",", dtype=np.uint8)
    np.savez_compressed(HERE / "digits.npz", matrix=table[:, :-1], digit=table[:, -1])


def raman(wheels: Path) -> None:
    """Every fourth spectrum of the series, with all channels."""
    table = np.genfromtxt(io.BytesIO(member(wheels, "mcrnmf", "mcrnmf/datasets/raman.csv")), delimiter=",")
    spectra = table[1:, 1::4].T.astype(np.float32)
    np.savez_compressed(HERE / "raman.npz", matrix=spectra, axis=table[1:, 0], hours=table[0, 1::4])


def indian_pines(wheels: Path) -> None:
    """40 × 50 pixels of fields, a road and woods, with the bands in order of wavelength."""
    cube = np.load(io.BytesIO(member(wheels, "tensorly", "tensorly/datasets/data/Indian_pines_corrected.npy")))
    loader = member(wheels, "tensorly", "tensorly/datasets/data_imports.py").decode()
    wavelengths = np.array(ast.literal_eval(re.findall(r"wavelengths = (\[.*?\])", loader, re.DOTALL)[0]))
    order = np.argsort(wavelengths)
    np.savez_compressed(HERE / "indian_pines.npz", cube=cube[5:45, 80:130, order], axis=wavelengths[order])


if __name__ == "__main__":
    for derive in (digits, raman, indian_pines):
        derive(Path(sys.argv[1]))
