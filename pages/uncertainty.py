"""How sure the bases and weights are, and whether that can be believed."""

from functools import partial

import streamlit as st

import nmf_core as nmf
from nmf_ui import board, widgets
from nmf_ui.runtime import session
from nmf_ui.runtime.jobs import Job
from nmf_ui.runtime.player import Player
from nmf_ui.views import downloads, noise, playback, posterior, results

LEVELS = {level: f"{level:.0%}" for level in (0.5, 0.68, 0.8, 0.9, 0.95, 0.99)}

visitor = session.visitor()
if not visitor.experiment.method.samples:
    st.info(
        "Error bars come from the Bayesian method. The one you chose gives a single best guess.",
        icon=":material/info:",
    )
    widgets.button("Fit with Bayesian NMF", partial(visitor.refit, hurried=True, method="gibbs"), type="primary")
    st.stop()
run = playback.require_result(visitor, "The error bars")
if not run.has_posterior:
    st.info(f"After {run.steps} sweeps there are too few draws to summarise.", icon=":material/info:")
    widgets.button("Sample on", visitor.run_longer, type="primary")
    st.stop()

with st.sidebar:
    level = widgets.choice(
        st.select_slider, "Credible level", widgets.slot(visitor.view, "level", downloads.LEVEL), LEVELS
    )
    solutions = {
        index: f"Chain{'s' * (len(chains) > 1)} {', '.join(str(n + 1) for n in chains)}" + " (best fit)" * (index == 0)
        for index, chains in enumerate(run.posterior().solutions)
    }
    chosen = widgets.slot(visitor.entry.view, f"solution at sweep {run.steps}")
    solution = widgets.choice(st.radio, "Solution", chosen, solutions) if len(solutions) > 1 else 0
    by_share = results.order_toggle(visitor)


def summarise(player: Player, run: nmf.Run, level: float, solution: int, job: Job) -> nmf.Posterior:
    with player.lock:
        post = run.posterior(level, solution)
        run.check_residuals()
    _ = post.verdict, post.ambiguity(job.report)
    return post


job = visitor.summary("posterior", (level, solution), partial(summarise, visitor.player, run, level, solution))
if not board.await_job("summarising", job, "Exploring the solutions that fit equally well…"):
    st.stop()
if (post := job.result) is None:
    widgets.button("Work out the bands", partial(visitor.discard_summary, "posterior"), type="primary")
    st.stop()

posterior.verdict(run, post)
with st.container(horizontal=True, vertical_alignment="center"):
    views = {"bases": "Bases", "weights": "Weights", "noise": "Noise"}
    views |= {"missing": "Missing entries"} if len(run.problem.grid.columns) else {}
    usual = "weights" if post.held == run.settings.rank else "bases"
    shown = widgets.choice(st.segmented_control, "View", widgets.slot(visitor.view, "uncertainty view", usual), views)
    st.space("stretch")
    widgets.button("Run longer", visitor.run_longer, type="secondary" if post.converged else "primary")
    downloads.menu(visitor, solution, by_share)

if shown == "noise":
    noise.residuals(visitor, run, post)
elif shown == "missing":
    noise.missing(visitor, post)
else:
    posterior.bands(visitor, post, shown, by_share)
st.sidebar.caption("\n\n".join(["**Behind the verdict**", *post.reasons]))
