"""A run's answer, frozen, as the analyses that need no draws take it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nmf_core import naming
from nmf_core.analysis.amounts import amounts
from nmf_core.dataset import Array, Dataset
from nmf_core.matching import normalised
from nmf_core.methods.informed import quick_fit
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import Factors
from nmf_core.model import Model
from nmf_core.model.problem import Problem


@dataclass(frozen=True, eq=False)
class Result:
    """
    Attributes:
        model: the run's, with any uneven σ² fixed as given errors, so that optimisers can fit it.
        fitted: the run's own problem.
        weights, bases: as the user gets them.
        dead: the components that carry no signal.
        rivals: working factors of other solutions that the run found.
    """

    data: Dataset
    settings: Settings
    model: Model
    fitted: Problem
    weights: Array
    bases: Array
    dead: Array
    rivals: list[Factors] = field(default_factory=list)
    threads: int = 1

    @cached_property
    def problem(self) -> Problem:
        return self.fitted if self.model is self.fitted.model else Problem(self.data.matrix, self.model)

    @cached_property
    def working(self) -> Factors:
        """The factors in the problem's units, with bases of unit length."""
        problem = self.problem
        return normalised(self.weights[problem.samples].T / problem.scale, self.bases[:, problem.features])

    @property
    def amounts(self) -> Array | None:
        return amounts(self.problem, self.working[0])

    @property
    def names(self) -> list[str]:
        return [component.name for component in naming.components(self.data, self.settings, self.bases)]

    def refit(
        self, method: str, steps: int, first: Factors | None = None, problem: Problem | None = None, **options: Any
    ) -> Factors:
        """Working factors with unit bases, after so many steps of an optimiser that has no penalty but its own."""
        options = {"seed": self.settings.seed} | options
        return normalised(*quick_fit(problem or self.problem, len(self.bases), method, steps, first, **options))
