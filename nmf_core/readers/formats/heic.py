"""The main picture of a phone's HEIC file, through pi-heif. Damaged files can crash it, so it is kept apart."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.readers.file import File
from nmf_core.readers.images import over_white
from nmf_core.readers.isolation import isolated
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, Frame, Pictures, begins


def _pictures(file: File, options: Options) -> Pictures:
    def decode(size: int | None) -> Iterator[Array]:
        values = isolated(_pixels, file.size, file.read())
        yield over_white(values, 255) if values.shape[2] in (2, 4) else values

    frame = isolated(_frame, file.size, file.read())
    limits.check_entries(frame.height * frame.width, "The image", "Crop or reduce it first.")
    return Pictures([frame], decode)


def _open(content: bytes) -> Any:
    """Upright, and at 8 bits."""
    from pi_heif import open_heif

    return open_heif(io.BytesIO(content))


def _frame(content: bytes) -> Frame:
    image = _open(content)
    return Frame(
        height=image.size[1], width=image.size[0], channels=3 if image.mode.startswith("RGB") else 1, white=255
    )


def _pixels(content: bytes) -> Array:
    return np.atleast_3d(np.array(_open(content)))


FORMAT = Format("HEIC", (".heic", ".heif"), begins(rb"....ftyp(he[iv][cxms]|m[is]f1(?!.{4,24}avif))"), open=_pictures)
