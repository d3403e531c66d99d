"""The state of one Gibbs chain, and the moves that it makes under every likelihood."""

from typing import Any, NamedTuple

from nmf_core.compiled import by_type, helper
from nmf_core.compiled.random import uniform
from nmf_core.dataset import Array
from nmf_core.methods.gibbs.conditionals import LONG, Factor
from nmf_core.methods.gibbs.constrained import Free, Within, shear_within
from nmf_core.methods.gibbs.moves import collapsed_shear, scale_move, shear
from nmf_core.model.layouts import Counts, Grid, Weighted

#: Rows of ``Chain.mix`` and ``Chain.gains``. Their columns are the long side, then the short one.
SCALE, COLUMNS, SHEAR, LEVEL, COLLAPSED, LEVEL_COLLAPSED, MOVES = range(7)
#: The places of ``Chain.numbers``.
ERROR, SHARED_VARIANCE = range(2)
_LONGEST_JUMP = 10.0  # that counts towards a gain, so that no one pair rules


class Chain(NamedTuple):
    """The state of a chain, its prior on the noise, and its scratch space."""

    long: Factor
    short: Factor
    bases_are_long: bool
    is_uneven: bool  # one σ² for each column of one factor
    uneven_is_long: bool
    noise_shape: float
    noise_scale: float
    numbers: Array  # J at the present state (negative before the first sweep), and the scale that uneven σ² share
    filled: Array
    state: Array  # of the random generator
    mix: Array  # how many of each move a sweep makes
    gains: Array  # what they have achieved: the share of columns kept, or squared jumps in Gibbs steps
    square: Array
    block: Array
    bounds: Free | Within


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
def _free_shears(free: Free, chain: Chain, unit: float) -> None:
    for move in range(SHEAR, COLLAPSED):
        for which in range(2):
            two, one = (chain.long, chain.short) if which == LONG else (chain.short, chain.long)
            count = chain.mix[move, which]
            for turn in range(count):
                c, a, b = _components(chain.state, len(two.values), turn, count, move == LEVEL)
                if c >= two.held and min(a, b) >= one.held:
                    jump = shear(chain.state, one, two, c, a, b) * unit * two.gram[c, c] * two.precision[0]
                    chain.gains[move, which] += min(jump, _LONGEST_JUMP) / count


@helper
def _shears_within(within: Within, chain: Chain, unit: float) -> None:
    bases, weights = (chain.long, chain.short) if chain.bases_are_long else (chain.short, chain.long)
    for turn in range(chain.mix[SHEAR, LONG]):
        k, c, _ = _components(chain.state, len(bases.values), turn, chain.mix[SHEAR, LONG], False)
        shear_within(within, chain.state, bases, weights, k, c)


_shears = by_type({Free: _free_shears, Within: _shears_within})


@helper
def shears(chain: Chain, unit: float) -> None:
    """The shears and scale moves that the mix asks for. They keep WH, so they hold whatever the likelihood."""
    _shears(chain.bounds, chain, unit)
    if chain.mix[SCALE, LONG]:
        for k in range(len(chain.long.values)):
            if chain.bounds.is_scalable[k]:
                scale_move(chain.state, chain.long, chain.short, k)


@helper
def _collapsed_shears(data: Any, chain: Chain, which: int, unit: float) -> None:
    """Those that integrate out the long (0) or the short (1) factor, whose products must be current."""
    two, one = (chain.long, chain.short) if which == LONG else (chain.short, chain.long)
    for move in range(COLLAPSED, MOVES):
        count = chain.mix[move, which]
        for turn in range(count):
            c, a, b = _components(chain.state, len(two.values), turn, count, move == LEVEL_COLLAPSED)
            if c >= two.held and min(a, b) >= one.held:
                jump = collapsed_shear(chain.state, one, two, c, a, b, unit)
                chain.gains[move, which] += min(jump, _LONGEST_JUMP) / count


@helper
def _no_shears(data: Counts, chain: Chain, which: int, unit: float) -> None:
    """A collapsed shear rests on Gaussian conditionals."""


collapsed_shears = by_type({Grid: _collapsed_shears, Weighted: _collapsed_shears, Counts: _no_shears})
