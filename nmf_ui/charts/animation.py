"""A run's bases as they form, as a GIF for slides."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_core.naming import Component
from nmf_ui.charts import components, mosaic
from nmf_ui.charts.figure import INK, colour, extremes

_MOST_FRAMES, _FRAME_MS, _END_MS = 60, 100, 2500
_WIDTH, _HEIGHT, _HEADING = 1000, 560, 52  # pixels
_FINER = 2  # lines are drawn at this size and then reduced, which smooths them
_MOST_NAMED = 8


def gif(data: nmf.Dataset, stages: Sequence[tuple[int, Array]], parts: Sequence[Component], font: Path) -> bytes:
    """``stages``: the step and the bases (rank, features) at each of a run's snapshots."""
    parts, frames = parts[: components.MOST_SHOWN], []
    for index in np.unique(np.linspace(0, len(stages) - 1, _MOST_FRAMES).round().astype(int)):
        step, bases = stages[index]
        rows = bases[components.indices(parts)]
        if data.image_shape:
            body = mosaic.labelled(components.as_images(data, rows), [p.label for p in parts], "grey", font, _WIDTH)
        else:
            body = _curves(data, rows, parts, font)
        frame = Image.new("RGB", (max(body.width, _WIDTH) + 20, body.height + _HEADING + 10), "white")
        frame.paste(body, (10, _HEADING))
        heading = f"{' '.join(data.name.split())[:50]}: the bases at step {step:,}"
        ImageDraw.Draw(frame).text((10, 10), heading, "black", mosaic.typeface(font, 28))
        frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE) if frame.getcolors() is None else frame)
    times = [_FRAME_MS] * (len(frames) - 1) + [_END_MS]
    frames[0].save(file := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:], duration=times, loop=0)
    return file.getvalue()


def _ticks(data: nmf.Dataset) -> list[tuple[float, str]]:
    """Some of the variables' names, or round numbers along the axis."""
    x = data.positions
    if data.feature_names:
        return [(x[i], data.feature_names[i][:7]) for i in range(0, len(x), 1 + len(x) // 14)]
    least = (np.ptp(x) or 1) / 8
    step = next(own for own in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if own >= least)
    return [(tick, f"{tick + 0.0:.6g}") for tick in step * np.arange(np.ceil(x.min() / step), x.max() // step + 1)]


def _curves(data: nmf.Dataset, rows: Array, parts: Sequence[Component], font: Path) -> Image.Image:
    """The bases as lines along the features, in the file's direction, under a legend."""
    image = Image.new("RGB", (_FINER * _WIDTH, _FINER * _HEIGHT), "white")
    pen, face, x = ImageDraw.Draw(image), mosaic.typeface(font, 19 * _FINER), data.positions
    left, right, top, bottom = _FINER * np.array([50, _WIDTH - 50, 40, _HEIGHT - 62])
    across = left + (right - left) * (x - x.min()) / (np.ptp(x) or 1)
    across = left + right - across if x[0] > x[-1] else across
    for part, row in zip(parts, rows, strict=True):
        kept, heights = extremes(row), bottom - (bottom - top) * row / (rows.max() or 1)
        places = list(zip(across[kept].tolist(), heights[kept].tolist(), strict=True))
        if components.has_bars(data):  # no line joins named variables
            for point in places:
                pen.circle(point, 6 * _FINER, colour(part.index))
        else:
            pen.line(places, colour(part.index), 2 * _FINER)
    pen.line([(left, top), (left, bottom), (right, bottom)], INK, _FINER)
    for position, name in _ticks(data):
        place = float(np.interp(position, np.sort(x), across[np.argsort(x)]))
        pen.line([(place, bottom), (place, bottom + 5 * _FINER)], INK, _FINER)
        pen.text((place, bottom + 6 * _FINER), " ".join(name.split()), "black", face, "ma")
    pen.text(((left + right) / 2, image.height), " ".join(data.axis_label.split())[:60], "black", face, "md")
    ImageDraw.Draw(label := Image.new("RGB", (int(bottom - top), 30 * _FINER), "white")).text(
        (label.width / 2, 0), "Basis (unit length)", "black", face, "ma"
    )
    image.paste(label.rotate(90, expand=True), (10 * _FINER, int(top)))
    for place, part in enumerate(parts if len(parts) <= _MOST_NAMED else ()):
        name = (part.name if len(parts) <= 4 else part.label)[: 88 // len(parts)]
        pen.text((left + place * (right - left) / len(parts), 0), " ".join(name.split()), colour(part.index), face)
    return image.reduce(_FINER)
