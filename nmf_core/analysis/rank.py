"""Choosing the rank: by the error on held-out entries, with the marginal likelihood, BIC and scree beside it."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from nmf_core.analysis import evidence
from nmf_core.analysis.inspection import entry_misfits
from nmf_core.analysis.posterior import Posterior
from nmf_core.dataset import Array, as_dataset
from nmf_core.errors import InputError
from nmf_core.loop import Loop
from nmf_core.methods.placing import on_data
from nmf_core.methods.settings import Settings
from nmf_core.methods.starts import leading_singular
from nmf_core.model import Model
from nmf_core.model.counts import are_whole
from nmf_core.model.memory import slabs
from nmf_core.model.options import OF_AMOUNTS
from nmf_core.model.problem import Problem
from nmf_core.naming import used_references
from nmf_core.options import MAX_RANK
from nmf_core.threads import cores, spread

FOLDS, _GROUPS, _ANNEALS = 5, 100, 4  # held-out entries are dealt into groups, which give the standard errors
_FIRST_STEPS = 100  # of HALS before a fold's sampler: enough for its first search, which finds weak components
_RUNAWAY = 0.6  # of a component's energy on the hidden entries, where a fifth is due


@dataclass(frozen=True)
class Score:
    """How one rank did. Errors are the model's misfit an entry: see ``RankScan.measure``.

    The evidence is NaN for counts, whose likelihood the annealing cannot temper.
    """

    rank: int
    groups: Array  # the held-out error of each group of entries
    training: float
    bic: float
    log_evidence: float
    log_evidence_error: float

    @property
    def held_out(self) -> float:
        return float(self.groups.mean())

    @property
    def held_out_error(self) -> float:
        return float(self.groups.std(ddof=1) / np.sqrt(len(self.groups)))


def _deal(shape: tuple[int, ...], groups: int, rng: np.random.Generator) -> Array:
    """A random group for each entry; its fold is the group modulo ``FOLDS``.

    Each line across the shorter side is dealt evenly over the folds, so that none loses most of its few entries.
    """
    folds = rng.integers(FOLDS, size=(max(shape), 1), dtype=np.uint8) + (np.arange(min(shape)) % FOLDS).astype(np.uint8)
    folds = rng.permuted(folds % FOLDS, axis=1)
    folds += FOLDS * rng.integers(groups // FOLDS, size=folds.shape, dtype=np.uint8)
    return folds if folds.shape == shape else folds.T


def _fewest(settings: Settings) -> int:
    return max(len(used_references(settings)), 1)


class RankScan:
    """A scan over ranks. Another thread may read ``scores`` and ``progress`` as they grow, or cancel it."""

    def __init__(self, data: Any, ranks: Iterable[int], seed: int = 0, effort: float = 1.0, **options: Any) -> None:
        self.data, self.seed, self.effort = as_dataset(data), seed, effort
        if not isinstance(ranks, Iterable):
            raise InputError(f"ranks must list the ranks to try, such as range(1, 7); got {ranks!r}.")
        for name in sorted(OF_AMOUNTS & options.keys()):
            raise InputError(
                f"A scan cannot take {name}, since what holds of the amounts depends on the rank. Drop it."
            )
        settings = Settings(1, "gibbs", seed=seed, **options)
        self.ranks = sorted({settings.but(rank=rank).rank for rank in ranks})
        self.settings = on_data(settings.but(rank=max(self.ranks, default=1)), self.data)
        self.fewest, self.limit = _fewest(self.settings), min(self.data.matrix.shape)
        if not self.ranks or self.ranks[-1] > self.limit:
            raise InputError(f"Give at least one rank to try, and none above {self.limit}, the data's smaller side.")
        if self.ranks[0] < self.fewest:
            raise InputError(f"There are {self.fewest} known spectra, so scan from rank {self.fewest}.")
        self.model: Model | None = None  # decided when the scan starts
        self.scores: list[Score] = []
        self.scree: Array = np.zeros(0)  # the leading singular values
        self.progress, self.cancelled = 0.0, False

    def cancel(self) -> None:
        self.cancelled = True

    @property
    def measure(self) -> str:
        """What the errors are."""
        noise = self.model.noise if self.model else "single"
        return {"counts": "Mean deviance", "errors": "Mean squared error, in σ"}.get(noise, "Mean squared error")

    def run(self, threads: int | None = None) -> Self:
        """Score each rank, lowest first. If cancelled, keep those that are done."""
        with suppress(CancelledError):
            self._prepare()
            anneals = 0 if self._model.is_counts else _ANNEALS
            jobs: list[Callable[[], Any]] = []
            for rank in self.ranks:
                jobs += [partial(self._anneal, rank, chain) for chain in range(anneals)]
                jobs += [*(partial(self._hold_out, rank, fold) for fold in range(FOLDS)), partial(self._train, rank)]
            results = []
            for done, result in enumerate(spread(lambda job: job(), jobs, threads or cores()), 1):
                results.append(result)
                if len(results) == anneals + FOLDS + 1:
                    self._score(self.ranks[len(self.scores)], results[:anneals], results[anneals:-1], results[-1])
                    results = []
                self.progress = done / len(jobs)
        return self

    def _prepare(self) -> None:
        """Fix the model, the scree and the folds, which all ranks share."""
        rng, model = np.random.default_rng(self.seed), Model.of(self.data, self.settings)
        problem = Problem(self.data.matrix, model)
        self.scree = leading_singular(problem, self.ranks[-1] + 2, rng).strengths * problem.scale
        self._count, self._lengths = problem.grid.observed, (len(problem.samples), len(problem.features))
        self._group_count = int(np.clip(self._count // 4 // FOLDS * FOLDS, FOLDS, _GROUPS))
        self._groups = _deal(problem.shape, self._group_count, rng)
        self._nonzero = len(problem.counts.long.values) if model.is_counts else 0
        self._exact = 1e-10 * self.scree[0] ** 2 / self._count if model.noise == "single" else 1e-10
        del problem
        if model.noise in ("feature", "sample"):  # errors compare between ranks only under one set of variances
            settings = self.settings.but(rank=self.ranks[-1], max_iter=self._steps(1e8, 100, 600), tol=0, chains=1)
            model = Posterior(self._finish(Loop(self.data, settings, model))).with_noise_fixed()
        self.model = self._model = model
        self._matrix = model.observed(self.data.matrix)

    def _score(self, rank: int, log_weights: list[float], folds: list[Array], training: float) -> None:
        squares, counts = np.sum(folds, axis=0)
        groups, (samples, features), held = (
            squares[counts > 0] / counts.sum() * (counts > 0).sum(),
            self._lengths,
            self._model.held,
        )
        free = rank * samples + (rank - held) * (features - 1)
        misfit = self._count * (training if self._model.is_counts else np.log(max(training, 1e-300)))
        log_evidence = evidence.combine(np.array(log_weights)) if log_weights else (np.nan, np.nan)
        self.scores.append(Score(rank, groups, training, misfit + free * np.log(self._count), *log_evidence))

    def _steps(self, nanoseconds: float, least: int, most: int) -> int:
        """The sweeps that fit in a budget. The same at every rank, so that none is favoured."""
        cost = 2000 + (20 * self._nonzero or 0.35 * self._count) + 90 * sum(self._lengths)
        return int(np.clip(self.effort * nanoseconds / cost, least, most))

    def _check(self, _share: float = 0) -> None:
        if self.cancelled:
            raise CancelledError

    def _finish(self, run: Loop) -> Loop:
        run.threads = 1
        return run.complete(self._check)

    def _optimise(self, matrix: Array, rank: int, steps: int) -> Loop:
        self._check()
        return self._finish(
            Loop(matrix, Settings(rank, "hals", seed=self.seed, init="nndsvd", max_iter=steps, tol=1e-5), self._model)
        )

    def _train(self, rank: int) -> float:
        run = self._optimise(self._matrix, rank, 200)
        return float(run.trace["objective"][-1]) * (2 if self._model.is_counts else 1) / self._count

    def _anneal(self, rank: int, chain: int) -> float:
        self._check()
        seed = int(np.random.default_rng([self.seed, rank, chain]).integers(2**63))
        run = evidence.annealing(self._matrix, rank, self._steps(1e8, 150, 20_000), self._model, chains=1, seed=seed)
        return float(evidence.log_weights(self._finish(run))[0])

    def _hold_out(self, rank: int, fold: int) -> Array:
        """Each group's misfit and count, predicted by the posterior mean without this fold."""
        self._check()
        matrix, hidden = self._matrix, self._groups % FOLDS == fold
        shown = np.where(hidden, np.nan, matrix)
        first = self._reined_in(*self._optimise(shown, rank, _FIRST_STEPS).current(), hidden)
        if self._model.is_counts and not are_whole(matrix):  # the divergence still serves, but no sampler does
            return self._totals(hidden, *first)
        sweeps = self._steps(2e7, 40, 400)
        settings = Settings(
            rank, "gibbs", seed=self.seed + fold, init=first, max_iter=sweeps, tol=0, chains=1, warmup=sweeps // 3
        )
        post = Posterior(self._finish(Loop(shown, settings, self._model)))
        weights, bases = (part.reshape(-1, part.shape[2]) for part in post.pairs(min(sweeps // 2, 100)))
        weights, bases = (
            post.problem.weights_out(weights) * (rank / len(weights)),
            post.problem.features_out(bases),
        )
        return self._totals(hidden, weights, bases)

    def _reined_in(self, weights: Array, bases: Array, hidden: Array) -> tuple[Array, Array]:
        """The factors, with each component that has run away set back to a small, flat one.

        A spare component can fit the noise of one sample and one feature by growing without limit where those two
        cross, if that entry is hidden. The prior rules this out, but a short chain would not come back from there.
        """
        unseen = sum((weights[rows] ** 2 * (hidden[rows] @ bases.T**2)).sum(axis=0) for rows in slabs(*hidden.shape))
        whole = (weights**2).sum(axis=0) * (bases**2).sum(axis=1)
        has_run = (unseen > _RUNAWAY * whole) & (np.arange(len(bases)) >= self._model.held)
        if has_run.any():
            bases[has_run] = bases.shape[1] ** -0.5
            weights[:, has_run] = 0.01 * np.nanmean(np.abs(self._matrix)) * bases.shape[1] ** 0.5
        return weights, bases

    def _totals(self, hidden: Array, weights: Array, bases: Array) -> Array:
        totals = np.zeros((2, self._group_count))
        for rows in slabs(*hidden.shape):
            misfits = entry_misfits(self._matrix[rows], weights[rows] @ bases, self._model, rows)
            scored = hidden[rows] & np.isfinite(misfits)
            for total, values in zip(totals, (misfits[scored], None), strict=True):
                total += np.bincount(self._groups[rows][scored], values, self._group_count)
        return totals

    @property
    def best(self) -> int:
        """The smallest rank whose held-out error is within two paired standard errors of the lowest."""
        if not self.scores:
            raise InputError("No rank has been scored yet. Let the scan run.")
        lowest = min(self.scores, key=lambda score: score.held_out)

        def ties(score: Score) -> bool:
            excess = score.groups - lowest.groups
            return bool(excess.mean() <= 2 * excess.std(ddof=1) / np.sqrt(len(excess)) + self._exact)

        return next((score.rank for score in self.scores if ties(score)), lowest.rank)

    @property
    def _rival(self) -> int | None:
        """A higher rank that both the marginal likelihood and BIC prefer beyond doubt."""
        own = next(score for score in self.scores if score.rank == self.best)
        top = max(self.scores, key=lambda score: score.log_evidence)
        margin = 10 + 2 * (own.log_evidence_error + top.log_evidence_error)
        decisive = top.rank > own.rank and top.log_evidence - own.log_evidence > margin and top.bic < own.bic
        return top.rank if decisive else None

    @property
    def clear(self) -> bool:
        """False if the best rank is at an end of the scan, beyond which there could be a better one, or is disputed."""
        return (
            (self.best > self.ranks[0] or self.best == self.fewest)
            and self.best < self.scores[-1].rank
            and not self._rival
        )

    @property
    def reason(self) -> str:
        if self.clear:
            return f"Rank {self.best} is the smallest that predicts held-out entries as well as any larger one."
        if len(self.scores) == 1:
            return f"There is no clear best: only rank {self.best} was scored, so there is nothing to compare it with."
        if self._rival:
            return (
                f"There is no clear best: held-out entries favour rank {self.best}, the other criteria {self._rival}."
            )
        if self.best < self.scores[-1].rank:
            return f"There is no clear best: rank {self.best} is as good as any larger one, so scan lower."
        if self.best == self.limit:
            return f"There is no clear best: the error falls all the way to rank {self.best}, the most possible."
        return (
            f"There is no clear best: the held-out error is still falling at rank {self.best}, so scan higher "
            "or stop where the gain no longer matters to you."
        )


def select_rank(
    data: Any, ranks: Iterable[int] | None = None, seed: int = 0, effort: float = 1.0, **options: Any
) -> RankScan:
    """Score each rank (by default the six lowest), and recommend one as ``.best``.

    Args:
        effort: scales the sweeps spent.
        **options: those of a Gibbs fit that say what is assumed, such as ``loss``, ``noise`` and ``known``.
    """
    data = as_dataset(data)
    if ranks is None:
        fewest = _fewest(on_data(Settings(MAX_RANK, "gibbs", **options), data))
        ranks = range(fewest, min(fewest + 5, *data.matrix.shape) + 1)
    return RankScan(data, ranks, seed, effort, **options).run()
