"""An experiment as query parameters, and back. Uploads, known spectra and amounts, and results never enter it."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import nmf_core as nmf
from nmf_core.options import MAX_STEPS
from nmf_core.prepare import Progress
from nmf_ui.controls import SETTINGS, Control
from nmf_ui.state import amounts
from nmf_ui.state.changes import Outcome
from nmf_ui.state.experiment import MOST_STEPS, Experiment, Longer
from nmf_ui.state.setup import Prepared, Setup, prepared_for
from nmf_ui.state.sources import BUILT_IN, FIRST_SOURCE, BuiltIn

OWN = "own"  # in place of a set's name, for uploaded data
_LIMIT = Control("longer", "Run longer", 0, span=(1, MAX_STEPS))
_LEAST = Control("least", "Run longer", 0, span=(0, MAX_STEPS))


def describe(experiment: Experiment) -> dict[str, str]:
    source = experiment.source
    query = {"data": OWN}
    if isinstance(source, BuiltIn):
        query = {"data": source.key} | {f"data_{name}": str(value) for name, value in source.options.items()}
        if experiment.preparation:
            query["prepare"] = json.dumps(experiment.preparation, separators=(",", ":"))
    for name, control in SETTINGS.items():
        value = experiment.settings[name]
        if name in ("method", "rank") or (value != control.default and control.offers(value)):
            query[name] = str(value)
    if experiment.longer:
        query |= {_LIMIT.name: str(experiment.longer.limit), _LEAST.name: str(experiment.longer.least)}
    if experiment.references and experiment.references.chosen:
        query["known"] = str(len(experiment.references.chosen))  # so that whoever opens the link hears of them
    if used := amounts.in_use(experiment.amounts):
        query["amounts"] = str(len(used))  # likewise
    if experiment.runs and isinstance(source, BuiltIn):
        query["runs"] = experiment.runs if isinstance(experiment.runs, str) else ",".join(map(str, experiment.runs))
    return query


def migrated(query: dict[str, str], tab: str) -> dict[str, str]:
    """Release 0.1.0, whose tab ids had eight digits, left ``loss`` in the address though only MU then took it."""
    is_stale = re.fullmatch("[0-9a-f]{8}", tab) and query.get("method", "mu") != "mu"
    return {name: value for name, value in query.items() if not (is_stale and name == "loss")}


def unusable(control: Control) -> str:
    return f"The address has a value for “{control.label}” that cannot be used, so the default applies."


class _Link:
    """Reads one address. A value that cannot be used gives way to its default, with a notice."""

    def __init__(self, query: Mapping[str, Any]) -> None:
        self.query, self.notices = query, list[str]()

    def value(self, control: Control, prefix: str = "") -> Any:
        if prefix + control.name not in self.query:
            return control.default
        try:
            return control.parse(str(self.query[prefix + control.name]))
        except ValueError:
            self.notices.append(unusable(control))
            return control.default

    def source(self) -> BuiltIn:
        name = self.query.get("data", FIRST_SOURCE.key)
        if name in BUILT_IN:
            return BuiltIn(name, {control.name: self.value(control, "data_") for control in BuiltIn(name).controls})
        why = "was made with uploaded data, which a link never shares" if name == OWN else "names an unknown data set"
        self.notices.append(f"This address {why}. A built-in set is shown instead.")
        return FIRST_SOURCE

    def prepared(self, progress: Progress) -> Prepared:
        raw = Prepared.read(self.source())
        try:
            steps = json.loads(self.query.get("prepare", "[]"))
            if not isinstance(steps, list) or len(steps) > MOST_STEPS:
                raise ValueError("not a short list")
            return prepared_for(raw.source, steps, [raw], progress)
        except ValueError, TypeError, RecursionError:
            self.notices.append(
                "The address has preparation steps that cannot be used, so the data are shown as they are."
            )
            return raw

    def runs(self, raw: nmf.Dataset) -> amounts.Runs:
        text = str(self.query.get("runs", ""))
        try:
            return text if text in raw.labels else amounts.lengths(text, raw)
        except nmf.InputError:
            self.notices.append("The address has runs that do not fit the data, so all samples form one run.")
            return None


def follow(query: Mapping[str, Any], own: Setup | None = None, progress: Progress = None) -> Outcome:
    """The experiment that ``query`` describes. ``own`` has the uploaded data that it was made with, if at hand."""
    link = _Link(query)
    if own and query.get("data") == OWN:
        settings = {name: link.value(control) for name, control in SETTINGS.items()}
        return Outcome(own.with_settings(**settings), link.notices)
    prepared = link.prepared(progress)
    plain = Setup.of(Experiment(), prepared)
    rank = replace(SETTINGS["rank"], default=plain.experiment["rank"], span=(1, plain.ranks[-1]))
    settings = {name: link.value(control) for name, control in (SETTINGS | {"rank": rank}).items()}
    limit = link.value(_LIMIT)
    experiment = Experiment(
        settings=settings,
        runs=link.runs(prepared.raw),
        longer=Longer(limit, min(link.value(_LEAST), limit)) if limit else None,
        wanted_rank=None if settings["rank"] == rank.default else settings["rank"],
    )
    for what in (what for key, what in (("known", "known spectra"), ("amounts", "known amounts")) if key in query):
        link.notices.append(
            f"This address was made with {what}, which a link never shares. The fit here is without them."
        )
    return Outcome(Setup.of(experiment, prepared), link.notices)
