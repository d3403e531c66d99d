"""A component's share of a sample's signal, by which purity is judged."""

from nmf_core.compiled import helper, inlined
from nmf_core.compiled.blocks import total
from nmf_core.dataset import Array


@helper
def write_sums(bases: Array, sums: Array) -> None:
    for k in range(len(bases)):
        sums[k] = total(bases[k])


@inlined
def signal_share(weights: Array, sums: Array, k: int, sample: int) -> float:
    """``sums`` are those of the bases."""
    whole = 1e-300
    for c in range(len(sums)):
        whole += weights[c, sample] * sums[c]
    return weights[k, sample] * sums[k] / whole
