"""Starting points. Each is a pair (weights, bases) with a row for each component, in working units."""

from typing import NamedTuple

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.matching import match, unit
from nmf_core.methods.settings import Settings
from nmf_core.model.memory import slabs
from nmf_core.model.problem import Problem

Factors = tuple[Array, Array]

_EVEN_STEPS = 50  # multiplicative updates, which are enough for the components of a random start to part
_MOST_EVENED = 2**18  # entries. Beyond, those steps would delay the start of each chain by seconds.
_LEAST_SHARE = 0.1  # of a sample's or feature's mean, for each of its entries: a start should rule nothing out


def start(problem: Problem, settings: Settings, default: str, rng: np.random.Generator) -> Factors:
    """The start that the settings ask for, with any known spectra as its first components."""
    if isinstance(settings.init, str):
        make = {"random": random, "nndsvd": nndsvd, "spa": spa}[default if settings.init == "auto" else settings.init]
        weights, bases = make(problem, settings.rank, rng)
        if make is random and _is_worth_evening(problem.precision):
            weights, bases = _evenly_fitted(problem, weights, bases)
    else:
        weights, bases = _given(problem, settings.rank, *settings.init)
    if problem.model.known is None:
        return weights, bases
    known = problem.model.known[:, problem.features]
    if len(known) > settings.rank:
        raise InputError(f"There are {len(known)} known spectra, so the rank must be at least {len(known)}.")
    if not known.any(axis=1).all():
        raise InputError("A known spectrum is zero wherever the data are not. Leave it out.")
    nearest = match(bases, known).bases
    order = np.concatenate([nearest, np.setdiff1d(np.arange(settings.rank), nearest)])
    weights, bases, size = weights[order], bases[order], np.sqrt(problem.mean / settings.rank)
    weights[: len(known)] *= bases[: len(known)].mean(axis=1, keepdims=True) / size
    bases[: len(known)] = known * size / known.mean(axis=1, keepdims=True)
    return weights, bases


def _given(problem: Problem, rank: int, weights: Array, bases: Array) -> Factors:
    wanted = (problem.shape[0], rank), (rank, problem.shape[1])
    if (weights.shape, bases.shape) != wanted:
        raise InputError(f"init must be (weights, bases) of shapes {wanted}; got {weights.shape, bases.shape}.")
    weights, bases = weights[problem.samples].T / problem.scale, bases[:, problem.features]
    if not (weights.any(axis=1) & bases.any(axis=1)).any():
        raise InputError("init multiplies to zero everywhere, so no method can move from it. Give positive values.")
    return _balanced(weights, bases)


def _balanced(weights: Array, bases: Array) -> Factors:
    """The same product, with equal sums in both halves of a component, as the default priors prefer."""
    sums = np.array([weights.sum(axis=1), bases.sum(axis=1)])
    alive = sums.all(axis=0)
    shift = np.sqrt(np.divide(sums[0], sums[1], out=np.ones(len(bases)), where=alive))[:, None]
    lone = np.where(alive | ~sums.any(axis=0), 1, sums.max(axis=0))[:, None]
    return weights / shift / lone, bases * shift / lone


def random(problem: Problem, rank: int, rng: np.random.Generator) -> Factors:
    """A draw from the default priors: exponential entries whose product has the data's mean."""
    size = np.sqrt(problem.mean / rank)
    return rng.exponential(size, (rank, len(problem.samples))), rng.exponential(size, (rank, len(problem.features)))


def _is_worth_evening(precision: Array | None) -> bool:
    return precision is not None and precision.size <= _MOST_EVENED and np.ptp(precision[precision > 0]) > 0


