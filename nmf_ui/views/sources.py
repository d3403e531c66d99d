"""Choosing data: a built-in set, or an upload."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

import nmf_core as nmf
from nmf_ui import engine, widgets
from nmf_ui.controls import generator_controls
from nmf_ui.visitor import Visitor

_OWN = "own"


def picker(visitor: Visitor, then: Callable[[], None] | None = None) -> None:
    labels = {name: example.title for name, example in nmf.EXAMPLES.items()}
    if visitor.own:
        labels = {_OWN: f"Yours: {visitor.own[0].name}"} | labels
    chosen = {"data": visitor.example or (_OWN if visitor.shows_own else "lesson")}
    if chosen["data"] == "lesson":
        labels["lesson"] = visitor.raw.name

    def switch() -> None:
        if chosen["data"] == _OWN:
            visitor.use_own()
        else:
            visitor.use_example(chosen["data"])
        if then:
            then()

    widgets.choose(
        st.selectbox,
        "Data",
        chosen,
        "data",
        labels,
        then=switch,
        help="A built-in set; upload your own on the Data page.",
    )


def generator(visitor: Visitor) -> None:
    """Controls for a generated set."""
    name, options = visitor.example, dict(visitor.raw.source.get("options", {}))
    for spec in generator_controls(name) if name else ():
        widgets.control(spec, options, lambda: visitor.use_example(str(name), **options), key=f"{name}_{spec.name}")


def is_saved_run(files: list[Any]) -> bool:
    return len(files) == 1 and files[0].name.lower().endswith(".nmf")


def uploader(
    visitor: Visitor,
    label: str,
    take: Callable[[list[Any]], None],
    folder: bool = False,
    help: str | None = None,
) -> None:
    """Hands files to ``take`` once, and empties itself, so that the next upload does not mix with them."""
    key = f"{label} {visitor.view.setdefault('uploads', 0)}"

    def changed() -> None:
        files, context = st.session_state[key], get_script_run_ctx()
        if files:
            visitor.view["uploads"] += 1
            take(files)
            for file in files if context else ():  # Streamlit would keep a copy until the session ends
                context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[union-attr, attr-defined]

    st.file_uploader(
        label, accept_multiple_files="directory" if folder else True, key=key, on_change=changed, help=help
    )


def uploads(visitor: Visitor) -> None:
    def take(files: list[Any]) -> None:
        with st.spinner("Reading…"):
            if not is_saved_run(files):
                waiting = visitor.pending[0] if visitor.pending else []  # an ENVI header and its binary, one by one
                pair = [*waiting, *files]
                is_pair = len(pair) == 2 and sum(file.name.lower().endswith(".hdr") for file in pair) == 1
                visitor.read(pair if is_pair and len({Path(file.name).stem for file in pair}) == 1 else files, {})
                return
            try:
                engine.wait()
                visitor.open_run(nmf.load(files[0]))
                st.toast("The run is open. See it on the Fit page.")
            except nmf.InputError as error:
                visitor.pending = files, {}, nmf.InputError(f"{files[0].name}: {error}")

    formats = "Spectra as text, Excel, JCAMP-DX, SPC, ENVI, MATLAB or NumPy; images; zips; or a saved .nmf run."
    uploader(visitor, "Your files, a zip or a saved run", take, help=formats)
    uploader(visitor, "Or a whole folder", take, folder=True)
