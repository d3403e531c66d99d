"""Runs set aside for comparison: their results, without the solver and its draws."""

from dataclasses import dataclass

import numpy as np

import nmf_core as nmf
from nmf_core.analysis.comparison import relative_error, sparseness
from nmf_core.dataset import Array
from nmf_ui.controls import SETTINGS

MOST_KEPT = 12


def references(data: nmf.Dataset, settings: nmf.Settings) -> Array | None:
    """What to hold the bases against: the known spectra, else the truth of generated data."""
    return settings.known if settings.known is not None else data.truth.bases if data.truth else None


@dataclass(frozen=True, eq=False)
class Kept:
    name: str
    data: nmf.Dataset
    settings: nmf.Settings
    bases: Array
    errors: Array  # the relative error at each step; for Gibbs, the first chain's
    seconds: Array
    measures: dict[str, float | None]

    @classmethod
    def of(cls, run: nmf.Run, name: str) -> "Kept":
        reference = references(run.data, run.settings)
        measures = {
            "Relative error (%)": 100 * relative_error(run.data.matrix, run.weights, run.bases),
            "Sparsity of bases": sparseness(run.bases),
            "Sparsity of weights": sparseness(run.weights.T),
            "Steps": run.steps,
            "Seconds": run.seconds,
            "Angle to reference (°)": None if reference is None else float(nmf.match(run.bases, reference)[2].mean()),
        }
        return cls(name, run.data, run.settings, run.bases, *progress_of(run, run.trace), measures)

    @property
    def nbytes(self) -> int:
        return self.bases.nbytes + self.errors.nbytes + self.seconds.nbytes

    def described(self) -> dict[str, str]:
        """The data and each setting, in words."""
        settings = self.settings
        values = {
            c.label: c.describe(v if not isinstance(v := getattr(settings, c.name), tuple) else "")
            if c.applies(settings.method)
            else "–"
            for c in SETTINGS.values()
            if c.name != "use_known"
        }
        steps = ", ".join(step["step"].replace("_", " ") for step in self.data.preparation)
        made = ", ".join(f"{name} {value}" for name, value in self.data.source.get("options", {}).items())
        known = (
            "none"
            if settings.known is None
            else f"{len(settings.known)}: {SETTINGS['use_known'].describe(settings.use_known).lower()}"
        )
        return {
            "Data": f"{self.data.name} {made}".strip(),
            "Preparation": steps or "none",
            "Known spectra": known,
        } | values


def progress_of(run: nmf.Run, trace: dict[str, Array]) -> tuple[Array, Array]:
    """‖V − WH‖ / ‖V‖ and the seconds spent, at each step of a trace: a scale that all methods share."""
    squares = trace["sigma2"] * run.problem.grid.observed if run.settings.loss == "kl" else trace["objective"]
    errors = np.sqrt(np.atleast_2d(squares)[0] / run.problem.grid.energy) / run.problem.scale
    return errors, np.interp(np.arange(1, len(errors) + 1), *np.transpose(list(run.clock)))
