"""Real data whose amounts were measured, and how a run does against them."""

import numpy as np
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment

import nmf_core as nmf
from benchmarks.problems import DATA
from nmf_core.dataset import Array

HPLC_RUNS = np.repeat(np.arange(4), 51)


def nitrate(method: str) -> dict[str, float]:
    """13 FTIR spectra against five 1 M references, of which the second and third are nitrate and nitrite."""

    def table(*names: str) -> Array:
        return np.vstack(
            [np.loadtxt(DATA / f"ftir_nitrate/{name}.csv", delimiter=",", encoding="utf-8-sig") for name in names]
        )

    run, assays = nmf.fit(table("X_train", "X_run1"), 5, method, known=table("X_ref")), table("Y_train", "Y_run1")
    band = run.ambiguity().amounts
    lower, upper = band.lower[:, 1:3], band.upper[:, 1:3]
    rmse = np.sqrt(np.mean((run.amounts[:, 1:3] - assays) ** 2, axis=0))
    held = ((lower <= assays) & (assays <= upper)).sum()
    return {"nitrate": rmse[0], "nitrite": rmse[1], "held": held, "width": np.mean(upper - lower)}


def reaction() -> tuple[nmf.Dataset, Array]:
    """A Raman series, and its four species' fractions, which are NaN at all but six times."""
    data = nmf.read(DATA / "raman_reaction/raman.csv.gz")
    return data, np.column_stack(list(nmf.read_amounts(DATA / "raman_reaction/known_H_raman.csv", data).values()))


def against_assays(amounts: Array, assays: Array) -> tuple[float, Array]:
    """The RMSE under the best pairing of components with species, and that pairing."""
    rows = ~np.isnan(assays).any(axis=1)
    misses = ((assays[rows, :, None] - amounts[rows, None, :]) ** 2).mean(axis=0)
    pairs = linear_sum_assignment(misses)
    return float(np.sqrt(misses[pairs].mean())), pairs[1]


def closed_reaction(method: str) -> dict[str, float]:
    data, assays = reaction()
    run = nmf.fit(data, 4, method, closure=True)
    (rmse, order), band = against_assays(run.amounts, assays), run.ambiguity().amounts
    held = ((band.lower[:, order] - 0.01 <= assays) & (assays <= band.upper[:, order] + 0.01)).sum()
    return {"rmse": rmse, "held": held, "width": np.median(band.width)}


def hplc() -> tuple[Array, Array, Array]:
    """The matrix, the true profiles up to their scale, and the true spectra."""
    file = loadmat(DATA / "formats/mcr_als_v5.mat")
    return np.ascontiguousarray(file["MATRIX"]), file["cpure"][:, [2, 0, 1, 3]], file["spure"]


def against_hplc(weights: Array, bases: Array) -> tuple[float, float]:
    """The mean angle, and the worst relative error of a run's area over the first run's."""
    _, profiles, spectra = hplc()
    _, order, angles = nmf.match(bases, spectra)
    found, true = (values.reshape(4, 51, 4).sum(axis=1) for values in (weights[:, order], profiles))
    return float(angles.mean()), float(np.abs(found / found[0] / (true / true[0]) - 1).max())
