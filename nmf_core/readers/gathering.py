"""Turn paths, folders, uploads, zips and gzips into a flat list of files."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from nmf_core import limits
from nmf_core.errors import InputError
from nmf_core.readers.file import File, decoded, naming, open_zip
from nmf_core.readers.registry import partner_names

SYSTEM = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|(thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_UTF8_NAME = 0x800  # a zip member's flag, which macOS does not set


def gather(source: Any) -> tuple[list[str], list[File]]:
    """The names of what was given, and the files within. Only a list of paths keeps its own order."""
    items = list(source) if isinstance(source, Iterable) and not _is_file(source) else [source]
    if not items or not all(map(_is_file, items)):
        raise InputError("Give a file, a folder, a zip, or a list of paths or of uploaded files.")
    if all(hasattr(item, "getvalue") for item in items):
        items = in_natural_order(items, _name)
    files: list[File] = []
    total = 0
    folders, shared = _folders(items), readable(_shared_by_uploads(items))
    for item, folder in zip(items, folders, strict=True):
        for packed in _listed(item, alone=len(items) == 1):
            with naming(readable(folder) + packed.name):
                for file in _unpacked(packed, total):
                    name = readable(folder) + file.name.removeprefix(shared)
                    files.append(file if name == file.name else replace(file, name=name))
                    total += file.size
                    limits.check_files(len(files))
                    limits.check_bytes(total, "The files")
    return [folder + _name(item) for item, folder in zip(items, folders, strict=True)], files


def in_natural_order[T](items: Iterable[T], name: Callable[[T], str]) -> list[T]:
    """With 2 before 10, and 0.25 before 0.5. Where 1.10 stands beside 1.2, the digits after a point only count."""
    items = list(items)
    names = [name(item).casefold() for item in items]
    fractions = set(re.findall("(?<=[0-9][.,])[0-9]+", " ".join(names)))
    is_counting = "10" in fractions and any(len(digits) == 1 for digits in fractions)
    number = re.compile("([0-9]{1,15})" if is_counting else "([0-9]{1,15}(?:[.,][0-9]{1,15})?)")

    def key(index: int) -> list[Any]:
        return [float(part.replace(",", ".")) if i % 2 else part for i, part in enumerate(number.split(names[index]))]

    return [items[index] for index in sorted(range(len(items)), key=key)]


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
    name = readable(_name(item))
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
        return [_on_disk(file, path.parent) for file in [path, *(_partners(path) if alone else [])]]


def _partners(path: Path) -> list[Path]:
    """The other half of a pair, such as a header and its binary file."""
    names = partner_names(path.name)
    return (
        [other for other in path.parent.iterdir() if other.name.lower() in names and other.is_file()] if names else []
    )


def _on_disk(path: Path, root: Path) -> File:
    name = readable("/".join(path.parts[len(root.parts) :]))
    return File(name, path.stat().st_size, lambda: path.open("rb"), path)


def readable(name: str) -> str:
    """A name that can be shown and saved, which one from a disk with another code page cannot."""
    return name if name.isascii() else decoded(name.encode(errors="surrogateescape"))


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> File:
    name = member.filename
    if not name.isascii():
        name = decoded(name.encode("utf-8" if member.flag_bits & _UTF8_NAME else "cp437"), legacy="cp437")
    return File(name.replace("\\", "/"), member.file_size, partial(archive.open, member))


def _tidy(files: Iterable[File]) -> list[File]:
    return in_natural_order((file for file in files if not SYSTEM.search(file.name)), lambda file: file.name)


def _unpacked(file: File, used: int, zipped: bool = False) -> Iterator[File]:
    limits.check_bytes(used + file.size, "The files")
    if file.suffix == ".zip" and file.head.startswith(b"PK"):
        if zipped:
            raise InputError(f"It holds another archive, {file.name}. Unpack the outer one first.")
        archive = open_zip(file)
        for member in _tidy(_member(archive, member) for member in archive.infolist() if not member.is_dir()):
            for inner in _unpacked(member, used, zipped=True):
                used += inner.size
                yield inner
    elif file.head.startswith(b"\x1f\x8b\x08"):
        packed, size = file.read(), 0
        with gzip.open(io.BytesIO(packed)) as stream:  # The size that gzip declares is modulo 4 GB.
            while chunk := stream.read(1 << 22):
                size += len(chunk)
                limits.check_bytes(used + size, "The files")
        name = file.stem if file.suffix == ".gz" else file.name
        yield File(name, size, lambda: io.BufferedReader(gzip.GzipFile(fileobj=io.BytesIO(packed))))
    else:
        yield file
