"""The steps of a Gibbs sweep for Poisson counts.

Each count is split among the components by a multinomial draw. Given the n counts that fall to it, an entry is
Gamma(1 + n, rate + Σ of its partner row over the observed entries). Zeros need no draw.
Cemgil (2009), "Bayesian inference for nonnegative matrix factorisation models".
"""

from nmf_core.compiled import helper
from nmf_core.compiled.blocks import clear, total
from nmf_core.compiled.counts import exposure, losses
from nmf_core.compiled.random import binomial, exponential, gamma, uniform
from nmf_core.methods.gibbs.chain import ERROR, Chain
from nmf_core.methods.gibbs.conditionals import COPY, LONG, SPARE
from nmf_core.methods.gibbs.constrained import draw_within
from nmf_core.model.layouts import Counts

_ONE_BY_ONE = 12  # counts, up to which each is dealt by itself


@helper
def split(data: Counts, chain: Chain, heat: float) -> tuple[float, float]:
    """Deal out every count, and sum what each entry of each factor gets in its ``cross``.

    Counts have no σ², and cannot be tempered, so ``heat`` is one.
    """
    long, short, lines, state = chain.long, chain.short, data.long, chain.state
    rank, rest = len(long.values), chain.square[0]  # rest[k]: the mean of components k and later
    clear(long.cross, long.cross.shape[1])
    clear(short.cross, short.cross.shape[1])
    for i in range(long.values.shape[1]):
        for p in range(lines.starts[i], lines.starts[i + 1]):
            j, count, mean = lines.places[p], int(lines.values[p] * data.unit + 0.5), 0.0
            for k in range(rank - 1, -1, -1):
                mean += long.values[k, i] * short.values[k, j]
                rest[k] = mean
            if count <= _ONE_BY_ONE:
                for _ in range(count):
                    point, k = uniform(state) * mean, 0
                    for c in range(1, rank):
                        k += point < rest[c]
                    long.cross[k, i] += 1
                    short.cross[k, j] += 1
                continue
            for k in range(rank):
                is_last = k == rank - 1 or count == 0
                share = count if is_last else binomial(state, count, long.values[k, i] * short.values[k, j] / rest[k])
                long.cross[k, i] += share
                short.cross[k, j] += share
                count -= share
    return 0.0, 0.0


@helper
def draw_factor(data: Counts, chain: Chain, which: int, unit: float) -> None:
    lines, side, other = (
        (data.long, chain.long, chain.short) if which == LONG else (data.short, chain.short, chain.long)
    )
    state, size = chain.state, side.values.shape[1]
    for k in range(side.held, len(side.values)):
        row, whole, exposures = other.values[k], total(other.values[k]), side.scratch[COPY + k]
        for i in range(size):
            exposures[i] = data.unit * exposure(lines, i, row, whole)
    if draw_within(chain.bounds, chain, which, unit, 0, size):
        return
    for k in range(side.held, len(side.values)):
        values, counts, rates, exposures = side.values[k], side.cross[k], side.rates[k], side.scratch[COPY + k]
        for i in range(size):
            draw = gamma(state, 1 + counts[i]) if counts[i] else exponential(state)
            values[i] = max(draw / (rates[i] + exposures[i]), 1e-150)


@helper
def measure(data: Counts, chain: Chain, current: bool) -> float:
    chain.numbers[ERROR], squares = losses(data, chain.long.values, chain.short.values, chain.long.scratch[SPARE])
    return squares / data.observed
