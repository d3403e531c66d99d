"""What a file format declares, and which one a file is in. Each module of ``formats/`` holds a ``FORMAT``."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from nmf_core.dataset import Array, Dataset
from nmf_core.readers.file import File
from nmf_core.readers.options import Options

Reader = Callable[[File, Options], list[Dataset]]


@dataclass(frozen=True)
class Frame:
    """One picture of an image file, as its header describes it.

    Attributes:
        channels: 1 for grey, or 3.
        place: where it is in a stack, such as (("Frame", 2), ("Channel", 1)), counted from 1.
        white: the value of full brightness, if the values are whole numbers.
    """

    height: int
    width: int
    channels: int
    white: int | None
    place: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Pictures:
    """An opened image file. ``decode(size)`` gives each frame as (height, width, 1 or 3), upright.

    A frame may come smaller than it is, but not below ``size`` pixels a side.
    """

    frames: list[Frame]
    decode: Callable[[int | None], Iterator[Array]]


@dataclass(frozen=True, eq=False)
class Format:
    """A format has ``read`` or ``reader`` if it holds spectra, and ``open`` if it holds pictures.

    Attributes:
        suffixes: those that its files usually have. A file with one, but without the signature, may be damaged.
        recognises: tells its files by their content. Text has no signature, and takes what no other format does.
        read: gives the parts of a file, which are then joined.
        reader: makes a ``read`` that may learn from one file of a folder for the next.
        partners: for a format of two files, the lower-case names that the other may have, given one's name.
    """

    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[File], object] | None
    read: Reader | None = None
    reader: Callable[[], Reader] | None = None
    open: Callable[[File, Options], Pictures] | None = None
    partners: Callable[[str], list[str]] | None = None


def begins(signature: bytes) -> Callable[[File], object]:
    """Recognises files whose first bytes match this regular expression."""
    pattern = re.compile(signature, re.DOTALL)
    return lambda file: pattern.match(file.head)


def text_begins(signature: bytes) -> Callable[[File], object]:
    """Like :func:`begins`, for text in any letter case, in UTF-16, or after a byte order mark or empty lines."""
    pattern = re.compile(rb"[\s\xef\xbb\xbf\xfe\xff]*(?:" + signature + b")", re.DOTALL | re.IGNORECASE)
    return lambda file: pattern.match(file.head.replace(b"\0", b""))


@cache
def all_formats() -> tuple[Format, ...]:
    formats = importlib.import_module("nmf_core.readers.formats")
    names = [module.name for module in pkgutil.iter_modules(formats.__path__)]
    found = [importlib.import_module(f"{formats.__name__}.{name}").FORMAT for name in names]
    return tuple(sorted(found, key=lambda own: own.recognises is None))


def format_of(file: File) -> Format:
    return next(own for own in all_formats() if own.recognises is None or own.recognises(file))


def partner_names(name: str) -> list[str]:
    return [partner for own in all_formats() if own.partners for partner in own.partners(name.lower())]
