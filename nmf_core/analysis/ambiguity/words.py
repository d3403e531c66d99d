"""What a band says, in plain words."""

from dataclasses import dataclass

import numpy as np

from nmf_core.analysis.bands import Range
from nmf_core.analysis.result import Result
from nmf_core.dataset import Array

CAUSES = ("noise", "ambiguity", "model")
#: Degrees. Spectra within the first look alike when drawn together, and beyond the second they share only main peaks.
WELL, ROUGHLY = 5.0, 15.0
TOO_MANY = "Only {} of the components stand out from the noise, so try a lower rank."
NO_RESIDUAL = "The fit leaves no residual, so the noise is guessed from the data's roughness. Add data, or give errors."
UNLABELLED = "The known amounts are too few to tell which component they are of. Give some for more samples."
CUT_SHORT = "The search was cut short, so the bands are lower limits."
_GRADES = ("well determined", "roughly determined", "not determined", "dead")
_CAUSE_WORDS = {"noise": "noise", "ambiguity": "ambiguity", "model": "what the model misses"}
_EXACT = 1e-3  # degrees or relative widths below which only rounding is left, and no cause is worth naming


@dataclass(frozen=True)
class Finding:
    """
    Attributes:
        grade: "well determined", "roughly determined", "not determined", "held" or "dead".
        extent: such as "within 3.1°".
        cause: the largest of ``CAUSES``.
        remedy: what would narrow the band.
    """

    name: str
    grade: str
    extent: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.name} is {self.grade}: {self.extent}. {self.remedy}".strip()


def degrees(angle: float) -> str:
    return f"{angle:.0f}°" if angle >= 9.95 else f"{max(angle, 0.1):.1f}°"


def _extent(angle: float, is_complete: bool) -> str:
    if not is_complete:
        return f"uncertain by at least {degrees(angle)}"
    return f"within {degrees(angle)}" if angle <= ROUGHLY else f"off by up to {degrees(angle)}"


def findings(
    result: Result, angles: Array, shares: dict[str, Array], amounts: Range | None, is_dead: Array, is_complete: bool
) -> list[Finding]:
    found, values = [], result.amounts
    for k, name in enumerate(result.names):
        cause = max(CAUSES, key=lambda each: shares[each][k])
        if is_dead[k]:
            found.append(
                Finding(
                    name=name,
                    grade="dead",
                    extent="no signal, so its basis could be anything",
                    cause=cause,
                    remedy="Lower the rank.",
                )
            )
            continue
        if k < result.model.held and amounts and values is not None:
            size = np.nanmean(amounts.width[:, k]) / 2 / max(np.nanmax(values[:, k]), 1e-300)
            grade = "held"
            extent = (
                f"amounts to ±{100 * max(size, 0.001):.2g}% of its largest"
                if (amounts.lower[:, k] > 0).any() and size < 0.99
                else "may be absent"
            )
        else:
            size = angles[k]
            grade = "well determined" if size <= WELL else "roughly determined" if size <= ROUGHLY else "not determined"
            extent = _extent(size, is_complete)
        found.append(
            Finding(
                name=name,
                grade=grade,
                extent=extent,
                cause=cause,
                remedy=_remedy(result, cause) if size > _EXACT else "",
            )
        )
    return found


def _remedy(result: Result, cause: str) -> str:
    if cause == "noise":
        is_all_held = result.model.held == len(result.bases)
        return f"{'Less' if is_all_held else 'More samples or less'} noise would narrow the band."
    if cause == "model":
        steps = ["align the pictures" if result.data.image_shape else "remove baselines or shifts"]
        steps += ["check the known amounts"] * (result.model.knowledge.amounts is not None)
        return f"A closer fit would narrow the band: {', '.join(steps)}, or add a component."
    knowledge = result.model.knowledge
    unused = ["known spectra", "known amounts"] + ["knowing that nearly pure samples exist"] * (not knowledge.purity)
    return f"Purer samples would narrow the band, and so would {', '.join(unused[:-1])} or {unused[-1]}."


def summary(found: list[Finding], shares: dict[str, Array], caveats: list[str]) -> str:
    """A headline, then where the width comes from, then any caveats."""
    sentences = [_headline([each.grade for each in found if each.grade != "held"], len(found))]
    judged = [k for k, each in enumerate(found) if each.grade != "dead" and each.remedy]
    if judged:
        means = sorted(((float(np.mean(shares[cause][judged])), cause) for cause in CAUSES), reverse=True)
        running = np.round(100 * np.cumsum([share for share, _ in means])).astype(int)
        percents = np.diff(running, prepend=0)  # rounded each alone, they could add up to 99 or 101
        parts = [f"{percent}% from {_CAUSE_WORDS[cause]}" for percent, (_, cause) in zip(percents, means, strict=True)]
        sentences.append(f"The bands' width comes {parts[0]}, {parts[1]} and {parts[2]}.")
    return " ".join(sentences + caveats)


def _headline(grades: list[str], rank: int) -> str:
    """``grades`` are those of the components that are not held."""
    count, noun = len(grades), "free component" if len(grades) < rank else "component"
    if not grades:
        return "The bases are held, so only the amounts are uncertain."
    if count == 1:
        return f"The {noun} is {grades[0]}."
    if set(grades) == {"not determined"}:
        return f"The data determine none of the {count} {noun}s to within {ROUGHLY:g}°."
    if len(set(grades)) == 1:
        return f"{'Both' if count == 2 else f'All {count}'} {noun}s are {grades[0]}."
    parts = [f"{n} {'is' if n == 1 else 'are'} {grade}" for grade in _GRADES if (n := grades.count(grade))]
    return f"Of {count} {noun}s, {', '.join(parts[:-1])} and {parts[-1]}."
