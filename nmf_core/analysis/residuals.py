"""Whether the residuals look like the noise that the model assumes, and if not, why not.

The causes mimic each other. A spike or a few noisy samples leave a strong pattern, as a missing component does, and
a missing component leaves some channels noisier than others. So each is judged with the others taken out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from nmf_core import locating
from nmf_core.analysis.noise_levels import PATTERN, Levels, beyond, levels_of, noise_edge, two_way
from nmf_core.dataset import Array
from nmf_core.loop import Loop
from nmf_core.model import Model
from nmf_core.model.counts import scatter_as_counts, spread_evenly
from nmf_core.model.memory import slabs
from nmf_core.model.spikes import find_spikes

_LINES, _LENGTH = 300, 1200  # of the shorter and the longer side: what the tests look at
_LEAST_COUNTS = 20  # in a sample or a feature, below which its residuals are too far from Gaussian to judge


@dataclass(frozen=True)
class Finding:
    """One way in which the model misses, and the options of ``fit`` that mend it, if any do."""

    cause: Literal["spikes", "counts", "feature", "sample", "errors", "structure"]
    text: str
    remedy: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ResidualCheck:
    """What is left after the fit.

    Attributes:
        by_feature, by_sample: the root-mean-square residual of each, in the data's units.
        model_by_feature, model_by_sample: what the model makes of the same.
        findings: most pressing first.
        is_judged: False if the data are too few for the tests, so that no findings is no all-clear.
    """

    by_feature: Array
    by_sample: Array
    model_by_feature: Array
    model_by_sample: Array
    findings: tuple[Finding, ...] = ()
    is_judged: bool = True

    def __repr__(self) -> str:
        return f"<Residual check. {self.summary}>"

    @property
    def uneven(self) -> bool:
        return any(finding.cause in ("feature", "sample") for finding in self.findings)

    @property
    def structured(self) -> bool:
        return any(finding.cause == "structure" for finding in self.findings)

    @property
    def summary(self) -> str:
        if not (self.is_judged or self.findings):
            return "There are too few samples, channels or counts to judge the residuals."
        texts = (f"{finding.text} {finding.remedy}." if finding.remedy else finding.text for finding in self.findings)
        return " ".join(texts) or "The residuals look like the noise that the model assumes."


def check_residuals(run: Loop, model: Model) -> ResidualCheck:
    """``model`` is the run's, with any uneven variances that it fitted as given errors."""
    weights, bases, matrix = run.weights, run.bases, model.observed(run.data.matrix)
    sizes = _sizes(model, matrix, weights, bases)
    if np.median(sizes.by_feature[run.problem.features]) < 1e-9 * run.problem.scale:
        return sizes
    part = _part(run, model, matrix)
    is_judged = min(index.size for index in part) >= run.settings.rank + 3
    findings = _misleading(run, model, matrix)
    if is_judged and not findings:
        findings = _noise_and_structure(run, model, matrix, part)
    return replace(sizes, findings=tuple(findings), is_judged=is_judged)


def _misleading(run: Loop, model: Model, matrix: Array) -> list[Finding]:
    """Spikes and counts mislead the whole fit, so nothing else can be judged until they are seen to."""
    if not run.data.image_shape:
        if not len(model.spikes) and len(spikes := find_spikes(matrix)):
            place = locating.spikes_note(run.data, spikes).partition(": ")[2]
            return [Finding("spikes", f"The fit includes spikes: {place}", "Set them aside", {"spikes": "remove"})]
        if run.model.noise == "single" and scatter_as_counts(matrix, model.spikes):
            text = "The data scatter as counts do, so bright entries are noisier than dim ones."
            return [Finding("counts", text, "Fit them as counts", {"loss": "kl"})]
    return []


