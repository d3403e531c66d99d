"""A grid of Plotly charts that is mounted once and then updated in place: no flicker, and zoom is kept."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from nmf_ui import places, server
from nmf_ui.charts.figure import Figure, to_json
from nmf_ui.jobs import Job
from nmf_ui.visitor import Frame, Visitor
from nmf_ui.widgets import plain

_SCRIPT = (places.PACKAGE / "static" / "board.js").read_text(encoding="utf-8")


def _mount(key: str, frame: Frame, **layout: Any) -> Any:
    # Registered on each use, since a registration belongs to one Streamlit runtime and tests start several.
    component = st.components.v2.component("nmf_board", js=_SCRIPT, isolate_styles=False)
    data = to_json({"frame": frame, "prefix": server.prefix(), **layout})
    return component(
        key=f"board_{key}", data={"json": data}, on_ended_change=lambda: None, on_click_change=lambda: None
    )


def show(
    key: str,
    figures: Mapping[str, Figure],
    rows: str = "",
    height: int | str = 320,
    columns: str = "",
    clickable: bool = False,
) -> dict[str, Any] | None:
    """Draw still charts. Returns ``{"figure", "x", "y"}`` on the rerun after a click.

    Args:
        rows: the figures' names as CSS grid areas, with "/" between rows. By default, all in one row.
        height: of the whole grid, in pixels or as CSS.
        columns: CSS widths, such as "2fr 3fr". By default they are equal.
    """
    return _mount(key, {"figures": figures}, rows=rows, height=height, columns=columns, clickable=clickable).click


def live(
    key: str,
    visitor: Visitor,
    feed: Callable[[int | None], Frame],
    rows: str = "",
    height: int | str = 320,
    columns: str = "",
    film: str = "",
) -> None:
    """Draw charts that the browser keeps fetching while the frame says ``running``; then the page reruns.

    A frame may also hold a ``status`` line, a ``progress`` from 0 to 1, a ``pause`` in milliseconds, and a
    ``length``, which adds a slider whose position goes to ``feed``. ``film`` labels it and gives it play buttons.
    """
    visitor.feeds[key] = feed
    _mount(key, feed(None), rows=rows, height=height, columns=columns, feed=key, token=visitor.token, film=film)


def await_job(key: str, visitor: Visitor, job: Job, doing: str, patience: float = 0.6) -> bool:
    """Whether the job is over. If not, show its progress and a Cancel button, and rerun when it is."""
    if job.wait(patience):
        if job.error:
            st.error(plain(job.error))
        return True
    fixed = {"status": doing, "pause": 150}
    live(key, visitor, lambda _: fixed | {"running": job.running, "progress": job.progress}, height=0)
    st.button("Cancel", key=f"cancel_{key}", on_click=job.cancel)
    return False


def in_rows(names: list[str], across: int) -> str:
    """Grid areas for ``names``, so many to a row."""
    names = names + ["."] * (-len(names) % across)
    return " / ".join(" ".join(names[i : i + across]) for i in range(0, len(names), across))
