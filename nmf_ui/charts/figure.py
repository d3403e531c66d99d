"""The parts that all charts are made of.

Figures are plain dicts in Plotly's schema: building ``plotly.graph_objects`` would cost more than a frame has.
"""

import base64
import html
import json
from typing import Any

import numpy as np

from nmf_core.dataset import Array

Figure = dict[str, Any]
Trace = dict[str, Any]

#: Okabe & Ito's colours, then some of Paul Tol's: told apart with colour blindness, on white and on black.
COLOURS = (
    "#1B83C9",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#999933",
    "#AA4499",
    "#44AA99",
    "#CC6677",
)
#: Chains and runs are not components, so they have colours of their own.
SERIES = ("#6C7FE0", "#E0607E", "#2FA8A0", "#B8962E", "#9A6FD0", "#7FA650", "#C8794A", "#5FA8D3")
INK, FAINT = "#808890", "rgba(128, 136, 144, 0.2)"
MOST_POINTS = 1600


def colour(component: int) -> str:
    return COLOURS[component % len(COLOURS)]


def series_colour(index: int) -> str:
    return SERIES[index % len(SERIES)]


def faded(solid: str, opacity: float) -> str:
    return f"rgba({', '.join(str(int(solid[i : i + 2], 16)) for i in (1, 3, 5))}, {opacity})"


def text(value: Any, most: int = 60) -> str:
    """Users' text, shortened, which Plotly will not read as markup."""
    value = str(value)
    return html.escape(value if len(value) <= most else value[: most - 1] + "…", quote=False)


def swatch(component: int | str, label: str) -> str:
    """``component`` is its index, or a colour."""
    return f'<span style="color:{component if isinstance(component, str) else colour(component)}">■</span> {label}'


def extremes(values: Array, most: int = MOST_POINTS) -> Array:
    """Indices of about ``most`` points that keep every peak and trough of a line."""
    if len(values) <= most:
        return np.arange(len(values))
    size = -(-2 * len(values) // most)
    padded = np.pad(values, (0, -len(values) % size), mode="edge")
    blocks, starts = padded.reshape(-1, size), np.arange(0, len(values), size)
    return np.unique(np.concatenate([[0], starts + blocks.argmin(1), starts + blocks.argmax(1), [len(values) - 1]]))


def coordinates(rows: Array) -> tuple[Array, Array]:
    """The x and y of points that are given as rows."""
    return rows[:, 0], rows[:, 1]


def line(
    x: Any,
    y: Any,
    stroke: str,
    name: str = "",
    width: float = 2,
    dash: str = "solid",
    most: int = MOST_POINTS,
    **extra: Any,
) -> Trace:
    """``name`` must already be safe: pass users' text through :func:`text`."""
    kept = extremes(np.asarray(y), most)
    style = {"color": stroke, "width": width, "dash": dash}
    mode = "lines" if len(kept) > 1 else "markers"
    return {
        "type": "scatter",
        "mode": mode,
        "x": np.asarray(x)[kept],
        "y": np.asarray(y)[kept],
        "line": style,
        "name": name,
        "showlegend": bool(name),
    } | extra


def points(x: Any, y: Any, fill: str, name: str = "", size: float = 7, symbol: str = "circle", **extra: Any) -> Trace:
    marker = {"color": fill, "size": size, "symbol": symbol}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": np.asarray(x),
        "y": np.asarray(y),
        "marker": marker,
        "name": name,
        "showlegend": bool(name),
    } | extra


def band(x: Array, lower: Array, upper: Array, fill: str, name: str = "", **extra: Any) -> Trace:
    up, down = extremes(upper), extremes(lower)[::-1]
    outline = {"x": np.concatenate([x[up], x[down]]), "y": np.concatenate([upper[up], lower[down]])}
    return {
        "type": "scatter",
        "mode": "lines",
        **outline,
        "fill": "toself",
        "fillcolor": fill,
        "line": {"width": 0},
        "hoverinfo": "skip",
        "name": name,
        "showlegend": bool(name),
    } | extra


def histogram(values: Array, fill: str, name: str = "", bins: int = 40) -> Trace:
    """Scaled to a density."""
    values = np.ravel(values).astype(float)
    margin = max(np.abs(values).max() * 1e-9, 1e-300)
    density, edges = np.histogram(values, bins, (values.min() - margin, values.max() + margin), density=True)
    return {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": density,
        "width": edges[1] - edges[0],
        "marker": {"color": fill, "line": {"width": 0}},
        "name": name,
        "showlegend": bool(name),
    }


