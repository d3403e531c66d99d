"""Many pictures as one PNG, which the browser draws far faster than heat maps, and with crisp pixels."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from nmf_core.dataset import Array
from nmf_ui.charts.figure import Figure, Trace, figure

_STOPS = {
    "grey": [(0, 0, 0), (255, 255, 255)],
    "print": [(255, 255, 255), (0, 0, 0)],
    "heat": [(0, 0, 4), (81, 18, 124), (183, 55, 121), (252, 137, 97), (252, 253, 191)],
    "signed": [(33, 102, 172), (247, 247, 247), (178, 24, 43)],
}
_PALETTES = {
    name: np.array(
        [np.interp(np.arange(255), np.linspace(0, 254, len(stops)), c) for c in zip(*stops, strict=True)],
        np.uint8,
    ).T
    for name, stops in _STOPS.items()
}
_PNG_WIDTHS = 3200, 7000  # pixels: enough for a slide, and as many as stay quick to encode
_CLEAR = 255  # the level of gaps and missing pixels


@dataclass(frozen=True)
class Layout:
    """Where ``count`` tiles of ``height`` × ``width`` pixels go, every ``stride``-th pixel being drawn."""

    count: int
    height: int
    width: int
    across: int
    stride: int

    @classmethod
    def of(cls, shape: tuple[int, ...], aspect: float | None, pixels: float = 4e5) -> Layout:
        """The arrangement whose tiles are largest in a space of this width over height; without one, a square."""
        count, height, width = shape[:3]
        across = int(np.ceil(np.sqrt(count)))
        if aspect is not None:
            rows = {n: -(-count // n) for n in range(1, count + 1)}
            across = max(rows, key=lambda n: min(aspect / (n * 1.08 * width), 1 / (rows[n] * 1.25 * height)))
        stride = max(int(np.ceil(np.sqrt(count * height * width / pixels))), 1)
        return cls(count=count, height=-(-height // stride), width=-(-width // stride), across=across, stride=stride)

    @property
    def gaps(self) -> tuple[int, int]:
        """Above each tile, for its label, and to its right."""
        rows = -(-self.count // self.across)
        return int(np.ceil(max(self.height, self.width / 2) * min(0.1 + 0.05 * rows, 0.3))), max(
            round(self.width * 0.08), 1
        )

    def corner(self, index: int) -> tuple[int, int]:
        row, column = divmod(index, self.across)
        return row * (self.height + self.gaps[0]) + self.gaps[0], column * (self.width + self.gaps[1])

    def box(self, index: int) -> tuple[float, float, float, float]:
        """A tile's left, right, top and bottom on the chart."""
        top, left = self.corner(index)
        return left - 0.5, left + self.width - 0.5, top - 0.5, top + self.height - 0.5

    def tile_at(self, x: float, y: float) -> int | None:
        """The tile at a point of the chart, with its label and the gap beside it."""
        row, column = (y + 0.5) // (self.height + self.gaps[0]), (x + 0.5) // (self.width + self.gaps[1])
        index = int(row * self.across + column)
        return index if 0 <= column < self.across and 0 <= index < self.count else None

    def locate(self, x: float, y: float) -> tuple[int, int, int] | None:
        """The tile, row and column at a point of the chart, or None between tiles."""
        for index in range(self.count):
            top, left = self.corner(index)
            if 0 <= round(y) - top < self.height and 0 <= round(x) - left < self.width:
                return index, (round(y) - top) * self.stride, (round(x) - left) * self.stride
        return None


def _laid_out(tiles: Array, layout: Layout, between: np.generic) -> Array:
    size = layout.corner(layout.count - 1)[0] + layout.height, layout.corner(layout.across - 1)[1] + layout.width
    sheet = np.full((*size, *tiles.shape[3:]), between)
    for index, tile in enumerate(tiles):
        top, left = layout.corner(index)
        sheet[top : top + layout.height, left : left + layout.width] = tile
    return sheet


