"""What the data determine, in words, above the bands."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from nmf_core.analysis.bands import truth_held
from nmf_core.naming import Component
from nmf_core.words import listing
from nmf_ui.state.bands import Bands
from nmf_ui.widgets import plain

_NAMED_IN_FULL = 4  # components; more are listed by their numbers


def headline(bands: Bands, parts: Sequence[Component]) -> None:
    """The whole in a sentence, then each of the ``parts`` on show, then what would narrow their bands."""
    outer = bands.outer
    head, _, rest = outer.summary.partition(". ")
    found = [outer.findings[part.index] for part in parts]
    each = []
    for grade in dict.fromkeys(own.grade for own in found):
        mine = [(part, own) for part, own in zip(parts, found, strict=True) if own.grade == grade]
        words = "; ".join(f"{plain(part.name)}, {own.extent}" for part, own in mine)
        if len(mine) > _NAMED_IN_FULL and grade not in ("held", "dead"):
            angles = ", ".join(f"{plain(part.label)} ({own.extent.split()[-1]})" for part, own in mine)
            words = f"components {angles}{'' if outer.is_complete else ', each at least'}"
        each.append(f"**{grade.capitalize()}:** {words}.")
    remedies = {
        remedy: [str(part.index + 1) for part, own in zip(parts, found, strict=True) if own.remedy == remedy]
        for remedy in filter(None, (own.remedy for own in found))
    }
    advice = [
        text if len(remedies) == 1 else f"For {_some(numbers)}, {text[0].lower()}{text[1:]}"
        for text, numbers in remedies.items()
    ]
    is_good = outer.is_complete and all(own.grade == "well determined" for own in outer.findings)
    lines = [f"**{head.removesuffix('.')}.** {rest}", " ".join(each + advice)]
    (st.success if is_good else st.info)("  \n".join(lines))


def _some(numbers: list[str]) -> str:
    return (
        f"{len(numbers)} of them"
        if len(numbers) > _NAMED_IN_FULL
        else f"component{'s' * (len(numbers) > 1)} {listing(numbers)}"
    )


def footnotes(bands: Bands, caveat: str) -> None:
    """How far the run itself can be relied on, and for generated data, how the bands did."""
    post, data, notes = bands.post, bands.run.data, []
    if post:
        verdict = post.verdict.replace("Converged. ", "", 1)
        notes.append(verdict if post.converged else f":orange[**{verdict} The credible band is provisional.**]")
    elif caveat:
        notes.append(f":orange[**{caveat}**]")
    if bands.has_odd_residuals:
        effect = "so the credible band may be too narrow" if post else "and a better one may narrow the bands"
        notes.append(f"The residuals do not fit the noise model, {effect}. See Noise.")
    if data.truth and data.truth.bases.shape[1] == data.matrix.shape[1]:
        share = f"**{truth_held(data, bands.values['bases'], bands.outer.bases):.0%}** by the ambiguity band"
        share += f", **{post.coverage(post.bases.range):.0%}** by the credible band" if post else ""
        notes.append(f"Share of the true bases' values held: {share}.")
        if post and (zeros := np.mean(data.truth.bases == 0)):
            notes.append(f"{zeros:.0%} of them are exactly zero, which no draw, and so no credible band, ever reaches.")
    if notes:
        st.caption(" ".join(notes))
