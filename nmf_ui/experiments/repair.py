import base64
from collections.abc import Sequence
from functools import cache

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui.charts.mosaic import alone
from nmf_ui.controls import Control
from nmf_ui.experiments.restoring import Album
from nmf_ui.lessons import Scene

_GRID, _BRUSH = 48, 2.6  # cells a side of the canvas, which is stretched over any picture; the brush's radius in cells
_PAINT = (0.0, 0.75, 0.7)  # red, green and blue
_ROWS = "original damaged restored uncertainty / original damaged restored error"


def _canvas(paint: str) -> Array:
    """Raises ValueError unless ``paint`` is empty, or a bit for each cell in base 64."""
    bits = np.unpackbits(np.frombuffer(base64.urlsafe_b64decode(paint), np.uint8)) if paint else np.zeros(_GRID**2)
    return bits.reshape(_GRID, _GRID).astype(bool)


class _Paint(Control):
    def parse(self, text: str) -> str:
        _canvas(text)
        return text


HIDDEN = Control(
    "hidden", "Hide", "patch", options={"patch": "A patch", "half": "Half of the pixels", "none": "Only what I paint"}
)
NOISE = Control("noise", "Noise (standard deviation)", 0.0, options=(0.0, 0.05, 0.1, 0.2, 0.3))
CONTROLS = [Control("picture", "Picture", 1, span=(1, 200)), HIDDEN, NOISE, _Paint("paint", "Paint", "")]


@cache
def faces() -> Album:
    return Album.of(nmf.example("faces"))


def painted(paint: str, stroke: Sequence[Sequence[float]], shape: tuple[int, ...]) -> str:
    """With a stroke added, whose points are (column, row) on a picture of that (height, width)."""
    corners = (np.array(stroke, float).reshape(-1, 2) + 0.5) / shape[::-1] * _GRID
    along = np.linspace(0, len(corners) - 1, 2000)  # a quick hand leaves gaps between the points
    x, y = (np.interp(along, np.arange(len(corners)), side) for side in corners.T)
    rows, columns = np.indices((_GRID, _GRID))[..., None] + 0.5
    is_touched = ((rows - y) ** 2 + (columns - x) ** 2 < _BRUSH**2).any(axis=2)
    return base64.urlsafe_b64encode(np.packbits(_canvas(paint) | is_touched).tobytes()).decode()


def _holes(hidden: str, paint: str, shape: tuple[int, ...]) -> Array:
    down, across = ((np.arange(size) + 0.5) / size for size in shape)
    holes = _canvas(paint)[np.ix_((down * _GRID).astype(int), (across * _GRID).astype(int))]
    if hidden == "patch":
        holes |= np.outer((down > 0.2) & (down < 0.48), (across > 0.16) & (across < 0.52))
    return holes | (np.random.default_rng(0).uniform(size=shape) < 0.5) if hidden == "half" else holes


def _grey(picture: Array) -> Array:
    return picture.mean(axis=2) if picture.ndim == 3 else picture


def scene(picture: int, hidden: str, noise: float, paint: str, album: Album | None = None) -> Scene:
    album = album or faces()
    holes = _holes(hidden, paint, album.pictures.shape[1:3])
    original = album.pictures[picture - 1]
    figures = {"original": alone("Original", original, "grey", (0, 1))}
    try:
        found = album.repair(picture - 1, holes.tobytes(), noise)
    except nmf.InputError as error:
        message = str(error)
        return Scene(lambda _: (figures, message), _ROWS)
    shown = np.where(holes[..., None], _PAINT, np.atleast_3d(found.damaged))
    errors, reach = np.abs(found.restored - original), 1.96 * found.sd
    limits = 0, max(float(_grey(reach).max()), float(_grey(errors).max()), 0.01)
    figures |= {
        "damaged": alone("Damaged: paint here", shown, "grey", (0, 1)),
        "restored": alone("Restored", found.restored, "grey", (0, 1)),
        "uncertainty": alone("Uncertainty (95%)", _grey(reach), "heat", limits, "± brightness"),
        "error": alone("True error", _grey(errors), "heat", limits, "Brightness"),
    }
    figures["damaged"]["layout"]["dragmode"] = False  # a drag paints, and does not zoom
    hurt = np.isnan(found.damaged) | (noise > 0)
    teacher = f"the other {len(album.pictures) - 1} pictures" if album.is_many else "what is left of this picture"
    caption = f"The bases are learned from {teacher}. "
    if hurt.any():
        plain = np.where(np.isnan(found.damaged), np.nanmean(found.damaged), found.damaged)
        ours, theirs = (np.sqrt(np.mean((own - original)[hurt] ** 2)) for own in (found.restored, plain))
        rival = "with the holes filled in flat grey" if holes.any() else "as damaged"
        caption += (
            f"On the damaged pixels the typical error is {ours:.3f}, against {theirs:.3f} {rival}. "
            f"The uncertainty covers the true error at {np.mean((errors <= reach)[hurt]):.0%} of them."
        )
    else:
        caption += "Nothing is damaged yet."
    return Scene(lambda _: (figures, caption), _ROWS, above=390)
