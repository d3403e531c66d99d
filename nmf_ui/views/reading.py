"""What the reader understood, its questions, and the controls that correct it."""

import re
from functools import partial
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core.readers.options import DECIMALS, ORIENTATIONS
from nmf_ui import widgets
from nmf_ui.state.sources import Upload
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import sources
from nmf_ui.widgets import plain

_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "variable": ("Variable or sheet", {}),
    "orientation": ("Orientation", ORIENTATIONS),
    "axis": ("Axis", {"none": "None: number the channels", "first row": "The first row"}),
    "decimal": ("Decimal mark", DECIMALS),
    "errors": ("Errors (standard deviations) are in", {"none": "Nowhere: fit without errors"}),
    "colour": ("Colour", {True: "Colour", False: "Grey"}),
    "stack": ("Read the stack as", {"samples": "Separate images", "cube": "A cube of spectra"}),
}
_SIZES = {"size": "Reduce images to (pixels a side)", "patch": "Cut into patches of (pixels a side)"}
_SHAPES = {
    "map_shape": "Grid of the spectra (rows × columns)",
    "image_shape": "Each sample is an image of (height × width)",
}


def question(visitor: Visitor) -> None:
    """The reader's question about the latest upload, where it is in doubt."""
    upload, error = visitor.unread or (None, None)
    if upload is None or not isinstance(error, nmf.Ambiguous) or visitor.pending:
        return
    st.warning(plain(error.args[0]) + " Which is right?", icon=":material/help:")
    with st.container(horizontal=True):
        for value, label in error.choices.items():
            answered = Upload(upload.files, {**upload.options, error.option: value})
            widgets.button(plain(label), partial(sources.read, visitor, answered), key=f"answer {value}")
        widgets.button("Leave this upload", partial(setattr, visitor, "unread", None), type="tertiary")


def corrections(visitor: Visitor) -> None:
    upload, described = visitor.experiment.source, visitor.setup.prepared.raw.source
    if not isinstance(upload, Upload) or not (offered := described.get("choices")):
        return
    given, answers = described["options"], visitor.entry.view.setdefault("reading", {})

    def read_again() -> None:
        options = {name: _shape(value) if name in _SHAPES else value for name, value in answers.items()}
        sources.read(
            visitor, Upload(upload.files, {n: value for n, value in options.items() if value not in (None, [])})
        )

    with st.expander("Not read as you meant? Correct it"):
        columns = st.columns(3)
        for i, name in enumerate({**offered, **given}):
            with columns[i % 3]:
                _ask(answers, name, offered.get(name) or [], given.get(name))
        widgets.button("Read again", read_again)


def _shape(typed: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", typed)]


def _ask(answers: dict[str, Any], name: str, values: list[Any], given: Any) -> None:
    if name in _SIZES:
        widgets.whole_or_none(_SIZES[name], widgets.slot(answers, name, given), 1, 10_000, placeholder="No")
    elif name in _SHAPES:
        typed = widgets.slot(answers, name, " × ".join(map(str, given or ())))
        widgets.value(st.text_input, _SHAPES[name], typed, placeholder="Such as 20 × 30")
    elif name == "leave_out":
        columns = {column: column for column in [*values, *(given or ())]}
        widgets.several("Columns to leave out", widgets.slot(answers, name, given or []), columns)
    else:
        label, words = _CHOICES[name]
        labels = {v: "As understood" if v is None else words.get(v, str(v)) for v in [None, *values, given]}
        widgets.choice(st.selectbox, label, widgets.slot(answers, name, given), labels)
