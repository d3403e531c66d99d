"""The draws of all chains: four stores, and what can be read from them."""

import numpy as np

from nmf_core.dataset import Array
from nmf_core.matching import match
from nmf_core.methods.base import OBJECTIVE, VARIANCE
from nmf_core.methods.gibbs.sampling import Records
from nmf_core.methods.gibbs.solutions import Solutions, find, reorder
from nmf_core.methods.gibbs.store import BYTES, Store, warmup
from nmf_core.methods.settings import Settings
from nmf_core.model.problem import Problem

_PROBED, _DENSE, _MOST = 200, 1024, 4096
_PROJECTED = 100  # draws of each chain that give the mean product


class History:
    """Draws of the bases and the weights, and a denser record of some entries for the diagnostics.

    Both factors are kept at the same sweeps, unless one is so much larger that the other would be left
    with too few draws to diagnose.
    """

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        chains, rank, features = settings.chains, settings.rank, len(problem.features)
        held, priors = problem.model.held, problem.model.priors
        self.problem, self.fixed_warmup, self.held = problem, settings.warmup, held
        per_entry = any(rate is not None and np.ptp(rate) > 0 for rate in (priors.bases_rate, priors.weights_rate))
        amounts = problem.model.knowledge.amounts  # a component with a known one has an identity, as a held one has
        named = 0 if amounts is None else 1 + np.flatnonzero(~np.isnan(amounts).all(axis=0)).max()
        self.first_free = rank if per_entry else max(held, int(named))
        self.probed = np.sort(rng.choice(features, min(features, max(-(-_PROBED // rank), 4)), replace=False))
        # Held bases say nothing about mixing, so the weights are followed as well then.
        samples = len(problem.samples)
        self.probed_samples = np.linspace(0, samples - 1, min(samples, len(self.probed)) if held else 0).astype(int)
        noisy = {"feature": features, "sample": samples}.get(problem.model.noise, 0)
        sizes = rank * features + noisy, rank * len(problem.samples)
        room = [int(np.clip(BYTES // (4 * chains * size), 4, _MOST)) for size in sizes]
        bases, weights = (max(min(room), min(own, _DENSE)) for own in room)
        self.probes = Store((chains, rank, len(self.probed) + len(self.probed_samples)), _DENSE, self.fixed_warmup)
        self.bases = Store((chains, rank, features), bases, self.fixed_warmup)
        self.weights = Store((chains, rank, len(problem.samples)), weights, self.fixed_warmup)
        self.variances = Store((chains, noisy), bases, self.fixed_warmup)
        self.stores = {
            "probes": self.probes,
            "bases": self.bases,
            "weights": self.weights,
            "variances": self.variances,
        }

    @property
    def is_ready(self) -> bool:
        """Whether there are draws enough to summarise."""
        return min(len(self.bases.sweeps), len(self.weights.sweeps)) >= 2

    def warmup(self, sweeps: int) -> int:
        return int(warmup(sweeps, self.fixed_warmup))

    def room_for(self, sweeps: Array, total: int) -> Records:
        """Empty records of all chains for the coming ``sweeps``. Drops the draws that ``total`` sweeps do not keep."""
        kept = {name: store.is_kept(sweeps, total) for name, store in self.stores.items()}
        places = [np.where(kept[name], kept[name].cumsum() - 1, -1) for name in ("probes", "bases", "weights")]
        is_followed = np.any([store.is_due(sweeps, sweeps) for store in self.stores.values()], axis=0)
        draws = {}
        for name, store in self.stores.items():
            store.prune(total)
            draws[name] = np.empty((store.shape[0], kept[name].sum(), *store.shape[1:]), np.float32)
        return Records(slots=np.column_stack([*places, is_followed]), **draws)

    def add(self, sweeps: Array, records: Records) -> None:
        """Take in what :meth:`room_for` gave, once the chains have filled it."""
        for name, store in self.stores.items() if len(sweeps) else ():
            store.add(sweeps[store.is_kept(sweeps, sweeps[-1])], getattr(records, name))

    def sluggishness(self) -> float:
        """Roughly the autocorrelation time of the slower entries, from their spread over their jumps.

        The spread is over all chains, since a short stretch of one does not show a slow drift beneath fast noise.
        """
        draws = self.probes.draws()
        if draws.shape[1] < 8:
            return np.inf
        means = draws[..., : len(self.probed)].mean(axis=1)
        reorder(draws, np.array([match(own, means[0]).bases for own in means]))
        jumps = (np.diff(draws, axis=1) ** 2).mean(axis=(0, 1))
        return float(np.quantile(4 * draws.var(axis=(0, 1)) / (jumps + 1e-30), 0.9))

    def solutions(self, traces: Array) -> Solutions:
        """Group the chains, given their traces (chains, sweeps, [J, σ²])."""
        weights, bases = self.weights.halves(), self.bases.halves()
        errors = np.array(
            [self.problem.error(*means) for means in zip(weights.mean(axis=0), bases.mean(axis=0), strict=True)]
        )
        is_counts = self.problem.model.is_counts  # their misfit is in standard deviations already
        variance = 1.0 if is_counts else traces[:, self.warmup(traces.shape[1]) :, VARIANCE].mean(axis=1).min()
        return find(weights, bases, errors, variance, self.problem.whitening, self.first_free, self.held)

    def estimate(self, traces: Array, found: Solutions, solution: int = 0) -> tuple[Array, Array]:
        """One solution's (weights, bases), which fit the data at least as well as a typical draw does.

        They are the posterior means unless the draws wander far among factorisations of one product, as under a large
        constant. A product of means is then not the mean product, so the weights are taken that give the mean product
        with the mean bases. Failing that, it is the draw nearest the mean.
        """
        chains, problem = found.groups[solution], self.problem
        weights, bases = found.weights[chains].mean(axis=0), found.bases[chains].mean(axis=0)
        typical = problem.error_of_objective(np.median(traces[chains, self.warmup(traces.shape[1]) :, OBJECTIVE]))
        if problem.error(weights, bases) <= typical:
            return weights, bases
        inverse, projected, nearest, distance = np.linalg.pinv(bases), np.zeros(weights.shape), (weights, bases), np.inf
        sweeps = np.intersect1d(self.bases.sweeps, self.weights.sweeps)
        sweeps = sweeps[:: 1 + len(sweeps) // _PROJECTED]
        for sweep in sweeps:
            own_weights, own_bases = self.weights.at(sweep), self.bases.at(sweep)
            for chain in chains:
                draw = tuple(own[chain, found.orders[chain]].astype(float) for own in (own_weights, own_bases))
                projected += (draw[1] @ inverse).T @ draw[0] / (len(sweeps) * len(chains))
                if (own_distance := np.sum((draw[1] - bases) ** 2)) < distance:
                    nearest, distance = (draw[0], draw[1]), own_distance
        candidates = [(np.maximum(projected, 0), bases), nearest, (weights, bases)]
        errors = [problem.error(*candidate) for candidate in candidates]
        return candidates[0 if errors[0] <= typical else int(np.argmin(errors))]

    def followed(self, traces: Array, found: Solutions) -> tuple[Array, Array]:
        """The series that diagnostics judge: entries (entries, chains, draws) that are free and live, and σ²."""
        wanted = np.repeat(~found.surplus_in(0)[:, None], self.probes.shape[2], axis=1)
        wanted[: self.held, : len(self.probed)] = False
        entries = np.moveaxis(reorder(self.probes.draws(), found.orders)[:, :, wanted], 2, 0).astype(float)
        return entries[np.ptp(entries, axis=(1, 2)) > 0], traces[:, self.probes.sweeps - 1, VARIANCE]