def _sheet(tiles: Array, layout: Layout, palette: str, limits: tuple[float, float] | None = None) -> Image.Image:
    """Tiles (count, height, width[, 3]) on one scale ``limits``, or each from zero to its own maximum."""
    tiles = tiles[:, :: layout.stride, :: layout.stride]
    if tiles.ndim == 4 and palette not in ("grey", "print"):
        tiles = tiles.mean(axis=3)
    peak = np.fmax(np.abs(tiles), 0).max(axis=tuple(range(1, tiles.ndim)), keepdims=True)
    low, high = limits or (-peak if palette == "signed" else 0 * peak, peak)
    levels = np.clip((tiles - low) / np.where(high > low, high - low, 1) * 254, 0, 254)
    levels = np.where(np.isnan(levels), _CLEAR, levels).astype(np.uint8)
    sheet = _laid_out(levels, layout, np.uint8(_CLEAR))
    image = Image.fromarray(sheet)
    if sheet.ndim == 2:
        image.putpalette(_PALETTES[palette].tobytes() + b"\xff\xff\xff")
    return image


def _see_through_png(sheet: Image.Image) -> bytes:
    clear = _CLEAR if sheet.mode == "P" else (_CLEAR,) * 3
    sheet.save(file := io.BytesIO(), "PNG", compress_level=1, transparency=clear)
    return file.getvalue()


def typeface(font: Path, size: float) -> ImageFont.FreeTypeFont:
    face = ImageFont.truetype(font, size)
    face.set_variation_by_name("Regular")
    return face


