"""Addresses and files for the browser tests."""

import numpy as np

import nmf_core as nmf

ENDLESS = "/fit?data=toy&method=mu&rank=3&tol=0.0&max_iter=1000000"


def write_spectra(path, names=None, matrix=None, axis=None):
    """Spectra in columns: by default twelve mixtures, from 400 nm on."""
    matrix = nmf.example("mixtures", samples=12, features=80).matrix if matrix is None else matrix
    header = ",".join(["Wavelength (nm)", *(names or (f"s{i}" for i in range(len(matrix))))])
    axis = 400 + np.arange(matrix.shape[1]) if axis is None else axis
    np.savetxt(path, np.c_[axis, matrix.T], delimiter=",", header=header, comments="")
    return path
