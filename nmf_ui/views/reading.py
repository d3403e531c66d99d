"""The reader's questions, and the form that corrects how data, errors or references are read."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core.readers.options import NAMES, OF_ERRORS, TITLES
from nmf_core.words import listing
from nmf_ui import widgets
from nmf_ui.state import changes, overrides
from nmf_ui.state.sources import Upload
from nmf_ui.state.visitor import Reading, Visitor
from nmf_ui.views import sources
from nmf_ui.widgets import plain

_FOLDED = {"Names and units": TITLES, "How the file of errors is read": [OF_ERRORS + name for name in NAMES]}
_ACROSS = 4  # controls in a row of the form


def of_references(upload: Upload) -> Reading:
    return Reading("Reading the known spectra…", changes.open_references, upload, page="fit")


def question(visitor: Visitor, page: str) -> None:
    """For the latest upload, if it was not read: the reader's question, and on its own page the form."""
    if visitor.unread is None or visitor.pending:
        return
    reading, error = visitor.unread.reading, visitor.unread.error
    is_question = isinstance(error, nmf.Ambiguous)
    if not is_question and page != reading.page:
        return
    references = visitor.experiment.references
    open_now = [own for own in (visitor.experiment.source, references and references.upload) if isinstance(own, Upload)]
    known = {file for own in open_now for file in own.files}
    new = [file.name for file in reading.upload.files if file not in known]
    is_correction = reading.upload.key in [own.key for own in open_now]
    names = plain(listing(new or [file.name for file in reading.upload.files], 2))
    if is_question:
        st.warning(plain(error.args[0]) + " Which is right?", icon=":material/help:")
    else:
        st.error(plain(f"{error} The data and the run that you had are unchanged."), icon=":material/error:")
    with st.container(horizontal=True, vertical_alignment="center"):
        if isinstance(error, nmf.Ambiguous):
            for value, label in error.choices.items():
                answered = reading.with_options({**reading.upload.options, error.option: value})
                widgets.button(plain(label), partial(visitor.read, answered), key=f"answer {value}")
        leave = "Keep the present reading" if is_correction else "Leave this upload"
        widgets.button(leave, partial(setattr, visitor, "unread", None), type="tertiary")
    if page == reading.page and (error.offered or reading.upload.options):
        with st.expander(f"Say how to read {names}", expanded=not is_question):
            _form(visitor, reading, error.offered, visitor.unread.answers)


def corrections(visitor: Visitor) -> None:
    """For the present data, unless another upload waits for its own form."""
    upload, raw = visitor.experiment.source, visitor.setup.prepared.raw
    if isinstance(upload, Upload) and not (visitor.unread and visitor.unread.reading.page == "data"):
        with st.expander("Not read as you meant? Correct it"):
            answers = visitor.entry.view.setdefault("reading", {})
            _form(visitor, sources.reading_of(visitor, upload), raw.source["choices"], answers, raw)


def corrections_of_references(visitor: Visitor) -> None:
    references = visitor.experiment.references
    if references and references.upload and not (visitor.unread and visitor.unread.reading.page == "fit"):
        every = references.source.data
        st.caption(plain(f"{every.name}: {every.notes[0]}."))
        with st.expander("Correct how they are read"):
            unused = ("errors", "sample_axis", *TITLES)  # References have none of their own.
            offered = {name: values for name, values in every.source["choices"].items() if name not in unused}
            answers = visitor.entry.view.setdefault("reading of references", {})
            _form(visitor, of_references(references.upload), offered, answers, across=1)


def _form(
    visitor: Visitor,
    reading: Reading,
    offered: Mapping[str, list[Any]],
    answers: dict[str, Any],
    now: nmf.Dataset | None = None,
    across: int = _ACROSS,
) -> None:
    """``answers`` keeps what is typed until Read again. ``now`` is the present reading, if there is one."""
    given = reading.upload.options

    def read_again() -> None:
        options = {name: _shape(name, value) if name.endswith("shape") else value for name, value in answers.items()}
        answers.clear()  # After Undo, the form shows the reading that it belongs to.
        visitor.read(reading.with_options({n: value for n, value in options.items() if value not in (None, "", [])}))

    def ask(names: list[str]) -> None:
        for start in range(0, len(names), across):
            for name, column in zip(names[start : start + across], st.columns(across), strict=False):
                with column:
                    _ask(answers, name, offered.get(name, []), given.get(name), now)

    applicable = {*offered, *given}
    ask([name for name in NAMES if name in applicable and name not in TITLES])
    for title, names in _FOLDED.items():
        if folded := [name for name in names if name in applicable]:
            with st.expander(title, type="compact"):
                ask(folded)
    widgets.button("Read again", read_again, key=f"read again {id(answers)}")


def _shape(name: str, typed: str) -> list[int]:
    sides = [int(number) for number in re.findall(r"[0-9]{1,9}", typed)]
    if typed.strip() and (len(sides) != 2 or 0 in sides):
        raise nmf.InputError(f"“{overrides.label(name)}” takes two whole numbers from 1, such as 20 × 30.")
    return sides


def _ask(answers: dict[str, Any], name: str, values: list[Any], given: Any, now: nmf.Dataset | None) -> None:
    own = name.removeprefix(OF_ERRORS)
    label = overrides.label(name)
    if own in ("size", "patch"):
        widgets.whole_or_none(label, widgets.slot(answers, name, given), 1, 10_000, placeholder="No")
    elif own.endswith("shape"):
        typed = widgets.slot(answers, name, overrides.in_words(name, given or ()))
        widgets.value(st.text_input, label, typed, placeholder="Such as 20 × 30")
    elif own in TITLES:
        typed = widgets.slot(answers, name, given or "")
        widgets.value(st.text_input, label, typed, placeholder=getattr(now, own, ""), max_chars=60)
    elif own in ("columns", "leave_out"):
        chosen = [given] if isinstance(given, str) else list(given or ())
        columns = {column: column for column in [*values, *chosen]}
        widgets.several(label, widgets.slot(answers, name, chosen), columns, placeholder="As understood")
    else:
        labels = {v: "As understood" if v is None else overrides.in_words(name, v) for v in [None, *values, given]}
        widgets.choice(st.selectbox, label, widgets.slot(answers, name, given), labels)
