"""Gibbs sampling of V = WH + noise, with exponential priors on W and H and an inverse gamma on σ².

Schmidt, Winther & Hansen (2009), "Bayesian non-negative matrix factorization", ICA 2009, with the extra
moves of :mod:`nmf_core.methods.gibbs.moves`.
"""

from typing import ClassVar

import numpy as np

from nmf_core.compiled.random import new_state
from nmf_core.compiled.weighted import new_grams
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.matching import unit
from nmf_core.methods import informed
from nmf_core.methods.base import CHAINS_CONVERGED, Solver
from nmf_core.methods.gibbs import diagnostics
from nmf_core.methods.gibbs.chain import COLLAPSED, COLUMNS, LEVEL, LEVEL_COLLAPSED, MOVES, SCALE, SHEAR, Chain
from nmf_core.methods.gibbs.conditionals import COPY, LONG, Factor, WeightedFactor
from nmf_core.methods.gibbs.constrained import new_bounds
from nmf_core.methods.gibbs.history import History
from nmf_core.methods.gibbs.sampling import sample
from nmf_core.methods.gibbs.store import SETTLING
from nmf_core.methods.gibbs.tracking import Tracker
from nmf_core.methods.registry import PRODUCTS, Method, Rule
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import Factors, start
from nmf_core.model.counts import are_whole
from nmf_core.model.gauge import limits_of
from nmf_core.model.memory import aligned
from nmf_core.model.options import CONSTRAINTS, PRIORS, UNEVEN_NOISE
from nmf_core.model.problem import Problem
from nmf_core.options import MAX_STEPS, Option
from nmf_core.threads import spread

#: The least gain for which a move is kept after warm-up; see ``Chain.gains``.
_LEAST_GAINS = {SCALE: 0, COLUMNS: 0.15, SHEAR: 0.3, LEVEL: 2.0, COLLAPSED: 0.4, LEVEL_COLLAPSED: 2.0}
_WORTHWHILE = np.array([_LEAST_GAINS[move] for move in range(MOVES)])
_CRAWLING = 20  # sweeps for each independent draw
_PATIENCE = 6000  # sweeps that chains get to find each other
_ENTERING = 8  # steps of HALS, which take a start within what is known of the amounts
_NANOSECONDS_FOR_THREADS = 1e6  # less work does not repay starting them
_MEASURING, _TRIAL = SETTLING // 4, SETTLING // 2


