"""Reading back what a figure draws, so that a claim is tested on what the student sees."""

import base64
import io

import numpy as np
from PIL import Image

from nmf_ui import lessons


def shown(page, name, frame=0, **changes):
    """The figures and the caption of a lesson or an experiment. Frame -1 is the last."""
    lesson = lessons.catalogue(page)[name]
    scene = lesson.module.scene(**lesson.defaults | changes)
    return scene.draw(frame % scene.length)


def sheet(figure):
    """(height, width, 4), from 0 to 1."""
    packed = base64.b64decode(figure["data"][0]["source"].partition(",")[2])
    return np.array(Image.open(io.BytesIO(packed)).convert("RGBA")) / 254


def _spans(is_drawn):
    return [slice(*ends) for ends in np.flatnonzero(np.diff(np.r_[0, is_drawn, 0])).reshape(-1, 2)]


def tiles(figure, signed=False):
    """A gallery's tiles, (count, height, width): their grey, or for the signed palette, from -1 to 1."""
    pixels = sheet(figure)
    values = pixels[..., 1]
    if signed:  # green falls steadily from the middle to either end
        is_red = pixels[..., 0] > pixels[..., 2]
        values = (247 - 254 * values) / np.where(is_red, 247 - 24, 102 - 247)
    is_drawn = pixels[..., 3] > 0
    places = [(rows, columns) for rows in _spans(is_drawn.any(axis=1)) for columns in _spans(is_drawn.any(axis=0))]
    return np.array([values[place] for place in places if is_drawn[place].all()])


def cover(pictures):
    """The share of the pixels that reach a fifth of their own tile's peak."""
    sizes = np.abs(pictures)
    return np.mean(sizes > 0.2 * sizes.max(axis=(1, 2), keepdims=True))


def bars(figure):
    """The lengths of the bars under a gallery's tiles."""
    starts, ends, _ = figure["data"][-1]["x"].reshape(-1, 3).T
    return ends - starts


def trace(figure, name):
    return next(own for own in figure["data"] if own.get("name", "").startswith(name))


def edges(band):
    """The lower and the upper edge of a shaded band."""
    upper, lower = np.split(band["y"], 2)
    return lower[::-1], upper
