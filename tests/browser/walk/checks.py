"""What must hold after every action. The address is the claim, and the library alone says what follows from it."""

import base64
import csv
import html
import io
import json
import re
from contextlib import chdir
from urllib.parse import parse_qsl, urlsplit

import numpy as np

import nmf_core as nmf
from nmf_ui import lessons
from nmf_ui.controls import METHODS, SETTINGS, in_panel
from nmf_ui.state import teaching
from nmf_ui.state.sources import BUILT_IN, BuiltIn
from nmf_ui.views import downloads


def address(tab):
    """The page's name, the experiment's parameters, and the entry's number."""
    url = urlsplit(tab.page.url)
    query = {name: value for name, value in parse_qsl(url.query) if not teaching.is_ours(name)}
    return url.path.strip("/"), query, int(query.pop("tab").partition(".")[2])


def settings_of(query):
    return {
        name: control.parse(query[name]) if name in query else control.default for name, control in SETTINGS.items()
    }


def data_of(query):
    """The built-in data that the address names."""
    controls = {f"data_{control.name}": control for control in BuiltIn(query["data"]).controls}
    options = {controls[key].name: controls[key].parse(text) for key, text in query.items() if key in controls}
    raw = (
        nmf.example(query["data"], **options)
        if query["data"] in nmf.EXAMPLES
        else BuiltIn(query["data"], options).load()
    )
    return nmf.prepare.apply(raw, json.loads(query.get("prepare", "[]")))


def lesson(tab, page, seen):
    """Its controls stand where the address says, and its caption is what the lesson itself gives for that."""
    query = dict(parse_qsl(urlsplit(tab.page.url).query))
    own = lessons.catalogue(page)[query[lessons.SHELVES[page][0]]]
    shown, values = {control["label"]: control.get("value") for control in seen["controls"]}, own.defaults
    for control in own.module.CONTROLS:
        values[control.name] = value = (
            control.parse(query[key]) if (key := f"with_{control.name}") in query else control.default
        )
        assert shown.get(control.label, value) in (value, control.describe(value)), control.label
    if seen["caption"] and "Pictures" not in shown and not (scene := own.module.scene(**values)).film:
        assert seen["caption"] == scene.draw(0)[1]


def controls_and_title(page, query, seen):
    shown = settings_of(query)
    values = {control["label"]: control.get("value") for control in seen["controls"]}
    name, *parts = seen["title"].split(" · ")
    if query["data"] != "own":
        assert name == BUILT_IN[query["data"]].title
        steps = len(json.loads(query.get("prepare", "[]")))
        assert any(part.startswith(f"{steps} preparation step") for part in parts) == bool(steps)
    assert {METHODS[shown["method"]], f"rank {shown['rank']}"} <= set(parts)
    assert (f"run longer, to {int(query.get('longer', 0)):,} steps" in parts) == ("longer" in query)
    assert (f"seed: {shown['seed']}" in parts) == bool(shown["seed"])
    assert [part.split()[0] for part in parts if " known " in part] == ([query["known"]] if "known" in query else [])
    assert "amounts" in query or not any("given amount" in part for part in parts)
    if seen["isSidebarClosed"]:  # as on a phone, and the controls below are in it
        return
    if page in ("data", "fit"):
        assert re.sub(r"^Yours: | #\d+$", "", values["Data"]) == name
    if page == "data" and query["data"] != "own":
        assert "The matrix is {:,} × {:,}".format(*data_of(query).matrix.shape) in seen["text"]
        for control in BuiltIn(query["data"]).controls:
            assert float(values[control.label]) == float(query.get(f"data_{control.name}", control.default))
    for key, control in SETTINGS.items() if page == "fit" else ():
        is_offered = control.applies(shown["method"]) or key in in_panel("amounts")
        assert (control.label in values) == is_offered or key == "use_known", key
        if control.is_switch:
            assert values[control.label] == shown[key], key
        elif (value := values.get(control.label)) is not None:
            assert (value or "automatic") == control.describe(shown[key]), (key, value, shown[key])


def exports(tab, page, query, seen, folder):
    """The script must say what the address says, and the table and the chart must hold what the script computes."""
    script = tab.download("Python script").decode()
    if "run.nmf" in script:  # data that no file or name gives
        (folder / "run.nmf").write_bytes(tab.download("The whole run"))
    with chdir(folder):
        exec(script.rsplit("print(", 1)[0], scope := {})
    run, wanted = scope["run"], settings_of(query)
    for name, control in SETTINGS.items():
        if control.applies(wanted["method"]) and name != "max_iter" and (name, wanted[name]) != ("loss", "auto"):
            assert getattr(run.settings, name) == wanted[name], name
    assert (0 if run.settings.known is None else len(run.settings.known)) == int(query.get("known", 0))
    assert (run.settings.known_amounts is not None) == ("amounts" in query)
    if query["data"] != "own":
        np.testing.assert_array_equal(run.data.matrix, data_of(query).matrix)
    if "Finished" in seen["status"]:
        whole = nmf.Run(run.data, run.settings.but(max_iter=wanted["max_iter"], loss=wanted["loss"]))
        if "longer" in query:
            whole.max_iter, whole.least = int(query["longer"]), int(query["least"])
        assert whole.proceed().steps == run.steps

    values = {control["label"]: control.get("value") for control in seen["controls"]}
    by_share = bool(values.get("Largest first"))
    solution = 0
    if "Solution" in values:
        solution = run.posterior().solutions.index([int(n) - 1 for n in re.findall(r"\d+", values["Solution"])])
    table = tab.download("Bases (CSV)")
    assert table == nmf.export.bases_csv(run, solution, by_share)
    if "Level" in values:
        shown = downloads.Shown(int(values["Level"][:-1]) / 100, solution, by_share)
        assert tab.download("Bands of the weights") == shown.bands("weights", run)
    if page == "fit" and not run.data.image_shape and "looking back" not in seen["status"]:
        _chart_matches(tab, table, run.settings.rank)


def _chart_matches(tab, table, rank):
    header, *rows = csv.reader(io.StringIO(table.decode("utf-8-sig")))
    lines = tab.plot("bases").evaluate("plot => plot.data.map(line => [line.name, line.y.bdata])")[:rank]
    for (name, packed), title, column in zip(lines, header[1:], np.array(rows, float).T[1:], strict=True):
        assert title in (html.unescape(name), f"Component {html.unescape(name)}"), name
        np.testing.assert_allclose(np.frombuffer(base64.b64decode(packed)).max(), column.max(), rtol=1e-6)


def history(tab):
    """Each entry's line in the History menu, by its number."""
    tab.click("History")
    menu = tab.page.locator(".st-key-history")
    menu.locator(":checked").wait_for(state="attached")
    lines = menu.inner_text().replace("\u2060", "").splitlines()
    tab.page.keyboard.press("Escape")
    return {int(line.split()[0][1:]): line for line in lines if line.startswith("#")}
