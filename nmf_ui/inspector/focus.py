"""What is looked at, the result that it is part of, and what a chart must tell to take part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

import nmf_core as nmf
from nmf_core.analysis.ambiguity import Ambiguity
from nmf_core.dataset import Array
from nmf_core.model import Model
from nmf_core.naming import Component
from nmf_ui.charts.figure import Figure, colour

Shape = dict[str, Any]
Box = tuple[float, float, float, float]  # left, right, top, bottom
MARK = "#00D8C8"


@dataclass(frozen=True)
class Focus:
    """
    Attributes:
        on: which of the two is open. The other is remembered.
        region: the first and last row, and the first and last column, of a rectangle drawn on a map.
    """

    on: Literal["basis", "sample"] = "basis"
    basis: int = 0
    sample: int = 0
    region: tuple[tuple[int, int], tuple[int, int]] | None = None

    def at(self, on: Literal["basis", "sample"], index: int) -> Focus:
        index = int(index)
        return replace(self, on=on, region=None, **{on: index})  # type: ignore[arg-type]

    def index_of(self, on: str) -> int | None:
        """Which basis, or which sample, is open; None if the other kind is."""
        return getattr(self, on) if on == self.on else None


@dataclass(frozen=True)
class Pane:
    """A chart, and how it answers.

    Attributes:
        click: the focus after a click at (x, y).
        step: the focus after an arrow key, given as steps to the right and down.
        marks: shapes that show the focus.
        drag: the focus after a rectangle was drawn, on a chart that takes one.
    """

    figure: Figure
    click: Callable[[Focus, float, float], Focus] = lambda focus, x, y: focus
    step: Callable[[Focus, int, int], Focus] = lambda focus, right, down: focus
    marks: Callable[[Focus], list[Shape]] = lambda focus: []
    drag: Callable[[Focus, Box], Focus] | None = None

    def after(self, focus: Focus, event: dict[str, Any]) -> Focus:
        """``event`` is a point, two corners, or ``keys``. With Shift, the keys widen a rectangle."""
        if "keys" in event:
            right, down, _ = map(int, event["keys"])
            if not (event.get("shift") and self.drag):
                return self.step(focus, right, down)
            box = next(iter(self.marks(focus)[-1:]), {"x0": 0, "x1": 0, "y0": 0, "y1": 0})
            inset = 0.5 if focus.region else (box["x1"] - box["x0"]) / 2
            ends = (
                box["x0"] + inset + min(right, 0),
                box["x1"] - inset + max(right, 0),
                box["y0"] + inset + min(down, 0),
                box["y1"] - inset + max(down, 0),
            )
            return self.drag(focus, ends)
        x, y = float(event["x"]), float(event["y"])
        if "to" in event and self.drag:
            return self.drag(focus, (x, float(event["to"][0]), y, float(event["to"][1])))
        return self.click(focus, x, y)


def outline(box: Box, kind: str = "rect", **more: Any) -> Shape:
    ends = dict(zip(("x0", "x1", "y0", "y1"), map(float, box), strict=True))
    return {"type": kind, **ends, "line": {"color": MARK, "width": 2.5}, "name": "focus"} | more


def stepping(
    on: Literal["basis", "sample"], items: Sequence[int], across: int = 1
) -> Callable[[Focus, int, int], Focus]:
    """Keys for items that are laid out so many to a row. From anywhere else, the first key goes to the first."""

    def step(focus: Focus, right: int, down: int) -> Focus:
        now = focus.index_of(on)
        place = items.index(now) + right + across * down if now is not None and now in items else 0
        return focus.at(on, items[int(np.clip(place, 0, len(items) - 1))]) if items else focus

    return step


@dataclass(eq=False)
class Subject:
    """A copy of a run's result, which clicks may read at any time.

    Attributes:
        values, noun: the weights, or the amounts if all components have them; and which.
        parts: all components, in the order of their numbers.
        shown: those on the page, in its order.
        ambiguity: the bands, once they are worked out.
    """

    data: nmf.Dataset
    weights: Array
    bases: Array
    values: Array
    noun: str
    shares: Array
    parts: Sequence[Component]
    shown: Sequence[Component]
    model: Model
    is_inverted: bool = False
    ambiguity: Ambiguity | None = None

    @classmethod
    def of(cls, run: nmf.Run, shown: Sequence[Component], **more: Any) -> Subject:
        weights, amounts = run.weights, run.amounts if all(run.amount_units) else None
        values, noun = (weights.copy(), "Weight") if amounts is None else (amounts, "Amount")
        values[run.problem.unmeasured_samples] = np.nan
        return cls(
            data=run.data,
            weights=weights,
            bases=run.bases,
            values=values,
            noun=noun,
            shares=run.shares,
            parts=run.components(),
            shown=shown,
            model=run.model,
            **more,
        )

    @property
    def palette(self) -> str:
        return "print" if self.is_inverted else "grey"

    def seen(self, sample: int) -> Array:
        """The sample as it was fitted: NaN where it has gaps, spikes or no known error."""
        return self.model.observed_sample(self.data.matrix, sample)

    def as_seen(self, colours: Array) -> Array:
        """Red, green and blue in the data's units, as brightness from 0 to 1."""
        is_density = any(step["step"] == "optical_density" for step in self.data.preparation)
        return 10.0**-colours if is_density else colours / np.nanmax(self.data.matrix)

    @cached_property
    def shades(self) -> Array:
        """For a colour picture: each component's own colour, at the strength that one pixel in fifty passes."""
        return self.as_seen(np.percentile(self.weights, 98, axis=0)[:, None] * self.bases).clip(0, 1)

    def ink(self, k: int) -> str:
        """A stain is drawn in its own colour, since any other would be misread."""
        return "#" + bytes((255 * self.shades[k]).astype(np.uint8)).hex() if self.data.is_colours else colour(k)

    @cached_property
    def pixels(self) -> Array:
        return self.data.pixels

    def pixel_of(self, sample: int) -> tuple[int, int]:
        row, column = np.argwhere(self.pixels == sample)[0].tolist()
        return row, column

    def sample_near(self, row: float, column: float) -> int:
        return int(self.pixels[tuple(np.clip([round(row), round(column)], 0, np.subtract(self.pixels.shape, 1)))])

    def beside(self, focus: Focus, right: int, down: int) -> Focus:
        """The focus on the neighbouring pixel."""
        row, column = self.pixel_of(focus.sample)
        return focus.at("sample", self.sample_near(row + down, column + right))
