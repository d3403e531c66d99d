"""Lining chains up with each other, and telling whether they found the same solution."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nmf_core.dataset import Array
from nmf_core.matching import match

#: Two chains differ in a basis if their means are further apart than so many times their own drift, and than this share
#: of their spread plus a least distance, which is about 0.06°.
_DRIFTS, _BLUR, _LEAST_DISTANCE = 3, 0.25, 1e-3
#: As shares of the best error: a difference that means another fit, and the most that averaging two chains may add.
_OTHER_FIT, _AVERAGING_LOSS = 0.004, 0.002


@dataclass(frozen=True)
class Solutions:
    """Chains, grouped by the solution they found. All arrays are in aligned order.

    Attributes:
        orders: (chains, rank). Component ``k`` is chain ``c``'s own component ``orders[c, k]``.
        groups: the chains of each solution, best fit first.
        surplus: (chains, rank): components that explain no more than noise would.
        shared: (rank,): components on which all chains agree.
        apart: (rank,): components on which some chains stay apart, as opposed to still drifting.
        is_slight: those are all within 5° all the same.
        weights, bases: each chain's means, (chains, rank, size).
    """

    orders: Array
    groups: list[list[int]]
    surplus: Array
    shared: Array
    apart: Array
    is_slight: bool
    weights: Array
    bases: Array

    @property
    def distinct(self) -> bool:
        return bool(self.apart.any())

    def surplus_in(self, group: int) -> Array:
        votes = self.surplus[self.groups[group]].mean(axis=0)
        return (votes >= 0.5) & (votes > votes.min())  # one component always counts


def reorder(draws: Array, orders: Array) -> Array:
    """Put each chain's (draws, rank, ...) in aligned order, in place."""
    for chain, order in zip(draws, orders, strict=True):
        if (order != np.arange(len(order))).any():
            chain[:] = chain[:, order]
    return draws


def find(
    weights: Array,
    bases: Array,
    errors: Array,
    variance: float,
    whitening: tuple[Array, Array],
    first_free: int,
    held: int,
) -> Solutions:
    """Compare chains by the means of their two halves, (2, chains, rank, size), and by those means' ``errors``.

    Args:
        variance: of the noise, once samples and features are multiplied by their ``whitening``.
    """
    best, means = int(np.argmin(errors)), bases.mean(axis=0)
    anchor = _order(means[best], means[0], first_free)  # the first chain's labels are those seen live
    orders = np.array([_order(own, means[best][anchor], first_free) for own in means])
    aligned = np.arange(len(errors))[:, None], orders
    weights, means = weights.mean(axis=0)[aligned], means[aligned]
    even_weights, even_bases = weights * whitening[0], means * whitening[1]
    surplus = np.array([_surplus(w, b, variance, held) for w, b in zip(even_weights, even_bases, strict=True)])
    surplus[:, :first_free] = False
    drift = np.linalg.norm(bases[0] - bases[1], axis=-1)[aligned]
    spread = np.sqrt(np.maximum(1 - (means**2).sum(axis=-1), 0))  # of unit vectors about their mean
    apart, must_not_mix = np.zeros(len(anchor), bool), np.zeros((len(errors), len(errors)), bool)
    for a, b in combinations(range(len(errors)), 2):
        distance, blur = np.linalg.norm(means[a] - means[b], axis=-1), _BLUR * (spread[a] + spread[b])
        differ = (distance > np.maximum(_DRIFTS * (drift[a] + drift[b]), blur + _LEAST_DISTANCE)) & ~(
            surplus[a] & surplus[b]
        )
        fits_otherwise = (
            abs(errors[a] - errors[b]) > _OTHER_FIT * errors[best] and (distance > blur)[~surplus[best]].any()
        )
        # Averaging two factorisations moves their mean product by ¼ ΔW ΔH.
        dw, db = even_weights[a] - even_weights[b], even_bases[a] - even_bases[b]
        averages_badly = np.sum((dw @ dw.T) * (db @ db.T)) / 16 > _AVERAGING_LOSS * errors[best]
        must_not_mix[a, b] = must_not_mix[b, a] = differ.any() or fits_otherwise or averages_badly
        apart |= differ
    groups = _grouped(np.argsort(errors, kind="stable").tolist(), must_not_mix)
    cosines = np.einsum("crf,rf->cr", means, means[best])
    is_close = (cosines >= np.cos(np.radians(5)) * (1 - spread**2).min(axis=0)).all(axis=0) & ~surplus.any(axis=0)
    is_slight = bool(apart.any() and is_close[apart].all())
    return Solutions(
        orders=orders,
        groups=groups,
        surplus=surplus,
        shared=is_close & ~apart if is_slight else is_close,
        apart=apart,
        is_slight=is_slight,
        weights=weights,
        bases=means,
    )


def _grouped(chains: list[int], must_not_mix: Array) -> list[list[int]]:
    """Each chain in turn joins the first group that it may."""
    groups: list[list[int]] = []
    for chain in chains:
        if home := next((group for group in groups if not must_not_mix[chain, group].any()), None):
            home.append(chain)
        else:
            groups.append([chain])
    return [sorted(group) for group in groups]


def _order(bases: Array, reference: Array, first_free: int) -> Array:
    return np.concatenate([np.arange(first_free), first_free + match(bases[first_free:], reference[first_free:]).bases])


def _surplus(weights: Array, bases: Array, variance: float, held: int) -> Array:
    """Components whose loss would cost less than the strongest pattern in pure noise is worth."""
    edge = variance * (np.sqrt(weights.shape[1]) + np.sqrt(bases.shape[1])) ** 2
    grams, alive = (weights @ weights.T, bases @ bases.T), np.ones(len(bases), bool)
    energy = np.diag(grams[0]) * np.diag(grams[1])
    free = np.arange(len(bases)) >= held
    while alive.sum() > 1:
        own = np.ones(len(bases))  # the share of a component's energy that the others cannot take over
        for gram, able in zip(grams, (alive & free, alive), strict=True):  # a held basis cannot change to do so
            size = np.sqrt(np.diag(gram)[able]) + 1e-150
            own[able] /= np.diag(np.linalg.inv(gram[able][:, able] / np.outer(size, size) + 1e-9 * np.eye(len(size))))
        weak = alive & free & (energy * own < 0.5 * edge) & (energy < 100 * edge)
        if not weak.any():
            break
        alive[np.where(weak, energy, np.inf).argmin()] = False
    return ~alive
