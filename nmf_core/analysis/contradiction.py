"""Whether the data agree with what the user knows: how much worse the best fit is with it than without."""

from dataclasses import dataclass

import numpy as np

from nmf_core.analysis.ambiguity.plane import plane_of
from nmf_core.analysis.result import Result
from nmf_core.methods.informed import in_gauge
from nmf_core.model.knowledge import KINDS, Knowledge
from nmf_core.words import listing

_STEPS = 80  # of each refit, which starts from the run's own factors
#: A rise in the misfit, over what noise would give, from which it counts if it is ``_VISIBLE``, and from which it
#: counts however small, as one wrong assay among hundreds of samples is.
_SIGNIFICANT, _GLARING = 3.0, 30.0
_GROSS = 0.4  # of the residual: no error of the model excuses that
_VISIBLE = 0.1  # of the residual. Real totals and assays drift, so knowledge that is right costs a few percent.


@dataclass(frozen=True)
class KnowledgeCheck:
    """
    Attributes:
        rise: by what share the knowledge raises the residual's root mean square.
        contradicted: the names of the options that the data contradict.
    """

    rise: float
    contradicted: list[str]

    def __str__(self) -> str:
        by = f"{1 + self.rise:,.1f} times as large" if self.rise >= 1 else f"{self.rise:.1%} larger"
        if not self.contradicted:
            return f"The data do not contradict what you know, which makes the residual {by}."
        what = listing([KINDS[kind] for kind in self.contradicted])
        return f"The data contradict {what}. That makes the residual {by}, and the fit and its bands still assume it."


def check_knowledge(result: Result) -> KnowledgeCheck | None:
    """None if nothing is known of the amounts."""
    knowledge, problem = result.model.knowledge, result.problem
    if not knowledge.kinds:
        return None

    def misfit(known: Knowledge) -> float:
        own = problem.knowing(known)
        return problem.error(*result.refit("minvol", _STEPS, in_gauge(own, *result.working), own, volume=0.0))

    rank, samples, exact = len(result.bases), len(problem.samples), 1e-8 * problem.grid.energy
    bound = min(misfit(knowledge), problem.error(*result.working))
    free = max(min(misfit(Knowledge()), bound), exact)
    excess, rise = max(bound - free, 0), max(np.sqrt(bound / free) - 1, 0)
    fixed = {  # about how many weights each kind takes out of noise's hands
        "closure": samples,
        "unimodal": rank * samples / 2,
        "known_amounts": 0 if knowledge.amounts is None else int((~np.isnan(knowledge.amounts)).sum()),
        "purity": rank * rank,
    }
    plane = plane_of(result, np.arange(rank))
    expected = free / plane.spare * plane.hidden * sum(fixed[kind] for kind in knowledge.kinds)
    is_gross = rise > _GROSS and excess > _SIGNIFICANT * expected / plane.hidden
    if excess <= (_SIGNIFICANT if rise > _VISIBLE else _GLARING) * expected and not is_gross:
        return KnowledgeCheck(float(rise), [])
    blamed = [kind for kind in knowledge.kinds if misfit(knowledge.without(kind)) - free < excess / 2]
    return KnowledgeCheck(float(rise), blamed or knowledge.kinds)
