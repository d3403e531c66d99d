"""A run as users meet it: the loop, together with what can be made of it."""

from os import PathLike
from typing import IO, Any

from nmf_core import naming, storage
from nmf_core.analysis.posterior import Posterior
from nmf_core.analysis.residuals import ResidualCheck, check_residuals
from nmf_core.dataset import Array
from nmf_core.loop import Loop
from nmf_core.matching import normalised
from nmf_core.settings import Settings

_FEWEST_SWEEPS = 8  # diagnostics need four draws after warm-up, which is half of a short run


class Run(Loop):
    """A factorisation ``data.matrix ≈ weights @ bases``, finished or on its way."""

    def posterior(self, level: float = 0.95, solution: int = 0) -> Posterior:
        """For a Gibbs run: means, credible bands at ``level``, draws, and a verdict."""
        if "posterior" not in self._cache:
            self._cache["posterior"] = Posterior(self)
        return self._cache["posterior"].at(level, solution)

    @property
    def has_posterior(self) -> bool:
        """Whether this is a Gibbs run with draws enough for bands and a verdict."""
        return self.steps >= _FEWEST_SWEEPS and self.solver.averages(self.steps, finished=True)

    def components(self, solution: int = 0, by_share: bool = False) -> list[naming.Component]:
        """The components as pages and exports name them: by number, or with the largest share first."""
        weights, bases = self.solution(solution)
        return naming.components(self.data, self.settings, bases, weights, by_share)

    def solution(self, index: int) -> tuple[Array, Array]:
        """(weights, bases) of one of the solutions that Gibbs chains found. The first is the run's own."""
        if index == 0:
            return self.weights, self.bases
        post = self.posterior(solution=index)
        weights, bases = normalised(post.weights.mean.T, post.bases.mean)
        return weights.T, bases

    def check_residuals(self) -> ResidualCheck:
        """Whether what is left over looks like the noise that the model assumes."""
        if "residuals" not in self._cache:
            self._cache["residuals"] = check_residuals(self)
        return self._cache["residuals"]

    @property
    def shares(self) -> Array:
        """Each component's part of the model's total signal. They sum to one."""
        return naming.shares(self.weights, self.bases)

    @property
    def blank_samples(self) -> Array:
        """Samples with nothing but zeros and gaps. They are left out of the fit, and their weights are zero."""
        return self.problem.blank_samples

    @property
    def blank_features(self) -> Array:
        return self.problem.blank_features

    @property
    def notes(self) -> list[str]:
        """What a reader of the results should know about the data."""
        data, notes = self.data, []
        names = {"sample": data.sample_name, "feature": lambda i: naming.feature_place(data, i)}
        for (noun, name), blanks in zip(names.items(), (self.blank_samples, self.blank_features), strict=True):
            if len(blanks):
                some = ("; " if data.image_shape else ", ").join(name(i) for i in blanks[:6]) + (
                    " and others" if len(blanks) > 6 else ""
                )
                notes.append(
                    f"{len(blanks):,} blank {noun}{'s' * (len(blanks) > 1)}, shown as zero and not fitted: {some}."
                )
        if missing := len(self.problem.grid.columns):
            notes.append(f"Missing entries, left out of the fit: {missing:,}.")
        return notes

    def save(self, file: str | PathLike[str] | IO[bytes]) -> None:
        """Write the data, the settings and the run's whole state. If that fails, an existing file is kept."""
        storage.save(self, file)


def start(data: Any, rank: int, method: str = "mu", **options: Any) -> Run:
    """A run before its first step. Takes the same arguments as :func:`fit`."""
    return Run(data, Settings.of(rank=rank, method=method, **options))


def fit(data: Any, rank: int, method: str = "mu", **options: Any) -> Run:
    """Factorise ``data`` as ``weights @ bases``, both non-negative.

    Args:
        data: a :class:`Dataset`, or an array (samples, features). NaN is missing.
        rank: the number of components.
        method: "mu", "gibbs", "hals", "icm" or "minvol".
        **options: the fields of :class:`Settings`, such as ``seed``, ``max_iter``, ``tol`` and ``init``.

    Raises:
        InputError: if the data or an option cannot be used.
    """
    return start(data, rank, method, **options).proceed()


def load(file: str | PathLike[str] | IO[bytes]) -> Run:
    """Open a saved run. It goes on exactly as it would have."""
    return storage.load(file, Run)
