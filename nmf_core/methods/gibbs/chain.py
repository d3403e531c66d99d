"""The sweeps of one Gibbs chain."""

from typing import NamedTuple

from nmf_core.compiled import helper, kernel
from nmf_core.compiled.blocks import clear, fill_block, project, quick_error, refill, residuals
from nmf_core.compiled.products import add_product, row_products
from nmf_core.compiled.random import uniform
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.conditionals import (
    Factor,
    cholesky,
    draw_columns,
    draw_feature_variances,
    draw_gaps,
    draw_row,
    draw_variance,
    standardise_row,
)
from nmf_core.methods.gibbs.moves import collapsed_shear, scale_move, shear
from nmf_core.methods.gibbs.tracking import Tracker, follow, write_probes, write_rows
from nmf_core.model.problem import Grid

#: Rows of ``Chain.mix`` and ``Chain.gains``. Their columns are the long side, then the short one.
SCALE, COLUMNS, SHEAR, LEVEL, COLLAPSED, LEVEL_COLLAPSED, MOVES = range(7)


class Chain(NamedTuple):
    """The state of a chain, its prior on the noise, and its scratch space."""

    long: Factor
    short: Factor
    bases_are_long: bool
    by_feature: bool  # one σ² for each feature
    noise_shape: float
    noise_scale: float
    numbers: Array  # J at the present state (negative before the first sweep), and the features' shared σ²
    filled: Array
    state: Array  # of the random generator
    mix: Array  # how many of each move a sweep makes
    gains: Array  # what they have achieved: the share of columns kept, or squared jumps in Gibbs steps
    square: Array
    block: Array


class Records(NamedTuple):
    """Where draws go. ``slots[sweep]``: its index in the next three arrays or −1, then whether to track it."""

    slots: Array
    probes: Array
    bases: Array
    weights: Array
    variances: Array  # goes with ``bases``


@helper
def _components(state: Array, rank: int, turn: int, count: int, level: bool) -> tuple[int, int, int]:
    """The component to move and the two to move it along, which for a plain shear are the same.

    Plain shears take each pair in turn if ``count`` covers them all; everything else is chosen at random.
    """
    pairs = rank * (rank - 1)
    index = turn % pairs if count >= pairs and not level else int(uniform(state) * pairs)
    c, a = divmod(index, rank - 1)
    b = (a + 1 + int(uniform(state) * (rank - 2))) % (rank - 1) if level else a
    return c, (c + 1 + a) % rank, (c + 1 + b) % rank


@helper
def _shears(chain: Chain, move: int, which: int, unit: float) -> None:
    """Make as many moves of one kind on one side as the mix asks for, and note how far they went."""
    two, one = (chain.long, chain.short) if which == 0 else (chain.short, chain.long)
    count = chain.mix[move, which]
    for turn in range(count):
        c, a, b = _components(chain.state, len(two.values), turn, count, move in (LEVEL, LEVEL_COLLAPSED))
        if c < two.held or min(a, b) < one.held:
            continue
        if move < COLLAPSED:
            jump = shear(chain.state, one, two, c, a, b) * unit * two.gram[c, c] * two.precision[0]
        else:
            jump = collapsed_shear(chain.state, one, two, c, a, b, unit)
        chain.gains[move, which] += min(jump, 10.0) / count  # capped, so that no one pair rules


@helper
def _weigh(chain: Chain, factor: Factor, gram: Array) -> None:
    """Write a factor's Gram matrix. Uneven noise weighs its columns, and leaves that copy in its scratch."""
    weighted = factor.scratch[3:] if chain.by_feature else factor.values
    for k in range(len(weighted) if chain.by_feature else 0):
        row, values = weighted[k], factor.values[k]
        for i in range(len(row)):
            row[i] = values[i] * factor.precision[i]
    row_products(weighted, factor.values, gram)


@helper
def _draw(chain: Chain, side: Factor, which: int, unit: float, jointly: bool, start: int, stop: int) -> None:
    """Draw some columns of a factor, given its ``gram`` and ``cross``."""
    count = stop - start
    if jointly:
        count = draw_columns(chain.state, side, unit, chain.square, start, stop)
        chain.gains[COLUMNS, which] += (stop - start - count) / len(side.precision)
    for k in range(side.held, len(side.values) if count else 0):
        standardise_row(side, k, unit, start, stop)
        draw_row(chain.state, side, k, start, stop, count)


