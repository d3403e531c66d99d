"""TIFF of every depth and compression, with ImageJ's and OME's stacks and GDAL's missing values, through tifffile."""

import io
import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.images import over_white, upright
from nmf_core.readers.registry import Format, Frame, Pictures, begins

WHITE_IS_ZERO, RGB, PALETTE, CMYK, YCBCR = 0, 2, 3, 5, 6  # what the values mean
PREMULTIPLIED, ALPHA = 1, 2  # what an extra sample means
ORIENTATION, NO_DATA = 274, 42113  # tags
JPEG = (6, 7)  # compressions, which tifffile decodes to RGB
_AXES = {"T": "Frame", "C": "Channel", "Z": "Slice"}


def _pictures(file: File) -> Pictures:
    frames = []
    for series in _series(file):
        page = series.keyframe
        width, height = page.imagewidth, page.imagelength
        width, height = (height, width) if page.tags.valueof(ORIENTATION, 1) > 4 else (width, height)
        bands, white = _bands(page), _white(page)
        axes = _stack_axes(series) | ({"Band": bands} if bands > 1 else {})
        limits.check_files(math.prod(axes.values()))
        places = itertools.product(*([(axis, i + 1) for i in range(n)] for axis, n in axes.items()))
        frames += [Frame(height, width, 3 if _is_colour(page) else 1, white, place) for place in places]
        limits.check_files(len(frames))
    return Pictures(frames, partial(_decode, file))


def _series(file: File) -> list[Any]:
    """The stacks in the file, without thumbnails and without the planes that OME keeps in other files."""
    import tifffile

    tiff: Any = tifffile.TiffFile(io.BytesIO(file.read()), _multifile=False)
    found = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    planes = sum(series.size // max(series.keyframe.size, 1) for series in found)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)) or planes < (tiff.imagej_metadata or {}).get("images", 0):
        raise Damaged("some of its frames are lost")
    for series in found:
        page = series.keyframe
        size = series.size if _is_one_block(series) else page.size
        limits.check_entries(
            max(size // _samples_a_value(page), math.prod(page.chunks) // 4), "The image", "Crop it first."
        )
        is_known = page.photometric in (WHITE_IS_ZERO, 1, RGB, PALETTE, CMYK, 32803) or page.compression in JPEG
        if not is_known or page.dtype.kind == "c":
            raise InputError("Its values are complex, or in an unusual colour space. Save it as grey or RGB.")
    return found


def _samples_a_value(page: Any) -> int:
    return page.samplesperpixel if page.samplesperpixel <= 4 and page.photometric > 1 else 1


def _is_one_block(series: Any) -> bool:
    """ImageJ describes only the first plane of a large stack."""
    return len(series.pages) * series.keyframe.size < series.size


def _stack_axes(series: Any) -> dict[str, int]:
    """The lengths of the axes along which the planes follow each other. Those that the file does not name are one."""
    page = series.keyframe
    pages = series.size // page.size if _is_one_block(series) else sum(own is not None for own in series.pages)
    named = {_AXES[axis]: n for axis, n in zip(series.axes, series.shape, strict=True) if axis in _AXES and n > 1}
    planes = pages * page.imagedepth
    return named if len(named) > 1 and math.prod(named.values()) == planes else {"Plane": planes} if planes > 1 else {}


def _has_alpha(page: Any) -> bool:
    """Programs mark any fourth band as opacity by default. A true one is even, or fully opaque somewhere."""
    inks = {RGB: 3, CMYK: 4}.get(page.photometric, 1)
    if page.samplesperpixel != inks + 1 or page.extrasamples[:1] not in ((PREMULTIPLIED,), (ALPHA,)):
        return False
    if page.photometric != RGB:
        return True
    opacity = _samples(page.asarray(squeeze=False), page)[..., -1]
    full = _white(page) or 1
    return bool(opacity.max() == full or opacity.min() == opacity.max() < full)


def _is_colour(page: Any) -> bool:
    if page.photometric == PALETTE:
        return bool(np.ptp(page.colormap, axis=0).any())
    return page.photometric in (RGB, CMYK, YCBCR) and _bands(page) == 1


def _bands(page: Any) -> int:
    """How many separate pictures a plane holds. Red, green and blue are one, unless there are more."""
    samples = page.samplesperpixel - _has_alpha(page)
    return 1 if samples == {RGB: 3, YCBCR: 3, CMYK: 4}.get(page.photometric) else int(samples)


def _white(page: Any) -> int | None:
    if page.photometric == PALETTE or page.bitspersample < 8:
        return 255
    return 2**page.bitspersample - 1 if page.dtype.kind == "u" and page.bitspersample <= 16 else None


def _samples(values: Array, page: Any) -> Array:
    """A page's values as (planes, height, width, samples)."""
    return np.moveaxis(values.reshape(page.shaped), 0, -1).reshape(*page.shaped[1:4], -1)


def _decode(file: File, size: int | None) -> Iterator[Array]:
    for series in _series(file):
        page = series.keyframe
        has_alpha, is_colour = _has_alpha(page), _is_colour(page)
        if _is_one_block(series):
            stored = iter(series.asarray().reshape(-1, page.size))
        else:
            stored = (own.asarray() for own in series.pages if own is not None)
        for plane in (plane for values in stored for plane in _samples(values, page)):
            plane = upright(_as_seen(plane, page, has_alpha), page.tags.valueof(ORIENTATION, 1))
            yield from [plane] if is_colour or page.photometric == PALETTE else np.moveaxis(plane, 2, 0)[..., None]


def _as_seen(plane: Array, page: Any, has_alpha: bool) -> Array:
    """(height, width, samples) in which more is brighter, and missing values are NaN."""
    if page.photometric == PALETTE:
        return (page.colormap >> (8 if page.colormap.max() > 255 else 0)).T[plane[..., 0].astype(int)]
    is_missing: Any = plane == page.nodata if NO_DATA in page.tags else np.False_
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
