"""The Compare page's search over one or two settings, and its baselines."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core.methods import registry
from nmf_core.tuning.scores import SCORES, class_labels
from nmf_core.tuning.search import Trial
from nmf_ui import board, widgets
from nmf_ui.charts import search as charts
from nmf_ui.controls import SETTINGS
from nmf_ui.inspector.focus import outline
from nmf_ui.runtime.player import Named
from nmf_ui.state import lists
from nmf_ui.state.history import Entry
from nmf_ui.state.screen import Frame
from nmf_ui.state.setup import Setup
from nmf_ui.state.studies import Baselines, Search
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import knowledge, studies

_HIDDEN: dict[str, Any] = {"label_visibility": "collapsed"}


def _usual(setup: Setup, name: str) -> list[Any]:
    now, values = setup.experiment[name], registry.options()[name].sweep
    if name == "rank":
        near = range(now - 2, now + 3) if now < 8 else (now // 4, now // 2, now, 3 * now // 2)
        return [rank for rank in near if rank in setup.ranks]
    if name == "seed":
        return [now % 10**9 + i for i in range(5)]
    if name == "method":
        return [own for own in SETTINGS[name].options if not setup.experiment.with_settings(method=own).refused]
    return list(values) if isinstance(values, tuple) else [own for own in SETTINGS[name].options if own != "auto"]


def _values(visitor: Visitor, name: str) -> widgets.Slot:
    """The words that are chosen, or the numbers as typed: at first those of the latest search, if it had any."""
    earlier = [study.grid[name] for study in studies.applicable(visitor, Search) if name in study.grid]
    values = earlier[0] if earlier else _usual(visitor.setup, name)
    first = values if registry.options()[name].choices else lists.written(values)
    return widgets.slot(visitor.entry.view, f"values of {name}", first)


def _read(visitor: Visitor, name: str) -> list[Any]:
    option, given, ranks = registry.options()[name], _values(visitor, name).value, visitor.setup.ranks
    if not option.choices:
        low, high = (ranks[0], ranks[-1]) if name == "rank" else (option.span or option.limits)[:2]
        return lists.read(given, f"“{option.label}”", low, high)
    if not (values := [value for value in _usual(visitor.setup, name) if value in given]):
        raise nmf.InputError(f"Choose at least one value of “{option.label}”.")
    return values


def _start(visitor: Visitor) -> None:
    grid = {name: _read(visitor, name) for name in (visitor.view["searched"], visitor.view["also searched"]) if name}
    visitor.start(Search(visitor.setup, grid, _label(visitor), visitor.view["score"]))


def _label(visitor: Visitor) -> str | None:
    labels, chosen = class_labels(visitor.setup.data), visitor.view.get("label to tell")
    return chosen if chosen in labels else next(iter(labels), None)


def _choose_label(visitor: Visitor) -> None:
    if (labels := class_labels(visitor.setup.data))[1:]:
        bound, offered = widgets.slot(visitor.view, "label to tell"), dict(zip(labels, labels, strict=True))
        widgets.choice(st.selectbox, "Accuracy in telling", bound, offered, width=170)


def _controls(visitor: Visitor) -> None:
    takes = visitor.experiment.method.takes
    names = [name for name in ("rank", *SETTINGS) if registry.options()[name].sweep and takes(name)]
    offered = {name: SETTINGS[name].label for name in names}
    for title, key in (("Setting", "searched"), ("Second setting", "also searched")):
        name = widgets.choice(st.selectbox, title, widgets.slot(visitor.view, key), offered, width=205)
        offered = {"": "None"} | {other: words for other, words in offered.items() if other != name}
        if name and registry.options()[name].choices:
            words = {value: SETTINGS[name].describe(value) for value in _usual(visitor.setup, name)}
            widgets.several(f"{SETTINGS[name].label}: values", _values(visitor, name), words)
        elif name:
            hint = "Such as 4, 9, 25 or 1 to 8. All other settings stay as on the Fit page."
            widgets.value(
                st.text_input, f"{SETTINGS[name].label}: values", _values(visitor, name), help=hint, max_chars=600
            )
    _choose_label(visitor)


def search(visitor: Visitor) -> None:
    if knowledge.refusal(visitor):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _controls(visitor)
        is_first = not studies.applicable(visitor, Search)
        widgets.button("Search", partial(_start, visitor), type="primary" if is_first else "secondary")
    with st.container(horizontal=True, vertical_alignment="center"):
        scores = {name: own.title for name, own in SCORES.items() if name != "accuracy" or _label(visitor)}
        score = widgets.choice(st.selectbox, "Score", widgets.slot(visitor.view, "score"), scores, width=205, **_HIDDEN)
        st.caption(SCORES[score].about)
        if shown := studies.chosen(visitor, Search, **_HIDDEN):
            _act(visitor, shown, score)
    if shown is None:
        studies.point_to_earlier(visitor, Search)
        return
    studies.say_if_unfinished(shown, "before it had every score")
    answer = partial(_answer, visitor.entry, shown, score, visitor.named)
    height, subject = "max(400px, 100vh - 340px)", shown.jobs[0].number
    board.linked("search", answer, "scores bases", height, "1fr 1fr", subject)
    if shown.state != "running":
        with st.expander("All scores, as a table"):
            _table(shown)


def _chosen(entry: Entry, shown: Search, score: str) -> tuple[int, int]:
    """The row and column that was clicked, or else the best so far."""
    return entry.view.get(f"cell of {shown.jobs[0].number}") or charts.best(shown, score) or (0, 0)


def _act(visitor: Visitor, shown: Search, score: str) -> None:
    entry = visitor.entry

    def adoptable() -> Trial | None:
        row, column = _chosen(entry, shown, score)
        trial = shown.cells[row][column]
        return None if isinstance(trial.method, str) or trial.failure else trial

    def adopt() -> None:
        if trial := adoptable():
            visitor.refit(hurried=True, **trial.values)

    if shown.state == "running":
        widgets.button("Cancel", shown.stop)
    widgets.button("Adopt this run", adopt, "fit", type="primary", disabled=not adoptable())


def _answer(entry: Entry, shown: Search, score: str, named: Named | None, event: dict[str, Any] | None) -> Frame:
    frame, place = _progress(shown), _chosen(entry, shown, score)
    if event and event.get("figure") == "scores":
        wanted = np.add(place, event["keys"][1::-1]) if "keys" in event else [round(event["y"]), round(event["x"])]
        place = tuple(np.clip(wanted, 0, [len(shown.cells) - 1, len(shown.cells[0]) - 1]).tolist())
        entry.view[f"cell of {shown.jobs[0].number}"] = place
    row, column = place
    trial = shown.cells[row][column]
    return frame | {
        "status": _in_words(shown, trial),
        "figures": {"scores": charts.heat_map(shown, score), "bases": charts.bases(shown, trial, 1.3, named)},
        "marks": {"scores": [outline((column - 0.5, column + 0.5, row - 0.5, row + 0.5))], "bases": []},
    }


def _progress(shown: Search) -> Frame:
    """To be read before the trials, so that the last frame is the final one."""
    return {"running": True, "progress": shown.result.progress, "pause": 400} if shown.state == "running" else {}


def _note(shown: Search, trial: Trial) -> str:
    if isinstance(trial.method, str) and shown.setup.data.errors is not None:
        return trial.failure or "Scored by the given errors, but fitted without them"
    return trial.failure or ("" if trial.converged else "Not converged")


def _in_words(shown: Search, trial: Trial) -> str:
    found = [f"{charts.title_of(shown, name)}: {trial.scores[name]:.3g}" for name in SCORES if name in trial.scores]
    waiting = "Not fitted yet." if shown.state == "running" else "Not fitted."
    return " · ".join(filter(None, [*found, _note(shown, trial)])) or waiting


def _table(shown: Search) -> None:
    trials = shown.result.trials
    table: dict[str, list[Any]] = {"Run": [charts.name_of(shown, trial) for trial in trials]}
    titles = {name: charts.title_of(shown, name) for name in SCORES if name != "accuracy" or shown.result.label}
    table |= {title: [trial.scores.get(name) for trial in trials] for name, title in titles.items()}
    if any(notes := [_note(shown, trial) for trial in trials]):
        table["Note"] = notes
    formats = {
        title: st.column_config.NumberColumn(format="%.3g", help=SCORES[name].about) for name, title in titles.items()
    }
    st.dataframe(table, hide_index=True, column_config=formats)


def baselines(visitor: Visitor) -> None:
    if knowledge.refusal(visitor):
        return
    with st.container(
        horizontal=True, vertical_alignment="bottom" if class_labels(visitor.setup.data)[1:] else "center"
    ):
        _choose_label(visitor)
        found = studies.applicable(visitor, Baselines)
        shown = next((study for study in found if study.result.label == _label(visitor)), None)
        if shown and shown.state == "running":
            widgets.button("Cancel", shown.stop)
        else:
            widgets.button(
                "Fit all three",
                lambda: visitor.start(Baselines(visitor.setup, {}, _label(visitor))),
                type="secondary" if shown else "primary",
            )
        st.caption(
            "NMF with the Fit page's settings, beside two other ways to as many bases. Principal component "
            "analysis (PCA) also takes out the mean, "
            "and its bases may be negative. K-means gives each sample a single basis."
        )
    if shown is None:
        if not found:
            studies.point_to_earlier(visitor, Baselines)
        return
    studies.say_if_unfinished(shown, "before it had every score")

    named = visitor.named

    def frame(_at: int | None) -> Frame:
        progress, trials = _progress(shown), zip(("nmf", "pca", "centres"), shown.result.trials, strict=True)
        return progress | {"figures": {name: charts.bases(shown, trial, 1.1, named) for name, trial in trials}}

    board.live("baselines", frame, height="max(340px, 100vh - 400px)", subject=shown.jobs[0].number)
    if shown.state != "running":
        _table(shown)
