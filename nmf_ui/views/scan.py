"""The Rank page: starting a scan, and what it found."""

from functools import partial

import streamlit as st

from nmf_core.analysis.singular import Singular, singular
from nmf_ui import board, widgets
from nmf_ui.charts import ranks
from nmf_ui.runtime.jobs import Job
from nmf_ui.state import lists
from nmf_ui.state.screen import Frame
from nmf_ui.state.studies import Scan
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import studies

_HIGHEST = 100


def _possible(visitor: Visitor) -> range:
    known, setup = Scan.known_in(visitor.setup), visitor.setup
    fewest = len(known.matrix) if known else 1
    return range(fewest, max(min(_HIGHEST, setup.ranks[-1]), fewest) + 1)


def _typed(visitor: Visitor) -> widgets.Slot:
    """The ranks to scan: at first those of the latest scan of these data, if any."""
    earlier = studies.applicable(visitor, Scan)
    return widgets.slot(
        visitor.entry.view, "ranks", lists.written(earlier[0].ranks if earlier else _possible(visitor)[:8])
    )


def _start(visitor: Visitor) -> None:
    possible = _possible(visitor)
    visitor.start(Scan(visitor.setup, lists.read(_typed(visitor).value, "“Ranks”", possible[0], possible[-1])))


def spectrum(visitor: Visitor) -> Job:
    """The singular values. Entries that the run sets aside as spikes count as missing."""
    setup = visitor.setup

    def work(_: Job) -> Singular:
        return singular(setup.data, setup.spikes)

    return visitor.summary("singular values", None, work, follows_run=False)


def first_look(visitor: Visitor) -> None:
    if board.await_job("singular", job := spectrum(visitor), "Working out the singular values…") and job.result:
        board.show("singular", {"scree": ranks.scree(job.result)}, height="max(340px, 100vh - 340px)")


def controls(visitor: Visitor) -> Scan | None:
    """Returns the scan to show."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.value(
            st.text_input, "Ranks", _typed(visitor), width=260, max_chars=600, help="Such as 1 to 8, or 4, 9, 25, 49."
        )
        found = studies.applicable(visitor, Scan)
        running = next((scan for scan in found if scan.state == "running"), None)
        widgets.button(
            "Scan the ranks", partial(_start, visitor), type="secondary" if found else "primary", disabled=bool(running)
        )
        widgets.button("Cancel", running.stop if running else None, disabled=not running)
        scan = studies.chosen(visitor, Scan)
        if scan and scan.state == "done" and scan.result.clear:
            best = scan.result.best
            widgets.button(f"Use rank {best}", partial(visitor.refit, rank=best), "fit", type="primary")
    return scan


def findings(visitor: Visitor, scan: Scan) -> None:
    result = scan.result
    studies.say_if_unfinished(scan, f"after {len(result.scores)} of its {len(scan.ranks)} ranks")
    if scan.state == "done":
        (st.success if result.clear else st.warning)(result.reason)
    if not scan.error:
        grid, height = "held_out evidence / bic scree", "max(460px, 100vh - 275px)"
        board.live("ranks", partial(_frame, scan, spectrum(visitor)), grid, height, subject=scan.jobs[0].number)


def _frame(scan: Scan, values: Job, _at: int | None) -> Frame:
    state, result = scan.state, scan.result
    scores, mark = list(result.scores), result.best if state == "done" and result.clear else None
    frame = {
        "running": state == "running",
        "figures": ranks.criteria(result.ranks, scores, values.result, mark, measure=result.measure),
        "pause": 400,
    }
    if state == "running":
        frame |= {"progress": result.progress, "status": f"{len(scores)} of {len(scan.ranks)} ranks done"}
    return frame
