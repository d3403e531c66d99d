"""How sure the bases and weights are, and whether that can be believed."""

import streamlit as st

import nmf_core as nmf
from nmf_ui import board, session, widgets
from nmf_ui.jobs import Job
from nmf_ui.views import downloads, noise, playback, posterior

visitor = session.visitor()
view = visitor.view
if visitor.choices["method"] != "gibbs":
    st.info(
        "Error bars come from the Bayesian method. The one you chose gives a single best guess.",
        icon=":material/info:",
    )
    if st.button("Fit with Bayesian NMF", type="primary"):
        visitor.refit(method="gibbs")
        visitor.player.hurry()
        st.rerun()
    st.stop()
player, run = playback.require_result(visitor, "The error bars")
if run.steps < 8:
    st.info(f"After {run.steps} sweeps there are too few draws to summarise.", icon=":material/info:")
    st.button("Sample on", type="primary", on_click=player.run_longer if run.finished else player.hurry)
    st.stop()

with st.sidebar:
    view.setdefault("level", 0.95)
    levels = {level: f"{level:.0%}" for level in (0.5, 0.68, 0.8, 0.9, 0.95, 0.99)}
    level = widgets.choose(st.select_slider, "Credible level", view, "level", levels)
    found = run.posterior().solutions
    labels = {
        i: f"Chain{'s' * (len(c) > 1)} {', '.join(str(n + 1) for n in c)}" + " (best fit)" * (i == 0)
        for i, c in enumerate(found)
    }
    solution = widgets.choose(st.radio, "Solution", view, "solution", labels) if len(found) > 1 else 0


def summarise(job: Job) -> nmf.Posterior:
    with player.lock:
        post = run.posterior(level, solution)
        run.check_residuals()
    post.ambiguity(job.report)
    return post


job = visitor.job("posterior", (run, run.steps, level, solution), summarise)
if not board.await_job("summarising", visitor, job, "Exploring the solutions that fit equally well…"):
    st.stop()
if (post := job.result) is None:
    if st.button("Work out the bands", type="primary"):
        del visitor.jobs["posterior"]
        st.rerun()
    st.stop()

posterior.verdict(run, post)
with st.container(horizontal=True, vertical_alignment="center"):
    views = {"bases": "Bases", "weights": "Weights", "noise": "Noise"} | (
        {"missing": "Missing entries"} if len(run.problem.grid.columns) else {}
    )
    view.setdefault("uncertainty view", "weights" if post.held == run.settings.rank else "bases")
    shown = widgets.choose(st.segmented_control, "View", view, "uncertainty view", views)
    st.space("stretch")
    st.button(
        "Run longer",
        type="secondary" if post.converged else "primary",
        on_click=player.run_longer if run.finished else player.hurry,
    )
    downloads.menu(player, level, solution)

if shown == "noise":
    noise.noise(visitor, run, post)
elif shown == "missing":
    noise.missing(visitor, post)
else:
    posterior.bands(visitor, run, post, shown)
st.sidebar.caption("\n\n".join(["**Behind the verdict**", *post.reasons]))
