"""The Fit page's sidebar."""

from contextlib import nullcontext
from dataclasses import replace

import streamlit as st

from nmf_ui import lessons, places, widgets
from nmf_ui.controls import SETTINGS, in_panel
from nmf_ui.state import changes, labels
from nmf_ui.state.experiment import References
from nmf_ui.state.sources import File, Upload
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import knowledge, reading, sources
from nmf_ui.widgets import Slot, plain

_FOLDED = {"noise": "Noise and priors", "more": "More settings"}
_SIDE_BY_SIDE = ("seed", "max_iter")


def sidebar(visitor: Visitor) -> None:
    sources.picker(visitor, play=True)
    for name in _in_use(visitor, "main"):
        if name not in _SIDE_BY_SIDE:
            _setting(visitor, name)
    for column, name in zip(st.columns(2, gap="xsmall"), _SIDE_BY_SIDE, strict=True):
        with column:
            _setting(visitor, name)
    for panel, title in _FOLDED.items():
        with st.expander(title, key=panel):
            for name in _in_use(visitor, panel):
                _setting(visitor, name)
    with st.expander("What you know", key="amounts"):
        for name in in_panel("amounts"):  # even those that the method must refuse, so that it can say so
            _setting(visitor, name)
        knowledge.runs(visitor)
        knowledge.known_amounts(visitor)
    with st.expander("Known bases" if visitor.setup.data.image_shape else "Known spectra", key="known"):
        _known(visitor)
    _experiments()
    if given := labels.from_python(visitor.setup):
        st.caption(plain(f"The saved run also sets {given}. These hold until you open other data."))


def _experiments() -> None:
    st.caption("Classic experiments")
    with st.container(horizontal=True, key="experiments"):
        for name, each in lessons.catalogue("experiments").items():
            st.page_link(places.page("experiments"), label=name.title(), query_params={each.kind: name})


def _in_use(visitor: Visitor, panel: str) -> list[str]:
    return [name for name in in_panel(panel) if visitor.experiment.method.takes(name)]


def _setting(visitor: Visitor, name: str) -> None:
    spec, ranks = SETTINGS[name], visitor.setup.ranks
    spec = replace(spec, span=(ranks[0], ranks[-1])) if name == "rank" else spec
    bound = Slot(name, visitor.experiment[name], lambda value: visitor.refit(**{name: value}))
    with st.container(key="method") if name == "method" else nullcontext():  # page.css lets the first two lead
        widgets.control(spec, bound, radio=name == "method")


def _known(visitor: Visitor) -> None:
    def take(files: tuple[File, ...]) -> None:
        visitor.read(reading.of_references(Upload(files)))

    def use(references: References | None) -> None:
        visitor.change("Preparing the known spectra…", changes.use_references, references, play=True)

    def alter(**fields: object) -> None:
        if now := visitor.experiment.references:
            use(replace(now, **fields))  # type: ignore[arg-type]

    hint = "Spectra of pure substances, or a saved run whose bases you want to apply to these samples."
    widgets.uploader("References, or a saved run", take, help=hint)
    if (references := visitor.experiment.references) is None:
        return
    every = references.source.data
    reading.corrections_of_references(visitor)
    chosen = Slot("chosen references", list(references.chosen), lambda rows: alter(chosen=tuple(rows)))
    names = {row: every.sample_name(row) for row in range(len(every.matrix))}
    widgets.several("Which to use", chosen, names, placeholder="None for now")
    for name in _in_use(visitor, "known"):
        _setting(visitor, name)
    if steps := labels.steps_for_known(visitor.setup):
        prepared = Slot("prepare references", references.prepared, lambda on: alter(prepared=on))
        widgets.value(st.toggle, "Prepare them like the data", prepared)
        taken = plain("; ".join(steps))
        st.caption(f"{'Applied' if references.prepared else 'Not applied'} to them: {taken}. The Data page shows them.")
    st.caption(
        "Held spectra become the first components. If the rank is their number, only amounts are fitted; if it is "
        "lower, the best matches are held. A link does not carry them; a downloaded run does."
    )
    widgets.button("Stop using them", lambda: use(None))
