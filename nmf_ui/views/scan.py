"""The Rank page: starting a scan, and what it found."""

from functools import partial

import streamlit as st

from nmf_ui import board, widgets
from nmf_ui.charts import ranks
from nmf_ui.state.screen import Frame
from nmf_ui.state.studies import Scan
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import studies

_HIGHEST = 100


def _possible(visitor: Visitor) -> range:
    known, setup = Scan.known_in(visitor.setup), visitor.setup
    fewest = len(known.matrix) if known else 1
    return range(fewest, max(min(_HIGHEST, setup.ranks[-1]), fewest) + 1)


def _ends(visitor: Visitor) -> list[widgets.Slot]:
    """The lowest and the highest rank to scan: at first those of the latest scan of these data, if any."""
    earlier = studies.applicable(visitor, Scan)
    usual = earlier[0].ranks if earlier else _possible(visitor)[:8]
    return [widgets.slot(visitor.entry.view, f"rank at end {at}", usual[at]) for at in (0, -1)]


def _start(visitor: Visitor) -> None:
    low, high = sorted(end.value for end in _ends(visitor))
    visitor.start(Scan(visitor.setup, range(low, high + 1)))


def controls(visitor: Visitor) -> Scan | None:
    """Returns the scan to show."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for label, end in zip(("From rank", "To rank"), _ends(visitor), strict=True):
            widgets.number(st.number_input, label, end, _possible(visitor)[0], _possible(visitor)[-1], width=130)
        found = studies.applicable(visitor, Scan)
        running = next((scan for scan in found if scan.state == "running"), None)
        widgets.button(
            "Scan the ranks", partial(_start, visitor), type="secondary" if found else "primary", disabled=bool(running)
        )
        widgets.button("Cancel", running.stop if running else None, disabled=not running)
        scan = studies.chosen(visitor, Scan)
        if scan and scan.state == "done":
            best = scan.result.best
            widgets.button(f"Use rank {best}", partial(visitor.refit, rank=best), "fit", type="primary")
    return scan


def findings(scan: Scan) -> None:
    result = scan.result
    studies.say_if_unfinished(scan, f"after {len(result.scores)} of its {len(scan.ranks)} ranks")
    if scan.state == "done":
        (st.success if result.clear else st.warning)(result.reason)
    if not scan.error:
        grid, height = "held_out evidence / bic scree", "max(460px, 100vh - 275px)"
        board.live("ranks", partial(_frame, scan), grid, height, subject=scan.jobs[0].number)


def _frame(scan: Scan, _at: int | None) -> Frame:
    state, result = scan.state, scan.result
    scores, mark = list(result.scores), result.best if state == "done" and result.clear else None
    frame = {
        "running": state == "running",
        "figures": ranks.criteria(result.ranks, scores, result.scree, mark, measure=result.measure),
        "pause": 400,
    }
    if state == "running":
        frame |= {"progress": result.progress, "status": f"{len(scores)} of {len(scan.ranks)} ranks done"}
    return frame
