"""What the reader understood, its questions, and the controls that correct it."""

import re
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core.readers.options import DECIMALS, ORIENTATIONS
from nmf_ui.visitor import Visitor
from nmf_ui.widgets import plain

_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "variable": ("Variable or sheet", {}),
    "orientation": ("Orientation", ORIENTATIONS),
    "axis": ("Axis", {"none": "None: number the channels", "first row": "The first row"}),
    "decimal": ("Decimal mark", DECIMALS),
    "colour": ("Colour", {True: "Colour", False: "Grey"}),
    "stack": ("Read the stack as", {"samples": "Separate images", "cube": "A cube of spectra"}),
}
_SIZES = {"size": "Reduce images to (pixels a side)", "patch": "Cut into patches of (pixels a side)"}
_SHAPES = {
    "map_shape": "Grid of the spectra (rows × columns)",
    "image_shape": "Each sample is an image of (height × width)",
}


def question(visitor: Visitor) -> None:
    """Why the latest upload was not read. Where the reader is in doubt, its question."""
    if visitor.pending is None:
        return
    files, options, error = visitor.pending
    if not isinstance(error, nmf.Ambiguous):
        st.error(
            f"{plain(str(error))}\n\nThe data and the run that you had are unchanged.",
            icon=":material/error:",
        )
        return
    st.warning(plain(error.args[0]) + " Which is right?", icon=":material/help:")
    with st.container(horizontal=True):
        for value, label in error.choices.items():
            st.button(
                plain(label),
                key=f"answer {value}",
                on_click=visitor.read,
                args=[files, options | {error.option: value}],
            )


def corrections(visitor: Visitor) -> None:
    offered, given = visitor.raw.source.get("choices"), visitor.raw.source.get("options", {})
    if not visitor.shows_own or not visitor.files or not offered:
        return
    with (
        st.expander("Not read as you meant? Correct it"),
        st.form(f"corrections {id(visitor.raw)}", border=False),
    ):
        names, columns = [*offered, *(name for name in given if name not in offered)], st.columns(3)
        asked = {
            name: _ask(columns[i % 3], name, offered.get(name) or [], given.get(name)) for i, name in enumerate(names)
        }
        if st.form_submit_button("Read again"):
            with st.spinner("Reading…"):
                visitor.read(visitor.files, {name: value for name, value in asked.items() if value not in (None, [])})
            st.rerun()


def _ask(place: Any, name: str, values: list[Any], given: Any) -> Any:
    if name in _SIZES:
        return place.number_input(_SIZES[name], 1, 10_000, given, placeholder="No")
    if name in _SHAPES:
        typed = place.text_input(_SHAPES[name], " × ".join(map(str, given or ())), placeholder="Such as 20 × 30")
        return [int(number) for number in re.findall(r"[0-9]{1,9}", typed)]
    if name == "leave_out":
        return place.multiselect("Columns to leave out", list(dict.fromkeys([*values, *(given or ())])), given)
    label, words = _CHOICES[name]
    values = list(dict.fromkeys([None, *values, given]))
    return place.selectbox(
        label,
        values,
        values.index(given),
        format_func=lambda v: "As understood" if v is None else words.get(v, str(v)),
    )
