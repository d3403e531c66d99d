"""Preparing data, one recorded step at a time."""

from functools import partial
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core import locating, prepare, references
from nmf_core.words import listing
from nmf_ui import widgets
from nmf_ui.state import changes, labels, picks
from nmf_ui.state.experiment import Step
from nmf_ui.state.history import Entry
from nmf_ui.state.sources import Upload
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import sources
from nmf_ui.widgets import plain

_FOR_IMAGES = ("resize", "normalise", "drop_samples")
_SUGGESTIONS = {
    "image_shape": "Show the samples as images",
    "map_shape": "Show the spectra as a map",
    "stack": "Unmix its channels",
}
_MOST_LISTED = 2000  # samples in the list to choose from; more are clicked or typed


def _add(visitor: Visitor, step: Step) -> None:
    doing = f"Preparing the data: {labels.STEPS[step['step']].lower()}…"
    visitor.change(doing, changes.add_step, step, nbytes=visitor.setup.data.matrix.nbytes)


def _remove_last(visitor: Visitor) -> None:
    earlier = [entry.setup.prepared for entry in visitor.history.entries]
    visitor.change("Preparing the data…", changes.remove_last_step, earlier)


def offers(visitor: Visitor) -> None:
    """Point out what stands in the way of a good fit, with the one click that mends it."""
    data, source = visitor.setup.data, visitor.experiment.source
    if visitor.setup.prepared.is_mostly_negative:
        st.warning(
            "These data are mostly negative, and NMF adds up non-negative components.", icon=":material/warning:"
        )
        if not data.image_shape:
            widgets.button("Remove the baseline", partial(_add, visitor, {"step": "remove_baseline"}), type="primary")
    if note := locating.spikes_note(data, visitor.setup.spikes):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(plain(note), width="content")
            widgets.button("Fit them after all", partial(visitor.refit, spikes="keep"), type="tertiary")
    if isinstance(source, Upload) and (suggested := visitor.setup.prepared.raw.source.get("suggested")):
        widgets.button(
            _SUGGESTIONS[next(iter(suggested))],
            partial(sources.read, visitor, Upload(source.files, {**source.options, **suggested})),
        )
    if len(data.matrix) == 1:
        _offer_for_one_sample(visitor)
    if data.is_colours and not data.preparation:
        stains = partial(visitor.change, "Preparing the data…", changes.as_stains, nbytes=data.matrix.nbytes)
        widgets.button("Use optical density, for a stained slide", stains)
    if size := prepare.proposed_size(data):
        st.info("These images are large, so fitting will be slow.", icon=":material/photo_size_select_large:")
        widgets.button(f"Reduce them to {size} pixels a side", partial(_add, visitor, {"step": "resize", "size": size}))


def _offer_for_one_sample(visitor: Visitor) -> None:
    shape, source = visitor.setup.data.image_shape, visitor.experiment.source
    advice = "or take this picture apart" if shape else "such as a folder of spectra"
    st.info(f"NMF compares samples, and here is only one. Select several files together, {advice}.")
    if not (shape and isinstance(source, Upload)):
        return
    ways = {"Unmix its colours": {"stack": "cube"}} if len(shape) == 3 else {}
    with st.container(horizontal=True):
        for label, options in (
            ways | ({"Cut it into 16 × 16 patches": {"patch": 16}} if min(shape[:2]) >= 32 else {})
        ).items():
            widgets.button(label, partial(sources.read, visitor, Upload(source.files, {**source.options, **options})))


def _suits(step: str, data: nmf.Dataset) -> bool:
    """A region is drawn on the Bases page, and named variables are left out in the reading."""
    if data.image_shape:
        return step in _FOR_IMAGES
    if step in ("resize", "optical_density"):
        return bool(data.map_shape)
    return step != "mask_region" and not (data.feature_names and step in references.CHANNEL_STEPS)


