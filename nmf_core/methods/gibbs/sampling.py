"""The sweeps of one chain, and the recording of its draws."""

from typing import Any, NamedTuple

from nmf_core.compiled import by_type, kernel
from nmf_core.dataset import Array
from nmf_core.methods.base import OBJECTIVE, VARIANCE
from nmf_core.methods.gibbs import gaussian, poisson
from nmf_core.methods.gibbs.chain import ERROR, SHARED_VARIANCE, Chain, collapsed_shears, shears
from nmf_core.methods.gibbs.tracking import Tracker, follow, write_probes, write_rows
from nmf_core.model.layouts import Counts, Grid, Weighted

#: ``draw_noise(data, chain, heat)`` draws all but the factors. It returns the noise's precision times ``heat``, which
#: the conditionals call ``unit``, and the mean σ²; for counts, zeros.
draw_noise = by_type({Grid: gaussian.draw_noise_and_gaps, Weighted: gaussian.draw_noise, Counts: poisson.split})
#: ``draw_factor(data, chain, which, unit)`` draws the long (0) or the short (1) factor.
draw_factor = by_type(
    {Grid: gaussian.draw_factor, Weighted: gaussian.draw_weighted_factor, Counts: poisson.draw_factor}
)
#: ``measure(data, chain, current)`` leaves the objective in the chain, and returns the mean squared residual.
#: ``current`` says that the short side's products are up to date.
measure = by_type({Grid: gaussian.measure, Weighted: gaussian.measure_weighted, Counts: poisson.measure})
IS_FOLLOWED = 3  # the last column of ``Records.slots``


class Records(NamedTuple):
    """Where draws go. ``slots[sweep]``: its index in the next three arrays or −1, then whether to track it."""

    slots: Array
    probes: Array
    bases: Array
    weights: Array
    variances: Array  # goes with ``bases``

    def of_chain(self, chain: int) -> Records:
        """From records whose draws have the chains first."""
        return Records(self.slots, *(draws[chain] for draws in self[1:]))


@kernel
def sample(data: Any, chain: Chain, heats: Array, traces: Array, tracker: Tracker, records: Records) -> None:
    """Make a sweep for each power of the likelihood in ``heats``, writing J and σ² to ``traces``.

    The steps are called from here, since each function in between would have the compiler optimise them all again.
    """
    bases, weights = (chain.long, chain.short) if chain.bases_are_long else (chain.short, chain.long)
    uneven = chain.long if chain.uneven_is_long else chain.short
    if chain.numbers[ERROR] < 0:
        measure(data, chain, False)
        chain.numbers[SHARED_VARIANCE] = chain.numbers[ERROR] / data.observed + chain.noise_scale
    for step in range(len(heats)):
        unit, variance = draw_noise(data, chain, heats[step])
        for which in range(2):
            draw_factor(data, chain, which, unit)
            collapsed_shears(data, chain, which, unit)
        mean_square = measure(data, chain, True)
        shears(chain, unit)
        traces[step, VARIANCE] = variance or mean_square
        traces[step, OBJECTIVE] = chain.numbers[ERROR]
        probe, basis, weight = records.slots[step, :IS_FOLLOWED]
        if records.slots[step, IS_FOLLOWED] or max(probe, basis, weight) >= 0:
            follow(tracker, bases.values)
        if probe >= 0:
            write_probes(tracker, bases.values, weights.values, records.probes[probe])
        if weight >= 0:
            write_rows(tracker, weights.values, 1.0, records.weights[weight])
        if basis >= 0:
            write_rows(tracker, bases.values, -1.0, records.bases[basis])
            for i in range(records.variances.shape[1]):
                records.variances[basis, i] = 1 / uneven.precision[i]
