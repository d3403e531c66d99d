"""The update rule of the chosen method, with the lesson that explains it."""

import streamlit as st

from nmf_core.methods.registry import Method
from nmf_core.model import Model
from nmf_ui import places

_SYMBOLS = "$V$ holds a sample in each column, $W$ the bases and $H$ the weights."
_WEIGHTED = "Here each entry's term in every sum is also divided by its variance."


def popover(method: Method, model: Model | None) -> None:
    """``model`` is None until the run is ready."""
    rule = method.rules["kl" if model and model.is_counts else "squared"]
    is_weighted = model and model.noise not in ("single", "counts")
    with st.popover("Equations", icon=":material/functions:"):
        remarks = " ".join([rule.remark, _SYMBOLS, _WEIGHTED if is_weighted else ""])
        st.markdown("\n\n".join([rule.about, *(f"$$\n{equation}\n$$" for equation in rule.equations), remarks]))
        lesson = {"lesson": rule.lesson}
        st.page_link(places.page("learn"), label="Open the lesson", icon=":material/school:", query_params=lesson)
