import numpy as np

from nmf_core.dataset import Array
from nmf_ui.charts.figure import INK, axis, faded, figure, histogram, line, series_colour
from nmf_ui.controls import Control
from nmf_ui.lessons import Scene

MISTAKES = {
    "none": "None",
    "variance": "Variance upside down",
    "shape": "Shape plus one",
    "lost": "Pull lost",
    "twice": "Pull taken twice",
}
CONTROLS = [
    Control("centre", "Centre μ₀", 1.2, span=(-1.0, 3.0, 0.1)),
    Control("width", "Width s", 0.5, span=(0.2, 1.5, 0.1)),
    Control("rate", "Prior's rate α", 1.5, span=(0.5, 5.0, 0.5)),
    Control("mistake", "Mistake", "none", options=MISTAKES),
]
_DRAWS, _SHAPE, _SCALE, _ENTRIES, _ERROR = 20_000, 1.0, 0.5, 12, 12.0


def _density(x: Array, log_values: Array) -> Array:
    values = np.exp(log_values - log_values.max())
    return values / np.trapezoid(values, x)


def scene(centre: float, width: float, rate: float, mistake: str) -> Scene:
    from nmf_core.methods.gibbs import draws

    pull = {"lost": 0, "twice": 2}.get(mistake, 1) * rate * width**2
    entries = draws.entries(centre - pull, 1 / (2**0.5 * width) if mistake == "variance" else width, _DRAWS)
    variances = draws.variances(_SHAPE + (mistake == "shape"), _SCALE, _ENTRIES, _ERROR, _DRAWS)

    x, wide, v = np.linspace(0, 9, 900), np.linspace(-1.5, 5, 400), np.linspace(0.05, 12, 1200)
    conditional = _density(x, -((x - centre) ** 2) / (2 * width**2) - rate * x)  # the product itself, not the formula
    noise = _density(v, -(_ENTRIES / 2 + _SHAPE + 1) * np.log(v) - (_ERROR / 2 + _SCALE) / v)
    likelihood = np.exp(-((wide - centre) ** 2) / (2 * width**2)) / (width * np.sqrt(2 * np.pi))
    bars, curve = faded(INK, 0.45), series_colour(1)
    first = [
        histogram(entries, bars, "The sampler's draws", 60),
        line(wide, likelihood, series_colour(0), "Likelihood", dash="dash"),
        line(x, rate * np.exp(-rate * x), series_colour(2), "× prior", dash="dot"),
        line(x, conditional, curve, "= conditional", 3),
    ]
    second = [histogram(variances.clip(max=5), bars, bins=80), line(v, noise, curve, width=3)]
    figures = {
        "entry": figure("One entry of W", first, axis("Value of the entry", range=[-1.5, 4.5]), "Density"),
        "noise": figure(
            f"σ², given {_ENTRIES} entries with J = {_ERROR:g}", second, axis("σ²", range=[0, 4]), "Density"
        ),
    }
    caption = (
        f"Mean of the draws, and of the curve: {entries.mean():.2f} and {np.trapezoid(x * conditional, x):.2f} for the "
        f"entry; {variances.mean():.2f} and {np.trapezoid(v * noise, v):.2f} for σ²."
    )
    return Scene(lambda _: (figures, caption), "entry / entry / entry / noise / noise", above=220)