def rule(axis: str, at: float, label: str = "", dash: str = "dash") -> dict[str, Any]:
    """A line across the whole chart, where ``axis`` ("x" or "y") has the value ``at``."""
    other = "y" if axis == "x" else "x"
    shape = {
        "type": "line",
        f"{axis}0": at,
        f"{axis}1": at,
        f"{other}ref": "paper",
        f"{other}0": 0,
        f"{other}1": 1,
    }
    style = {"line": {"color": INK, "width": 1.5, "dash": dash}}
    return (
        shape
        | style
        | {
            "label": {
                "text": label,
                "textposition": "end",
                "textangle": 0,
                "yanchor": "bottom" if axis == "y" else "top",
                "xanchor": "right" if axis == "y" else "left",
                "font": {"size": 12},
            }
        }
    )


def axis(title: str, **options: Any) -> dict[str, Any]:
    style = {
        "gridcolor": FAINT,
        "zeroline": False,
        "automargin": True,
        "exponentformat": "power",
        "minexponent": 4,
    }
    return {"title": {"text": title, "standoff": 6}} | style | options


def whole_ticks(low: int, high: int, most: int = 13) -> dict[str, Any]:
    """Ticks at whole numbers. Ticks are always listed: given a spacing instead, Plotly labels every multiple of it
    in whatever range it has, and a thousand labels hang the tab."""
    return {"tickvals": list(range(low, high + 1, 1 + (high - low) // most))}


def logarithmic(values: Any, most: int = 6) -> dict[str, Any]:
    """A logarithmic axis with a tick at each decade or so. Within two decades, Plotly's own ticks serve."""
    powers = np.log10(_positive(values))
    if len(powers) == 0 or np.ptp(powers) < 1.5:
        return {"type": "log"}
    ticks = whole_ticks(int(np.floor(powers.min())), int(np.ceil(powers.max())), most + 1)["tickvals"]
    is_short = max(map(abs, ticks)) <= 4
    labels = [f"{10.0**power:g}" if is_short else f"10<sup>{power}</sup>" for power in ticks]
    return {"type": "log", "tickvals": [10.0**power for power in ticks], "ticktext": labels}


def _positive(values: Any) -> Array:
    values = np.asarray(values, dtype=float)
    return values[(values > 0) & np.isfinite(values)]


def spanning(title: str, values: Any) -> dict[str, Any]:
    """An axis for positive values: logarithmic if they span over two decades, else from zero."""
    values = _positive(values)
    is_wide = len(values) and values.max() > 100 * values.min()
    return axis(title, **logarithmic(values)) if is_wide else axis(title, rangemode="tozero")


def saved_as(chart: Figure, title: str) -> Figure:
    """With another title for its saved file, where the one on the page leans on its neighbours or asks for a click."""
    return {"data": chart["data"], "layout": chart["layout"] | {"meta": {"savedTitle": title}}}


def figure(title: str, traces: list[Trace], x: str | dict[str, Any], y: str | dict[str, Any], **layout: Any) -> Figure:
    """``x`` and ``y`` are titles, or whole axes. The user's zoom is kept while the axes' titles and types stay."""
    axes = {"xaxis": axis(x) if isinstance(x, str) else x, "yaxis": axis(y) if isinstance(y, str) else y}
    is_empty = not any(len(trace.get("x", [None])) for trace in traces)
    if is_empty:  # Plotly would keep the range of whatever it drew before
        axes = {name: {"range": [0, 1], "showticklabels": False} | own for name, own in axes.items()}
    base = {
        "title": {
            "text": f"<b>{title}</b>" if title else "",
            "x": 0,
            "xref": "container",
            "y": 1,
            "yref": "container",
            "yanchor": "top",
            "pad": {"t": 8, "l": 2},
            "font": {"size": 15},
        },
        "margin": {"l": 58, "r": 10, "t": 32 if title else 8, "b": 42},
        "font": {"family": "Source Sans, sans-serif", "size": 13},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "legend": {
            "orientation": "h",
            "x": 0,
            "xref": "container",
            "y": 0,
            "yref": "container",
            "yanchor": "bottom",
        },
        "showlegend": any(trace.get("showlegend") for trace in traces),
        "uirevision": str([is_empty, *((own.get("title"), own.get("type")) for own in axes.values())]),
    }
    return {"data": traces, "layout": base | axes | layout}


def _encode(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiu":
        return value.tolist()
    if value.ndim == 2:  # pictures, for which single precision is plenty
        packed = base64.b64encode(value.astype("<f4").tobytes()).decode()
        return {"dtype": "f4", "bdata": packed, "shape": "{}, {}".format(*value.shape)}
    return {"dtype": "f8", "bdata": base64.b64encode(value.astype("<f8").tobytes()).decode()}


def to_json(value: Any) -> str:
    """JSON in which arrays are Plotly's binary ones, which can hold NaN."""
    return json.dumps(value, default=_encode, separators=(",", ":"))
