"""Setting out an optimiser's :class:`Work`: its division into parts, its scratch, and the code for its layout."""

from typing import Any

import numpy as np

from nmf_core.compiled.calls import address
from nmf_core.compiled.crew import new_board
from nmf_core.compiled.products import link
from nmf_core.dataset import Array
from nmf_core.methods.descent import constrained, counts, dense_counts, sparse_counts, squared, weighted
from nmf_core.methods.descent.precision import first_state
from nmf_core.methods.descent.work import Desk, Side, Team, Work
from nmf_core.model.gauge import gains
from nmf_core.model.layouts import Constrained, Counts, DenseCounts, Grid, Layout, SparseCounts, Weighted
from nmf_core.model.memory import aligned, aligned_like
from nmf_core.model.problem import Problem

_MODULES: dict[type, Any] = {
    Grid: squared,
    Weighted: weighted,
    Counts: counts,
    DenseCounts: dense_counts,
    SparseCounts: sparse_counts,
    Constrained: constrained,
}
_LEAST_NANOSECONDS = 25_000  # of a part: handing one out takes about a microsecond
#: For so many parts, the least columns in each. Every part adds sums to gather, which few cores do not repay.
_LEAST_COLUMNS = {2: 64, 4: 128, 8: 256, 16: 1024, 32: 2048}


def _parts(columns: int, nanoseconds: float) -> int:
    """A power of two, which divides evenly among most machines' cores. It depends on the problem alone."""
    enough = (
        n for n, least in _LEAST_COLUMNS.items() if columns >= n * least and nanoseconds >= n * _LEAST_NANOSECONDS
    )
    return max(enough, default=1)


def _team(problem: Problem, data: Layout, rank: int, cost: float) -> Team:
    length, width = len(problem.grid.values), problem.grid.width
    long_parts = 1 if isinstance(data, Constrained) else _parts(length, cost)
    short_cost = cost if isinstance(data, Weighted) else width * rank * (rank / 4 + long_parts)
    short_parts = min(_parts(4 * width, short_cost), long_parts)
    has_shares = isinstance(data, Grid | DenseCounts)
    return Team(
        board=new_board(),
        orders=np.zeros(3),
        long_parts=long_parts,
        short_parts=short_parts,
        sums=aligned(long_parts, 8),  # a cache line each
        crosses=aligned(long_parts * rank, width * has_shares).reshape(long_parts, rank, -1 if has_shares else 0),
        grams=np.zeros((long_parts, rank, rank)),
        sweep=0,
        do_double=0,
        do_single=0,
    )


def _desk(grid: Grid, rank: int, height: int, curvature: Array) -> Desk:
    number = grid.values.dtype
    return Desk(
        grid=grid,
        short=aligned(rank, grid.width, number),
        curvature=curvature.astype(number, copy=False),
        columns=aligned(rank, height, number),
        block=aligned(height, grid.values.shape[1], number),
    )


def _scratch(rank: int, height: int, longest_line: int) -> dict[str, Any]:
    return {
        "slope": aligned(rank, height),
        "products": aligned(rank, height),
        "square": np.zeros((rank, rank)),
        "solving": aligned(rank + 2, rank),
        "free": np.zeros(rank, np.int64),
        "means": aligned(2, longest_line),
    }


def new_work(
    problem: Problem, data: Layout, long: Side, short: Side, cost: float, is_single: bool, **rule: Any
) -> Work:
    """``cost`` is a step's nanoseconds, and ``rule`` holds the fields of :class:`Work` that say how to update."""
    rank, grid, is_counts = len(long.factor), problem.grid, problem.model.is_counts
    height, curvature = problem.block_height(rank), np.zeros((rank, rank))
    single = problem.single_grid if is_single else grid._replace(values=np.zeros((0, 0), np.float32))
    work = Work(
        long=long if isinstance(data, Grid | Counts) else long._replace(cross=aligned(*long.factor.shape)),
        short=short._replace(cross=aligned(*short.factor.shape)),
        filled=np.zeros(0 if isinstance(data, Weighted | Constrained) else len(grid.columns)),
        is_scalable=np.isnan(gains(problem, rank)) & (np.arange(rank) >= problem.model.held),
        penalty_scale=0.5 if is_counts else 1.0,
        curvature=curvature,
        totals=np.zeros(rank),
        turned=aligned(len(grid.values) * isinstance(data, SparseCounts), rank),
        precision=first_state(is_single),
        is_primed=np.zeros(1, bool),
        team=_team(problem, data, rank, cost),
        double=_desk(grid, rank, height, curvature),
        single=_desk(single, rank, height, curvature),
        **_scratch(rank, height, len(grid.values) * is_counts),
        **rule,
    )
    module, addresses = _MODULES[type(data)], {}
    for name, desk in {"do_double": work.double, **({"do_single": work.single} if is_single else {})}.items():
        link(desk is work.single)
        if module is not constrained:
            addresses[name] = address(module.do_part, (data, work), desk, 0, 0)
    return work._replace(team=work.team._replace(sweep=address(module.sweep, (data, work), np.zeros(4)), **addresses))


def own_scratch(work: Work) -> dict[str, Any]:
    """The fields of ``work`` that another thread needs its own of."""
    desks = {
        name: desk._replace(columns=aligned_like(desk.columns), block=aligned_like(desk.block))
        for name, desk in (("double", work.double), ("single", work.single))
    }
    return desks | _scratch(len(work.slope), work.slope.shape[1], work.means.shape[1])
