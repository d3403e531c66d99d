"""Setting walks off from the plane, and gathering what they reach. All in working units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nmf_core.analysis.ambiguity import walk
from nmf_core.analysis.ambiguity.plane import Factor, Plane
from nmf_core.compiled.random import new_state
from nmf_core.dataset import Array
from nmf_core.model.knowledge import DIM, Knowledge
from nmf_core.threads import spread

_ROUNDS, _STEPS_A_PAIR = 5, 12  # the rounds of a stage, and the steps of a round
_STAGES, _MOST_STAGES = 4, 16  # after each, the width is taken. Past the first number, a walk ends once it has settled.
_WORK = 1e8  # steps × entries of a component, for each start. It takes about a second.
_MOST_PAIRS = 56  # as at rank 8. Beyond, a walk can settle without having found the corners.
_STILL_GROWING = 1.1  # a walk has not settled while its later half widens it so much


@dataclass(frozen=True)
class Reach:
    """What walks reached.

    Attributes:
        bases, weights, amounts: envelopes, (lower or upper, rank, size). The last is None if none are defined.
        angles: (rank,), in degrees.
        shares: (noise or ambiguity or model error, rank): the parts of each basis's width, or a held one's weights'.
    """

    bases: Array
    weights: Array
    amounts: Array | None
    angles: Array
    shares: Array
    is_complete: bool


@dataclass(frozen=True)
class Terrain:
    """Where walks go, and under what rules.

    Attributes:
        shown: the unit bases from which angles are taken.
        knowledge: of the plane's samples and components.
        scales: for weights and unit bases on the plane, the amount in a weight of one; NaN where undefined.
    """

    plane: Plane
    shown: Array
    held: int
    knowledge: Knowledge
    scales: Callable[[Array], Array]
    level: float

    @property
    def z(self) -> float:
        return NormalDist().inv_cdf((1 + self.level) / 2)

    @property
    def order(self) -> Array:
        """The samples, run by run."""
        groups = self.knowledge.groups
        return np.arange(len(self.plane.weights.level)) if groups is None else np.argsort(groups, kind="stable")


class _Walk:
    """One walk from ``turn @ bases``, with all standard errors multiplied by ``loosening``."""

    def __init__(self, terrain: Terrain, turn: Array, seed: Sequence[int], loosening: float = 1.0) -> None:
        plane, order, rank = terrain.plane, terrain.order, len(turn)
        turn = turn / np.linalg.norm(turn @ plane.bases.values, axis=1, keepdims=True)
        back = np.linalg.inv(turn).T
        bases, weights = turn @ plane.bases.values, back @ plane.weights.values
        scales = np.nan_to_num(terrain.scales(weights))
        self.terrain, self.totals = terrain, scales @ weights
        self.pairs = np.array(
            [(k, c) for k in range(terrain.held, rank) for c in range(rank) if c != k], np.int64
        ).reshape(-1, 2)
        self.walker = walk.Walker(
            bases=_side(plane.bases, turn, slice(None)),
            weights=_side(plane.weights, back, order),
            gram=bases @ bases.T,
            sums=bases.sum(axis=1),
            cosines=terrain.shown @ bases.T,
            scales=scales,
            amounts=_no_envelope(weights.shape) if scales.any() else np.zeros((0, 0, 0)),
            angles=np.zeros(rank),
            leanings=np.zeros(len(self.pairs)),
            state=new_state(seed),
        )
        self.rules = _rules(terrain, (bases.sum(axis=1) @ weights)[order])
        walk.judge(self.walker, self.rules, failures := np.zeros((walk.TESTS, rank)))
        # The start is the best that the known amounts allow, so the others get the same leeway around its miss.
        counts = np.diff(self.rules.known_starts)
        failures[walk.MISS] *= [walk.chi_squared_limit(count, terrain.z) / max(count, 1) for count in counts]
        np.maximum(self.rules.allowances, failures * (1 + 1e-9), out=self.rules.allowances)
        if loosening != 1:
            for side in (self.walker.bases, self.walker.weights):
                side.covariance[:] *= loosening**2

    def advance(self, rounds: int, steps_a_round: int) -> None:
        walk.walk(self.walker, self.rules, self.pairs, rounds if len(self.pairs) else 0, steps_a_round)

    def envelopes(self) -> tuple[Array, Array]:
        """Of the bases and of the weights."""
        bases, weights = self.walker.bases, self.walker.weights
        return bases.envelope * bases.level, self._in_file_order(weights.envelope * weights.level)

    def amounts(self) -> Array:
        amounts = self._in_file_order(self.walker.amounts * self.walker.weights.level)
        return amounts / np.maximum(self.totals, 1e-3) if self.rules.closure else amounts

    def _in_file_order(self, values: Array) -> Array:
        return values if self.terrain.knowledge.groups is None else values[..., np.argsort(self.terrain.order)]


def _no_envelope(shape: tuple[int, ...]) -> Array:
    return np.array([np.full(shape, np.inf), np.full(shape, -np.inf)])


def _side(factor: Factor, turn: Array, order: Array | slice) -> walk.Side:
    values = np.ascontiguousarray((turn @ factor.values / factor.level)[:, order])
    return walk.Side(values, turn @ factor.covariance @ turn.T, factor.level[order], _no_envelope(values.shape))


def _rules(terrain: Terrain, signal: Array) -> walk.Rules:
    """``signal`` is each sample's total, run by run."""
    knowledge, order, rank = terrain.knowledge, terrain.order, len(terrain.shown)
    level = terrain.plane.weights.level[order]
    known = np.full((rank, len(order)), np.nan) if knowledge.amounts is None else knowledge.amounts[order].T
    components, samples = np.nonzero(~np.isnan(known))
    allowances = np.ones((walk.TESTS, rank))
    allowances[walk.IMPURITY] = 1 - knowledge.purity
    sizes = np.zeros(0, int) if knowledge.groups is None else np.unique(knowledge.groups, return_counts=True)[1]
    gains = np.where(signal > DIM * signal.mean(), level / np.maximum(signal, 1e-100), 0)
    return walk.Rules(
        z=terrain.z,
        allowances=allowances,
        least=np.ones((2, rank)),
        largest_error=float(terrain.plane.lengths.mean() / level.mean()),
        closure=knowledge.closure,
        run_starts=np.r_[0, sizes.cumsum()],
        purity_gains=gains if knowledge.purity else np.zeros(0),
        known_starts=np.searchsorted(components, np.arange(rank + 1)),
        known_samples=np.ascontiguousarray(samples),
        known_amounts=known[components, samples] / level[samples],
    )


