"""Gatan DigitalMicrograph's dm3 and dm4, through RosettaSciIO."""

from nmf_core.dataset import Dataset
from nmf_core.readers.file import File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, begins
from nmf_core.readers.signals import from_signals, plugin


def _read(file: File, options: Options) -> list[Dataset]:
    reader = plugin("digitalmicrograph")
    with file.on_disk() as path:
        return from_signals(reader.file_reader(str(path)), options)


# The version, the length, the byte order, and two flags of the first group of tags.
FORMAT = Format(
    "DigitalMicrograph", (".dm3", ".dm4"), begins(rb"\0\0\0(\x03.{4}|\x04.{8})\0\0\0[\0\x01][\0\x01]{2}"), _read
)