def _sizes(model: Model, matrix: Array, weights: Array, bases: Array) -> ResidualCheck:
    """The residuals' size and the model's, with no findings."""
    # Sums over the measured entries of: squared residuals, the model's variances up to a factor, and ones.
    by_feature, by_sample, misfit = np.zeros((3, matrix.shape[1])), np.zeros((3, len(matrix))), 0.0
    for rows in slabs(*matrix.shape):
        fitted = weights[rows] @ bases
        squares = (matrix[rows] - fitted) ** 2
        seen = ~np.isnan(squares)
        variances = fitted if model.is_counts else 1.0 if model.errors is None else model.errors[rows] ** 2
        terms = np.array([np.fmax(squares, 0), np.where(seen, variances, 0), seen])
        by_feature, by_sample[:, rows] = by_feature + terms.sum(axis=1), terms.sum(axis=2)
        misfit += np.divide(terms[0], terms[1], out=np.zeros(seen.shape), where=terms[1] > 0).sum()
    factor = np.array([[1], [1 if model.is_counts else misfit / by_feature[2].sum()]])
    features, samples = (np.sqrt(factor * sums[:2] / sums[2].clip(1)) for sums in (by_feature, by_sample))
    return ResidualCheck(
        by_feature=features[0], by_sample=samples[0], model_by_feature=features[1], model_by_sample=samples[1]
    )


def _noise_and_structure(run: Loop, model: Model, matrix: Array, part: tuple[Array, ...]) -> list[Finding]:
    rank = run.settings.rank
    seen, fitted = matrix[part], run.weights[part[0][:, 0]] @ run.bases[:, part[1][0]]
    residual = (seen - fitted) / _expected_size(model, part, seen, fitted)
    levels = levels_of(seen, fitted, rank) if model.errors is None else levels_of(residual, 0 * fitted, 0)
    findings = _dispersion(run, model, seen, fitted)
    uneven = [] if model.is_counts else _unevenness(run, levels, rank)
    if model.errors is None and uneven:  # what the best fit under the right noise would leave
        residual = beyond(seen / levels.entries, fitted / levels.entries, rank)[0]
    else:
        residual = residual / np.sqrt(two_way(residual**2).squares)
    is_adjacent = len(part[1][0]) == len(run.problem.features) and not run.data.image_shape
    return findings + uneven + _structure(run, residual, is_adjacent and run.data.is_spectra)


def _part(run: Loop, model: Model, matrix: Array) -> tuple[Array, ...]:
    """An even selection of the samples and features that were fitted, as an index."""
    lines = [run.problem.samples, run.problem.features]
    most = (_LINES, _LENGTH) if len(lines[0]) < len(lines[1]) else (_LENGTH, _LINES)
    rows, columns = (own[spread_evenly(len(own), limit)] for own, limit in zip(lines, most, strict=True))
    part = matrix[np.ix_(rows, columns)]
    amounts, least = (
        (np.nan_to_num(part), _LEAST_COUNTS) if model.is_counts else (~np.isnan(part), run.settings.rank + 3)
    )
    return np.ix_(rows[amounts.sum(axis=1) >= least], columns[amounts.sum(axis=0) >= least])


def _expected_size(model: Model, part: tuple[Array, ...], seen: Array, fitted: Array) -> Array | float:
    """Of each residual under the model, up to one factor."""
    if model.is_counts:  # the floor keeps a lone count where the model has next to none from passing for a pattern
        return np.sqrt(fitted + 0.1 * np.outer(np.nanmean(seen, axis=1), np.nanmean(seen, axis=0)) / np.nanmean(seen))
    return 1.0 if model.errors is None else np.where(model.errors[part] > 0, model.errors[part], np.nan)


