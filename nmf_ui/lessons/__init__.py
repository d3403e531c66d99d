"""Lessons. Each is ``N-name.md`` for the text, and ``name.py`` for the figure.

The module provides ``CONTROLS``, ``scene(**values) -> Scene``, and ``setup(**values)``: the Fit page's
address parameters for the same experiment. Lessons compute with ``nmf_core`` and never import Streamlit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from nmf_ui.charts.figure import Figure

Picture = tuple[dict[str, Figure], str]  # charts by name, and a caption


@dataclass(frozen=True)
class Scene:
    """A lesson's figure. With a ``film`` label it has ``length`` frames to play or step through.

    Attributes:
        facts: the numbers behind the "try this", which the tests check.
        rows, columns: the charts' grid; see :func:`nmf_ui.board.show`.
        above: pixels of the window that the controls and the caption take.
    """

    draw: Callable[[int], Picture]
    facts: dict[str, Any]
    rows: str = ""
    columns: str = ""
    film: str = ""
    length: int = 1
    above: int = 260


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    text: str
    exercise: str

    @property
    def module(self) -> Any:
        return import_module(f"{__name__}.{self.name}")


@cache
def catalogue() -> dict[str, Lesson]:
    """All lessons, in the order of their files' numbers."""
    lessons = {}
    for path in sorted(Path(__file__).parent.glob("*-*.md"), key=lambda path: int(path.name.split("-")[0])):
        title, _, rest = path.read_text(encoding="utf-8").partition("\n")
        text, mark, exercise = rest.partition("**Try this.**")
        name = path.stem.split("-", 1)[1]
        lessons[name] = Lesson(name, title.lstrip("# "), text.strip(), mark + exercise)
    return lessons
