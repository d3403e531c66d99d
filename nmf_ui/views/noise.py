"""The Uncertainty page's views of the noise and of the missing entries."""

from functools import partial

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_ui import board, places, widgets
from nmf_ui.charts import uncertainty
from nmf_ui.state.visitor import Visitor

_HEIGHT = "max(340px, 100vh - 415px)"


def noise(visitor: Visitor, run: nmf.Run, post: nmf.Posterior) -> None:
    check, sigma2, truth = run.check_residuals(), post.sigma2, post.data.truth
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(check.summary)
        if check.uneven:
            refit = partial(visitor.refit, hurried=True, noise="feature")
            widgets.button("Refit with one σ² for each feature", refit, type="primary")
        if check.structured:
            st.page_link(places.page("rank"), label="Scan the ranks", icon=":material/arrow_forward:")
    title = (
        f"{'Mean σ²' if post.feature_sigma2 else 'σ²'} = {sigma2.mean:.4g} ({sigma2.lower:.4g} to {sigma2.upper:.4g})"
    )
    figures = {
        "variance": uncertainty.variance(
            sigma2.draws[post.chains], sigma2.range, truth.sigma2 if truth else None, title
        ),
        "features": uncertainty.noise_by_feature(post.data, check.by_feature, post.feature_sigma2 or sigma2),
    }
    board.show("noise", figures, height=_HEIGHT, columns="2fr 3fr", subject=post.solution)


def missing(visitor: Visitor, post: nmf.Posterior) -> None:
    data = post.data
    gappy = np.setdiff1d(np.flatnonzero(np.isnan(data.matrix.sum(axis=1))), post.problem.blank_samples)[:2000].tolist()
    if not gappy:
        st.info("Only whole samples or features are missing, and the data say nothing about those.")
        return
    names = {i: data.sample_name(i) for i in gappy}
    index = widgets.choice(st.selectbox, "Sample", widgets.slot(visitor.entry.view, "gappy sample"), names, width=320)
    board.show(
        "missing",
        {"filled": uncertainty.filled_in(data, index, post.predict(index), post.level)},
        height=_HEIGHT,
    )
    st.caption("The interval is for what a measurement would have read, so it includes the noise.")
