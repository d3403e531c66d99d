"""The residual check with its remedies, and the missing entries."""

from functools import partial

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core.analysis.residuals import ResidualCheck
from nmf_ui import board, widgets
from nmf_ui.charts import uncertainty
from nmf_ui.charts.figure import Figure
from nmf_ui.runtime.player import Player
from nmf_ui.state.bands import Bands
from nmf_ui.state.visitor import Visitor

_HEIGHT = "max(340px, 100vh - 415px)"


def _check(player: Player, run: nmf.Run) -> ResidualCheck:
    with player.lock:
        return run.check_residuals()


def residuals(visitor: Visitor, run: nmf.Run, post: nmf.Posterior | None = None) -> None:
    """Each finding beside the button that mends it, then the residuals' size; with a posterior, σ² too."""
    player = visitor.player
    job = visitor.summary("residuals", None, lambda _: _check(player, run))
    if not board.await_job("checking", job, "Checking the residuals…") or (check := job.result) is None:
        return
    if not check.findings:
        st.markdown(check.summary)
    for finding in check.findings:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(widgets.plain(finding.text), width="stretch")
            if finding.options:
                refit = partial(visitor.refit, hurried=True, **finding.options)
                widgets.button(finding.remedy, refit, type="primary" if finding is check.findings[0] else "secondary")
    figures = {"variance": _variance(post)} if post and not post.model.is_counts else {}
    figures["features"] = uncertainty.noise_by_feature(run.data, check.by_feature, check.model_by_feature)
    figures["samples"] = uncertainty.noise_by_sample(run.data, check.by_sample, check.model_by_sample)
    board.show("noise", figures, height=_HEIGHT, subject=post and post.solution)


def _variance(post: nmf.Posterior) -> Figure:
    sigma2, truth, noise = post.sigma2, post.data.truth, post.model.noise
    name = "Mean σ²" if noise in ("feature", "sample") else "σ²"
    title = f"{name} = {sigma2.mean:.4g} ({sigma2.lower:.4g} to {sigma2.upper:.4g})"
    true = truth.sigma2 if truth and noise != "errors" else None
    return uncertainty.variance(sigma2.draws[post.chains], sigma2.range, true, title)


def missing(visitor: Visitor, bands: Bands) -> None:
    data, problem, post = bands.run.data, bands.run.problem, bands.post
    matrix = bands.run.model.observed(data.matrix)
    has_gaps = np.isnan(matrix)[:, problem.features].any(axis=1)
    gappy = np.setdiff1d(np.flatnonzero(has_gaps), problem.blank_samples)[:2000].tolist()
    if not gappy:
        st.info("Only whole samples or features are missing, and the data say nothing about those.")
        return
    names = {i: data.sample_name(i) for i in gappy}
    index = widgets.choice(st.selectbox, "Sample", widgets.slot(visitor.entry.view, "gappy sample"), names, width=320)
    predicted = post and post.predict(index)
    values = predicted.mean if predicted else bands.values["weights"][index] @ bands.values["bases"]
    values = np.where(np.isin(np.arange(len(values)), problem.unmeasured_features), np.nan, values)
    chart = uncertainty.filled_in(
        data, matrix[index], values, predicted.range if predicted else None, bands.outer.level
    )
    board.show("missing", {"filled": chart}, height=_HEIGHT)
    about = "The interval is for what a measurement would have read, so it includes the noise."
    st.caption(f"{about if post else 'The Bayesian method also gives each an interval.'} Download has them all.")
    if unmeasured := len(problem.unmeasured_features):
        st.caption(f"Channels or pixels that no sample has, and so are not filled in: {unmeasured:,}.")