def steps(visitor: Visitor) -> None:
    """The form for the next step, and those applied. The form is the entry's, so it is empty again after Apply."""
    entry, data = visitor.entry, visitor.setup.data
    offered = {name: label for name, label in labels.STEPS.items() if _suits(name, data)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = widgets.choice(
            st.selectbox,
            "Prepare the data",
            widgets.slot(entry.view, "step"),
            {None: "Choose a step…"} | offered,
            width=250,
            help="Nothing changes your values unless you apply a step here.",
        )
        if name:
            _ask(name, data, _arguments(entry, name))
            widgets.button("Apply", partial(_apply, visitor, entry))
    if name == "drop_samples":
        _say_what_goes(entry)
    if applied := labels.preparation(visitor.setup):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(plain(f"Applied: {'; '.join(applied)}."), width="content")
            if visitor.experiment.preparation:
                widgets.button("Remove the last step", partial(_remove_last, visitor))


def _arguments(entry: Entry, step: str) -> dict[str, Any]:
    return entry.view.setdefault(f"arguments of {step}", {})


def _apply(visitor: Visitor, entry: Entry) -> None:
    if entry is not visitor.entry or not (name := entry.view["step"]):  # the click came from an earlier page
        return
    arguments = _arguments(entry, name)
    if name == "drop_samples":
        arguments = {"indices": _picked(entry)}
        if not arguments["indices"]:
            raise nmf.InputError("Choose the samples to drop first.")
    _add(visitor, {"step": name} | arguments)


def _ask(name: str, data: nmf.Dataset, arguments: dict[str, Any]) -> None:
    field = partial(widgets.slot, arguments)
    if name in ("crop", "exclude"):
        for label, end, at in (("From", "low", data.positions.min()), ("To", "high", data.positions.max())):
            widgets.value(st.number_input, label, field(end, float(at)), format="%.10g", width=130)
    elif name in ("remove_baseline", "normalise"):
        methods = prepare.BASELINES if name == "remove_baseline" else prepare.NORMS
        widgets.choice(st.selectbox, "How", field("method"), methods, width=300)
    elif name == "bin_channels":
        widgets.number(st.number_input, "Channels in a bin", field("factor", 2), 2, 1000, width=150)
    elif name == "resize":
        longest = max((data.image_shape or data.map_shape or (1,))[:2])
        size = field("size", max(longest // 2, 1))
        widgets.number(st.number_input, "Pixels on the longer side", size, 1, longest, width=200)
    elif name == "drop_samples":
        chosen = field("picks", [])
        listed = dict(enumerate(locating.samples(data))) if len(data.matrix) <= _MOST_LISTED else {}
        names = listed | {row: data.sample_name(row) for row in chosen.value}
        widgets.several("Samples to drop", chosen, names, placeholder="Choose, or click on the chart")
        example = f"Such as {data.sample_name(0)} to {data.sample_name(min(2, len(data.matrix) - 1))}"
        widgets.value(st.text_input, "Or type names", field("typed", ""), placeholder=example, width=260)


def marked(entry: Entry) -> list[int]:
    """The samples that Apply would drop."""
    try:
        return _picked(entry) if is_choosing_samples(entry) else []
    except nmf.InputError:
        return []


def _picked(entry: Entry) -> list[int]:
    arguments = _arguments(entry, "drop_samples")
    return sorted({*arguments.get("picks", []), *picks.rows(entry.setup.data, arguments.get("typed", ""))})


def is_choosing_samples(entry: Entry) -> bool:
    return entry.view.get("step") == "drop_samples"


def pick(entry: Entry, sample: int) -> None:
    """Add a clicked sample to those to drop. A second click leaves it there, since it may be half a double click."""
    arguments = _arguments(entry, "drop_samples")
    arguments["picks"] = list(dict.fromkeys([*arguments.get("picks", []), sample]))


def _say_what_goes(entry: Entry) -> None:
    try:
        if rows := _picked(entry):
            names = listing([entry.setup.data.sample_name(row) for row in rows], 12)
            st.caption(plain(f"Apply drops {labels.counted(len(rows), 'sample')}: {names}."))
    except nmf.InputError as error:
        st.warning(plain(str(error)))
