"""A grid of Plotly charts that is mounted once and then updated in place: no flicker, and zoom is kept."""

from collections.abc import Container, Mapping
from typing import Any, Literal

import streamlit as st

from nmf_ui import places
from nmf_ui.charts.figure import Figure, to_json
from nmf_ui.runtime import session
from nmf_ui.runtime.jobs import Job
from nmf_ui.state.screen import Answer, Feed, Frame
from nmf_ui.state.visitor import Visitor
from nmf_ui.widgets import plain


def _component(name: str, script: str) -> Any:
    # Registered on each use, since a registration belongs to one Streamlit runtime and tests start several.
    return st.components.v2.component(f"nmf_{name}", js=script, isolate_styles=False)


def pulse(visitor: Visitor) -> None:
    """Tell ``page.js`` what state this page is drawn from. It has the page drawn again once that has changed."""
    mount = _component("pulse", "export default component => window.nmf.attach(component)")
    mount(key="pulse", data={"token": visitor.screen.token, "stamp": visitor.stamp}, on_stale_change=lambda: None)


def _mount(key: str, frame: Frame, **layout: Any) -> Any:
    mount = _component("board", places.static("board.js"))
    return mount(key=f"board_{key}", data={"json": to_json({"frame": frame, **layout})}, on_click_change=lambda: None)


def _subject(subject: object) -> Frame:
    """A chart keeps its zoom, and a run its scrub position, only while the entry and the ``subject`` stay."""
    return {"subject": f"{session.visitor().entry.number} {subject}"}


def show(
    key: str,
    figures: Mapping[str, Figure],
    rows: str = "",
    height: int | str = 320,
    columns: str = "",
    clickable: bool | Literal["and by keys"] = False,
    subject: object = "",
) -> dict[str, Any] | None:
    """Draw still charts. Returns ``{"figure", "x", "y"}`` on the rerun after a click.

    Args:
        rows: the figures' names as CSS grid areas, with "/" between rows. By default, all in one row.
        height: of the whole grid, in pixels or as CSS.
        columns: CSS widths, such as "2fr 3fr". By default they are equal.
        subject: what the charts are of, where one experiment offers several.
    """
    frame = {"figures": figures} | _subject(subject)
    return _if_on(
        _mount(key, frame, rows=rows, height=height, columns=columns, clickable=clickable).click, figures, subject
    )


def last_click(key: str, figures: Container[str], subject: object) -> dict[str, Any] | None:
    """What :func:`show` is about to return, for charts that mark it. A key press has ``keys`` in place of a point."""
    return _if_on(st.session_state.get(f"board_{key}", {}).get("click"), figures, subject)


def _if_on(click: Any, figures: Container[str], subject: object) -> dict[str, Any] | None:
    is_on_them = click and click.get("subject") == _subject(subject)["subject"] and click.get("figure") in figures
    return click if is_on_them else None


def linked(
    key: str, answer: Answer, rows: str, height: int | str, columns: str, subject: object, painted: str = ""
) -> None:
    """Draw charts that answer a click, a key or a drawn rectangle at once, without waiting for a run of the script.

    ``answer`` gets the event, or None for the first drawing. Its frame may hold ``marks``: for each figure, shapes
    to draw on it. It may be ``running``, as in :func:`live`. After a click the script runs, and controls follow.
    On the figure that is named in ``painted``, a drag is a ``stroke``: a list of points.
    """
    visitor, about = session.visitor(), _subject(subject)

    def answered(event: dict[str, Any] | None) -> Frame:
        if event and event.get("subject") == about["subject"]:
            return answer(event) | about | {"clicks": visitor.clicked()}
        clicks = visitor.clicks  # read first, so that a frame is never older than it says
        return answer(None) | about | {"clicks": clicks}

    screen = visitor.screen
    screen.answers[key], screen.feeds[key] = answered, lambda _at: answered(None)
    _mount(
        key,
        answered(None),
        rows=rows,
        height=height,
        columns=columns,
        linked=key,
        feed=key,
        token=screen.token,
        painted=painted,
    )


def live(
    key: str,
    feed: Feed,
    rows: str = "",
    height: int | str = 320,
    columns: str = "",
    film: str = "",
    subject: object = "",
    clickable: bool = False,
) -> None:
    """Draw charts that the browser keeps fetching while the frame says ``running``.

    A frame may also hold a ``status`` line, a ``progress`` from 0 to 1, a ``pause`` in milliseconds, and a
    ``length``, which adds a slider whose position goes to ``feed``. ``film`` labels it and gives it play buttons.
    """
    screen, about = session.visitor().screen, _subject(subject)
    screen.feeds[key] = labelled = lambda at: feed(at) | about
    _mount(
        key,
        labelled(None),
        rows=rows,
        height=height,
        columns=columns,
        feed=key,
        token=screen.token,
        film=film,
        clickable=clickable,
    )


def progress(key: str, job: Job, doing: str) -> None:
    """A progress bar for a job, and a button that cancels it."""
    live(key, lambda _: {"status": doing, "pause": 150, "running": job.running, "progress": job.progress}, height=0)
    st.button("Cancel", key=f"cancel_{key}", on_click=job.cancel)


def await_job(key: str, job: Job, doing: str, patience: float = 0.5) -> bool:
    """Whether the job is over. If not, show its progress; the page is drawn again when it ends."""
    if not job.wait(patience):
        progress(key, job, doing)
        return False
    if job.error:
        st.error(plain(str(job.error)))
    return True


def in_rows(names: list[str], across: int) -> str:
    """Grid areas for ``names``, so many to a row."""
    names = names + ["."] * (-len(names) % across)
    return " / ".join(" ".join(names[i : i + across]) for i in range(0, len(names), across))
