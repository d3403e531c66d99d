"""One file to read, wherever its bytes are, and how a failure to read it is reported."""

import io
import re
import shutil
import tempfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from nmf_core import limits
from nmf_core.errors import InputError
from nmf_core.readers.options import Ambiguous

# A header is too little text to tell more code pages apart. Numbers read alike in all of them.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


class Damaged(ValueError):
    """A file contradicts its own format. The message says how, as in "it stops short"."""


class NotData(InputError):
    """The file holds nothing that can be read. Beside files that do, it is passed over."""


@dataclass(frozen=True, eq=False)
class File:
    """
    Attributes:
        path: where it lies, if it is a plain file on disk.
        partner: the other file of a format that has two.
    """

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    partner: File | None = None

    @cached_property
    def suffix(self) -> str:
        """In lower case. Digits alone are none: they number OPUS files, and end names such as "0.25"."""
        found = re.search(r"(?<=[^/])\.(?!\d+$)[^./]+$", self.name)
        return found[0].lower() if found else ""

    @property
    def stem(self) -> str:
        """The name, with its folders, less the suffix."""
        return self.name[: len(self.name) - len(self.suffix)]

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which formats know their files."""
        return self.read(1024)

    @cached_property
    def detected(self) -> Any:
        """Its "encoding", which is None if it is not text, and its "mime_type"."""
        import chardet

        return chardet.detect(self.read(1 << 17).rstrip(b"\0"), include_encodings=ENCODINGS)

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def open_text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open(), self.detected["encoding"] or "utf-8", errors="replace")

    @contextmanager
    def on_disk(self, suffix: str = "") -> Iterator[Path]:
        """For a library that takes only a path, perhaps with a certain suffix. A copy is private and short-lived."""
        if self.path and suffix in ("", self.suffix):
            yield self.path
            return
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            with self.open() as source, open(path := Path(folder, f"data{suffix}"), "wb") as copy:
                shutil.copyfileobj(source, copy, 1 << 22)
            yield path


def open_zip(file: File) -> zipfile.ZipFile:
    """The archive, if it is within the limits. Its members never yield more than they declare."""
    archive = zipfile.ZipFile(io.BytesIO(file.read()))
    limits.check_files(len(archive.infolist()))
    limits.check_bytes(sum(member.file_size for member in archive.infolist()), "The archive")
    # zipfile inflates bzip2 and LZMA without a bound on each read.
    if any(m.flag_bits & 1 or m.compress_type > zipfile.ZIP_DEFLATED for m in archive.infolist()):
        raise InputError("The archive has a password or an unusual compression. Unpack it first.")
    return archive


def members(file: File) -> list[str]:
    """The names within a zip, which tell the formats that are one apart; none for any other file."""
    if not file.head.startswith(b"PK\3\4"):
        return []
    with zipfile.ZipFile(io.BytesIO(file.read())) as archive:
        return archive.namelist()


def decoded(name: bytes, legacy: str = "cp1252") -> str:
    """A name from a disk, an archive or a header, which is in UTF-8 or in the ``legacy`` code page."""
    import chardet

    encoding = chardet.detect(name, include_encodings=["utf-8", legacy])["encoding"]
    return unicodedata.normalize("NFC", name.decode(encoding or legacy, "replace"))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Name the file in any error. Libraries raise every kind of exception on damaged bytes, in programmers' words."""
    try:
        yield
    except Ambiguous as error:
        raise Ambiguous(f"{name}: {error.args[0]}", error.option, error.choices) from None
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{name} may not be opened. Check its permissions.") from error
    except Exception as error:
        cause = f" ({error})" if isinstance(error, Damaged) else ""
        raise InputError(f"{name} is truncated, damaged or unreadable{cause}. Save or copy it again.") from error
