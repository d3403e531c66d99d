"""Horiba LabSpec's XML, through RosettaSciIO."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from nmf_core.dataset import Dataset, with_unit
from nmf_core.readers.file import File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, text_begins
from nmf_core.readers.signals import from_signals, plugin

_NAME, _POSITIONS = "0x6D707974", "0x7D6CD4DB"  # what an axis calls these


@contextmanager
def _without_advice() -> Iterator[None]:
    """The library advises installing a plug-in of HyperSpy's, which is of no use here."""

    def is_other(record: logging.LogRecord) -> bool:
        return "lumispy" not in record.getMessage()

    (logger := logging.getLogger("rsciio.jobinyvon._api")).addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)


def _read(file: File, options: Options) -> list[Dataset]:
    # Its steps are taken one by one, since the last, which sorts the settings, fails where there is no filter or hole.
    with file.open() as stream, _without_advice():
        found = plugin("jobinyvon._api").JobinYvonXMLReader(stream, use_uniform_signal_axis=False)
        found.parse_file()
    found.get_original_metadata()
    found.get_axes()
    found.get_data()
    # It keeps only the first step of a series or a map, whose steps may be uneven.
    for entry in found._axis_root:
        own = {node.get("ID"): node.text for node in entry}
        for axis in found.axes:
            if axis["navigate"] and axis["name"] == own.get(_NAME):
                axis["axis"] = np.array(own[_POSITIONS].split(), float)
    unit = found.original_metadata["experimental_setup"].get("signal units", "")
    about = {"Signal": {"quantity": with_unit("Intensity", unit)}}
    return from_signals([{"data": found.data, "axes": found.axes, "metadata": about}], options)


FORMAT = Format("Horiba XML", (), text_begins(rb"(<\?xml[^>]*>\s*)?<LSX_Data"), _read)
