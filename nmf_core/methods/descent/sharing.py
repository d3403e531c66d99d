"""How a sweep has a task done by all of the run's threads.

A layout's module has a ``sweep(job, traces)``, which one thread runs, and a ``do_part(job, desk, task, part)``,
which any may. The parts of a task are runs of one factor's columns. :mod:`nmf_core.compiled.crew` hands them out.
"""

from typing import Any

from nmf_core.compiled import helper, kernel
from nmf_core.compiled.calls import call, pointed_at, pointer_to
from nmf_core.compiled.crew import await_parts, await_task, hand_in, post, take
from nmf_core.methods.descent.precision import IS_SINGLE
from nmf_core.methods.descent.work import Work

Job = Any  # a pointer to (data, work)
#: The places of ``Team.orders``, and the columns of ``Team.sums``.
TASK, PULL, MOMENTUM = range(3)
VIOLATION, LOSS, SQUARES = range(3)


@helper
def _take_parts(job: Job) -> None:
    work = pointed_at(job)[1]
    team = work.team
    while True:
        part = take(team.board)
        if part < 0:
            return
        if work.precision[IS_SINGLE]:
            call(team.do_single, (job, work.single, int(team.orders[TASK]), part))
        else:
            call(team.do_double, (job, work.double, int(team.orders[TASK]), part))
        hand_in(team.board)


@helper
def share(job: Job, task: int, parts: int) -> None:
    team = pointed_at(job)[1].team
    team.orders[TASK] = task
    post(team.board, parts)
    _take_parts(job)
    await_parts(team.board)


@kernel
def _join(data: Any, work: Work, task: int, parts: int) -> None:
    """One kernel serves both functions below, since compiling each takes a second."""
    job = pointer_to((data, work))
    if parts:
        share(job, task, parts)
        return
    while await_task(work.team.board):
        _take_parts(job)


def assist(data: Any, work: Work) -> None:
    """What a helper thread runs, with scratch of its own in ``work``."""
    _join(data, work, 0, 0)


def do_alone(data: Any, work: Work, task: int, parts: int) -> None:
    """A task outside any sweep."""
    _join(data, work, task, parts)


@helper
def summed(sums: Any, column: int, parts: int) -> float:
    result = 0.0
    for part in range(parts):
        result += sums[part, column]
    return result


@helper
def gather(shares: Any, out: Any, first: int, stop: int) -> None:
    """Sum the parts' ``shares`` of some columns."""
    for k in range(len(out)):
        row = out[k, first:stop]
        for j in range(len(row)):
            row[j] = 0.0
        for part in range(len(shares)):
            own = shares[part, k, first:stop]
            for j in range(len(row)):
                row[j] += own[j]
