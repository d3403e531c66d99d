"""The Fit page's sidebar."""

from dataclasses import replace

import streamlit as st

import nmf_core as nmf
from nmf_core.matching import on_axis
from nmf_ui import widgets
from nmf_ui.controls import SETTINGS
from nmf_ui.views import sources
from nmf_ui.visitor import Visitor

_FOLDED = {
    "Priors and noise": ("prior_strength", "noise_shape", "noise"),
    "More settings": ("loss", "volume", "bases_sparsity", "weights_sparsity", "moves", "chains", "tol"),
}


def sidebar(visitor: Visitor) -> None:
    def control(name: str) -> None:
        spec = SETTINGS[name]
        if name == "rank":
            fewest = len(visitor.known.matrix) if visitor.known and visitor.choices["use_known"] != "match" else 1
            most = max(min(spec.span[1], *visitor.data.matrix.shape), visitor.choices[name])
            spec = replace(spec, span=(min(fewest, visitor.choices[name]), most))
        widgets.control(spec, visitor.choices, visitor.refit, radio=name == "method")

    sources.picker(visitor, then=visitor.refit)
    control("method")
    control("rank")
    control("init")
    for column, name in zip(st.columns(2, gap="xsmall"), ("seed", "max_iter"), strict=True):
        with column:
            control(name)
    for title, names in _FOLDED.items():
        if shown := [name for name in names if SETTINGS[name].applies(visitor.choices["method"])]:
            with st.expander(title):
                for name in shown:
                    control(name)
    with st.expander("Known spectra" if not visitor.data.image_shape else "Known bases"):
        _known(visitor)


def _known(visitor: Visitor) -> None:
    def use(known: nmf.Dataset | None) -> None:
        visitor.known = known
        visitor.refit(rank=max(visitor.choices["rank"], len(known.matrix) if known else 1))

    def take(files: list) -> None:
        try:
            known = nmf.load(files[0]) if sources.is_saved_run(files) else nmf.read(files)
            known = nmf.Dataset(known.bases, axis=known.data.axis) if isinstance(known, nmf.Run) else known
            rows = on_axis(known, visitor.data)
        except nmf.InputError as error:
            visitor.messages.append(str(error))
        else:
            visitor.view["references"] = replace(known, matrix=rows, axis=visitor.data.axis, image_shape=None)
            visitor.view["chosen references"] = list(range(len(rows)))
            pick()

    def pick() -> None:
        rows, every = visitor.view["chosen references"], visitor.view["references"]
        names = tuple(every.sample_names[i] for i in rows) if every.sample_names else ()
        use(nmf.Dataset(every.matrix[rows], axis=every.axis, sample_names=names) if rows else None)

    sources.uploader(
        visitor,
        "References, or a saved run",
        take,
        help="Spectra of pure substances, or a saved run whose bases you want to apply to these samples.",
    )
    if visitor.known is None:
        return
    if every := visitor.view.get("references"):
        widgets.bound(
            st.multiselect,
            "Which to use",
            visitor.view,
            "chosen references",
            pick,
            options=range(len(every.matrix)),
            format_func=every.sample_name,
        )
    widgets.control(SETTINGS["use_known"], visitor.choices, visitor.refit)
    st.caption("Held spectra become the first components. If the rank is their number, only weights are fitted.")
    st.button("Stop using them", on_click=use, args=[None])
