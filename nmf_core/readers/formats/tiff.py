"""TIFF of every depth and compression, with ImageJ's and OME's stacks and GDAL's missing values, through tifffile."""

import io
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.images import over_white, upright
from nmf_core.readers.options import WORDS, Ambiguous, Options
from nmf_core.readers.registry import Format, Frame, Pictures, begins

WHITE_IS_ZERO, GREY, RGB, PALETTE, CMYK, YCBCR, RAW = 0, 1, 2, 3, 5, 6, 32803  # what the values mean
PREMULTIPLIED, ALPHA = 1, 2  # what an extra sample means
ORIENTATION, NO_DATA = 274, 42113  # tags
JPEG = (6, 7)  # compressions, which tifffile decodes to RGB
_AXES = {"T": "Frame", "C": "Channel", "Z": "Slice"}


@dataclass(frozen=True)
class _Stack:
    """Planes that are alike.

    Attributes:
        page: the first, which describes them all.
        axes: the lengths of those along which they follow each other.
        stored: gives their values, a page at a time.
    """

    page: Any
    axes: dict[str, int]
    stored: Callable[[], Iterable[Array]]


def _pictures(file: File, options: Options) -> Pictures:
    frames: list[Frame] = []
    alphas = []
    for stack in _stacks(file):
        page = stack.page
        width, height = page.imagewidth, page.imagelength
        width, height = (height, width) if page.tags.valueof(ORIENTATION, 1) > 4 else (width, height)
        alphas.append(has_alpha := _has_alpha(page, options))
        bands = _bands(page, has_alpha)
        axes = stack.axes | ({"Band": bands} if bands > 1 else {})
        limits.check_files(len(frames) + math.prod(axes.values()))
        places = itertools.product(*([(axis, i + 1) for i in range(n)] for axis, n in axes.items()))
        frames += [
            Frame(
                height=height,
                width=width,
                channels=3 if _is_colour(page, has_alpha) else 1,
                white=_white(page),
                place=at,
            )
            for at in places
        ]
    return Pictures(frames, partial(_decode, file, alphas))