def _unevenness(run: Loop, levels: Levels, rank: int) -> list[Finding]:
    """Judged by what weighting would gain: the mean of the variances over their harmonic mean."""
    found = []
    for cause, variances, count in (
        ("feature", levels.features, levels.per_feature),
        ("sample", levels.samples, levels.per_sample),
    ):
        freedom = count - rank
        if freedom >= 6:
            variances = np.maximum(variances, np.quantile(variances, 0.05))
            gain = variances.mean() * (1 / variances).mean() * (freedom - 2) / freedom  # less what chance gives
            if gain > 1.25 + 4 / freedom:
                found.append((gain, cause, np.sqrt(variances.max() / np.quantile(variances, 0.1))))
    findings = []
    for _, cause, ratio in sorted(found, reverse=True):
        text = f"The noise is uneven: the noisiest {cause}s are {ratio:.1f}× the quiet ones."
        if run.model.noise == "errors":
            findings.append(Finding("errors", f"{text} That is after weighting, so check the given errors."))
        elif run.model.noise == "single" and not findings:
            options = {"method": "gibbs", "noise": cause}
            findings.append(Finding(cause, text, f"Use Gibbs with one σ² for each {cause}", options))  # type: ignore[arg-type]
        else:
            findings.append(Finding(cause, f"{text} To weigh samples and features at once, give each entry's error."))  # type: ignore[arg-type]
    return findings


def _dispersion(run: Loop, model: Model, seen: Array, fitted: Array) -> list[Finding]:
    """Counts and given errors say how large the noise is, so that can be wrong as a whole."""
    spent = min(run.settings.rank * sum(run.problem.shape) / run.problem.grid.observed, 0.9)
    if model.is_counts:
        ratio = np.nansum((seen - fitted) ** 2) / fitted[~np.isnan(seen)].sum() / (1 - spent)
        if not 0.5 < ratio < 2:
            text = f"The variance is {ratio:.2g}× that of counts"
            if scatter_as_counts(run.data.matrix, model.spikes):
                return [Finding("counts", f"{text}. The data do scatter as counts, so the fit misses something.")]
            text += ", and the data do not scatter as counts do."
            return [Finding("counts", text, "Use the squared loss", {"loss": "squared"})]
    elif run.model.noise == "errors":
        ratio = np.sqrt(run.trace["objective"][..., -1].min() / run.problem.grid.observed / (1 - spent))
        if not 0.5 < ratio < 2:
            return [Finding("errors", f"The residuals are {ratio:.2g}× the given errors. σ² allows for that factor.")]
    return []


def _structure(run: Loop, residual: Array, is_adjacent: bool) -> list[Finding]:
    """``is_adjacent``: the residual's columns are neighbouring channels."""
    rank, even = run.settings.rank, np.nan_to_num(residual)
    energy = np.sum(even**2)
    if not energy:
        return []
    freedom = np.prod(np.maximum(np.array(even.shape) - rank, 1))
    pattern = np.linalg.norm(even, 2) / np.sqrt(energy / freedom) / noise_edge(even.shape, rank)
    correlation = np.sum(even[:, 1:] * even[:, :-1]) / energy if is_adjacent else 0.0
    is_correlated = correlation > 0.15 + 3 / np.sqrt(even.size)
    if pattern <= PATTERN and not is_correlated:
        return []
    # Noise that was smoothed has its variance in fewer directions, which makes its strongest pattern larger too.
    if is_correlated and pattern <= PATTERN * np.sqrt((1 + correlation) / max(1 - correlation, 0.1)) * 0.6:
        text = f"Neighbouring residuals correlate at {correlation:.2f}, as smoothed noise does. Bin the channels."
        return [Finding("structure", text)]
    text = (
        f"The residuals are structured: their strongest pattern is {pattern:.1f}× what noise would give. "
        "A component is missing, or a baseline drifts."
    )
    if run.falls_short:
        return [
            Finding(
                "structure",
                "The residuals are structured, but the fastest fit (HALS) would do better. Finish with it first.",
            )
        ]
    can_rise = rank < min(run.problem.shape)
    return [
        Finding("structure", text, f"Try rank {rank + 1}", {"rank": rank + 1})
        if can_rise
        else Finding("structure", text)
    ]
