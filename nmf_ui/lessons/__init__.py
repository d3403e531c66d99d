"""Lessons, and what they share with the classic experiments. Each is ``N-name.md`` and ``name.py``.

The module provides ``CONTROLS`` and ``scene(**values) -> Scene``. It computes with ``nmf_core``, and never imports
Streamlit.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from nmf_ui.charts.figure import Figure

Picture = tuple[dict[str, Figure], str]  # charts by name, and a caption
Link = Mapping[str, Any]  # the Fit page's address parameters
OPEN = "Open this set-up on the Fit page"

#: Each page that teaches: its word in the address, and the package beside this one that holds its files.
SHELVES = {"learn": ("lesson", "lessons"), "experiments": ("experiment", "experiments")}


@dataclass(frozen=True)
class Scene:
    """A lesson's figure. With a ``film`` label it has ``length`` frames to play or step through.

    Attributes:
        rows: the charts' grid; see :func:`nmf_ui.board.show`.
        above: pixels of the window that the controls and the caption take.
        links: by a button's label, the runs on show. Only one that came from :func:`.runs.started` may be listed.
    """

    draw: Callable[[int], Picture]
    rows: str = ""
    film: str = ""
    length: int = 1
    above: int = 260
    links: Mapping[str, Link] = field(default_factory=dict)


@dataclass(frozen=True)
class Lesson:
    """``kind`` is "lesson" or "experiment"."""

    kind: str
    package: str
    name: str
    title: str
    text: str
    exercise: str

    @property
    def module(self) -> Any:
        return import_module(f"nmf_ui.{self.package}.{self.name}")

    @property
    def defaults(self) -> dict[str, Any]:
        return {control.name: control.default for control in self.module.CONTROLS}


@cache
def catalogue(page: str = "learn") -> dict[str, Lesson]:
    """All that a page teaches, in the order of their files' numbers."""
    lessons, (kind, package) = {}, SHELVES[page]
    paths = (Path(__file__).parents[1] / package).glob("*-*.md")
    for path in sorted(paths, key=lambda path: int(path.name.split("-")[0])):
        title, _, rest = path.read_text(encoding="utf-8").partition("\n")
        text, mark, exercise = rest.partition("**Try this.**")
        name = path.stem.split("-", 1)[1]
        lessons[name] = Lesson(
            kind=kind, package=package, name=name, title=title.lstrip("# "), text=text.strip(), exercise=mark + exercise
        )
    return lessons
