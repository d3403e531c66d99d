"""HyperSpy's hspy, which is HDF5, through RosettaSciIO."""

import math
from typing import Any

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format
from nmf_core.readers.signals import from_signals, plugin


def _recognises(file: File) -> bool:
    if not file.head.startswith(b"\x89HDF"):
        return False
    import h5py

    with file.open() as stream, h5py.File(stream) as root:
        return root.attrs.get("file_format") in ("HyperSpy", b"HyperSpy")


def _read(file: File, options: Options) -> list[Dataset]:
    reader = plugin("hspy")
    with file.on_disk() as path:
        _check(path)
        return from_signals(reader.file_reader(path), options)


def _check(path: Any) -> None:
    """The library loads every array, and follows links into other files."""
    import h5py

    with h5py.File(path) as root:
        links: list[int] = []
        root.id.links.visit(lambda _, link: links.append(link.type), info=True)
        if set(links) - {h5py.h5l.TYPE_HARD}:
            raise Damaged("it refers to other files")
        kinds: dict[bytes, int] = {}
        h5py.h5o.visit(root.id, lambda name, item: kinds.update({name: item.type}), info=True)
        arrays = [root[name] for name, kind in kinds.items() if kind == h5py.h5o.TYPE_DATASET]
        for array in arrays:
            if array.external or array.is_virtual:
                raise Damaged("it refers to other files")
            limits.check_entries(max(array.size or 0, math.prod(array.chunks or ())), "The data")
        limits.check_bytes(sum(array.nbytes for array in arrays if array.size), "The data")


FORMAT = Format("HyperSpy", (".hspy",), _recognises, _read)