def _stacks(file: File) -> list[_Stack]:
    """In file order, without thumbnails and without the planes that OME keeps in other files."""
    import tifffile

    tiff: Any = tifffile.TiffFile(io.BytesIO(file.read()), _multifile=False)
    limits.check_files(len(tiff.pages))
    is_one_array = tiff.is_shaped and (len(tiff.pages) == 1 or not tiff.pages[1].description)
    if is_one_array or tiff.is_imagej or tiff.is_ome or tiff.is_stk or tiff.is_lsm:
        found = list(map(_of_series, tiff.series))
    else:
        found = [_Stack(page, _planes(page.imagedepth), partial(_values, [page])) for page in tiff.pages]
    found = [stack for stack in found if not stack.page.is_reduced] or found
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    planes = sum(math.prod(stack.axes.values()) * stack.page.samplesperpixel for stack in found)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)) or planes < (tiff.imagej_metadata or {}).get("images", 0):
        raise Damaged("some of its frames are lost")
    for page in (stack.page for stack in found):
        size = max(page.size // _samples_a_value(page), math.prod(page.chunks) // 4)
        limits.check_entries(size, "The image", "Crop it first.")
        is_known = page.photometric in (WHITE_IS_ZERO, GREY, RGB, PALETTE, CMYK, RAW) or page.compression in JPEG
        if not is_known or page.dtype.kind == "c":
            raise InputError("Its values are complex, or in an unusual colour space. Save it as grey or RGB.")
    return found


def _of_series(series: Any) -> _Stack:
    page, pages = series.keyframe, [own for own in series.pages if own is not None]
    stored: Callable[[], Iterable[Array]] = partial(_values, pages)
    count = len(pages)
    if len(series.pages) * page.size < series.size:  # ImageJ describes only the first plane of a large stack.
        limits.check_entries(series.size, "The stack")
        count, stored = series.size // page.size, lambda: series.asarray().reshape(-1, page.size)
    named = {_AXES[axis]: n for axis, n in zip(series.axes, series.shape, strict=True) if axis in _AXES and n > 1}
    is_named = named and math.prod(named.values()) == count * page.imagedepth
    return _Stack(page, named if is_named else _planes(count * page.imagedepth), stored)


def _planes(count: int) -> dict[str, int]:
    return {"Plane": count} if count > 1 else {}


def _values(pages: list[Any]) -> Iterator[Array]:
    return (page.asarray() for page in pages)


def _samples_a_value(page: Any) -> int:
    return page.samplesperpixel if page.samplesperpixel <= 4 and page.photometric > 1 else 1


def _has_alpha(page: Any, options: Options) -> bool:
    """Programs mark any fourth band as opacity by default. A true one is even, or mostly opaque and clear."""
    inks = {RGB: 3, CMYK: 4}.get(page.photometric, 1)
    if page.samplesperpixel != inks + 1 or page.extrasamples[:1] not in ((PREMULTIPLIED,), (ALPHA,)):
        return False
    options.offer("alpha")
    if options.alpha is not None or page.photometric != RGB:
        return options.alpha is not False
    opacity, full = _samples(page.asarray(), page)[..., -1], _white(page) or 1
    is_mask = opacity.max() == full and np.isin(opacity, (0, full)).mean() > 0.5
    if opacity.max() > full or is_mask or opacity.min() == opacity.max():
        return bool(opacity.max() <= full)
    raise Ambiguous("Its fourth band is marked as transparency, but looks like data.", "alpha", dict(WORDS["alpha"]))


def _is_colour(page: Any, has_alpha: bool) -> bool:
    if page.photometric == PALETTE:
        return bool(np.ptp(page.colormap, axis=0).any())
    return page.photometric in (RGB, CMYK, YCBCR) and _bands(page, has_alpha) == 1


def _bands(page: Any, has_alpha: bool) -> int:
    """How many separate pictures a plane holds. Red, green and blue are one, unless there are more."""
    samples = page.samplesperpixel - has_alpha
    return 1 if samples == {RGB: 3, YCBCR: 3, CMYK: 4}.get(page.photometric) else int(samples)


def _white(page: Any) -> int | None:
    if page.photometric == PALETTE or page.bitspersample < 8:
        return 255
    return 2**page.bitspersample - 1 if page.dtype.kind == "u" and page.bitspersample <= 16 else None


def _samples(values: Array, page: Any) -> Array:
    """A page's values as (planes, height, width, samples)."""
    return np.moveaxis(values.reshape(page.shaped), 0, -1).reshape(*page.shaped[1:4], -1)


def _decode(file: File, alphas: list[bool], size: int | None) -> Iterator[Array]:
    for stack, has_alpha in zip(_stacks(file), alphas, strict=True):
        page = stack.page
        is_one_picture = _is_colour(page, has_alpha) or page.photometric == PALETTE
        for plane in (plane for values in stack.stored() for plane in _samples(values, page)):
            plane = upright(_as_seen(plane, page, has_alpha), page.tags.valueof(ORIENTATION, 1))
            yield from [plane] if is_one_picture else np.moveaxis(plane, 2, 0)[..., None]


def _is_missing(plane: Array, page: Any) -> Any:
    """Where the values are GDAL's mark. It is written in decimals, and the usual −3.4e38 often with only six."""
    if NO_DATA not in page.tags:
        return np.False_
    mark = float(page.tags.valueof(NO_DATA).replace(",", "."))
    return np.isclose(
        plane.astype(float), mark, rtol=1e-5 if abs(mark) > 1e30 else 1e-7 * (plane.dtype.kind == "f"), atol=0
    )


def _as_seen(plane: Array, page: Any, has_alpha: bool) -> Array:
    """(height, width, samples) in which more is brighter, and missing values are NaN."""
    if page.photometric == PALETTE:
        return (page.colormap >> (8 if page.colormap.max() > 255 else 0)).T[plane[..., 0].astype(int)]
    is_missing = _is_missing(plane, page)
    white = _white(page)
    if page.bitspersample < 8:
        plane = plane.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric in (WHITE_IS_ZERO, CMYK) and white:
        inks = plane.shape[2] - has_alpha
        plane = np.dstack([white - plane[..., :inks], plane[..., inks:]])
    if has_alpha:
        plane = over_white(plane, white or 1, page.extrasamples[0] == PREMULTIPLIED)
    if is_missing.any():
        plane = np.where(is_missing[..., : plane.shape[2]], np.nan, plane)
    return (
        plane[..., :3] * (plane[..., 3:] / (white or 1)) if page.photometric == CMYK and plane.shape[2] == 4 else plane
    )


FORMAT = Format("TIFF", (".tif", ".tiff", ".btf"), begins(rb"II[*+]\0|MM\0[*+]"), open=_pictures)
