"""How well known amounts are predicted when the fit is not told them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nmf_core.analysis.result import Result
from nmf_core.dataset import Array
from nmf_core.methods import informed
from nmf_core.threads import spread

_MOST_FITS = 30  # beyond so many known samples, they are left out in so many groups
_STEPS = 60  # from a start that has been turned to the other known amounts already


@dataclass(frozen=True)
class Calibration:
    """
    Attributes:
        samples: those that were left out, each in turn.
        known, predicted: (those samples, rank). NaN where nothing is known, or nothing else gives the amount a unit.
    """

    samples: Array
    known: Array
    predicted: Array

    @property
    def rmse(self) -> Array:
        """(rank,): the root mean square miss, or NaN for a component without predictions."""
        misses = self.predicted - self.known
        counts = (~np.isnan(misses)).sum(axis=0)
        return np.sqrt(np.nansum(misses**2, axis=0) / np.where(counts > 0, counts, np.nan))

    def margins(self, level: float) -> Array:
        """(rank,): how far from a prediction a band must reach to hold misses like these; 0 without any."""
        from scipy.special import stdtrit

        counts = (~np.isnan(self.predicted - self.known)).sum(axis=0)
        return np.nan_to_num(self.rmse * stdtrit(np.maximum(counts, 2), (1 + level) / 2))


def calibrate(result: Result, progress: Callable[[float], None]) -> Calibration | None:
    """None unless some amounts above zero are known. Each fit starts afresh, so nothing of the run leaks into it."""
    problem, knowledge, rank = result.problem, result.model.knowledge, len(result.bases)
    if knowledge.amounts is None or not (calibrated := knowledge.calibrated(rank)).any():
        return None
    table = knowledge.amounts
    samples = np.intersect1d(np.flatnonzero(~np.isnan(table[:, calibrated]).all(axis=1)), problem.samples)
    folds = [samples[first::_MOST_FITS] for first in range(min(len(samples), _MOST_FITS))]
    start = informed.tightest_fit(problem, rank, result.settings.seed)
    method = "minvol" if result.settings.method == "minvol" else "hals"

    def predict(fold: Array) -> Array:
        shown = table.copy()
        shown[fold] = np.nan
        blind = problem.knowing(replace(knowledge, amounts=shown))
        weights = result.refit(method, _STEPS, informed.conform(blind, *start), blind)[0]
        values = weights[:, np.searchsorted(problem.samples, fold)].T * blind.amount_scales(weights)
        return np.where(blind.model.knowledge.calibrated(rank), values, np.nan)

    predicted = np.full(table.shape, np.nan)
    for done, (fold, values) in enumerate(zip(folds, spread(predict, folds, result.threads), strict=True), 1):
        predicted[fold] = values
        progress(done / len(folds))
    return Calibration(samples, table[samples], np.where(np.isnan(table[samples]), np.nan, predicted[samples]))
