"""One sweep over both factors, under whichever likelihood the data's layout stands for."""

from nmf_core.compiled import helper
from nmf_core.compiled.calls import call, pointer_to
from nmf_core.dataset import Array
from nmf_core.methods.descent.precision import IS_SINGLE, WAS_SINGLE
from nmf_core.methods.descent.sharing import MOMENTUM, PULL
from nmf_core.methods.descent.work import Work
from nmf_core.model.layouts import Layout


@helper
def sweep(data: Layout, work: Work, pull: float, momentum: float, traces: Array) -> None:
    """Update both factors and write one row of traces. Ridges and shifts that are set apply to this sweep alone."""
    work.team.orders[PULL], work.team.orders[MOMENTUM] = pull, momentum
    work.precision[WAS_SINGLE] = work.precision[IS_SINGLE]
    call(work.team.sweep, (pointer_to((data, work)), traces))
