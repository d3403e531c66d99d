"""Decode image files into arrays of their own values: upright, and with transparency over white."""

import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.files import File

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".webp", ".gif"}
FORMATS = ["PNG", "JPEG", "TIFF", "PPM", "BMP", "WEBP", "GIF"]
ORIENTATION = 0x0112  # EXIF tag
Shape = tuple[int, int, int]  # height, width, channels


def frame_shapes(file: File) -> list[Shape]:
    """The shape of each frame, from the headers alone."""
    if pages := _deep_pages(file):
        shapes = [(page.imagelength, page.imagewidth, _channels(page)) for page in pages]
        return [(h, w, 3 if c == 3 else 1) for h, w, c in shapes for _ in range(1 if c == 3 else c)]
    image = _open(file)
    if image.format != "TIFF":
        return [_shape(image)] * _length(image)
    return [_shape(frame) for frame in _seek(image)]


def frames(file: File, size: int | None = None) -> Iterator[Array]:
    """Each frame as (height, width, 1 or 3). A JPEG may come smaller than it is, but not below ``size``."""
    from PIL import ImageOps

    if pages := _deep_pages(file):
        for page in pages:
            planes = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1).reshape(*page.shaped[2:4], -1)
            if _channels(page) != 3:
                yield from np.moveaxis(planes, 2, 0)[..., None]
            elif planes.shape[2] == 4:
                yield _over_white(planes, np.iinfo(planes.dtype).max if planes.dtype.kind == "u" else 1)
            else:
                yield planes
        return
    image = _open(file)
    if size:
        image.draft(None, (2 * size, 2 * size))
    for frame in _seek(image):
        tile = frame.tile[0] if getattr(frame, "tile", None) else None
        values = _values(ImageOps.exif_transpose(frame))
        if tile and frame.format == "PNG" and tile.args in ("RGB;16B", "RGBA;16B"):
            # Pillow keeps the high byte of deep colour; given the other byte order, it keeps the low.
            low = _open(file)
            low.tile = [tile._replace(args=tile.args.replace("16B", "16L"))]
            values = values.astype(np.uint16) << 8 | _values(ImageOps.exif_transpose(low))
        elif tile and tile.codec_name in ("ppm", "ppm_plain") and frame.mode != "1":
            # Pillow stretches these to the full range.
            values = np.rint(values * (tile.args[-1] / (65535 if frame.mode == "I" else 255)))
        yield _over_white(values, np.iinfo(values.dtype).max) if values.shape[2] in (2, 4) else values


def _open(file: File) -> Any:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(io.BytesIO(file.read()), formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError("The image is beyond the limit on pixels. Crop or reduce it first.") from error
    except Image.UnidentifiedImageError as error:
        raise ValueError("it is not an image of a known format") from error


def _length(image: Any) -> int:
    length = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # Phones add depth maps to JPEGs.
    limits.check_files(length)
    return length


def _seek(image: Any) -> Iterator[Any]:
    for index in range(_length(image)):
        image.seek(index)
        thumbnail = image.format == "TIFF" and index and image.tag_v2.get(254, 0) & 1
        if not thumbnail:
            yield image


def _is_grey(image: Any) -> bool:
    if image.mode in ("P", "PA") and image.palette:
        entries = np.frombuffer(bytes(image.palette.palette), np.uint8)
        if image.format == "TIFF":  # It stores all reds, then all greens, then all blues.
            return not np.ptp(entries.reshape(3, -1), axis=0).any()
        return not np.ptp(entries.reshape(-1, len(image.palette.rawmode or "RGB"))[:, :3], axis=1).any()
    return image.mode[0] in "1LIF" and image.mode != "LAB"


def _shape(image: Any) -> Shape:
    width, height = image.size
    limits.check_entries(width * height, "The image", "Crop or reduce it first.")
    # Pillow gives the size of a TIFF already turned.
    turned = image.format != "TIFF" and "exif" in image.info and image.getexif().get(ORIENTATION, 1) > 4
    return (*((width, height) if turned else (height, width)), 1 if _is_grey(image) else 3)


def _values(image: Any) -> Array:
    if image.mode[0] not in "IF":
        grey = image.mode in ("1", "L", "LA")
        image = image.convert(("L" if grey else "RGB") + ("A" if image.has_transparency_data else ""))
    return np.atleast_3d(np.asarray(image))


def _over_white(values: Array, white: float) -> Array:
    opacity = values[..., -1:] / white
    return white - (white - values[..., :-1].astype(float)) * opacity


def _channels(page: Any) -> int:
    return 3 if page.photometric == 2 and page.samplesperpixel in (3, 4) else int(page.samplesperpixel)


def _deep_pages(file: File) -> list[Any]:
    """The pages of a TIFF that Pillow would refuse or cut to 8 bits; otherwise none."""
    if file.read(2) not in (b"II", b"MM"):
        return []
    import tifffile

    tiff = tifffile.TiffFile(io.BytesIO(file.read()))
    first = tiff.pages.first
    bands = first.samplesperpixel > 1 and (
        first.bitspersample > 8 or (first.photometric < 2 and first.extrasamples != (2,))
    )
    if not (bands or first.samplesperpixel > 4 or first.dtype in ("f2", "f8", "i1", "u4", "i8", "u8")):
        return []
    pages = [page.aspage() for page in tiff.pages]
    limits.check_entries(sum(math.prod(page.shaped) for page in pages), "The image")
    if first.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise InputError("This compression is not read at this bit depth. Save it uncompressed or deflated.")
    return [page for page in pages if not page.is_reduced]
