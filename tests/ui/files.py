"""Small files to upload."""

import io

import nmf_core as nmf

SPECTRA = nmf.example("mixtures", samples=12, features=60)
PURE = ["salt", "sugar", "sand"]


def table(matrix, names=None):
    """Spectra in columns, from 400 nm on."""
    header = ",".join(["Wavelength (nm)", *(names or (f"s{i}" for i in range(len(matrix))))])
    return "\n".join([header, *(",".join(map(str, [400 + i, *row])) for i, row in enumerate(matrix.T))]).encode()


def saved(run):
    run.save(file := io.BytesIO())
    return "run.nmf", file.getvalue()


MIXTURES = "mix.csv", table(SPECTRA.matrix)
REFERENCES = "pure.csv", table(SPECTRA.truth.bases, PURE)
