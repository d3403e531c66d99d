"""The data as the solvers see them: checked, scaled to unit size, without blanks, long side first."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.limits import MAX_ENTRIES
from nmf_core.matching import unit
from nmf_core.model import Model
from nmf_core.model.knowledge import Knowledge
from nmf_core.model.layouts import Counts, Grid, Weighted, counts_of
from nmf_core.model.memory import LINE, aligned, aligned_like, in_slabs, slabs
from nmf_core.model.survey import survey


def deviance(counts: Array, means: Array) -> Array:
    """Poisson's counterpart of a squared residual in standard deviations: 2 (v log(v/μ) − v + μ)."""
    means = np.maximum(means, 1e-100)
    return 2 * (counts * np.log(np.maximum(counts, 1e-100) / means) - counts + means)


class Problem:
    """A matrix made ready for fitting, and the way back to the user's shape and units.

    Blank samples and features (nothing but zeros and gaps) say nothing about the factors and would pull
    σ² down, so they are left out, and come back as zeros. Counts of zero do say something to a prior.

    Args:
        rounded: keep seven digits. A sampler amplifies the last bit of its data, and rounding makes the
            working matrix identical whatever the units.
        with_zeros: leave out only what was never measured.
        is_projection: for samples that are fitted each by itself. All features stay, and the data may be mostly below
            zero, as a sample of mere noise can be.

    Attributes:
        scale: the data's units in a working value of one.
        noise_unit: the same for σ. With given errors σ is a pure number, which multiplies them.
        precision: with given errors, a weight for each entry of the grid; else None.
    """

    def __init__(
        self,
        matrix: Array,
        model: Model,
        rounded: bool = False,
        with_zeros: bool = False,
        is_projection: bool = False,
    ) -> None:
        self.model, self.shape, matrix = model, matrix.shape, model.observed(matrix)
        if matrix.size > MAX_ENTRIES:
            raise InputError(f"The data have {matrix.size:,} entries; the limit is {MAX_ENTRIES:,}. Bin or crop.")
        found = survey(matrix, may_be_negative=is_projection)
        by_sample, by_feature = found.by_sample, found.has_signal
        if with_zeros:
            by_sample, by_feature = ((~np.isnan(matrix)).sum(axis=axis, dtype=float) for axis in (1, 0))
        if is_projection:
            by_feature = np.ones(matrix.shape[1])
        self.samples, self.features = np.flatnonzero(by_sample), np.flatnonzero(by_feature)
        self.blank_samples, self.blank_features = (
            np.flatnonzero(by_sample == 0),
            np.flatnonzero(by_feature == 0),
        )
        self.bases_are_long = len(self.features) > len(self.samples)
        self.grid, self.scale, self.mean = self._arrange(matrix, found.energy, found.has_gaps, rounded)
        if is_projection:  # the mean then only sets the weights' working unit, which must be above zero
            self.mean = max(self.mean, 0.01)
        self.precision, self.noise_unit = None, self.scale
        if model.errors is not None:
            self.precision, self.noise_unit = self._weigh(model.errors, rounded)
        if model.is_counts and found.has_negatives:
            raise InputError(
                "The Kullback–Leibler loss is for counts, and these data have negative values. Use the squared loss."
            )
        self.unmeasured_samples = [int(i) for i in self.blank_samples if np.isnan(matrix[i]).all()]
        self.unmeasured_features = [int(j) for j in self.blank_features if np.isnan(matrix[:, j]).all()]
        # The bases that are given, at unit length over all features.
        self.held = np.zeros((0, matrix.shape[1])) if model.known is None else unit(model.known[: model.held])

    def _arrange(self, matrix: Array, energy: float, has_gaps: bool, rounded: bool) -> tuple[Grid, float, float]:
        """The grid, the data's root mean square by which it is divided, and its mean."""
        long, short = self.sides(self.samples, self.features)
        source, width = matrix.T if self.bases_are_long else matrix, len(short)
        values = aligned(len(long), width if width < 64 else -(-width // LINE) * LINE)

        def kept(rows: slice) -> Array:
            part = source[rows] if len(long) == len(source) else source[long[rows]]
            return part if width == source.shape[1] else part[:, short]

        def gaps_of(rows: slice) -> Array:
            return np.flatnonzero(np.isnan(kept(rows))) + rows.start * width

        gaps = np.concatenate(in_slabs(gaps_of, values.shape)) if has_gaps else np.zeros(0, int)
        starts, observed = np.searchsorted(gaps, np.arange(len(long) + 1) * width), len(long) * width - len(gaps)
        scale = float(np.sqrt(energy / observed))

        def fill(rows: slice) -> tuple[float, float]:
            part = np.divide(kept(rows), scale, out=values[rows, :width])
            if has_gaps:
                part[np.isnan(part)] = 0
            if rounded:
                part[:] = part.astype(np.float32)
            return np.einsum("ij,ij->", part, part), np.einsum("ij->", part)

        squares, total = map(float, np.sum(in_slabs(fill, values.shape), axis=0))
        return (
            Grid(
                values=values,
                width=width,
                starts=starts,
                columns=(gaps % width).astype(np.uint32),
                energy=squares,
                observed=observed,
            ),
            scale,
            total / observed,
        )

    def _weigh(self, errors: Array, rounded: bool) -> tuple[Array, float]:
        """Precisions under which the grid keeps its sum of squares, so that equal errors all give one."""
        errors, grid = errors[np.ix_(self.samples, self.features)] / self.scale, self.grid
        errors = errors.T if self.bases_are_long else errors
        # No measurement is exact: an error of zero, as √0 gives for no counts, is taken as the least of the others.
        least = np.min(errors, where=errors > 0, initial=np.inf)
        precision = aligned(*grid.values.shape)
        precision[:, : grid.width] = np.nan_to_num((least / np.maximum(errors, least)) ** 2, nan=float(least == np.inf))
        precision[self.gaps_in(slice(0, len(precision)))] = 0
        size = np.einsum("ij,ij,ij->", precision, grid.values, grid.values) / grid.energy
        precision[:] = (precision / size).astype(np.float32 if rounded else float)
        return precision, float(np.sqrt(size) / (least if least < np.inf else 1))

    @cached_property
    def weighted(self) -> Weighted:
        """The data with their precisions. Without given errors those are one, and zero at the gaps."""
        grid, precision = self.grid, self.precision
        if precision is None:
            precision = aligned(*grid.values.shape)
            precision[:, : grid.width] = 1
            precision[self.gaps_in(slice(0, len(precision)))] = 0
        products = np.multiply(precision, grid.values, out=aligned(*precision.shape))
        energy = float(np.einsum("ij,ij->", products, grid.values))
        return Weighted(
            values=grid.values,
            precision=precision,
            products=products,
            width=grid.width,
            energy=energy,
            observed=grid.observed,
        )

    @cached_property
    def counts(self) -> Counts:
        return counts_of(self.grid, self.scale)

    @property
    def has_gaps(self) -> bool:
        """Besides spikes, which are too few to slow a method, and should not change its path."""
        return len(self.grid.columns) > len(self.model.spikes)

    @cached_property
    def non_zeros(self) -> int:
        return int(np.count_nonzero(self.grid.values))

    @cached_property
    def spike_stand_ins(self) -> tuple[Array, Array]:
        """The spikes' places among the grid's gaps, and for each the value between its measured neighbours."""
        grid, spikes = self.grid, self.model.spikes
        spikes = spikes[np.isin(spikes[:, 0], self.samples) & np.isin(spikes[:, 1], self.features)]
        samples, features = np.searchsorted(self.samples, spikes[:, 0]), np.searchsorted(self.features, spikes[:, 1])
        by_sample = grid.values[:, : grid.width].T if self.bases_are_long else grid.values
        values = np.zeros(len(spikes))
        for i, (sample, feature) in enumerate(zip(samples, features, strict=True)):
            measured = np.flatnonzero(by_sample[sample])  # a gap is stored as zero
            values[i] = np.interp(feature, measured, by_sample[sample, measured]) if len(measured) else 0
        places = [
            grid.starts[row] + np.searchsorted(grid.columns[grid.starts[row] : grid.starts[row + 1]], column)
            for row, column in zip(*self.sides(samples, features), strict=True)
        ]
        return np.array(places, int), values

    @property
    def layout(self) -> Grid | Weighted | Counts:
        """The data in the form that the model's likelihood needs."""
        return self.counts if self.model.is_counts else self.grid if self.precision is None else self.weighted

    @property
    def unfilled_layout(self) -> Grid | Weighted | Counts:
        """:attr:`layout`, but with gaps weighted by zero, so that none needs a stand-in."""
        return self.weighted if len(self.grid.columns) and not self.model.is_counts else self.layout

    @property
    def nbytes(self) -> int:
        halves = 2 + 4 * ("weighted" in self.__dict__) + ("single_grid" in self.__dict__)
        return halves * self.grid.values.nbytes // 2 + (
            24 * len(self.counts.long.values) if "counts" in self.__dict__ else 0
        )

    @property
    def trace_units(self) -> dict[str, float]:
        """What turns each trace into the user's units."""
        objective = self.scale if self.model.is_counts else self.noise_unit**2
        return {"objective": objective, "cost": objective, "sigma2": self.noise_unit**2, "kkt": 1.0}

    def sides[T](self, first: T, second: T) -> tuple[T, T]:
        """Reorder (weights, bases) as (long, short), or back."""
        return (second, first) if self.bases_are_long else (first, second)

    def block_height(self, rank: int, is_for_sampler: bool = False) -> int:
        """As many rows as stay in cache between two products; fewer if they are copied, or drawn for."""
        entries, width = 2**14 if len(self.grid.columns) else 2**16, self.grid.values.shape[1]
        if is_for_sampler:
            return int(np.clip(min(entries // width, 2**12 // rank) // 32 * 32, 32, 256))
        rows = (entries if self.model.is_counts else 2 * entries) // width
        return int(np.clip(rows // 48 * 48, 48, 192))  # whole tiles, and no power of two, which crowds a cache

    @cached_property
    def single_grid(self) -> Grid:
        values = aligned_like(self.grid.values, np.float32)
        in_slabs(lambda rows: np.copyto(values[rows], self.grid.values[rows], "same_kind"), values.shape)
        return self.grid._replace(values=values)

    def gaps_in(self, rows: slice) -> tuple[Array, Array]:
        """For a slab of the working matrix: the rows and the columns of its gaps, within it."""
        starts = self.grid.starts[rows.start : rows.stop + 1]
        return np.repeat(np.arange(len(starts) - 1), np.diff(starts)), self.grid.columns[starts[0] : starts[-1]]

    def misfits(self, weights: Array, bases: Array) -> Iterator[tuple[slice, Array]]:
        """For each slab of the grid, what each entry adds to the misfit of working factors; zero at the gaps.

        That is its squared residual, times its precision if errors are given; for counts, its deviance in counts.
        """
        (long, short), width = self.sides(weights, bases), self.grid.width
        for rows in slabs(*self.grid.values.shape):
            seen, fitted = self.grid.values[rows, :width], long[:, rows].T @ short
            misfit = self.scale * deviance(seen, fitted) if self.model.is_counts else (seen - fitted) ** 2
            misfit[self.gaps_in(rows)] = 0
            yield rows, misfit if self.precision is None else misfit * self.precision[rows, :width]

    def error(self, weights: Array, bases: Array) -> float:
        """The whole misfit of working factors."""
        return float(sum(misfit.sum() for _, misfit in self.misfits(weights, bases)))

    def error_of_objective(self, objective: Array) -> Array:
        """A solver's working objective on the scale of :meth:`error`. The deviance is twice the divergence."""
        return objective * (2 * self.scale if self.model.is_counts else 1)

    @cached_property
    def whitening(self) -> tuple[Array, Array]:
        """(a, b) for kept samples and features: a small change d of the model adds about Σ (aᵢbⱼdᵢⱼ)² of error."""
        values, grid = self.grid.values[:, : self.grid.width], self.grid
        if self.model.is_counts:  # the variance is the mean
            rows, columns = (np.maximum(values.mean(axis=axis), 1e-3 * self.mean) for axis in (1, 0))
            return self.sides(np.sqrt(self.scale * self.mean / rows), 1 / np.sqrt(columns))
        if self.precision is None:
            return self.sides(np.ones(len(values)), np.ones(grid.width))
        columns = self.precision[:, : grid.width].mean(axis=0)
        return self.sides(np.sqrt(self.precision[:, : grid.width] @ (1 / columns) / grid.width), np.sqrt(columns))

    def prior_rates(self, rank: int) -> tuple[Array, Array]:
        """The exponential priors' rates for (weights, bases), a row for each component, in working units."""
        priors, default = self.model.priors, np.sqrt(rank / self.mean)

        def rates(name: str, given: Array | None, shape: tuple[int, int]) -> Array:
            try:
                return np.broadcast_to(default if given is None else given * np.sqrt(self.scale), shape)
            except ValueError:
                raise InputError(
                    f"{name} must be one number or have the shape {shape}; got {getattr(given, 'shape', ())}."
                ) from None

        weights = rates("weights_rate", priors.weights_rate, (self.shape[0], rank))[self.samples].T
        bases = rates("bases_rate", priors.bases_rate, (rank, self.shape[1]))[:, self.features]
        return np.ascontiguousarray(weights * priors.strength), np.ascontiguousarray(bases * priors.strength)

    @property
    def noise_scale(self) -> float:
        """θ₀ in working units. Any larger default would inflate σ² on clean data."""
        given = self.model.priors.noise_scale
        return 1e-9 if given is None else given / self.noise_unit**2

    def knowing(self, knowledge: Knowledge) -> Problem:
        """The same arrays, under other knowledge of the amounts."""
        other = copy(self)
        other.model = replace(self.model, knowledge=knowledge)
        return other

    def amount_scales(self, weights: Array) -> Array:
        """(rank,): the amount in a working weight of one, for bases of unit length; NaN where that is not defined.

        Known amounts set it, else a held reference. Under closure, that sets it for all that are not held.
        """
        from scipy.optimize import nnls

        model, scales = self.model, np.full(len(weights), np.nan)
        knowledge = model.knowledge.of_part(self.samples, np.arange(len(weights)))
        if model.known is not None:
            scales[: model.held] = self.scale / np.linalg.norm(model.known[: model.held, self.features], axis=1)
        is_open: Any = np.ones(len(self.samples), bool)  # to closure, which leaves wholly known samples as they are
        if knowledge.amounts is not None:
            known, is_open = np.nan_to_num(knowledge.amounts.T), np.isnan(knowledge.amounts).any(axis=1)
            is_calibrated = ~np.isnan(scales) | (not knowledge.closure)  # closure has every sample to go by
            products = (known * weights).sum(axis=1)
            np.divide((known**2).sum(axis=1), products, out=scales, where=(products > 0) & is_calibrated)
        if knowledge.closure and (unset := np.isnan(scales)).any():
            rows = weights[:, is_open if is_open.any() else ~is_open]
            scales[unset] = nnls(rows[unset].T, 1 - scales[~unset] @ rows[~unset], maxiter=100 * len(rows))[0]
        return scales

    def kept_lengths(self, rank: int) -> Array:
        """Each basis's length on the kept features: one, except where a held basis reaches into the blanks."""
        return np.r_[np.linalg.norm(self.held[:, self.features], axis=1), np.ones(rank - len(self.held))]

    def weights_out(self, weights: Array) -> Array:
        """Working weights (..., rank, kept samples) of unit bases, as the user's (..., samples, rank)."""
        scales = self.scale / self.kept_lengths(weights.shape[-2])
        return np.swapaxes(_spread(weights, self.samples, self.shape[0]), -1, -2) * scales

    def bases_out(self, bases: Array) -> Array:
        """Working unit bases (..., rank, kept features) as the user's. Held ones come back whole."""
        whole = self.features_out(bases)
        if whole is not bases:
            whole[..., : len(self.held), :] = self.held
        return whole

    def samples_out(self, values: Array) -> Array:
        return _spread(values, self.samples, self.shape[0])

    def features_out(self, values: Array) -> Array:
        """Values for the kept features (last axis), with zeros put in for the blank ones."""
        return _spread(values, self.features, self.shape[1])


def _spread(values: Array, kept: Array, size: int) -> Array:
    if len(kept) == size:
        return values
    whole = np.zeros((*values.shape[:-1], size), values.dtype)
    whole[..., kept] = values
    return whole
