"""Lining chains up with each other, and telling whether they found the same solution."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nmf_core.dataset import Array
from nmf_core.matching import match


@dataclass(frozen=True)
class Solutions:
    """Chains, grouped by the solution they found. All arrays are in aligned order.

    Attributes:
        orders: (chains, rank). Component ``k`` is chain ``c``'s own component ``orders[c, k]``.
        groups: the chains of each solution, best fit first.
        errors: the squared error of each solution's means.
        surplus: (chains, rank): components that explain no more than noise would.
        shared: (rank,): components on which all chains agree.
        distinct: the groups stay apart, as opposed to still drifting.
        weights, bases: each chain's means, (chains, rank, size).
    """

    orders: Array
    groups: list[list[int]]
    errors: list[float]
    surplus: Array
    shared: Array
    distinct: bool
    weights: Array
    bases: Array

    def surplus_in(self, group: int) -> Array:
        votes = self.surplus[self.groups[group]].mean(axis=0)
        return (votes >= 0.5) & (votes > votes.min())  # one component always counts


def reorder(draws: Array, orders: Array) -> Array:
    """Put each chain's (draws, rank, ...) in aligned order, in place."""
    for chain, order in zip(draws, orders, strict=True):
        if (order != np.arange(len(order))).any():
            chain[:] = chain[:, order]
    return draws


def find(weights: Array, bases: Array, errors: Array, variance: float, first_free: int, held: int) -> Solutions:
    """Compare chains by the means of their two halves, (2, chains, rank, size), and those means' squared errors."""
    chains, best = len(errors), int(np.argmin(errors))
    means = bases.mean(axis=0)
    surplus = np.array([_surplus(w, b, variance, held) for w, b in zip(weights.mean(axis=0), means, strict=True)])
    surplus[:, :first_free] = False
    anchor = _order(means[best], means[0], first_free)  # the first chain's labels are those seen live
    orders = np.array([_order(own, means[best][anchor], first_free) for own in means])
    index = np.arange(chains)[:, None], orders
    weights, means, surplus = weights.mean(axis=0)[index], means[index], surplus[index]
    drift = np.linalg.norm(bases[0] - bases[1], axis=-1)[index]
    spread = np.sqrt(np.maximum(1 - (means**2).sum(axis=-1), 0))  # of unit vectors about their mean
    apart, blurred = np.zeros((chains, chains, len(anchor)), bool), np.zeros((chains, chains), bool)
    for a, b in combinations(range(chains), 2):
        distance = np.linalg.norm(means[a] - means[b], axis=-1)
        beyond_chance = distance > np.maximum(3 * (drift[a] + drift[b]), 0.25 * (spread[a] + spread[b]) + 1e-3)
        apart[a, b] = apart[b, a] = beyond_chance & ~(surplus[a] & surplus[b])
        # Averaging two factorisations moves their mean product by ¼ ΔW ΔH.
        dw, db = weights[a] - weights[b], means[a] - means[b]
        worse = (
            abs(errors[a] - errors[b]) > 0.004 * errors[best]
            and (distance > 0.25 * (spread[a] + spread[b]))[~surplus[best]].any()
        )
        blurred[a, b] = blurred[b, a] = worse or np.sum((dw @ dw.T) * (db @ db.T)) / 16 > 0.002 * errors[best]
    groups: list[list[int]] = []
    for chain in np.argsort(errors, kind="stable").tolist():
        home = next((g for g in groups if not (apart[chain, g].any() or blurred[chain, g].any())), None)
        if home is None:
            groups.append([chain])
        else:
            home.append(chain)
    far = (np.einsum("crf,rf->cr", means, means[best]) < np.cos(np.radians(5)) * (1 - spread**2).min(axis=0)).any(
        axis=0
    )
    return Solutions(
        orders=orders,
        groups=[sorted(group) for group in groups],
        errors=[float(errors[group].mean()) for group in groups],
        surplus=surplus,
        shared=~far & ~surplus.any(axis=0),
        distinct=bool(apart.any()),
        weights=weights,
        bases=means,
    )


def _order(bases: Array, reference: Array, first_free: int) -> Array:
    return np.concatenate([np.arange(first_free), first_free + match(bases[first_free:], reference[first_free:])[1]])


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
