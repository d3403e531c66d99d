"""One sweep over both factors, under whichever likelihood the data's layout stands for."""

from nmf_core.compiled import by_type
from nmf_core.methods.descent import constrained, counts, dense_counts, squared, weighted
from nmf_core.model.layouts import Constrained, Counts, DenseCounts, Grid, Weighted

#: ``sweep(data, work, pull, momentum, traces)`` updates both factors and writes one row of traces. The ridges and
#: shifts that the caller has set apply to this sweep alone.
sweep = by_type(
    {
        Grid: squared.sweep,
        Weighted: weighted.sweep,
        Counts: counts.sweep,
        DenseCounts: dense_counts.sweep,
        Constrained: constrained.sweep,
    }
)
