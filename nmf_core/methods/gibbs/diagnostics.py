"""Rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021), from arviz-stats."""

from dataclasses import dataclass

import numpy as np

from nmf_core.dataset import Array

MAX_RHAT, MIN_ESS = 1.01, 400
#: A run stops only with this much to spare, since it sees some 200 entries and looks many times.
STOP_RHAT, STOP_ESS = 1.008, 450
_MOST_ESS = 1500  # that a tight tolerance asks for, since a chain keeps only 512 to 1,024 draws


@dataclass(frozen=True)
class Diagnostics:
    """R-hat (95th percentile) and ESS (5th percentile) over followed entries of the bases, and those of σ²."""

    rhat: float
    ess: float
    sigma2_rhat: float
    sigma2_ess: float

    @property
    def passed(self) -> bool:
        return max(self.rhat, self.sigma2_rhat) <= MAX_RHAT and min(self.ess, self.sigma2_ess) >= MIN_ESS

    @property
    def shortfall(self) -> float:
        """How many times longer the run must be: ESS grows, and R-hat − 1 shrinks, in step with it."""
        excess = (max(self.rhat, self.sigma2_rhat) - 1) / (STOP_RHAT - 1)
        return min(max(excess, STOP_ESS / max(min(self.ess, self.sigma2_ess), 1), 1), 1000)


def rhat(series: Array) -> Array:
    """For series of shape (entries, chains, draws). A lone chain is compared with itself, in quarters."""
    from arviz_stats.base import array_stats

    if series.shape[1] == 1:
        series = series[..., series.shape[2] % 2 :].reshape(len(series), 2, -1)
    with np.errstate(all="ignore"):
        return np.nan_to_num(array_stats.rhat(series), nan=1e6, posinf=1e6)


def ess(series: Array) -> Array:
    from arviz_stats.base import array_stats

    with np.errstate(all="ignore"):
        return np.nan_to_num(array_stats.ess(series, method="bulk"))


def measure(entries: Array, variances: Array) -> Diagnostics:
    """Diagnose basis entries (entries, chains, draws) and σ² (chains, draws)."""
    if variances.shape[1] < 8:
        return Diagnostics(np.inf, 0.0, np.inf, 0.0)
    noise = float(rhat(variances[None])[0]), float(ess(variances[None])[0])
    if not len(entries):
        return Diagnostics(*noise, *noise)
    return Diagnostics(float(np.quantile(rhat(entries), 0.95)), float(np.quantile(ess(entries), 0.05)), *noise)


def is_enough(entries: Array, variances: Array, tol: float) -> bool:
    """Whether the run may stop. Tries the entries whose chains differ most first, to fail early.

    A ``tol`` below the usual 1e-6 asks for an R-hat closer to one and more draws: over three times as many at 1e-9.
    """
    care = max(1e-6 / tol, 1) ** 0.2
    most_rhat, least_ess = 1 + (STOP_RHAT - 1) / care, min(STOP_ESS * care, _MOST_ESS)
    allowed = len(entries) // 20 - 1
    halves = np.concatenate(np.split(entries[..., entries.shape[2] % 2 :], 2, axis=2), axis=1)
    entries = entries[np.argsort(-halves.mean(axis=2).var(axis=1) / (halves.var(axis=2).mean(axis=1) + 1e-30))]
    for fails in (lambda series: rhat(series) > most_rhat, lambda series: ess(series) < least_ess):
        failures = 0
        for start in range(0, len(entries), 10):
            failures += int(fails(entries[start : start + 10]).sum())
            if failures > max(allowed, 0):
                return False
        if fails(variances[None])[0]:
            return False
    return True
