"""Which lesson or experiment a tab shows, and where its controls stand. The address holds both."""

from collections.abc import Mapping
from typing import Any

from nmf_ui.lessons import SHELVES, Lesson, catalogue
from nmf_ui.state.address import unusable
from nmf_ui.state.visitor import Visitor

_PREFIX = "with_"  # of a control's name in the address


def is_ours(parameter: str) -> bool:
    return parameter.startswith(_PREFIX) or any(parameter == kind for kind, _ in SHELVES.values())


def chosen(visitor: Visitor, page: str) -> Lesson:
    return catalogue(page)[visitor.view.setdefault(SHELVES[page][0], next(iter(catalogue(page))))]


def values(visitor: Visitor, lesson: Lesson) -> dict[str, Any]:
    return visitor.view.setdefault(f"{lesson.kind} {lesson.name}", lesson.defaults)


def describe(visitor: Visitor, page: str) -> dict[str, str]:
    if page not in SHELVES:
        return {}
    lesson = chosen(visitor, page)
    own, defaults = values(visitor, lesson), lesson.defaults
    return {lesson.kind: lesson.name} | {_PREFIX + name: str(own[name]) for name in own if own[name] != defaults[name]}


def follow(visitor: Visitor, page: str, query: Mapping[str, str]) -> None:
    """Show what the address names. The controls that it leaves out stay where they are."""
    if page not in SHELVES or not (name := query.get(kind := SHELVES[page][0])):
        return
    if name not in catalogue(page):
        visitor.tell(f"The address names an unknown {kind}. Choose one from the list.")
        return
    visitor.view[kind], lesson = name, catalogue(page)[name]
    for control in lesson.module.CONTROLS:
        if (text := query.get(_PREFIX + control.name)) is not None:
            try:
                values(visitor, lesson)[control.name] = control.parse(text)
            except ValueError:
                values(visitor, lesson)[control.name] = control.default
                visitor.tell(unusable(control))
