"""Each method's update rule, with the lesson that explains it."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from nmf_ui import places

_COLUMN = r"W_k \leftarrow \max\!\Big(0,\ \frac{D_k - \sum_{l \ne k} W_l\, C_{lk}%s}{C_{kk}}\Big)"
_PRODUCTS = r"With $C = HH^\top$ and $D = VH^\top$, and likewise for $H$."

#: What the method does, its equations, a remark, and its lesson.
_RULES = {
    "mu": (
        r"Lowers $\lVert V - WH \rVert^2$ by multiplying each entry by a ratio.",
        [
            r"H \leftarrow H \odot \frac{(W^\top V)_+}{W^\top W H}",
            r"W \leftarrow W \odot \frac{(V H^\top)_+}{W H H^\top}",
        ],
        "The positive part matters only where the data dip below zero.",
        "kkt",
    ),
    "kl": (
        r"Lowers $\sum V \log(V / WH) - V + WH$ by multiplying each entry by a ratio.",
        [
            r"H \leftarrow H \odot \frac{W^\top (V / WH)}{W^\top \mathbf 1}",
            r"W \leftarrow W \odot \frac{(V / WH)\, H^\top}{\mathbf 1\, H^\top}",
        ],
        "The divisions are entry by entry.",
        "kkt",
    ),
    "gibbs": (
        "Draws each unknown in turn, given all the others.",
        [
            r"W_{ik} \sim \mathcal N_{[0, \infty)}\Big("
            r"\frac{D_{ik} - \sum_{l \ne k} W_{il} C_{lk} - \alpha \sigma^2}{C_{kk}},"
            r"\ \frac{\sigma^2}{C_{kk}}\Big)",
            r"\sigma^2 \sim \text{InvGamma}\big(k_0 + \tfrac{mn}{2},\ \theta_0 + \tfrac12 \lVert V - WH \rVert^2\big)",
        ],
        _PRODUCTS,
        "bayes",
    ),
    "hals": ("Solves exactly for one basis at a time, then extrapolates.", [_COLUMN % ""], _PRODUCTS, "kkt"),
    "icm": (
        "Replaces each Gibbs draw by its most probable value.",
        [
            _COLUMN % r" - \alpha \sigma^2",
            r"\sigma^2 \leftarrow \frac{\theta_0 + \lVert V - WH \rVert^2 / 2}{k_0 + mn/2 + 1}",
        ],
        _PRODUCTS,
        "bayes",
    ),
    "minvol": (
        "Of the cones that hold the data, prefers the narrowest.",
        [r"\min\ \lVert V - WH \rVert^2 + \lambda \log\det(I + W^\top W / \delta)"],
        r"Each basis sums to one. The steps are those of HALS, "
        r"with $C + \lambda (W^\top W + \delta I)^{-1}$ in place of $C = HH^\top$.",
        "geometry",
    ),
}


def popover(options: Mapping[str, Any]) -> None:
    about, equations, remark, lesson = _RULES["kl" if options.get("loss") == "kl" else options["method"]]
    with st.popover("Equations", icon=":material/functions:"):
        st.markdown(
            "\n\n".join(
                [
                    about,
                    *(f"$$\n{e}\n$$" for e in equations),
                    f"{remark} $V$ holds a sample in each column, $W$ the bases and $H$ the weights.",
                ]
            )
        )
        st.page_link(
            places.page("learn"),
            label="Open the lesson",
            icon=":material/school:",
            query_params={"lesson": lesson},
        )
