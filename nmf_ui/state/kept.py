"""Runs set aside for comparison: their results, without the solver and its draws."""

from dataclasses import dataclass

import numpy as np

import nmf_core as nmf
from nmf_core.analysis.comparison import sparseness
from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_ui.state.setup import Setup
from nmf_ui.state.standing import Standing

MOST_KEPT = 12
ERROR = "Relative error (%)"


@dataclass(frozen=True, eq=False)
class Kept:
    number: int
    name: str
    setup: Setup
    standing: Standing
    bases: Array
    components: list[Component]
    errors: Array  # the relative error at each step; for Gibbs, the first chain's
    seconds: Array
    measures: dict[str, float]

    @classmethod
    def of(cls, number: int, name: str, setup: Setup, run: nmf.Run) -> Kept:
        components = run.components()
        measures = {
            ERROR: 100 * run.relative_error,
            "Sparsity of bases": sparseness(run.bases),
            "Sparsity of weights": sparseness(run.weights.T),
            "Steps": run.steps,
            "Seconds": run.seconds,
        }
        if angles := [component.reference.angle for component in components if component.reference]:
            measures["Angle to reference (°)"] = float(np.mean(angles))
        errors, seconds = progress_of(run, run.trace)
        return cls(
            number=number,
            name=name,
            setup=setup,
            standing=Standing.of(run),
            bases=run.bases,
            components=components,
            errors=errors,
            seconds=seconds,
            measures=measures,
        )

    def is_of(self, setup: Setup, run: nmf.Run) -> bool:
        """Whether this is that run as it stands. An experiment and a step count fix a result."""
        return self.setup.experiment == setup.experiment and self.measures["Steps"] == run.steps

    def holdings(self) -> dict[int, int]:
        return self.setup.holdings() | {id(self): self.bases.nbytes + self.errors.nbytes + self.seconds.nbytes}


def progress_of(run: nmf.Run, trace: dict[str, Array]) -> tuple[Array, Array]:
    """‖V − WH‖ / ‖V‖ and the seconds spent, at each step of a trace: a scale that all methods share."""
    errors = run.relative_errors(trace)
    return errors, np.interp(np.arange(1, len(errors) + 1), *np.transpose(list(run.clock)))
