"""Widgets that show the visitor's state and hold none of their own.

A widget is drawn from a :class:`Slot`. What the user does to it is queued, and the shell carries it out before the
next page is drawn. Whenever the value to show is not the one that the browser has, the widget gets a new key:
Streamlit then mounts a fresh one, and ignores whatever the old one still sends.
"""

import re
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

import nmf_core as nmf
from nmf_core.locating import distinct
from nmf_ui.controls import Control
from nmf_ui.runtime import internals, session
from nmf_ui.state.screen import UPLOADER, Action, Field
from nmf_ui.state.sources import File

_LARGEST_EXACT = 2**53 - 1  # the largest whole number that a browser holds exactly


def plain(text: str) -> str:
    """Text that Markdown shows as it is: no markup, link, image, formula or emoji code."""
    text = re.sub(r"(?i)(:(?=\S)|@|www(?=\.))", "\\1\u2060", " ".join(text.split()))  # a joiner that no one sees
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


@dataclass(frozen=True)
class Slot:
    """A value to show, and what a new one is handed to. The name must be the only one of its kind on the page."""

    name: str
    value: Any
    take: Callable[[Any], object]

    def through(self, shown: Any, convert: Callable[[Any], Any]) -> Slot:
        """For a widget that shows the value in another form, which ``convert`` turns back."""
        return Slot(self.name, shown, lambda value: self.take(convert(value)))


def slot(store: MutableMapping[str, Any], name: str, default: Any = None) -> Slot:
    """A choice of view, kept in ``visitor.view`` or, if it belongs to one experiment, ``visitor.entry.view``."""
    return Slot(f"{name} in {id(store)}", store.setdefault(name, default), partial(store.__setitem__, name))


def _key(bound: Slot, form: object) -> str:
    screen = session.visitor().screen
    known = screen.fields.get(bound.name)
    is_as_shown = known and known.value == bound.value and known.form == form
    key = known.key if known and is_as_shown else screen.new_key(bound.name)
    screen.fields[bound.name] = Field(key, bound.value, form, bound.take)
    return key


def button(label: str, action: Action | None = None, then_go_to: str | None = None, **options: Any) -> None:
    """``action`` runs after the fields typed in before the click have been taken, so it must read them itself."""
    screen = session.visitor().screen

    def press() -> None:
        if action:
            action()
        screen.destination = then_go_to or screen.destination

    st.button(label, on_click=screen.presses.append, args=[press], **options)


def value(widget: Callable[..., Any], label: str, bound: Slot, **options: Any) -> Any:
    """A toggle, a slider or a field to type in."""
    form = label, options.get("min_value"), options.get("max_value")
    widget(label, value=bound.value, key=_key(bound, form), **options)
    return bound.value


def number(widget: Callable[..., Any], label: str, bound: Slot, low: Any, high: Any, **options: Any) -> Any:
    """A number from ``low`` to ``high``. Where those are equal there is nothing to choose, and nothing is drawn."""
    bound = replace(bound, value=min(max(bound.value, low), high))
    return low if low == high else value(widget, label, bound, min_value=low, max_value=high, **options)


def choice(widget: Callable[..., Any], label: str, bound: Slot, labels: Mapping[Any, str], **options: Any) -> Any:
    """One of the keys of ``labels``. The first is taken where the slot's value is not on offer."""
    keys, words = list(labels), distinct(list(labels.values()))
    if bound.value not in keys:
        bound.take(keys[0])
    index = keys.index(bound.value) if bound.value in keys else 0
    if widget is st.segmented_control:
        options = {"required": True, "label_visibility": "collapsed", "default": words[index]} | options
    else:
        options |= {"value": words[index]} if widget is st.select_slider else {"index": index}
    shown = bound.through(words[index], dict(zip(words, keys, strict=True)).get)
    widget(label, words, key=_key(shown, (label, words)), **options)
    return keys[index]


def several(label: str, bound: Slot, labels: Mapping[Any, str], **options: Any) -> list[Any]:
    """Any number of the keys of ``labels``."""
    words = dict(zip(labels, distinct(list(labels.values())), strict=True))
    keys, chosen = {word: key for key, word in words.items()}, [key for key in bound.value if key in words]
    shown = bound.through([words[key] for key in chosen], lambda picked: [keys[word] for word in picked])
    st.multiselect(label, list(keys), shown.value, key=_key(shown, (label, list(keys))), **options)
    return chosen


def whole_or_none(label: str, bound: Slot, low: int, high: int, **options: Any) -> None:
    """A whole number that may be left empty, which Streamlit's own field forbids once it has shown a value."""

    def parse(text: str) -> int | None:
        digits = re.sub(r"[\s,'_]", "", text)
        if digits and not (re.fullmatch(r"[0-9]{1,18}", digits) and low <= int(digits) <= high):
            raise nmf.InputError(f"“{label}” takes a whole number from {low:,} to {high:,}, or nothing.")
        return int(digits) if digits else None

    value(st.text_input, label, bound.through("" if bound.value is None else str(bound.value), parse), **options)


def control(spec: Control, bound: Slot, radio: bool = False) -> None:
    """Draw a :class:`Control` with the widget that suits it. A value from outside its range widens the range."""
    hint = spec.help or None
    if spec.is_switch:
        value(st.toggle, spec.label, bound, help=hint)
    elif spec.options:
        offered: Sequence[Any] = list(dict.fromkeys([*spec.options, bound.value]))
        is_named = isinstance(spec.options, Mapping)
        widget: Any = (st.radio if radio else st.selectbox) if is_named else st.select_slider
        labels = {option: spec.describe(option) for option in (offered if is_named else sorted(offered))}
        choice(widget, spec.label, bound, labels, help=hint)
    elif spec.default is None or bound.value > _LARGEST_EXACT:
        whole_or_none(spec.label, bound, *spec.span, placeholder="Auto", help=hint)
    else:
        low, high = min(spec.span[0], bound.value), max(spec.span[1], bound.value)
        if len(spec.span) == 3:
            rounded = bound.through(bound.value, lambda slid: round(slid, 10))
            value(
                st.slider, spec.label, rounded, min_value=low, max_value=high, step=spec.span[2], format="%g", help=hint
            )
        else:
            value(st.number_input, spec.label, bound, min_value=low, max_value=high, disabled=low == high, help=hint)


def uploader(label: str, take: Callable[[tuple[File, ...]], object], folder: bool = False, **options: Any) -> None:
    """Hands files to ``take`` once, and empties itself, so that the next upload does not mix with them."""

    screen = session.visitor().screen

    def taken(uploads: list[Any]) -> None:
        files = tuple(File(upload.name, upload.getvalue()) for upload in uploads)
        internals.release_uploads(uploads)
        screen.expects_files = False
        if files:
            take(files)

    key = _key(Slot(f"{UPLOADER} {label}", [], taken), label)
    st.file_uploader(label, accept_multiple_files="directory" if folder else True, key=key, **options)