def union(envelopes: Sequence[Array]) -> Array:
    """Of some (lower or upper, ...)."""
    return np.array([np.min([e[0] for e in envelopes], axis=0), np.max([e[1] for e in envelopes], axis=0)])


def _widths(walks: Sequence[_Walk]) -> Array:
    """The mean width of each basis's envelope, or for a held one of its weights'."""
    bases, weights = (
        np.diff(union(each), axis=0)[0].mean(axis=1) for each in zip(*(w.envelopes() for w in walks), strict=True)
    )
    return np.where(np.arange(len(bases)) < walks[0].terrain.held, weights, bases)


def explore(
    terrain: Terrain, turns: Sequence[Array], seed: int, threads: int, progress: Callable[[float], None]
) -> Reach:
    """Walk from each ``turn @ bases``. Twins with doubled errors go a stage too, and show what noise adds."""
    plane, rank = terrain.plane, len(terrain.shown)
    walks, twins = ([_Walk(terrain, turn, [seed, i], times) for i, turn in enumerate(turns)] for times in (1, 2))
    for each in walks + twins:  # a start that strays far below zero must not license the whole walk to
        each.rules.least[:] = min(
            (own.rules.allowances[: walk.WEIGHTS_BELOW + 1] for own in walks), key=lambda both: np.log(both).sum()
        )
    pairs, size = max(len(walks[0].pairs), 1), plane.bases.values.shape[1] + plane.weights.values.shape[1]
    affordable = _WORK / (size + 200)
    steps = int(min(_ROUNDS * _STEPS_A_PAIR * pairs, max(affordable / _STAGES, min(pairs, 500))))  # of a stage
    rounds, stages = (
        max(steps // (_STEPS_A_PAIR * pairs), 1),
        int(np.clip(2 * affordable // steps, _STAGES, _MOST_STAGES)),
    )
    widths, has_settled = list[Array](), False
    while len(widths) < stages and not has_settled:
        list(spread(lambda each: each.advance(rounds, steps // rounds), walks + twins * (not widths), threads))
        widths.append(_widths(walks))
        growth = float(np.mean(widths[-1] / widths[len(widths) // 2 - 1]))
        has_settled = len(widths) >= _STAGES and growth < _STILL_GROWING
        progress(len(widths) / stages)
    bases, weights = map(union, zip(*(each.envelopes() for each in walks), strict=True))
    margins = terrain.z * np.array([-1, 1])[:, None, None]
    stretch = _stretch(plane.bases, terrain.z)
    stretch[:, : terrain.held] = 1
    amounts = None
    if len(walks[0].walker.amounts):
        excess = plane.weights.excess * np.nan_to_num(terrain.scales(plane.weights.values))[:, None]
        amounts = union([each.amounts() for each in walks]) + margins * excess
    was_long_enough = steps * len(widths) >= _ROUNDS * _STEPS_A_PAIR * pairs
    return Reach(
        bases=bases * stretch + margins * plane.bases.excess,
        weights=np.fmin(weights / stretch[::-1] + margins * plane.weights.excess, plane.lengths + plane.lengths.mean()),
        amounts=amounts,
        angles=np.degrees(np.max([each.walker.angles for each in walks], axis=0)).clip(0, 90),
        shares=_shares(terrain, widths[0], _widths(twins)),
        is_complete=rank == 1 or terrain.held == rank or (was_long_enough and has_settled and pairs <= _MOST_PAIRS),
    )


def _stretch(bases: Factor, z: float) -> Array:
    """(lower or upper, rank, 1): what a true unit basis may be of a measured one, whose length includes its noise."""
    lengths = np.sum(bases.values**2, axis=1)
    variances = np.diag(bases.covariance)[:, None] * bases.level**2 / lengths[:, None]
    spread = z * np.sqrt(np.sum(variances * bases.values**2, axis=1) / lengths)
    squares = 1 - variances.sum(axis=1) + np.outer([2, -2], spread)
    return np.array([squares[0].clip(1, 2), squares[1].clip(0.5, 1)])[..., None] ** -0.5


def _shares(terrain: Terrain, widths: Array, doubled: Array) -> Array:
    """What doubling the standard errors adds to a width is what they gave it. The rest would stay without them."""
    plane, held = terrain.plane, terrain.held
    direct = 2 * terrain.z * np.sqrt(np.diag(plane.bases.covariance)) * plane.bases.level.mean() / widths
    direct = np.minimum(direct / np.linalg.norm(plane.bases.values, axis=1), 1) * (np.arange(len(widths)) >= held)
    errors = np.clip(doubled / widths - 1, direct, 1) if held < len(widths) else np.ones(held)
    noise = direct * plane.bases.white_share + (errors - direct) * plane.weights.white_share
    return np.array([noise, 1 - errors, errors - noise])
