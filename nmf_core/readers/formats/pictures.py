"""PNG, JPEG and the other everyday pictures, in their own values: upright, with transparency over white."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.file import File
from nmf_core.readers.images import over_white, upright
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, Frame, Pictures, begins

_SUFFIXES = (".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".webp", ".gif", ".avif")
_SIGNATURES = (
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0...\0|....ftyp(avi[fs]|m[is]f1.{4,24}avif)|"
    rb"P[1-6]\s+(#[^\n]*\n\s*)*\d+\s+(#[^\n]*\n\s*)*\d+\s"
)
_ORIENTATION = 0x0112  # EXIF tag


def _pictures(file: File, options: Options) -> Pictures:
    image = _open(file)
    width, height = image.size
    limits.check_entries(width * height, "The image", "Crop or reduce it first.")
    if "exif" in image.info and image.getexif().get(_ORIENTATION, 1) > 4:
        width, height = height, width
    is_deep_png = _is_deep_png(file)
    is_grey = not file.head[25] & 2 if is_deep_png else _is_grey(image)  # the bit for colour in its header
    white = None if image.mode == "F" else 65535 if is_deep_png or image.mode[0] == "I" else 255
    return Pictures([Frame(height, width, 1 if is_grey else 3, white)] * _length(image), partial(_decode, file))


def _decode(file: File, size: int | None) -> Iterator[Array]:
    from PIL import ImageOps

    image = _open(file)
    if size:
        image.draft(None, (2 * size, 2 * size))
    for index in range(length := _length(image)):
        if length > 1:
            image.seek(index)
        tile = image.tile[0] if getattr(image, "tile", None) else None
        values = (
            _deep_png(file, image) if _is_deep_png(file) and length == 1 else _values(ImageOps.exif_transpose(image))
        )
        if tile and tile.codec_name in ("ppm", "ppm_plain") and image.mode != "1":
            # Pillow stretches these to the full range.
            values = np.rint(values * (tile.args[-1] / (65535 if image.mode == "I" else 255)))
        yield over_white(values, np.iinfo(values.dtype).max) if values.shape[2] in (2, 4) else values


def _open(file: File) -> Any:
    from PIL import Image

    try:
        return Image.open(io.BytesIO(file.read()), formats=["PNG", "JPEG", "PPM", "BMP", "WEBP", "GIF", "AVIF"])
    except Image.DecompressionBombError as error:
        raise InputError("The image is beyond the limit on pixels. Crop or reduce it first.") from error


def _length(image: Any) -> int:
    length = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # Phones add depth maps to JPEGs.
    limits.check_files(length)
    return length


def _is_grey(image: Any) -> bool:
    if image.mode in ("P", "PA") and image.palette:
        entries = np.frombuffer(bytes(image.palette.palette), np.uint8)
        return not np.ptp(entries.reshape(-1, len(image.palette.rawmode or "RGB"))[:, :3], axis=1).any()
    return image.mode[0] in "1LIF"


def _is_deep_png(file: File) -> bool:
    return file.head.startswith(b"\x89PNG") and file.head[24] == 16


def _deep_png(file: File, image: Any) -> Array:
    """Pillow would cut it to 8 bits, unless it is plain grey."""
    import imagecodecs

    return upright(np.atleast_3d(imagecodecs.png_decode(file.read())), image.getexif().get(_ORIENTATION, 1))


def _values(image: Any) -> Array:
    if image.mode[0] not in "IF":
        grey = image.mode in ("1", "L", "LA")
        image = image.convert(("L" if grey else "RGB") + ("A" if image.has_transparency_data else ""))
    return np.atleast_3d(np.asarray(image))


FORMAT = Format(
    "picture",
    _SUFFIXES,
    begins(_SIGNATURES),
    open=_pictures,
)
