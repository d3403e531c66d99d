"""Preparing data, one recorded step at a time."""

import re
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core import prepare
from nmf_core.problem import mostly_negative
from nmf_ui import board, widgets
from nmf_ui.jobs import Job
from nmf_ui.visitor import Visitor

_STEPS = {
    "crop": "Crop to a range",
    "exclude": "Exclude a range",
    "remove_baseline": "Remove a baseline",
    "bin_channels": "Bin channels",
    "absorbance": "Transmittance to absorbance",
    "resize": "Resize",
    "normalise": "Normalise each sample",
    "drop_samples": "Drop samples",
}
_FOR_IMAGES = ("resize", "normalise", "drop_samples")


def _apply(visitor: Visitor, data: nmf.Dataset, steps: list[dict[str, Any]]) -> None:
    visitor.start("prepare", None, Job(lambda job: prepare.apply(data, steps, job.report)))


def take_result(visitor: Visitor) -> None:
    """Switch to the prepared data once they are ready."""
    if "prepare" in visitor.jobs and board.await_job(
        "preparing", visitor, job := visitor.jobs["prepare"][1], "Preparing the data…"
    ):
        del visitor.jobs["prepare"]
        if job.result:
            visitor.use(visitor.raw, job.result)
            st.rerun()


def offers(visitor: Visitor) -> None:
    """Point out what stands in the way of a good fit, with the one click that mends it."""
    data = visitor.data
    if visitor.view.get("checked", (None,))[0] != (identity := (id(data), data.name, len(data.preparation))):
        visitor.view["checked"] = identity, mostly_negative(data.matrix)
    if visitor.view["checked"][1]:
        st.warning("These data are mostly negative, and NMF adds up non-negative parts.", icon=":material/warning:")
        if not data.image_shape:
            st.button(
                "Remove the baseline",
                type="primary",
                on_click=_apply,
                args=[visitor, data, [{"step": "remove_baseline"}]],
            )
    if len(data.matrix) == 1:
        advice = "or cut this image into patches" if data.image_shape else "such as a folder of spectra"
        st.info(f"NMF compares samples, and here is only one. Select several files together, {advice}.")
        if data.image_shape and visitor.shows_own and visitor.files and min(data.image_shape[:2]) >= 32:
            st.button(
                "Cut it into 16 × 16 patches",
                on_click=visitor.read,
                args=[visitor.files, visitor.raw.source["options"] | {"patch": 16}],
            )
    if size := prepare.proposed_size(data):
        st.info("These images are large, so fitting will be slow.", icon=":material/photo_size_select_large:")
        st.button(
            f"Reduce them to {size} pixels a side",
            on_click=_apply,
            args=[visitor, data, [{"step": "resize", "size": size}]],
        )


def steps(visitor: Visitor) -> None:
    data = visitor.data
    offered = [n for n in _STEPS if (n in _FOR_IMAGES if data.image_shape else n != "resize" or data.map_shape)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = widgets.choose(
            st.selectbox,
            "Prepare the data",
            visitor.view,
            "step",
            {n: _STEPS[n] for n in offered},
            width=250,
            help="Nothing changes your values unless you apply a step here.",
        )
        step = {"step": name} | _arguments(name, data)
        st.button("Apply", on_click=_apply, args=[visitor, data, [step]], disabled=step.get("indices") == [])
    if data.preparation:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                "Applied: " + "; ".join(widgets.plain(_described(done)) for done in data.preparation) + ".",
                width="content",
            )
            if len(data.preparation) > (fixed := len(visitor.raw.preparation)):
                st.button(
                    "Undo the last step",
                    on_click=_apply,
                    args=[visitor, visitor.raw, list(data.preparation[fixed:-1])],
                )


def _arguments(name: str, data: nmf.Dataset) -> dict[str, Any]:
    if name in ("crop", "exclude"):
        ends = {"low": ("From", data.positions.min()), "high": ("To", data.positions.max())}
        return {
            end: st.number_input(label, value=float(at), format="%.10g", width=130) for end, (label, at) in ends.items()
        }
    if name in ("remove_baseline", "normalise"):
        methods = prepare.BASELINES if name == "remove_baseline" else prepare.NORMS
        return {"method": st.selectbox("How", methods, format_func=methods.__getitem__, width=300)}
    if name == "bin_channels":
        return {"factor": st.number_input("Channels in a bin", 2, 1000, width=150)}
    if name == "resize":
        longest = max((data.image_shape or data.map_shape or (1,))[:2])
        return {"size": st.number_input("Pixels on the longer side", 1, longest, max(longest // 2, 1), width=200)}
    if name == "drop_samples":
        typed = st.text_input("Their numbers", placeholder="Such as 3, 7-10", width=200)
        spans = [(int(a), int(b or a)) for a, b in re.findall(r"([0-9]{1,9})(?:\s*[-–]\s*([0-9]{1,9}))?", typed)]
        return {
            "indices": sorted(
                {i for a, b in spans[:1000] for i in range(a - 1, min(max(a, b), max(a, len(data.matrix))))}
            )
        }
    return {}


def _described(step: dict[str, Any]) -> str:
    details = [
        f"{len(v)} of them" if isinstance(v, list) else f"{v:g}" if isinstance(v, float) else str(v)
        for k, v in step.items()
        if k not in ("step", "percent")
    ]
    return _STEPS[step["step"]].lower() + (f" ({' to '.join(details)})" if details else "")
