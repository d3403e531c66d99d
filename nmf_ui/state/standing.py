"""How far a run has come, and whether its result can be relied on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import nmf_core as nmf
from nmf_core.options import MAX_STEPS
from nmf_ui.state.experiment import Longer

_STATUSES = {"converged": "Converged", "mixing": "Still mixing", "different": "Chains disagree"}


@dataclass(frozen=True)
class Standing:
    """
    Attributes:
        status: a few words, for a table.
        verdict: the same in sentences.
        caveat: what anyone who looks at the result must be told; empty if nothing.
        longer: the limits that "Run longer" would set; None if the run is unfinished or can go no further.
        finishing: the settings with which HALS would finish a run that fell short; else empty.
        contradiction: for a finished run, what the data contradict of the user's knowledge; else empty.
    """

    status: str
    verdict: str
    caveat: str = ""
    longer: Longer | None = None
    finishing: Mapping[str, Any] = field(default_factory=dict)
    contradiction: str = ""

    @classmethod
    def of(cls, run: nmf.Run) -> Standing:
        """Judge the run. For a finished Gibbs run this works out the diagnostics, which takes a moment."""
        check = run.check_knowledge() if run.finished and run.steps else None
        return replace(cls._of_steps(run), contradiction=str(check) if check and check.contradicted else "")

    @classmethod
    def _of_steps(cls, run: nmf.Run) -> Standing:
        if not run.finished:
            caveat = f"This run is paused at step {run.steps:,}, so its result is provisional."
            return cls("Paused", "Paused.", caveat)
        reason = str(run.stop_reason)
        if not run.solver.samples:
            status = "Converged" if run.converged else "Stuck" if run.verdict else "At its step limit"
            is_doubtful = run.falls_short or len(run.dead)
            finishing = run.finishing_options if run.falls_short else {}
            return cls(
                status=status,
                verdict=reason,
                caveat=reason if is_doubtful else "",
                longer=_longer(run),
                finishing=finishing,
            )
        if not run.has_posterior:
            caveat = "This run is too short to judge, so its result is provisional."
            return cls("At its step limit", reason, caveat, _longer(run))
        post = run.posterior()
        caveats = {
            "converged": "",
            "mixing": f"This result is provisional. {post.verdict}",
            "different": f"{post.verdict} This is the one that fits best.",
        }
        wanted = 2 * post.sweeps_needed if post.status == "mixing" else 0
        return cls(_STATUSES[post.status], post.verdict, caveats[post.status], _longer(run, wanted))


def _longer(run: nmf.Run, wanted: int = 0) -> Longer | None:
    """As many steps again, or ``wanted`` more within reason. A run that stopped by itself must take them all."""
    limit = min(run.steps + min(max(run.steps, wanted, 100), 10 * run.steps + 1000), MAX_STEPS)
    return Longer(limit, limit if run.verdict else run.least) if limit > run.steps else None
