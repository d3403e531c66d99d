"""A run as one Plotly figure, made of the app's own charts."""

from typing import TYPE_CHECKING

import nmf_core as nmf
from nmf_core.methods.gibbs.store import warmup
from nmf_ui.charts import components, traces
from nmf_ui.charts.figure import Figure, text

if TYPE_CHECKING:
    from plotly import graph_objects

_PLACES = (1, 1), (2, 1), (2, 2)  # (row, column) of the bases, the weights and the objective


def _charts(run: nmf.Run) -> list[Figure]:
    data, parts = run.data, run.components()
    weights = (
        components.maps(data, run.weights, parts) if data.map_shape else components.weights(data, run.weights, parts)
    )
    shaded = int(warmup(run.steps, run.settings.warmup)) if run.solver.samples else 0
    objective = traces.trace("Objective", traces.objective_name(run.model.noise), run.trace["objective"], shaded)
    return [components.bases(data, run.bases, parts, aspect=3), weights, objective]


def plot(run: nmf.Run) -> graph_objects.Figure:
    """The bases, the weights (as maps, where the samples lie on one) and the objective. A notebook shows it."""
    from plotly.subplots import make_subplots

    if not isinstance(run, nmf.Run):
        raise nmf.InputError(f"plot takes a run, as fit returns it, and not a {type(run).__name__}.")
    charts = _charts(run)
    titles = [chart["layout"]["title"]["text"] for chart in charts]
    grid = [[{"colspan": 2}, None], [{}, {}]]
    whole = make_subplots(2, 2, specs=grid, subplot_titles=titles, vertical_spacing=0.16, horizontal_spacing=0.12)
    has_legend = False  # the bases and the weights share their components' colours, so one legend serves
    for number, (chart, (row, column)) in enumerate(zip(charts, _PLACES, strict=True), 1):
        for trace in chart["data"]:
            is_listed = bool(trace.get("showlegend")) and not has_legend
            whole.add_trace(trace if trace["type"] == "image" else trace | {"showlegend": is_listed}, row, column)
        for shape in chart["layout"].get("shapes", []):
            whole.add_shape(
                shape | {"yref": "y domain"} if shape.get("yref") == "paper" else shape, row=row, col=column
            )
        has_legend |= any(trace.get("showlegend") for trace in chart["data"])
        x, y = chart["layout"]["xaxis"], chart["layout"]["yaxis"]
        whole.update_xaxes(x, row=row, col=column)
        whole.update_yaxes(y | {"scaleanchor": f"x{number}"} if "scaleanchor" in y else y, row=row, col=column)
    title = f"{text(run.data.name)}: {run.settings.declared_method.title}, rank {run.settings.rank}"
    return whole.update_layout(title=title, height=760, template="plotly_white")
