"""A built-in experiment as query parameters, and back. Uploads and runs never enter the address."""

import json
from collections.abc import Mapping
from typing import Any

import nmf_core as nmf
from nmf_ui.controls import SETTINGS, Control, generator_controls
from nmf_ui.visitor import FIRST_EXAMPLE, Visitor

_OWN, _MOST_STEPS = "own", 8


def describe(visitor: Visitor) -> dict[str, str]:
    query = {"data": visitor.example or _OWN}
    if visitor.example:
        options = visitor.raw.source["options"]
        changed = (c for c in generator_controls(visitor.example) if options.get(c.name, c.default) != c.default)
        query |= {f"data_{c.name}": str(options[c.name]) for c in changed}
        if visitor.data.preparation:
            query["prepare"] = json.dumps(visitor.data.preparation, separators=(",", ":"))
    always = ("method", "rank")
    return query | {n: str(v) for n, v in visitor.choices.items() if n in always or v != SETTINGS[n].default}


def follow(visitor: Visitor, query: Mapping[str, Any], data: nmf.Dataset | None = None) -> None:
    """Set up the experiment that ``query`` describes. A bad value falls back to its default, with a message."""

    def value(control: Control, key: str, default: Any) -> Any:
        try:
            return control.parse(str(query[key])) if key in query else default
        except ValueError:
            visitor.messages.append(
                f"The address has a value for “{control.label}” that cannot be used, so the default applies."
            )
            return default

    name = query.get("data", FIRST_EXAMPLE)
    if data:  # a lesson's own little data set
        visitor.use(data)
    elif name == _OWN and visitor.own:
        visitor.use_own()
    else:
        if name not in nmf.EXAMPLES:
            why = (
                "was made with uploaded data, which a link never shares"
                if name == _OWN
                else "names an unknown data set"
            )
            visitor.messages.append(f"This address {why}. A built-in set is shown instead.")
            name = FIRST_EXAMPLE
        made = {
            c.name: value(c, f"data_{c.name}", c.default) for c in generator_controls(name) if f"data_{c.name}" in query
        }
        visitor.use_example(name, **made)
        visitor.choices["rank"] = made.get("rank", nmf.EXAMPLES[name].rank)
        if "prepare" in query:
            _prepare(visitor, query["prepare"])
    visitor.reset()
    for key, control in SETTINGS.items():
        if key == "rank":
            control = Control(
                "rank",
                control.label,
                visitor.choices[key],
                span=(1, min(control.span[1], *visitor.data.matrix.shape)),
            )
        visitor.choices[key] = value(control, key, control.default)


def _prepare(visitor: Visitor, text: str) -> None:
    try:
        steps = json.loads(text)
        if len(steps) > _MOST_STEPS:
            raise ValueError(text)
        visitor.use(visitor.raw, nmf.prepare.apply(visitor.raw, steps))
    except (ValueError, TypeError, RecursionError):
        visitor.messages.append(
            "The address has preparation steps that cannot be used, so the data are shown as they are."
        )
