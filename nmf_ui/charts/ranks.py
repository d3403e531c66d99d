"""Charts of a rank scan."""

from collections.abc import Sequence

import numpy as np

from nmf_core.analysis.rank import Score
from nmf_core.analysis.singular import Singular
from nmf_ui.charts.figure import (
    INK,
    Figure,
    Trace,
    axis,
    figure,
    line,
    logarithmic,
    rule,
    series_colour,
    spanning,
    whole_ticks,
)


def curve(
    x: Sequence[int],
    y: Sequence[float],
    name: str = "",
    errors: Sequence[float] | None = None,
    stroke: str = series_colour(0),
) -> Trace:
    bars: Trace = {} if errors is None else {"error_y": {"type": "data", "array": np.array(errors), "width": 4}}
    return line(x, y, stroke, name, mode="lines+markers", marker={"size": 8}, **bars)


def criteria(
    ranks: Sequence[int],
    scores: Sequence[Score],
    singular: Singular | None,
    mark: int | None,
    label: str = " recommended",
    measure: str = "Mean squared error",
) -> dict[str, Figure]:
    """Held-out error, marginal likelihood, BIC and scree, with a line at the rank ``mark``."""
    done, shapes = [s.rank for s in scores], [rule("x", mark, label)] if mark else []
    x = axis("Rank", range=[ranks[0] - 0.4, ranks[-1] + 0.4], **whole_ticks(ranks[0], ranks[-1]))
    errors = [
        curve(
            done,
            [s.held_out for s in scores],
            "Held-out entries, ± standard error",
            [s.held_out_error for s in scores],
        ),
        curve(done, [s.training for s in scores], "Training entries", stroke=INK),
    ]
    evidence = curve(done, [s.log_evidence for s in scores], errors=[s.log_evidence_error for s in scores])
    has_evidence = not any(np.isnan(s.log_evidence) for s in scores)
    return {
        "held_out": figure(
            "Prediction error (lower is better)",
            errors,
            x,
            spanning(measure, [v for s in scores for v in (s.held_out, s.training)]),
            shapes=shapes,
        ),
        "evidence": figure(
            "Marginal likelihood ± error (higher is better)" if has_evidence else "Marginal likelihood: not for counts",
            [evidence] if has_evidence else [],
            x,
            "log p(data)",
            shapes=[rule("x", mark)] if mark else [],
        ),
        "bic": figure(
            "Misfit plus a charge for size (BIC; lower is better)",
            [curve(done, [s.bic for s in scores])],
            x,
            "BIC",
            shapes=shapes,
        ),
        "scree": scree(singular) if singular else figure("Singular values", [], "Place in order", "Singular value"),
    }


def scree(singular: Singular) -> Figure:
    """Enough of the values to show where they meet the floor, if that is within the first hundred."""
    above, floor = singular.above, singular.floor
    values = singular.values[: min(max(2 * above, 10), 100)]
    values = values[values > floor / 100]  # Zeros have no place on a logarithmic axis.
    numbers = np.arange(1, len(values) + 1)
    traces = [
        line(numbers[part], values[part], stroke, mode="markers", marker={"size": 8, "color": stroke})
        for part, stroke in ((slice(above), series_colour(0)), (slice(above, None), INK))
    ]
    traces.append(line([0.5, len(values) + 0.5], [floor] * 2, series_colour(1), "Noise floor", 1.5, "dash"))
    title = f"Singular values{' of a random part' * singular.is_of_part}: {above} above the noise floor"
    x = axis("Place in order", **whole_ticks(1, max(len(values), 1)))
    return figure(title, traces, x, axis("Singular value", **logarithmic([*values, floor])))