def labelled(tiles: Array, names: Sequence[str], palette: str, font: Path, width: int) -> Image.Image:
    """A gallery on white, with each tile's name above it, magnified to about ``width`` pixels if it is smaller."""
    layout = Layout.of(tiles.shape, 1.5, pixels=width**2)
    sheet = _sheet(tiles, layout, palette)
    zoom = int(np.clip(width // max(sheet.size), 1, 200))
    image = sheet.resize((sheet.width * zoom, sheet.height * zoom), Image.Resampling.NEAREST).convert("RGB")
    pen, size = ImageDraw.Draw(image), min(0.6 * layout.gaps[0] * zoom, width / 40)
    lines, face = [" ".join(name.split())[:60] for name in names], typeface(font, 32)
    widest = max(pen.textlength(line, face) for line in lines) / 32
    face = typeface(font, size := max(min(size, layout.width * zoom / widest), 6))
    for index, line in enumerate(lines):
        top, left = layout.corner(index)
        pen.text((left * zoom, top * zoom - size / 8), line, "black", face, "ld")
    return image


def labelled_png(tiles: Array, names: Sequence[str], palette: str, font: Path) -> bytes:
    """A gallery to download, with every pixel of tiles that are not vast. The names are also its "Description"."""
    width = int(np.clip(np.sqrt(np.prod(tiles.shape[:3])) + 1, *_PNG_WIDTHS))
    (notes := PngInfo()).add_itxt("Description", "\n".join(names))
    labelled(tiles, names, palette, font, width).save(file := io.BytesIO(), "PNG", compress_level=1, pnginfo=notes)
    return file.getvalue()


def _source(sheet: Image.Image) -> str:
    return "data:image/png;base64," + base64.b64encode(_see_through_png(sheet)).decode()


def picture(values: Array, palette: str, limits: tuple[float, float]) -> Trace:
    """One picture, (height, width[, 3]), on a chart that counts its pixels."""
    layout = Layout.of((1, *values.shape), 1, pixels=1e6)
    sheet = _sheet(values[None], layout, palette, limits)
    source = _source(sheet.crop((0, layout.gaps[0], *sheet.size)))
    place = {"x0": (layout.stride - 1) / 2, "y0": (layout.stride - 1) / 2, "dx": layout.stride, "dy": layout.stride}
    return {"type": "image", "source": source, "hoverinfo": "skip", **place}


def alone(title: str, values: Array, palette: str, limits: tuple[float, float], key: str = "") -> Figure:
    """One picture, on a chart that counts its pixels. With a ``key``, a colour bar of that name is beside it."""
    traces = [picture(values, palette, limits), *([colour_bar(palette, limits, key)] if key else [])]
    return _framed(title, traces, *values.shape[:2])


def _framed(title: str, traces: list[Trace], height: int, width: int, **layout: Any) -> Figure:
    """Square pixels and no axes, in the top left corner."""
    hidden = {"visible": False, "constrain": "domain"}
    x = hidden | {"range": [-0.5, width - 0.5], "constraintoward": "left"}
    y = hidden | {"range": [height - 0.5, -0.5], "scaleanchor": "x", "constraintoward": "top"}
    return figure(title, traces, x, y, margin={"l": 2, "r": 2, "t": 34 if title else 8, "b": 2}, **layout)


def scale_of(palette: str) -> list[list[Any]]:
    return [[i / (len(_STOPS[palette]) - 1), f"rgb{stop}"] for i, stop in enumerate(_STOPS[palette])]


def colour_bar(palette: str, limits: tuple[float, float], key: str) -> Trace:
    title = {"text": key, "side": "right"}
    bar = {"title": title, "thickness": 10, "len": 0.8, "outlinewidth": 0, "exponentformat": "power", "nticks": 5}
    low, high = map(float, limits)
    marker = {"colorscale": scale_of(palette), "cmin": low, "cmax": high, "color": [low], "colorbar": bar}
    return {"type": "scatter", "mode": "markers", "x": [None], "y": [None], "marker": marker}


def mosaic(
    title: str,
    tiles: Array,
    labels: Sequence[str],
    aspect: float | None = 1.4,
    palette: str = "grey",
    limits: tuple[float, float] | None = None,
    key: str = "",
    hover: bool = False,
) -> Figure:
    """A labelled gallery. With ``limits`` and a ``key``, a colour bar of that name is drawn beside it.

    With ``hover``, pointing at a pixel gives its value; for a colour pixel, the mean of its channels.
    """
    layout = Layout.of(tiles.shape, aspect)
    source = _source(_sheet(tiles, layout, palette, limits))
    tops, lefts = np.transpose([layout.corner(index) for index in range(len(labels))] or np.zeros((0, 2)))
    size = 14 if layout.count <= 20 else 11 if layout.count <= 60 else 9
    traces: list[Trace] = [
        {"type": "image", "source": source, "hoverinfo": "skip"},
        {
            "type": "scatter",
            "mode": "text",
            "x": lefts - 0.5,
            "y": tops - 0.5,
            "text": list(labels),
            "textposition": "top right",
            "textfont": {"size": size},
            "hoverinfo": "skip",
            "cliponaxis": False,
            "meta": {"pitch": layout.width + layout.gaps[1], "gap": layout.gaps[0]},  # the room for a label
        },
    ]
    if hover:
        values = tiles[:, :: layout.stride, :: layout.stride]
        sheet = _laid_out(values.mean(axis=3) if tiles.ndim == 4 else values, layout, np.float32(np.nan))
        about = "%{z:.4g}" + " (mean of the colours)" * (tiles.ndim == 4) + "<extra></extra>"
        traces.append(
            {
                "type": "heatmap",
                "z": sheet,
                "opacity": 0,
                "showscale": False,
                "hoverongaps": False,
                "hovertemplate": about,
            }
        )
    if key and limits:
        traces.append(colour_bar(palette, limits, key))
    bottom, right = (
        layout.corner(layout.count - 1)[0] + layout.height,
        layout.corner(layout.across - 1)[1] + layout.width,
    )
    return _framed(title, traces, bottom, right, uirevision=str(layout))


def marked(gallery: Figure, layout: Layout, tiles: Iterable[int], row: int, column: int) -> Figure:
    """With a ring around one pixel of each of these tiles."""
    tops, lefts = np.transpose([layout.corner(tile) for tile in tiles])
    ring = {"symbol": "circle-open", "size": 13, "color": "#00D8C8", "line": {"width": 2.5}}
    place = {"x": (lefts + column // layout.stride).tolist(), "y": (tops + row // layout.stride).tolist()}
    mark = {"type": "scatter", "mode": "markers", **place, "marker": ring, "hoverinfo": "skip", "name": "mark"}
    return {"data": [*gallery["data"], mark], "layout": gallery["layout"]}
