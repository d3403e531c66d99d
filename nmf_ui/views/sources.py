"""Choosing data: a built-in set, or an upload."""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core.readers.options import OF_ERRORS
from nmf_ui import widgets
from nmf_ui.state import changes
from nmf_ui.state.sources import BuiltIn, File, Upload
from nmf_ui.state.visitor import Reading, Visitor
from nmf_ui.widgets import Slot


def picker(visitor: Visitor, play: bool = False) -> None:
    uploads = {entry.setup.experiment.source.key: entry.setup for entry in reversed(visitor.history.uploads)}
    source = visitor.experiment.source
    labels: dict[Any, str] = {key: f"Yours: {setup.data.name}" for key, setup in uploads.items()}
    labels |= {name: example.title for name, example in nmf.EXAMPLES.items()}
    labels.setdefault(source.key, visitor.setup.data.name)  # a lesson's own

    def switch(key: Any) -> None:
        last = next((e.setup for e in reversed(visitor.history.entries) if e.setup.experiment.source.key == key), None)
        then = last and last.experiment
        if last and then and (key in uploads or then.preparation or then.references or then.knowledge or then.runs):
            visitor.change("Opening the data…", changes.return_to, last, play=play)
        else:
            visitor.change("Opening the data…", changes.open_source, BuiltIn(key), play=play)

    hint = "A built-in set; upload your own on the Data page."
    widgets.choice(st.selectbox, "Data", Slot("data", source.key, switch), labels, help=hint)


def generator(visitor: Visitor) -> None:
    """Controls for a generated set."""

    def regenerate(key: str, option: str, value: Any) -> None:
        if isinstance(now := visitor.experiment.source, BuiltIn) and now.key == key:
            visitor.change("Making the data…", changes.reread, BuiltIn(key, {**now.options, option: value}))

    if isinstance(source := visitor.experiment.source, BuiltIn):
        for spec in source.controls:
            value = source.options.get(spec.name, spec.default)
            widgets.control(spec, Slot(f"data_{spec.name}", value, partial(regenerate, source.key, spec.name)))


def reading_of(visitor: Visitor, upload: Upload, page: str = "data") -> Reading:
    """Of new files, or of the present ones in another way."""
    is_correction = upload.key == visitor.experiment.source.key
    return Reading("Reading…", changes.reread if is_correction else changes.open_upload, upload, page)


def read(visitor: Visitor, upload: Upload) -> None:
    visitor.read(reading_of(visitor, upload))


def uploads(visitor: Visitor) -> None:
    def take(files: tuple[File, ...]) -> None:
        pair = (
            *(visitor.unread.reading.upload.files if visitor.unread else ()),
            *files,
        )  # an ENVI header and binary, one by one
        is_pair = len(pair) == 2 and sum(file.name.lower().endswith(".hdr") for file in pair) == 1
        read(visitor, Upload(pair if is_pair and len({Path(file.name).stem for file in pair}) == 1 else files))

    formats = (
        "Spectra as text, Excel, JCAMP-DX, SPC, ENVI, MATLAB or NumPy, or as your instrument saves them: OPUS, OMNIC, "
        "Renishaw, WITec, Horiba XML, DigitalMicrograph, HyperSpy, EMSA, bcf, XRDML or XDI. Images; zips; saved runs."
    )
    widgets.uploader("Your files, a zip or a saved run", take, help=formats)
    widgets.uploader("Or a whole folder", take, folder=True)
    if isinstance(visitor.experiment.source, Upload):
        hint = "One file laid out like the data, with a standard deviation for each value. Every method weighs by them."
        widgets.uploader("Errors of these data", partial(_take_errors, visitor), help=hint)


def _take_errors(visitor: Visitor, files: tuple[File, ...]) -> None:
    if not isinstance(source := visitor.experiment.source, Upload):
        return
    values = tuple(file for file in source.files if file.name != source.options.get("errors"))
    if len(files) != 1 or files[0].name in {file.name for file in values}:
        raise nmf.InputError("Give the errors as one file, under another name than the data's.")
    options = {name: value for name, value in source.options.items() if not name.startswith(OF_ERRORS)}
    upload = Upload((*values, *files), {**options, "errors": files[0].name})
    visitor.read(Reading("Reading the errors…", changes.reread, upload))
