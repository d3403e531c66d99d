"""Charts of how a run proceeds."""

from collections.abc import Sequence

import numpy as np

from nmf_core.dataset import Array
from nmf_ui.charts.figure import (
    FAINT,
    Figure,
    axis,
    figure,
    line,
    logarithmic,
    rule,
    series_colour,
    spanning,
    text,
    whole_ticks,
)


def objective_name(noise: str) -> str:
    return {"counts": "Divergence", "errors": "Σ (residual / error)²"}.get(noise, "‖V − WH‖²")


def trace(
    title: str,
    label: str,
    values: Array,
    warmup: int = 0,
    truth: float | None = None,
) -> Figure:
    """A line for each chain. Once a sampler has run long, its first plunge is cut off to show the rest."""
    chains = np.atleast_2d(values)
    steps, several = np.arange(1, chains.shape[1] + 1), len(chains) > 1
    lines = [
        line(
            steps,
            chain,
            series_colour(c),
            f"Chain {c + 1}" * several,
            1.2 if several else 2.5,
            most=400 if several else 600,
            showlegend=False,
        )
        for c, chain in enumerate(chains)
    ]
    shapes, y = [], axis(label, nticks=6)
    if warmup:
        box = {
            "type": "rect",
            "x0": 0,
            "x1": warmup,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "layer": "below",
            "fillcolor": FAINT,
        }
        shapes.append(
            box
            | {
                "line": {"width": 0},
                "label": {"text": "warm-up", "textposition": "top right", "font": {"size": 12}},
            }
        )
    if truth is not None and len(steps):
        shapes.append(rule("y", truth, "true σ²"))
    if len(steps):
        later = chains[:, len(steps) // 12 if values.ndim == 2 else 0 :]
        low, high = min(chains.min(), truth or np.inf), max(later.max(), truth or 0)
        if low > 0 and high > 30 * low:
            y |= logarithmic([low, high])
        elif 0 < high < low * (1 + 1e-6):  # flat but for rounding, as when all bases are held
            y["autorangeoptions"] = {"include": [0.0, 1.2 * high]}
        elif high > low and values.ndim == 2:
            y["autorangeoptions"] = {
                "clipmax": high + 0.25 * (high - low),
                "clipmin": low - 0.08 * (high - low),
            }
    return figure(
        title,
        lines,
        axis(
            f"Step ({len(chains)} chains)" if several else "Step",
            rangemode="tozero",
            **({} if len(steps) > 5 else whole_ticks(0, 5)),
        ),
        y,
        shapes=shapes,
    )


def _errors(title: str, names: Sequence[str], positions: Sequence[Array], values: Sequence[Array], unit: str) -> Figure:
    """Several runs' relative errors, on logarithmic axes."""
    lines = []
    for i, (name, x, y) in enumerate(zip(names, positions, values, strict=True)):
        kept = np.unique(np.geomspace(1, len(y) or 1, 300).round().astype(int))[: len(y)] - 1
        lines.append(line(x[kept], 100 * y[kept], series_colour(i), text(name, 36)))
    return figure(
        title,
        lines,
        axis(unit, exponentformat="none", **logarithmic(np.concatenate([[], *positions]))),
        spanning("Relative error (%)", 100 * np.concatenate([[], *values])),
    )


def progress(names: list[str], values: Sequence[Array], seconds: Sequence[Array]) -> dict[str, Figure]:
    steps = [np.arange(1, len(own) + 1) for own in values]
    return {
        "steps": _errors("Error by step", names, steps, values, "Step"),
        "seconds": _errors("Error by time", names, seconds, values, "Seconds of computing"),
    }
