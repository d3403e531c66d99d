"""XAS Data Interchange: an X-ray absorption spectrum, beside the detector readings that it comes from."""

import re

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, text_begins
from nmf_core.readers.spectra import pick, spectra

_ABSORPTION = re.compile(r"(mu|norm)(trans|fluor)|mu|chi")


def _read(file: File, options: Options) -> list[Dataset]:
    with file.open_text() as stream:
        text = stream.read().lstrip("\ufeff")
    limits.check_entries(len(text) // 4, "The table")  # A number takes more than four characters.
    declared = re.findall(r"(?im)^#\s*Column\.(\d+)\s*:[ \t]*(\S+)[ \t]*([^\s|]*)", text)
    if not re.search(r"(?m)^[ \t]*[^#\s]", text):
        raise Damaged("it has no rows of numbers")
    table = np.loadtxt(text.splitlines(), ndmin=2)
    titles = {int(number) - 1: (name, unit) for number, name, unit in declared}
    if 0 not in titles or max(titles) >= table.shape[1]:
        raise Damaged("its header and its columns disagree")
    columns = {titles.get(i, (f"column {i + 1}",))[0].lower(): table[:, i] for i in range(1, table.shape[1])}
    columns = _absorption(columns) | columns
    results = list(filter(_ABSORPTION.fullmatch, columns))
    chosen = pick(dict.fromkeys([*results, *columns], ""), options, results[0] if len(results) == 1 else None)
    name, unit = titles[0]
    layout = f"from {chosen}"
    return [
        spectra(
            columns[chosen][None],
            layout,
            axis=table[:, 0],
            axis_name=name.capitalize(),
            axis_unit=unit,
            value_name=chosen,
        )
    ]


def _absorption(columns: dict[str, Array]) -> dict[str, Array]:
    """From the beam's intensity before the sample, behind it, and as fluorescence, if the file has only those."""
    if "i0" not in columns or any(map(_ABSORPTION.fullmatch, columns)):
        return {}
    computed = {"mutrans": np.log(columns["i0"] / columns["itrans"])} if "itrans" in columns else {}
    return computed | ({"mufluor": columns["ifluor"] / columns["i0"]} if "ifluor" in columns else {})


FORMAT = Format("XDI", (".xdi",), text_begins(rb"#\s*XDI/"), _read)
