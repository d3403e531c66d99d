"""Widgets whose values live with the visitor, so that they outlast page changes and refreshes."""

import re
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any

import streamlit as st

from nmf_ui.controls import Control


def plain(text: str) -> str:
    """Text that Markdown shows as it is: no markup, link, image, formula or emoji code."""
    text = re.sub(r"(?i)(:(?=\S)|@|www(?=\.))", "\\1\u2060", " ".join(text.split()))  # a joiner that no one sees
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def bound(
    widget: Callable[..., Any],
    label: str,
    store: MutableMapping[str, Any],
    name: str,
    then: Callable[[], None] | None = None,
    key: str = "",
    **options: Any,
) -> Any:
    """Draw ``widget`` showing ``store[name]``. A change is written back, and then ``then`` is called."""
    key = key or name

    def changed() -> None:
        if st.session_state[key] != store.get(name):
            store[name] = st.session_state[key]
            if then:
                then()

    if key not in st.session_state or st.session_state[key] != store[name]:
        st.session_state[key] = store[name]
    return widget(label, key=key, on_change=changed, **options)


def choose(
    widget: Callable[..., Any],
    label: str,
    store: MutableMapping[str, Any],
    name: str,
    labels: Mapping[Any, str],
    **options: Any,
) -> Any:
    """A choice among the keys of ``labels``. The first is taken where the stored one is not on offer."""
    if name not in store or store[name] not in labels:
        store[name] = next(iter(labels))
    key = options.get("key") or name
    if st.session_state.get(f"labels of {key}") != labels:  # the browser would go on showing the old label
        st.session_state.update({f"labels of {key}": dict(labels), key: store[name]})
    if widget is st.segmented_control:
        options = {"required": True, "label_visibility": "collapsed"} | options
    return bound(widget, label, store, name, options=list(labels), format_func=labels.__getitem__, **options)


def number(
    widget: Callable[..., Any],
    label: str,
    store: MutableMapping[str, Any],
    name: str,
    low: Any,
    high: Any,
    default: Any,
    **options: Any,
) -> Any:
    """A number from ``low`` to ``high``, which may change with the data."""
    if store.get(name) is None or not low <= store[name] <= high:
        store[name] = default
    return low if low == high else bound(widget, label, store, name, min_value=low, max_value=high, **options)


def control(
    spec: Control,
    store: MutableMapping[str, Any],
    then: Callable[[], None] | None = None,
    key: str = "",
    radio: bool = False,
) -> Any:
    """Draw a :class:`Control` with the widget that suits it."""
    store.setdefault(spec.name, spec.default)
    shared: dict[str, Any] = {"then": then, "key": key, "help": spec.help or None}
    if isinstance(spec.options, Mapping):
        widget: Any = st.radio if radio else st.selectbox
        return choose(widget, spec.label, store, spec.name, spec.options, **shared)
    if spec.options:
        return choose(st.select_slider, spec.label, store, spec.name, {v: f"{v:g}" for v in spec.options}, **shared)
    if len(spec.span) == 3:
        return number(
            st.slider,
            spec.label,
            store,
            spec.name,
            spec.span[0],
            spec.span[1],
            spec.default,
            step=spec.span[2],
            **shared,
        )
    if spec.default is None:
        return bound(
            st.number_input,
            spec.label,
            store,
            spec.name,
            min_value=spec.span[0],
            max_value=spec.span[1],
            value=None,
            placeholder="Auto",
            **shared,
        )
    return number(st.number_input, spec.label, store, spec.name, spec.span[0], spec.span[1], spec.default, **shared)
