"""The band of all that fits the data as well as the run does: noise, rotation, and what the model misses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nmf_core.analysis.ambiguity import others
from nmf_core.analysis.ambiguity.explore import Terrain, explore
from nmf_core.analysis.ambiguity.plane import plane_of
from nmf_core.analysis.ambiguity.words import (
    CAUSES,
    CUT_SHORT,
    NO_RESIDUAL,
    TOO_MANY,
    UNLABELLED,
    Finding,
    findings,
    summary,
)
from nmf_core.analysis.bands import Range
from nmf_core.analysis.calibration import Calibration, calibrate
from nmf_core.analysis.result import Result
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.methods.starts import Factors

Progress = Callable[[float], None]
_NOISE, _AMBIGUITY, _MODEL = range(len(CAUSES))  # the rows of the shares


@dataclass(frozen=True)
class Ambiguity:
    """
    Attributes:
        bases, weights, amounts: a ``lower`` and an ``upper``, shaped like the run's. ``amounts`` may be None.
        angles: (rank,): how many degrees from the one shown the data allow each basis to be.
        shares: for "noise", "ambiguity" and "model", (rank,): the part of each band's width that it causes.
        is_complete: False if the search was cut short, so that the band is a lower limit.
        stability: if so, (rank,): the mean cosine between each basis and its match in restarts; else None.
        calibration: the known amounts beside their predictions, if any are above zero; else None.
        findings: for each component, what the data determine and what would narrow it.
    """

    level: float
    bases: Range
    weights: Range
    amounts: Range | None
    angles: Array
    shares: dict[str, Array]
    is_complete: bool
    stability: Array | None
    calibration: Calibration | None
    findings: list[Finding]
    summary: str

    def __repr__(self) -> str:
        return f"<{self.level * 100:g}% ambiguity band. {self.summary}>"


def _add_solutions(
    solutions: Iterable[Factors], result: Result, of_weights: Array, of_bases: Array, angles: Array, shares: Array
) -> None:
    """Widen the (lower, upper) envelopes and the angles to hold other solutions, and share out the width anew."""
    (weights, bases), held = result.working, result.model.held
    before, of_solutions = _widths(of_bases), np.array([bases, bases])
    for other_weights, other_bases in [(weights, bases), *solutions]:
        _take_in(of_weights, other_weights)
        _take_in(of_bases, other_bases)
        _take_in(of_solutions, other_bases)
        angles[held:] = np.maximum(angles, np.degrees(np.arccos((other_bases * bases).sum(axis=1).clip(-1, 1))))[held:]
    # Ambiguity has what other solutions add to the width, and at least what they span by themselves.
    after = _widths(of_bases) + 1e-300
    of_errors = np.minimum((1 - shares[_AMBIGUITY]) * before / after, 1 - _widths(of_solutions) / after)
    shares[:, held:] *= (of_errors / np.maximum(1 - shares[_AMBIGUITY], 1e-300))[held:]
    shares[_AMBIGUITY] = 1 - shares[_NOISE] - shares[_MODEL]


def find(
    result: Result, level: float, progress: Progress | None, inner: tuple[Range, Range] | None = None
) -> Ambiguity:
    """The band around a result. It always holds the result, and any ``inner`` bands of the (weights, bases)."""
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, such as 0.95; got {level}.")

    def stage(start: float, end: float) -> Progress:
        return lambda share: progress(start + share * (end - start)) if progress else None

    problem, (weights, bases), rank, held = result.problem, result.working, len(result.bases), result.model.held
    live = np.setdiff1d(np.arange(rank), result.dead[result.dead >= held])
    if not len(live):
        raise InputError(
            "Every component is dead, so there is nothing to give a band for. Weaken any prior or sparsity."
        )
    plane = plane_of(result, live)
    stage(0, 0.2)(1)

    def scales(own: Array) -> Array:
        whole = np.zeros(weights.shape)
        whole[live] = own
        return problem.amount_scales(whole)[live]

    knowledge = result.model.knowledge.of_part(problem.samples, live)
    terrain = Terrain(plane, bases[live], held=held, knowledge=knowledge, scales=scales, level=level)
    relabelled = others.relabelled(result, plane)
    turns = others.turns(result, live, plane.bases.values, relabelled)
    reach = explore(terrain, turns, result.settings.seed, result.threads, stage(0.3, 0.6))
    restarts = [] if reach.is_complete else others.restarts(result, stage(0.6, 0.9))
    calibration = calibrate(result, stage(0.9, 1))

    of_weights, of_bases = np.array([weights, weights]), np.array([bases, bases])
    angles, shares = np.full(rank, 90.0), np.array([np.ones(rank), np.zeros(rank), np.zeros(rank)])
    of_weights[:, live], of_bases[:, live], angles[live], shares[:, live] = (
        reach.weights,
        reach.bases,
        reach.angles,
        reach.shares,
    )
    is_dead = ~np.isin(np.arange(rank), live)
    of_weights[0, is_dead], of_bases[0, is_dead], of_bases[1, is_dead] = 0, 0, reach.bases[1].max()
    of_bases[:, :held], angles[:held] = bases[:held], 0
    _add_solutions(others.as_good(result, [*result.rivals, *restarts]), result, of_weights, of_bases, angles, shares)

    outer = [
        _with_unmeasured(problem.weights_out(of_weights.clip(0)), 0, problem.unmeasured_samples),
        _with_unmeasured(problem.bases_out(of_bases.clip(0, 1)), 1, problem.unmeasured_features, held),
    ]
    for envelope, own, band in zip(outer, (result.weights, result.bases), inner or (None, None), strict=True):
        for values in (own, *((band.lower, band.upper) if band else ())):
            _take_in(envelope, values)
    amounts = _amounts(result, live, reach.amounts, calibration.margins(level) if calibration else np.zeros(rank))
    if amounts and held:  # a held component has only its amounts, and what the misses add to their band is model error
        plain = _amounts(result, live, reach.amounts, np.zeros(rank)) or amounts
        kept = np.nansum(plain.width[:, :held], axis=0) / (np.nansum(amounts.width[:, :held], axis=0) + 1e-300)
        shares[:, :held] = shares[:, :held] * kept + np.outer([0, 0, 1], 1 - kept)
    by_cause = dict(zip(CAUSES, shares, strict=True))
    found = findings(result, angles, by_cause, amounts, is_dead, reach.is_complete)
    caveats = [
        (plane.supported < len(live), TOO_MANY.format(max(plane.supported, 1))),
        (plane.is_guessed, NO_RESIDUAL),
        (bool(relabelled), UNLABELLED),
        (not reach.is_complete, CUT_SHORT),
    ]
    return Ambiguity(
        level=level,
        bases=Range(*outer[1]),
        weights=Range(*outer[0]),
        amounts=amounts,
        angles=angles,
        shares=by_cause,
        is_complete=reach.is_complete,
        stability=np.mean([(others.lined_up(result, own)[1] * bases).sum(axis=1) for own in restarts], axis=0)
        if restarts
        else None,
        calibration=calibration,
        findings=found,
        summary=summary(found, by_cause, [words for applies, words in caveats if applies]),
    )


def _widths(envelope: Array) -> Array:
    return (envelope[1] - envelope[0]).mean(axis=1)


def _take_in(envelope: Array, values: Array) -> None:
    envelope[:] = np.minimum(envelope[0], values), np.maximum(envelope[1], values)


def _with_unmeasured(envelope: Array, axis: int, indices: list[int], held: int = 0) -> Array:
    """Where nothing was measured, the band spans all that the others of its component do."""
    upper = np.moveaxis(envelope[1], axis, 1)[held:]
    upper[:, indices] = upper.max(axis=1, keepdims=True)
    return envelope


def _amounts(result: Result, live: Array, reached: Array | None, margins: Array) -> Range | None:
    problem, knowledge = result.problem, result.model.knowledge
    own = result.amounts
    if own is None or reached is None:
        return None
    envelope = np.array([own - margins, own + margins])
    walked = np.zeros((2, *own.shape))
    walked[:, :, live] = np.swapaxes(problem.samples_out(reached), 1, 2)
    for values in walked:
        _take_in(envelope, values)
    envelope = envelope.clip(0, 1 if knowledge.closure else None)
    _take_in(envelope, own)
    if knowledge.amounts is not None:
        envelope[:, knowledge.amounts == 0] = 0
    return Range(*envelope)