def _evenly_fitted(problem: Problem, weights: Array, bases: Array) -> Factors:
    """A random start after some steps under more even precisions than the given ones.

    Given errors are usually least where the values are. From a random start, fitting those entries first traps a
    method in a minimum that leaves a peak out. Precisions that weigh only whole samples and features avoid that, but
    let outliers lead. So the start goes both ways, with and without a stage of those, and the better is taken.
    """
    values, given = (part[:, : problem.grid.width] for part in (problem.grid.values, problem.weighted.precision))
    even = np.outer(*problem.sides(*problem.whitening)) ** 2 * (given > 0)
    halfway, ends = np.sqrt(even * given), []
    for first in (even, halfway):
        long, short = problem.sides(weights.copy(), bases.copy())
        for precision in (first, halfway):
            weighted = precision * values
            for _ in range(_EVEN_STEPS):
                for own, other, turned in ((long, short, np.transpose), (short, long, np.asarray)):
                    model = long.T @ short * precision
                    own *= np.maximum(other @ turned(weighted), 0) / (other @ turned(model) + 1e-300)
                    np.maximum(own, _LEAST_SHARE * own.mean(axis=0) + 1e-9 * own.max() + 1e-100, out=own)
        ends.append(problem.sides(long, short))
    return _balanced(*min(ends, key=lambda factors: problem.error(*factors)))


class Singular(NamedTuple):
    samples: Array  # (count, samples)
    strengths: Array  # the singular values
    features: Array  # (count, features)


def leading_singular(problem: Problem, count: int, rng: np.random.Generator) -> Singular:
    """The strongest singular vectors, by subspace iteration (Halko et al. 2011).

    Gaps are filled with the mean at first, and then from the previous round's low-rank fit.
    """
    from scipy.sparse import csr_array

    grid = problem.grid
    values = grid.values[:, : grid.width]
    gaps = csr_array((np.full(len(grid.columns), problem.mean), grid.columns, grid.starts), shape=values.shape)
    short = rng.standard_normal((min(count + 10, grid.width), grid.width))
    for _ in range(8 if gaps.nnz else 4):
        long = np.linalg.qr(values @ short.T + gaps @ short.T)[0]
        turn, strengths, short = np.linalg.svd(long.T @ values + long.T @ gaps, full_matrices=False)
        long = long @ turn[:, :count]
        for rows in slabs(*values.shape) if gaps.nnz else ():
            span = slice(grid.starts[rows.start], grid.starts[min(rows.stop, len(values))])
            gaps.data[span] = (long[rows] * strengths[:count] @ short[:count])[problem.gaps_in(rows)]
    samples, features = problem.sides(long.T, short[:count])
    return Singular(samples, strengths[:count], features)


def _without_zeros(problem: Problem, weights: Array, bases: Array, rank: int, rng: np.random.Generator) -> Factors:
    """Pad to the rank, and lift zeros, which multiplicative updates could not leave, to small values."""
    lifted = [0.02 * part for part in random(problem, rank, rng)]
    for small, factor in zip(lifted, _balanced(weights, bases), strict=True):
        small[: len(factor)] = np.where(factor > 1e-9, factor, small[: len(factor)])
    return lifted[0], lifted[1]


def nndsvd(problem: Problem, rank: int, rng: np.random.Generator) -> Factors:
    """The larger non-negative section of each singular pair (Boutsidis & Gallopoulos 2008)."""
    samples, strengths, features = leading_singular(problem, rank, rng)
    up, down = (
        np.linalg.norm(np.maximum(sign * samples, 0), axis=1) * np.linalg.norm(np.maximum(sign * features, 0), axis=1)
        for sign in (1, -1)
    )
    signs = np.where(up >= down, 1, -1)[:, None]
    weights, bases = np.maximum(signs * samples, 0) * strengths[:, None], np.maximum(signs * features, 0)
    return _without_zeros(problem, weights, bases, rank, rng)


def spa(problem: Problem, rank: int, rng: np.random.Generator) -> Factors:
    """The purest samples as bases, by successive projection (Araújo et al. 2001), on denoised data.

    Samples are compared at equal total, so that a dark material counts as much as a bright one.
    """
    samples, strengths, features = leading_singular(problem, rank, rng)
    scores = samples.T * strengths
    totals = np.abs(scores @ features.sum(axis=1))
    rest, picked = (
        scores / (totals + 0.1 * totals.mean())[:, None],
        [],
    )  # the 0.1 keeps noise from looking pure
    for _ in strengths:
        picked.append(np.argmax(np.einsum("ij,ij->i", rest, rest)))
        direction = unit(rest[picked[-1]])
        rest -= np.outer(rest @ direction, direction)
    weights = np.linalg.lstsq(scores[picked].T, scores.T, rcond=1e-8)[0]
    return _without_zeros(problem, np.maximum(weights, 0), np.maximum(scores[picked] @ features, 0), rank, rng)
