"""Charts of several runs."""

from typing import Protocol

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_ui.charts.components import as_images, stacked
from nmf_ui.charts.figure import Figure, colour, swatch, text
from nmf_ui.charts.mosaic import mosaic


class Compared(Protocol):
    """What these charts need of a run. Its components are in the order of their numbers."""

    @property
    def number(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def bases(self) -> Array: ...
    @property
    def components(self) -> list[Component]: ...


def order_like(bases: Array, anchor: Array) -> Array:
    """Indices that put bases in the order of their matches in ``anchor``, and those without one last."""
    matched = nmf.match(bases, anchor).bases
    return np.concatenate([matched, np.setdiff1d(np.arange(len(bases)), matched)])


def matched_bases(data: nmf.Dataset, run: Compared, anchor: Compared, aspect: float) -> Figure:
    """Every component of the run, in the place and the colour of its match in ``anchor``, which has no fewer."""
    rows, labels = np.full_like(anchor.bases, np.nan), ["–"] * len(anchor.bases)
    for k, own, angle in zip(*nmf.match(run.bases, anchor.bases), strict=True):
        part = next(part for part in run.components if part.index == own)
        rows[k], labels[k] = (
            run.bases[own],
            swatch(k, text(part.label, 16) + ("" if run is anchor else f" · {angle:.0f}°")),
        )
    title = text(run.name) + ("" if run is anchor else f", with angles to run {anchor.number}")
    if data.image_shape:
        return mosaic(title, as_images(data, rows), labels, aspect)
    return stacked(
        data, title, rows, list(map(colour, range(len(rows)))), labels, None if run is anchor else anchor.bases
    )
