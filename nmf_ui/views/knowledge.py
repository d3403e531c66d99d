"""The Fit page's panel for what the user knows about the amounts, and what the app says about it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import streamlit as st

import nmf_core as nmf
from nmf_core.model.knowledge import KINDS
from nmf_core.words import listing
from nmf_ui import widgets
from nmf_ui.controls import METHODS
from nmf_ui.state import amounts, changes, labels
from nmf_ui.state.amounts import TYPED, Column
from nmf_ui.state.setup import Setup
from nmf_ui.state.sources import File
from nmf_ui.state.visitor import Visitor
from nmf_ui.widgets import Slot, plain

_WAY_ON = "hals"  # the fastest of the methods that take every kind of knowledge


def refusal(visitor: Visitor, setup: Setup | None = None) -> bool:
    """If the method cannot use what is known, say so, and offer one that can. Returns whether it cannot."""
    experiment = (setup or visitor.setup).experiment
    if not (kinds := experiment.refused):
        return False
    what = listing([KINDS[kind] for kind in kinds])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.error(f"{METHODS[experiment['method']]} cannot use {what}.", icon=":material/error:")
        if setup is None:
            widgets.button(f"Switch to “{METHODS[_WAY_ON]}”", partial(visitor.refit, method=_WAY_ON), type="primary")
    return True


def contradiction(visitor: Visitor) -> None:
    if (standing := visitor.player.standing) and standing.contradiction:
        st.warning(standing.contradiction, icon=":material/warning:")


def _or_none(names: Iterable[str]) -> dict[str | None, str]:
    return {name: "No label" if name is None else name for name in (None, *names)}


def runs(visitor: Visitor) -> None:
    raw, now = visitor.setup.prepared.raw, visitor.experiment.runs

    def take(chosen: amounts.Runs) -> None:
        visitor.know(runs=chosen)

    if raw.labels:
        offered = _or_none(raw.labels)
        label = Slot("label of the runs", now if isinstance(now, str) else None, take)
        widgets.choice(st.selectbox, "Runs, by a label", label, offered, help="Samples with one value form a run.")
    if not isinstance(now, str):
        sizes = Slot("lengths of the runs", "", take).through(
            ", ".join(map(str, now or ())), lambda text: amounts.lengths(text, visitor.setup.prepared.raw)
        )
        hint = "Where the data join several runs: 51 for runs of equal length, or 40, 62, 51."
        widgets.value(st.text_input, "Samples in each run", sizes, placeholder="All in one run", help=hint)


def known_amounts(visitor: Visitor) -> None:
    setup, names = visitor.setup, labels.components(visitor.setup)
    raw, columns = setup.prepared.raw, setup.experiment.amounts
    st.markdown("**Known amounts**", help="Any unit will do, and the results take it. Write 0 for an absent component.")
    k = widgets.choice(st.selectbox, "Of", widgets.slot(visitor.view, "component to type for", 0), names)
    text = next((column.name for column in columns if (column.origin, column.component) == (TYPED, k)), "")
    bound = Slot(f"amounts of {k}", visitor.entry.view.get(f"draft of {k}", text), partial(_type, visitor, k))
    widgets.value(
        st.text_input, "Sample = amount", bound, placeholder=amounts.example(raw), help="Ranges work too: 7 to 10 = 0."
    )
    if numeric := amounts.numeric_labels(raw):
        used = next((column.name for column in columns if (column.origin, column.component) == ("label", k)), None)
        offered = _or_none(numeric)
        widgets.choice(
            st.selectbox, "Or from a label", Slot(f"label of {k}", used, partial(_label, visitor, k)), offered
        )

    def take(files: tuple[File, ...]) -> None:
        visitor.change("Reading the amounts…", changes.open_amounts, files, play=True)

    hint = "A column for each component. Begin each row with its sample's name, or give a row for every sample."
    widgets.uploader("Or a table of amounts", take, help=hint)
    for place, column in enumerate(columns):
        if column.origin not in (TYPED, "label") or column.component is None:
            bound = Slot(f"component of column {place}", column.component, partial(_assign, visitor, column))
            title = plain(f"“{column.name:.40}” ({column.origin}) is")
            widgets.choice(st.selectbox, title, bound, {None: "Not used", **names})
    if columns:
        st.caption(
            plain(
                f"In use: {labels.known_amounts(setup) or 'none'}. A link does not carry them; a downloaded run does."
            )
        )
        widgets.button("Forget the amounts", partial(visitor.know, amounts=()))


def _put(visitor: Visitor, origin: str, k: int, make: Callable[[nmf.Dataset], Column | None]) -> None:
    """In place of the component's column of that origin."""
    new = make(visitor.setup.prepared.raw)
    others = tuple(old for old in visitor.experiment.amounts if (old.origin, old.component) != (origin, k))
    visitor.know(amounts=(*others, new) if new and new.cells else others)


def _type(visitor: Visitor, k: int, text: str) -> None:
    """Text that is refused stays in the field, to be corrected."""
    view = visitor.entry.view
    view[f"draft of {k}"] = text
    _put(visitor, TYPED, k, lambda raw: amounts.typed(raw, text, k))
    del view[f"draft of {k}"]


def _label(visitor: Visitor, k: int, name: str | None) -> None:
    def column(raw: nmf.Dataset) -> Column | None:
        labelled = amounts.numeric_labels(raw)
        return Column.of("label", name, k, labelled[name]) if name and name in labelled else None

    _put(visitor, "label", k, column)


def _assign(visitor: Visitor, column: Column, k: int | None) -> None:
    """A column of the same file that had the component swaps with this one."""

    def moved(old: Column) -> Column:
        is_in_the_way = k is not None and (old.origin, old.component) == (column.origin, k)
        if old == column or is_in_the_way:
            return replace(old, component=k if old == column else column.component, spectrum=None)
        return old

    visitor.know(amounts=tuple(map(moved, visitor.experiment.amounts)))
