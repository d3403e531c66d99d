"""What the data determine: the bands on the bases, the weights and the amounts."""

from functools import partial

import streamlit as st

from nmf_ui import widgets
from nmf_ui.runtime import session
from nmf_ui.state.bands import Factor
from nmf_ui.views import amounts, bands, downloads, headline, knowledge, noise, playback, results
from nmf_ui.widgets import Slot

LEVELS = {level: f"{level:.0%}" for level in (0.5, 0.68, 0.8, 0.9, 0.95, 0.99)}

visitor = session.visitor()
run = playback.require_result(visitor, "The error bars")
if run.solver.samples and not run.has_posterior:
    st.info(f"After {run.steps} steps there are too few draws to summarise.", icon=":material/info:")
    widgets.button("Sample on", visitor.run_longer, type="primary")
    st.stop()

with st.sidebar:
    level = widgets.choice(st.select_slider, "Level", widgets.slot(visitor.view, "level", downloads.LEVEL), LEVELS)
    solutions = {
        index: f"Chain{'s' * (len(chains) > 1)} {', '.join(str(n + 1) for n in chains)}" + " (best fit)" * (index == 0)
        for index, chains in enumerate(run.posterior().solutions if run.has_posterior else [])
    }
    chosen = widgets.slot(visitor.entry.view, f"solution at step {run.steps}")
    solution = widgets.choice(st.radio, "Solution", chosen, solutions) if len(solutions) > 1 else 0
    by_share = results.order_toggle(visitor)

found = bands.worked_out(visitor, run, level, solution)
post, top = found.post, st.container(gap="xsmall")
with st.container(horizontal=True, vertical_alignment="center"):
    views = {"bases": "Bases", "weights": "Weights"} | ({"amounts": "Amounts"} if any(run.amount_units) else {})
    views |= {"noise": "Noise"} | ({"missing": "Missing entries"} if len(run.problem.grid.columns) else {})
    usual = "amounts" if run.model.held == run.settings.rank else "bases"
    bound = Slot(
        "view", visitor.view.get("uncertainty view", usual), partial(visitor.view.__setitem__, "uncertainty view")
    )
    shown = widgets.choice(st.segmented_control, "View", bound, views)
    st.space("stretch")
    if post or not run.converged:
        widgets.button("Run longer", visitor.run_longer, type="primary" if post and not post.converged else "secondary")
    downloads.menu(visitor, solution, by_share)

factor = Factor(shown if shown in ("weights", "amounts") else "bases", found)
with st.sidebar:
    parts = bands.on_show(visitor, factor, by_share)
with top:
    knowledge.contradiction(visitor)
    headline.headline(found, parts)
    headline.footnotes(found, standing.caveat if (standing := visitor.player.standing) else "")

if shown == "noise":
    noise.residuals(visitor, run, post)
elif shown == "missing":
    noise.missing(visitor, found)
else:
    amounts.show(visitor, factor, parts)
if post:
    st.sidebar.caption("\n\n".join(["**About the chains**", *post.reasons]))
