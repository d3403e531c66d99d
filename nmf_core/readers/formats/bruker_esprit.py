"""Bruker Esprit's bcf maps, through RosettaSciIO. Its decoder checks no bounds, so it is kept apart."""

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.readers.file import File
from nmf_core.readers.isolation import isolated
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, begins
from nmf_core.readers.signals import Signal, from_signals, plugin


def _read(file: File, options: Options) -> list[Dataset]:
    plugin("bruker")
    with file.on_disk(".bcf") as path:
        return from_signals(isolated(_decode, file.size, str(path.resolve())), options)


def _decode(path: str) -> list[Signal]:
    signals = plugin("bruker").file_reader(path, lazy=True, select_type="spectrum_image", index="all")
    limits.check_entries(sum(own["data"].size for own in signals), "The map", "Crop or bin it in Esprit first.")
    return [own | {"data": own["data"].compute(scheduler="synchronous"), "mapping": None} for own in signals]


FORMAT = Format("Bruker bcf", (".bcf",), begins(b"AAMVHFSS"), _read)
