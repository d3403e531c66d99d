"""How many components the data support."""

from functools import partial

import streamlit as st

import nmf_core as nmf
from nmf_ui import board, engine, jobs, places, session, widgets
from nmf_ui.charts import ranks
from nmf_ui.visitor import Frame

visitor = session.visitor()
data, view = visitor.data, visitor.view
limit = min(*data.matrix.shape, 100)


def start() -> None:
    if "scan" in visitor.jobs and visitor.jobs["scan"][1].running:
        return
    low, high = sorted([view["lowest rank"], view["highest rank"]])
    new = nmf.RankScan(data, range(low, high + 1), visitor.choices["seed"])

    def work(_: jobs.Job) -> None:
        engine.wait()
        new.run(jobs.fair_threads())

    visitor.start("scan", new, jobs.Job(work, new.cancel))


scan, job = visitor.jobs.get("scan", (None, None))
going = bool(job and job.running)
with st.container(horizontal=True, vertical_alignment="bottom"):
    widgets.number(st.number_input, "From rank", view, "lowest rank", 1, limit, 1, width=130)
    widgets.number(st.number_input, "To rank", view, "highest rank", 1, limit, min(8, limit), width=130)
    st.button("Scan the ranks", type="secondary" if scan else "primary", on_click=start, disabled=going)
    st.button("Cancel", on_click=job.cancel if job else None, disabled=not going)
    if scan and scan.scores and not going and st.button(f"Use rank {scan.best}", type="primary"):
        visitor.refit(rank=scan.best)
        st.switch_page(places.page("fit"))

if scan is None or job is None:
    st.info(
        f"Nothing has been scanned yet for {widgets.plain(data.name)}. A scan hides a fifth of the entries at a time, "
        "and sees how well each rank predicts them: too few components miss signal, and too many fit noise.",
        icon=":material/info:",
    )
    st.stop()
if job.error:
    st.error(widgets.plain(job.error))
    st.stop()
if scan.scores and not going:
    (st.success if scan.clear else st.warning)(
        scan.reason + " The scan was stopped early." * (len(scan.scores) < len(scan.ranks))
    )


def frame(scan: nmf.RankScan, job: jobs.Job, _: int | None) -> Frame:
    running, scores = job.running, list(scan.scores)
    figures = ranks.criteria(
        scan.ranks, scores, scan.scree, scan.best if scores and not running and scan.clear else None
    )
    state = {"progress": scan.progress, "status": f"{len(scores)} of {len(scan.ranks)} ranks done"} if running else {}
    return {"running": running, "figures": figures, "pause": 400} | state


board.live("ranks", visitor, partial(frame, scan, job), "held_out evidence / bic scree", "max(460px, 100vh - 250px)")
