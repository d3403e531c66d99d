"""Choosing the rank: by the error on held-out entries, with the marginal likelihood, BIC and scree beside it."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from nmf_core.analysis import evidence
from nmf_core.analysis.posterior import Posterior
from nmf_core.dataset import Array, as_dataset
from nmf_core.errors import InputError
from nmf_core.loop import Loop
from nmf_core.methods.starts import leading_singular
from nmf_core.model.problem import Problem, slabs
from nmf_core.settings import Settings
from nmf_core.threads import cores, spread

FOLDS, _GROUPS, _ANNEALS = 5, 100, 4  # held-out entries are dealt into groups, which give the standard errors


@dataclass(frozen=True)
class Score:
    """How one rank did. Errors are mean squares an entry, in the data's units."""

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


class RankScan:
    """A scan over ranks. Another thread may read ``scores`` and ``progress`` as they grow, or cancel it."""

    def __init__(self, data: Any, ranks: Iterable[int], seed: int = 0, effort: float = 1.0) -> None:
        self.data, self.seed, self.effort = as_dataset(data), seed, effort
        if not isinstance(ranks, Iterable):
            raise InputError(f"ranks must list the ranks to try, such as range(1, 7); got {ranks!r}.")
        self.ranks, self.limit = (
            sorted({Settings(rank, seed=seed).rank for rank in ranks}),
            min(self.data.matrix.shape),
        )
        if not self.ranks or self.ranks[-1] > self.limit:
            raise InputError(f"Give at least one rank to try, and none above {self.limit}, the data's smaller side.")
        self.scores: list[Score] = []
        self.scree: Array = np.zeros(0)  # the leading singular values
        self.progress, self.cancelled = 0.0, False

    def cancel(self) -> None:
        self.cancelled = True

    def run(self, threads: int | None = None) -> Self:
        """Score each rank, lowest first. If cancelled, keep those that are done."""
        rng, problem = np.random.default_rng(self.seed), Problem(self.data.matrix)
        self.scree = leading_singular(problem, self.ranks[-1] + 2, rng)[1] * problem.scale
        self._count, self._lengths = problem.grid.observed, len(problem.samples) + len(problem.features)
        self._group_count = int(np.clip(self._count // 4 // FOLDS * FOLDS, FOLDS, _GROUPS))
        self._groups = _deal(problem.shape, self._group_count, rng)
        del problem
        jobs: list[Callable[[], Any]] = []
        for rank in self.ranks:
            jobs += [partial(self._anneal, rank, chain) for chain in range(_ANNEALS)]
            jobs += [
                *(partial(self._hold_out, rank, fold) for fold in range(FOLDS)),
                partial(self._train, rank),
            ]
        results = []
        try:
            for done, result in enumerate(spread(lambda job: job(), jobs, threads or cores()), 1):
                results.append(result)
                if len(results) == _ANNEALS + FOLDS + 1:
                    self._score(self.ranks[len(self.scores)], results)
                    results = []
                self.progress = done / len(jobs)
        except CancelledError:
            pass
        return self

    def _score(self, rank: int, results: list[Any]) -> None:
        squares, counts = np.sum(results[_ANNEALS:-1], axis=0)
        training, groups = results[-1], squares[counts > 0] / counts.sum() * (counts > 0).sum()
        bic = self._count * np.log(max(training, 1e-300)) + rank * (self._lengths - 1) * np.log(self._count)
        self.scores.append(Score(rank, groups, training, bic, *evidence.combine(np.array(results[:_ANNEALS]))))

    def _steps(self, nanoseconds: float, least: int, most: int) -> int:
        """The sweeps that fit in a budget. The same at every rank, so that none is favoured."""
        cost = 2000 + 0.35 * self._count + 90 * self._lengths
        return int(np.clip(self.effort * nanoseconds / cost, least, most))

    def _check(self, _share: float = 0) -> None:
        if self.cancelled:
            raise CancelledError

    def _finish(self, run: Loop) -> Loop:
        run.threads = 1
        return run.complete(self._check)

    def _optimise(self, matrix: Array, rank: int, steps: int) -> Loop:
        self._check()
        return self._finish(Loop(matrix, Settings(rank, "hals", self.seed, "nndsvd", steps, tol=1e-5)))

    def _train(self, rank: int) -> float:
        return float(self._optimise(self.data.matrix, rank, 200).trace["sigma2"][-1])

    def _anneal(self, rank: int, chain: int) -> float:
        self._check()
        seed = int(np.random.default_rng([self.seed, rank, chain]).integers(2**63))
        run = evidence.annealing(self.data, rank, self._steps(1e8, 150, 20_000), chains=1, seed=seed)
        return float(evidence.log_weights(self._finish(run))[0])

    def _hold_out(self, rank: int, fold: int) -> Array:
        """Each group's squared error and count, predicted by the posterior mean without this fold."""
        self._check()
        matrix, hidden = self.data.matrix, self._groups % FOLDS == fold
        shown = np.where(hidden, np.nan, matrix)
        first = self._optimise(shown, rank, 50).current()
        sweeps = self._steps(2e7, 40, 400)
        settings = Settings(rank, "gibbs", self.seed + fold, first, sweeps, tol=0, chains=1, warmup=sweeps // 3)
        post = Posterior(self._finish(Loop(shown, settings)))
        weights, bases = (part.reshape(-1, part.shape[2]) for part in post.pairs(min(sweeps // 2, 100)))
        weights, bases = (
            post.problem.weights_out(weights) * (rank / len(weights)),
            post.problem.features_out(bases),
        )
        totals = np.zeros((2, self._group_count))
        for rows in slabs(*matrix.shape):
            errors = matrix[rows] - weights[rows] @ bases
            scored = hidden[rows] & ~np.isnan(errors)
            for total, values in zip(totals, (errors[scored] ** 2, None), strict=True):
                total += np.bincount(self._groups[rows][scored], values, self._group_count)
        return totals

    @property
    def best(self) -> int:
        """The smallest rank whose held-out error is within two paired standard errors of the lowest."""
        if not self.scores:
            raise InputError("No rank has been scored yet. Let the scan run.")
        lowest = min(self.scores, key=lambda score: score.held_out)
        exact = 1e-10 * self.scree[0] ** 2 / self._count

        def ties(score: Score) -> bool:
            excess = score.groups - lowest.groups
            return bool(excess.mean() <= 2 * excess.std(ddof=1) / np.sqrt(len(excess)) + exact)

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
        return (self.best > self.ranks[0] or self.best == 1) and self.best < self.scores[-1].rank and not self._rival

    @property
    def reason(self) -> str:
        if self.clear:
            return f"Rank {self.best} is the smallest that predicts held-out entries as well as any larger one."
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


def select_rank(data: Any, ranks: Iterable[int] | None = None, seed: int = 0, effort: float = 1.0) -> RankScan:
    """Score each rank (by default 1 to 6), and recommend one as ``.best``. ``effort`` scales the sweeps spent."""
    data = as_dataset(data)
    return RankScan(data, range(1, min(6, *data.matrix.shape) + 1) if ranks is None else ranks, seed, effort).run()
