"""Turn paths, folders, uploads, zips and gzips into a flat list of files. Nothing is written to disk."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath
from typing import IO, Any

from nmf_core import limits
from nmf_core.errors import InputError
from nmf_core.readers.options import Ambiguous

SYSTEM = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|(thumbs\.db|desktop\.ini)$)", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    name: str
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        """The name, with its folders, less the suffix."""
        return self.name[: len(self.name) - len(self.suffix)]

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Name the file in any error. Decoders raise every kind of exception on damaged bytes."""
    try:
        yield
    except Ambiguous as error:
        raise Ambiguous(f"{name}: {error.args[0]}", error.option, error.choices) from None
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
    except Exception as error:
        cause = str(error)[:200] or type(error).__name__
        raise InputError(f"{name} is truncated, damaged or unreadable ({cause}). Save or copy it again.") from error


def gather(source: Any) -> tuple[list[str], list[File]]:
    """The names of what was given, and the files within. Only a list of paths keeps its own order."""
    items = list(source) if isinstance(source, Iterable) and not _is_file(source) else [source]
    if not items or not all(map(_is_file, items)):
        raise InputError("Give a file, a folder, a zip, or a list of paths or of uploaded files.")
    if all(hasattr(item, "getvalue") for item in items):
        items.sort(key=lambda item: natural(_name(item)))
    files: list[File] = []
    total = 0
    folders, shared = _folders(items), _shared_by_uploads(items)
    for item, folder in zip(items, folders, strict=True):
        for packed in _listed(item, alone=len(items) == 1):
            with naming(folder + packed.name):
                for file in _unpacked(packed, total):
                    files.append(replace(file, name=folder + file.name.removeprefix(shared)))
                    total += file.size
                    limits.check_files(len(files))
                    limits.check_bytes(total, "The files")
    return [folder + _name(item) for item, folder in zip(items, folders, strict=True)], files


def natural(name: str) -> list[Any]:
    """A sort key that puts 2.png before 10.png."""
    parts = re.split(r"(\d{1,99})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def open_zip(file: File) -> zipfile.ZipFile:
    """The archive, if it is within the limits. Its members never yield more than they declare."""
    archive = zipfile.ZipFile(io.BytesIO(file.read()))
    limits.check_files(len(archive.infolist()))
    limits.check_bytes(sum(member.file_size for member in archive.infolist()), "The archive")
    # zipfile inflates bzip2 and LZMA without a bound on each read.
    if any(m.flag_bits & 1 or m.compress_type > zipfile.ZIP_DEFLATED for m in archive.infolist()):
        raise InputError("The archive has a password or an unusual compression. Unpack it first.")
    return archive


def _is_file(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) or hasattr(item, "getvalue")


def _name(item: Any) -> str:
    if hasattr(item, "getvalue"):
        return str(getattr(item, "name", "data")).replace("\\", "/")
    return os.path.basename(os.path.abspath(item))


def _shared_by_uploads(items: list[Any]) -> str:
    """The folder that all uploads are in. Samples are named without it, as they are when read from the disk."""
    if not all(hasattr(item, "getvalue") for item in items):
        return ""
    return _shared_folders([_name(item).split("/")[:-1] for item in items])[0]


def _shared_folders(paths: list[Any]) -> tuple[str, int]:
    """The folders that these lists of folders all begin with, as "a/b/", and their number."""
    shared = [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))]
    return "".join(f"{part}/" for part in shared), len(shared)


def _folders(items: list[Any]) -> list[str]:
    """The way to each path from the parent that all share, such as "day1/"."""
    if any(hasattr(item, "getvalue") for item in items):
        return [""] * len(items)
    parents = [Path(os.path.abspath(os.path.expanduser(item))).parent.parts for item in items]
    shared = _shared_folders(parents)[1]
    return ["".join(f"{part}/" for part in parent[shared:]) for parent in parents]


def _listed(item: Any, alone: bool) -> list[File]:
    name = _name(item)
    with naming(name):
        if hasattr(item, "getvalue"):
            content = item.getvalue()
            content = content.encode() if isinstance(content, str) else content
            upload = File(name, len(content), partial(io.BytesIO, content))
            return [upload] if alone or not SYSTEM.search(name) else []
        path = Path(item).expanduser()
        if path.is_dir():
            inside = list(islice(filter(Path.is_file, path.rglob("*")), limits.MAX_FILES + 1))
            limits.check_files(len(inside))
            return _tidy(_on_disk(file, path if alone else path.parent) for file in inside)
        if not path.is_file():
            raise InputError(f"There is no file or folder at {path}. Check the path.")
        return [_on_disk(file, path.parent) for file in [path, *(_envi_partners(path) if alone else [])]]


def _envi_partners(path: Path) -> list[Path]:
    """The other half of a header and binary pair, which share their name."""
    from nmf_core.readers.formats.envi import BINARY_SUFFIXES

    if path.suffix.lower() == ".hdr":
        names = {(path.stem + suffix).lower() for suffix in BINARY_SUFFIXES}
    elif path.suffix.lower() in BINARY_SUFFIXES:
        names = {f"{stem}.hdr".lower() for stem in (path.stem, path.name)}
    else:
        return []
    return [other for other in path.parent.iterdir() if other.name.lower() in names and other.is_file()]


def _on_disk(path: Path, root: Path) -> File:
    return File(path.relative_to(root).as_posix(), path.stat().st_size, lambda: path.open("rb"))


def _tidy(files: Iterable[File]) -> list[File]:
    return sorted((f for f in files if not SYSTEM.search(f.name)), key=lambda file: natural(file.name))


def _unpacked(file: File, used: int, zipped: bool = False) -> Iterator[File]:
    limits.check_bytes(used + file.size, "The files")
    if file.suffix == ".zip":
        if zipped:
            raise InputError(f"It holds another archive, {file.name}. Unpack the outer one first.")
        archive = open_zip(file)
        for member in _tidy(
            File(member.filename.replace("\\", "/"), member.file_size, partial(archive.open, member))
            for member in archive.infolist()
            if not member.is_dir()
        ):
            for inner in _unpacked(member, used, zipped=True):
                used += inner.size
                yield inner
    elif file.suffix == ".gz":
        packed, size = file.read(), 0
        with gzip.open(io.BytesIO(packed)) as stream:  # The size that gzip declares is modulo 4 GB.
            while chunk := stream.read(1 << 22):
                size += len(chunk)
                limits.check_bytes(used + size, "The files")
        yield File(file.stem, size, lambda: io.BufferedReader(gzip.GzipFile(fileobj=io.BytesIO(packed))))
    else:
        yield file