class Gibbs(Solver):
    traces: ClassVar = ("objective", "sigma2")
    samples = uses_priors = True

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(problem, settings, rng)
        rank, self.data = settings.rank, problem.layout
        if problem.model.is_counts and not are_whole(np.round(problem.counts.long.values[None] * problem.scale, 4)):
            raise InputError(
                "A Poisson likelihood needs whole counts, and these data have fractions. Leave out the preparation "
                "steps that change values, or use the squared loss, or another method."
            )
        self.history = History(problem, settings, rng)
        self.limits = limits_of(problem, rank) if problem.model.knowledge.kinds else None
        self._informed = self.limits and informed.start(problem, settings, self.default_start, rng)
        self.mix = self.all_moves()
        rates = problem.sides(*problem.prior_rates(rank))
        self.chains = [self._chain(index, rates, own) for index, own in enumerate(rng.spawn(settings.chains))]
        self.trackers = [
            Tracker(
                reference=unit(self._factors(chain)[1].values),
                order=np.arange(rank),
                seen=np.zeros(1, np.int64),
                first_free=self.history.first_free,
                lengths=np.ones(rank),
                likeness=np.zeros((rank, rank)),
                features=self.history.probed,
                samples=self.history.probed_samples,
            )
            for chain in self.chains
        ]

    def first_state(self, index: int, rng: np.random.Generator) -> Factors:
        problem, settings = self.problem, self.settings
        weights, bases = (part.copy() for part in self._informed or start(problem, settings, self.default_start, rng))
        if index and (self.limits or settings.init not in ("auto", "random")):  # starting together proves nothing
            weights *= rng.lognormal(0, 0.3, weights.shape)
            bases[self.held :] *= rng.lognormal(0, 0.3, bases[self.held :].shape)
        if self.limits:  # a chain must start within them
            weights, bases = informed.quick_fit(problem, settings.rank, "hals", _ENTERING, (weights, bases))
            signal = (weights * bases.sum(axis=1, keepdims=True))[:, self.limits.is_bright] + 1e-300
            if ((signal / signal.sum(axis=0)).max(axis=1) < self.limits.purity).any():
                raise InputError(
                    "No start was found with samples so pure. Lower the purity or the rank, or use the fastest "
                    "fit (HALS)."
                )
        return weights, bases

    def _factor(self, first: Array, rates: Array, held: int, missing: Array) -> Factor:
        """``missing`` counts the gaps of each column."""
        (rank, size), grid, is_weighted = first.shape, self.problem.grid, self.problem.precision is not None
        values = aligned(rank, size)
        values[:] = np.maximum(first, 1e-150)
        return (WeightedFactor if is_weighted else Factor)(
            values=values,
            rates=rates,
            held=held,
            precision=np.ones(size),
            spread=np.ones(size),
            counts=len(grid.values) * grid.width / size - missing,
            errors=np.zeros(size),
            gram=np.zeros((rank, rank)),
            cross=aligned(rank, size),
            scratch=aligned(COPY + rank, size),
            indices=np.zeros(size, np.uint32),
            grams=new_grams(rank, size, self.settings.chains) if is_weighted else np.zeros((0, 0)),
        )

    def _chain(self, index: int, rates: Factors, rng: np.random.Generator) -> Chain:
        problem, grid, rank, noise = self.problem, self.problem.grid, self.settings.rank, self.problem.model.noise
        gaps = np.diff(grid.starts), np.bincount(grid.columns, minlength=grid.width)
        firsts, holds = problem.sides(*self.first_state(index, rng)), problem.sides(0, self.held)
        long, short = map(self._factor, firsts, rates, holds, gaps, strict=True)
        return Chain(
            long=long,
            short=short,
            bases_are_long=problem.bases_are_long,
            is_uneven=noise in ("feature", "sample"),
            uneven_is_long=problem.bases_are_long != (noise == "sample"),
            noise_shape=problem.model.priors.noise_shape,
            noise_scale=problem.noise_scale,
            numbers=np.array([-1.0, 1.0]),
            filled=np.zeros(len(grid.columns) if self.data is grid else 0),  # the other layouts need no stand-ins
            state=new_state(rng.integers(2**63)),
            mix=self.mix,
            gains=np.zeros(self.mix.shape),
            square=np.zeros((rank, rank)),
            block=aligned(problem.block_height(rank, is_for_sampler=True), grid.values.shape[1]),
            bounds=new_bounds(self.limits, rank, self.held, problem.model.is_counts),
        )

    def _factors(self, chain: Chain) -> tuple[Factor, Factor]:
        return self.problem.sides(chain.long, chain.short)

    @property
    def cost(self) -> float:
        """With the present mix of moves.

        A collapsed shear visits each column of one factor about ten times. That takes 20 to 80 ns, by the machine and
        by how many entries lie near zero.
        """
        sizes = len(self.problem.grid.values), self.problem.grid.width
        collapsed, plain = self.mix[COLLAPSED:].sum(axis=0) @ sizes, self.mix[SHEAR:COLLAPSED].sum() * sum(sizes)
        return self._usual_cost + self.settings.chains * float(50 * collapsed + 2 * plain)

    @property
    def _usual_cost(self) -> float:
        draws = (self.settings.rank + (self.settings.moves == "auto") * 6) * sum(self.problem.shape)
        draws += 10 * self.settings.rank * sum(self.problem.shape) if self.problem.model.knowledge.kinds else 0
        return self.settings.chains * (super().cost + 10 * draws + 3 * len(self.problem.grid.columns))

    @property
    def nbytes(self) -> int:
        stored = sum(store.nbytes for store in self.history.stores.values())
        return len(self.chains) * super().nbytes + 2 * stored  # a posterior holds a copy

    def budget(self) -> int:
        return int(np.clip(round(1.5e11 / self._usual_cost, -3), 1000, 40_000))

    def heats(self, sweeps: Array) -> Array:
        """The power of the likelihood at each sweep."""
        return np.ones(len(sweeps))

    def advance(self, done: int, count: int, threads: int) -> Array:
        edge = next((e for e in (_MEASURING, _TRIAL, SETTLING) if done < e < done + count), None)
        if edge:
            parts = self.advance(done, edge - done, threads), self.advance(edge, done + count - edge, threads)
            return np.concatenate(parts, axis=1)
        sweeps = np.arange(done + 1, done + count + 1)
        traces, heats, records = (
            np.empty((len(self.chains), count, len(self.traces))),
            self.heats(sweeps),
            self.history.room_for(sweeps, done + count),
        )

        def run_chain(c: int) -> None:
            sample(self.data, self.chains[c], heats, traces[c], self.trackers[c], records.of_chain(c))

        threads = min(threads, len(self.chains)) if self.cost * count > _NANOSECONDS_FOR_THREADS else 1
        list(spread(run_chain, range(len(self.chains)), threads))
        self.history.add(sweeps, records)
        self.adapt(done + count)
        return traces

    def adapt(self, done: int) -> None:
        """Choose the mix of moves from what the chains have done. It is fixed once they have settled.

        All moves run at first. Then those that achieved little are dropped, and the rest are tried
        without the dear collapsed shears, which come back only if the chains crawl.
        """
        if self.problem.model.is_counts or self.limits:  # these have only the cheap moves, and keep them
            return
        gains = np.mean([chain.gains for chain in self.chains], axis=0) / (_TRIAL - _MEASURING)
        useful = self.all_moves() * (gains >= _WORTHWHILE[:, None])
        if done == _MEASURING:
            for chain in self.chains:
                chain.gains[:] = 0
        elif done == _TRIAL:
            self.mix[:COLLAPSED], self.mix[COLLAPSED:] = useful[:COLLAPSED], 0
        elif done == SETTLING and self.history.sluggishness() > _CRAWLING:
            self.mix[COLLAPSED:] = useful[COLLAPSED:]

    def all_moves(self) -> Array:
        rank, mix = self.settings.rank, np.zeros((MOVES, 2), np.int64)
        if self.settings.moves == "auto":
            pairs = rank * (rank - 1)
            mix[[SCALE, COLUMNS]], mix[SHEAR, LONG], mix[COLLAPSED] = 1, min(pairs, 6 * rank), min(pairs, 12)
            if rank > 2:
                mix[LEVEL], mix[LEVEL_COLLAPSED] = min(pairs, 3 * rank), min(pairs // 2, 6)
        if self.problem.model.is_counts:  # these three rest on Gaussian conditionals
            mix[[COLUMNS, COLLAPSED, LEVEL_COLLAPSED]] = 0
        if self.limits:  # and these on conditionals without limits
            mix[LEVEL:] = 0
        return mix

    def current(self) -> Factors:
        weights, bases = self._factors(self.chains[0])
        return weights.values[self.trackers[0].order], bases.values[self.trackers[0].order]

    def raw_bases(self) -> Array:
        """Each chain's bases as the sampler holds them, neither normalised nor aligned."""
        return np.array([self._factors(chain)[1].values for chain in self.chains])

    def averages(self, steps: int, finished: bool) -> bool:
        settling = SETTLING if self.settings.warmup is None else self.settings.warmup
        return (steps > settling or finished) and self.history.is_ready

    def estimate(self, traces: Array, finished: bool) -> Factors:
        if not self.averages(traces.shape[1], finished):
            return self.current()
        return self.history.estimate(traces, self.history.solutions(traces))

    def next_check(self, done: int) -> int:
        check = 3 * SETTLING
        while check <= done:
            check = int(round(check * 1.35, -1))
        return check

    def reason_to_stop(self, traces: Array) -> str | None:
        if not self.history.is_ready or traces.shape[1] <= (self.settings.warmup or 0):
            return None
        found = self.history.solutions(traces)
        if len(found.groups) > 1:
            settled = found.distinct and traces.shape[1] >= _PATIENCE
            return "The chains settled on different solutions." if settled else None
        enough = diagnostics.is_enough(*self.history.followed(traces, found), self.settings.tol)
        return CHAINS_CONVERGED if enough else None

    def state(self) -> dict[str, Array]:
        arrays = {"mix": self.mix, "probed": self.history.probed}
        for c, (chain, tracker) in enumerate(zip(self.chains, self.trackers, strict=True)):
            weights, bases = self._factors(chain)
            own = {
                "weights": weights.values,
                "bases": bases.values,
                "errors": (weights if self.problem.model.noise == "sample" else bases).errors,
                "numbers": chain.numbers,
            }
            own |= {"filled": chain.filled, "generator": chain.state, "gains": chain.gains}
            own |= {"reference": tracker.reference, "order": tracker.order, "seen": tracker.seen}
            arrays |= {f"chain{c}/{name}": array for name, array in own.items()}
        for name, store in self.history.stores.items():
            arrays |= {f"{name}/sweeps": store.sweeps, f"{name}/draws": store.draws()}
        return arrays

    def restore(self, saved: dict[str, Array], steps: int) -> None:
        for name, store in self.history.stores.items():  # still empty, so they are no part of the check below
            store.check(saved[f"{name}/sweeps"], saved[f"{name}/draws"], steps)
        super().restore(saved | {name: array for name, array in self.state().items() if not array.size}, steps)
        # Compiled code trusts its indices and counts.
        rank, probed = self.settings.rank, self.history.probed
        if (
            any(sorted(tracker.order) != list(range(rank)) or tracker.seen[0] < 0 for tracker in self.trackers)
            or not 0 <= probed.min() <= probed.max() < len(self.problem.features)
            or not ((self.mix >= 0) & (self.mix <= self.all_moves())).all()
        ):
            raise ValueError("the chains' state is out of range")
        for name, store in self.history.stores.items():
            store.add(saved[f"{name}/sweeps"], saved[f"{name}/draws"])


METHOD = Method(
    name="gibbs",
    title="Bayesian NMF (Gibbs)",
    use="draws many fits, and estimates the noise",
    place=2,
    solver=Gibbs,
    options=(
        *CONSTRAINTS,
        *PRIORS,
        UNEVEN_NOISE,
        Option(
            "moves",
            "Moves",
            "auto",
            "Automatic adds shear moves, which mix far faster than the textbook sampler on clean data.",
            choices={"auto": "Automatic", "textbook": "Textbook Gibbs"},
            panel="more",
        ),
        Option(
            "chains",
            "Chains",
            4,
            "Independent samplers; it takes several to tell whether they have converged.",
            limits=(1, 16),
            panel="more",
            span=(1, 8),
        ),
        Option("warmup", "Warm-up", None, "Steps to drop.", limits=(0, MAX_STEPS)),
    ),
    rules={
        "squared": Rule(
            "Draws each unknown in turn, given all the others.",
            (
                r"W_{ik} \sim \mathcal N_{[0, \infty)}\Big("
                r"\frac{D_{ik} - \sum_{l \ne k} W_{il} C_{lk} - \alpha \sigma^2}{C_{kk}},"
                r"\ \frac{\sigma^2}{C_{kk}}\Big)",
                r"\sigma^2 \sim \text{InvGamma}\big(k_0 + \tfrac{mn}{2},"
                r"\ \theta_0 + \tfrac12 \lVert V - WH \rVert^2\big)",
            ),
            PRODUCTS,
            "bayes",
        ),
        "kl": Rule(
            "Splits each count among the components, then draws the factors given their shares.",
            (
                r"n_{ij\cdot} \sim \text{Multinomial}\big(V_{ij},\ W_{ik} H_{kj} / (WH)_{ij}\big)",
                r"W_{ik} \sim \text{Gamma}\Big(1 + \sum_j n_{ijk},\ \alpha + \sum_j H_{kj}\Big)",
            ),
            "Likewise for $H$.",
            "bayes",
        ),
    },
)
