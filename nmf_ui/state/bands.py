"""A run's bands, and each of its factors laid out alike for drawing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core import locating
from nmf_core.analysis.ambiguity import Ambiguity
from nmf_core.analysis.bands import Range
from nmf_core.dataset import Array
from nmf_ui.runtime.jobs import Job
from nmf_ui.runtime.player import Player


@dataclass(frozen=True, eq=False)
class Bands:
    """
    Attributes:
        values: the solution's "bases", "weights" and "amounts", of which the last may be None.
        post: the posterior, if the run has one.
    """

    run: nmf.Run
    solution: int
    values: dict[str, Any]
    outer: Ambiguity
    post: nmf.Posterior | None
    has_odd_residuals: bool

    @classmethod
    def of(cls, player: Player, run: nmf.Run, level: float, solution: int, job: Job) -> Bands:
        with player.lock:
            post, find = run.posterior(level, solution) if run.has_posterior else None, run.band_finder(level, solution)
            (weights, bases), is_odd = run.solution(solution), bool(run.check_residuals().findings)
            values = {"bases": bases, "weights": weights, "amounts": run.amounts_of(solution)}
        _ = post and post.verdict
        return cls(
            run=run, solution=solution, values=values, outer=find(job.report), post=post, has_odd_residuals=is_odd
        )


@dataclass(eq=False)
class Factor:
    """The "bases", "weights" or "amounts", with a row for each component."""

    name: str
    bands: Bands

    def rows(self, values: Array) -> Array:
        return values if self.name == "bases" else values.T

    @property
    def data(self) -> nmf.Dataset:
        return self.bands.run.data

    @property
    def estimate(self) -> Array:
        return self.rows(self.bands.values[self.name])

    @property
    def outer(self) -> Range:
        own = getattr(self.bands.outer, self.name)
        return Range(self.rows(own.lower), self.rows(own.upper))

    @property
    def posterior(self) -> Any:
        """The :class:`Band` of the factor's draws, or None. Amounts are summarised through the weights."""
        return self.bands.post and getattr(self.bands.post, "bases" if self.name == "bases" else "weights")

    @cached_property
    def credible(self) -> Range | None:
        own = self.posterior if self.name != "amounts" else None
        return own and Range(self.rows(own.lower), self.rows(own.upper))

    @property
    def is_pictures(self) -> bool:
        return bool(self.data.image_shape if self.name == "bases" else self.data.map_shape)

    def pictures(self, rows: Array) -> Array:
        shape = self.data.image_shape or ()
        return rows.reshape(len(rows), *shape) if self.name == "bases" else self.data.as_maps(rows.T)

    @cached_property
    def pixels(self) -> Array:
        """For pictures: each pixel's entries, (height, width, 1 or 3)."""
        places = self.pictures(np.arange(self.estimate.shape[1])[None])[0]
        return places.reshape(*places.shape[:2], -1)

    def pixel_of(self, index: int) -> tuple[int, int]:
        row, column, _ = np.argwhere(self.pixels == index)[0].tolist()
        return row, column

    @property
    def positions(self) -> Array:
        return self.data.positions if self.name == "bases" else locating.series_places(self.data).positions

    def place(self, index: int) -> str:
        if self.name == "bases" and self.is_pictures:
            return "Row {}, Column {}".format(*self.pixel_of(index))
        return (locating.feature_place if self.name == "bases" else locating.sample_place)(self.data, index)

    def stepped(self, index: int, right: int, down: int) -> int:
        """The entry that an arrow key leads to. On a chart, up and down go a twentieth of the way."""
        if not self.is_pictures:
            count = len(self.positions)
            return int(np.clip(index + right - down * max(count // 20, 1), 0, count - 1))
        row, column = np.clip(np.add(self.pixel_of(index), (down, right)), 0, np.subtract(self.pixels.shape[:2], 1))
        return int(self.pixels[row, column, 0])

    def draws(self, k: int, index: int) -> Array:
        """One entry's draws, (chains, draws), without converting all the others."""
        run, chains = self.bands.run, self.bands.post and self.bands.post.chains
        kept = run.problem.features if self.name == "bases" else run.problem.samples
        draws = self.posterior.stored[chains, :, k, min(np.searchsorted(kept, index), len(kept) - 1)].astype(float)
        length = run.problem.kept_lengths(run.settings.rank)[k]
        return draws * (index in kept) * (length if self.name == "bases" else run.problem.scale / length)