@helper
def _half_sweep(grid: Grid, chain: Chain, which: int, unit: float) -> None:
    """Draw the long (0) or the short (1) factor, then make the collapsed shears that integrate it out.

    Where nothing changes the long factor afterwards, each block of the data serves both sides' products.
    """
    side, other = (chain.long, chain.short) if which == 0 else (chain.short, chain.long)
    _weigh(chain, other, side.gram)
    weighted = other.scratch[3:] if chain.by_feature else other.values
    jointly = chain.mix[COLUMNS, which] > 0 and side.held == 0 and cholesky(side.gram, chain.square)
    one_pass = not (chain.by_feature or chain.mix[COLLAPSED, 0] or chain.mix[LEVEL_COLLAPSED, 0])
    if which == 0:
        clear(other.cross, grid.width)
        for start in range(0, len(grid.values), len(chain.block)):
            stop = min(start + len(chain.block), len(grid.values))
            has_gaps = fill_block(grid, chain.filled, start, stop, chain.block)
            rows = (chain.block[: stop - start] if has_gaps else grid.values[start:stop])[:, : grid.width]
            row_products(weighted, rows, side.cross[:, start:stop])
            _draw(chain, side, which, unit, jointly, start, stop)
            if one_pass:
                add_product(side.values[:, start:stop], rows, other.cross)
    else:
        if not one_pass:
            project(grid, chain.filled, weighted, side.cross, chain.block)
        _draw(chain, side, which, unit, jointly, 0, grid.width)
    for move in range(COLLAPSED, MOVES):
        _shears(chain, move, which, unit)


@helper
def measure(grid: Grid, chain: Chain, current: bool) -> None:
    """Find J and reset the gaps to the model. ``current``: the short side's products are up to date."""
    long, short, error = chain.long, chain.short, -1.0
    gaps = refill(grid, long.values, short.values, chain.filled, chain.block)
    if current and not chain.by_feature:
        row_products(short.values, short.values, chain.square)
        error = quick_error(grid, short.values, short.cross, short.gram, chain.square, gaps)
    if error < 0:
        error = residuals(grid, long.values, short.values, long.errors, short.errors, chain.block)
    chain.numbers[0] = error


@helper
def sweep(grid: Grid, chain: Chain, bases: Factor, heat: float) -> float:
    """Draw the noise, the gaps and both factors, then make the extra moves. Returns the mean σ²."""
    long, short, state = chain.long, chain.short, chain.state
    if chain.by_feature:
        chain.numbers[1] = draw_feature_variances(state, bases, chain.noise_shape, chain.noise_scale, chain.numbers[1])
        unit, variance = 1.0, 0.0
        for i in range(len(bases.precision)):
            variance += 1 / (bases.precision[i] * len(bases.precision))
    else:
        variance = draw_variance(
            state, chain.noise_shape, chain.noise_scale, heat * grid.observed, heat * chain.numbers[0]
        )
        unit = heat / variance
    if len(chain.filled):
        draw_gaps(state, grid, long, short, unit, not chain.by_feature, chain.filled)
    for which in range(2):
        _half_sweep(grid, chain, which, unit)
    measure(grid, chain, True)
    for move in range(SHEAR, COLLAPSED):
        for which in range(2):
            _shears(chain, move, which, unit)
    for k in range(bases.held, len(bases.values) if chain.mix[SCALE, 0] else 0):
        scale_move(state, long, short, k)
    return variance


@kernel
def sample(grid: Grid, chain: Chain, heats: Array, traces: Array, tracker: Tracker, records: Records) -> None:
    """Make a sweep for each power of the likelihood in ``heats``, writing J and σ² to ``traces``."""
    bases, weights = (chain.long, chain.short) if chain.bases_are_long else (chain.short, chain.long)
    if chain.numbers[0] < 0:
        measure(grid, chain, False)
        chain.numbers[1] = chain.numbers[0] / grid.observed + chain.noise_scale
    for step in range(len(heats)):
        traces[step, 1] = sweep(grid, chain, bases, heats[step])
        traces[step, 0] = chain.numbers[0]
        probe, basis, weight = records.slots[step, 0], records.slots[step, 1], records.slots[step, 2]
        if records.slots[step, 3] or max(probe, basis, weight) >= 0:
            follow(tracker, bases.values)
        if probe >= 0:
            write_probes(tracker, bases.values, weights.values, records.probes[probe])
        if weight >= 0:
            write_rows(tracker, weights.values, 1.0, records.weights[weight])
        if basis >= 0:
            write_rows(tracker, bases.values, -1.0, records.bases[basis])
            for i in range(records.variances.shape[1]):
                records.variances[basis, i] = 1 / bases.precision[i]
