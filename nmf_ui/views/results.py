"""Choosing which components to show, and the best matches from a library."""

from collections.abc import Sequence

import streamlit as st

from nmf_core.naming import Component
from nmf_ui import widgets
from nmf_ui.state.visitor import Visitor

_MOST_MATCHES = 10


def order_toggle(visitor: Visitor) -> bool:
    hint = "Sorts the components by their share of the signal, here and in this page's downloads."
    return bool(widgets.value(st.toggle, "Largest first", widgets.slot(visitor.view, "by share", False), help=hint))


def page_of(visitor: Visitor, parts: Sequence[Component], size: int) -> Sequence[Component]:
    """``size`` components at a time, with a choice of which if there are more."""
    if len(parts) <= size:
        return parts
    pages = {start: _numbers(parts[start : start + size]) for start in range(0, len(parts), size)}
    chosen = widgets.slot(visitor.entry.view, f"components, {size} a page")
    first = widgets.choice(st.selectbox, f"Components ({len(parts)} in all)", chosen, pages, width=220)
    return parts[first : first + size]


def _numbers(parts: Sequence[Component]) -> str:
    numbers = [part.index + 1 for part in parts]
    is_a_range = len(numbers) > 4 and numbers == list(range(numbers[0], numbers[-1] + 1))
    return f"{numbers[0]} to {numbers[-1]}" if is_a_range else ", ".join(map(str, numbers))


def matches(visitor: Visitor) -> None:
    """Where only some of the known spectra are used: how they rank."""
    if not (run := visitor.player.result) or run.settings.use_only is None or not run.matches:
        return
    best = [each for place, each in enumerate(run.matches) if place < _MOST_MATCHES or each.is_used]
    lines = [f"1. {widgets.plain(each.name)}: {each.share:.1%}" + " **(used)**" * each.is_used for each in best]
    st.markdown("\n".join(["**Best matches,** by their share of the signal when all are fitted together", *lines]))
