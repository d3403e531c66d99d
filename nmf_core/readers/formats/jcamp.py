"""JCAMP-DX: every block of a file that holds a spectrum."""

import re
import warnings

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File
from nmf_core.readers.formats.text import open_text
from nmf_core.readers.options import Options
from nmf_core.readers.spectra import spectra

AXES = {"1/CM": ("Wavenumber", "cm-1"), "NANOMETERS": ("Wavelength", "nm"), "NM": ("Wavelength", "nm")}
AXES |= {"MICROMETERS": ("Wavelength", "µm")}
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def read_jcamp(file: File, options: Options) -> list[Dataset]:
    with open_text(file) as stream:
        text = re.sub(r"\$\$.*", "", stream.read().lstrip("\ufeff"))
    # A letter from S on repeats the last value, any number of times.
    tables = "".join(re.findall(r"(?i)\(X\+\+\(.\.\..\)\)([^#]*)", text))
    repeats = re.findall(r"([S-Zs])(\d{0,30})", tables)
    expanded = sum(int(f"{'STUVWXYZs'.index(letter) + 1}{digits}") for letter, digits in repeats)
    limits.check_entries(10 * expanded, "Expanding the spectra")
    parts: list[Dataset] = []
    blocks: list[dict[str, str]] = []
    for record in re.split(r"(?m)^[ \t]*##", text)[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if label == "TITLE":
            blocks.append({})
        if label == "END" and blocks:
            parts += _spectrum(blocks.pop())
        elif blocks:
            blocks[-1][label] = value.strip()
    if blocks:
        raise InputError("It stops before its ##END=, so it is truncated. Save or copy it again.")
    if not parts:
        raise InputError("It has no XYDATA or XYPOINTS (NTUPLES are not read). Export the spectra as text.")
    return parts


def _spectrum(block: dict[str, str]) -> list[Dataset]:
    def number(label: str, default: str = "") -> float:
        if not block.get(label, default):
            raise InputError(f"A block lacks ##{label}. Export it again.")
        return float(block.get(label, default).replace(",", "."))

    table = block.get("XYDATA") or block.get("XYPOINTS")
    if not table:
        return []
    form, _, body = table.partition("\n")
    if "++" in form:
        y = _expanded(form, body)
        x = np.linspace(number("FIRSTX"), number("LASTX"), len(y))
    else:
        x, y = np.array(re.findall(NUMBER, body), dtype=float).reshape(-1, 2).T
        x = x * number("XFACTOR", "1")
    if len(y) != number("NPOINTS", str(len(y))):
        raise InputError(f"A block holds {len(y)} points but declares {block['NPOINTS']}. Export it again.")
    unit = block.get("XUNITS", "")
    name, unit = AXES.get(unit.upper(), ("", unit))
    values, value_name = y[None] * number("YFACTOR", "1"), block.get("YUNITS", "").capitalize()
    return [spectra(values, "", block["TITLE"], axis=x, axis_name=name, axis_unit=unit, value_name=value_name)]


def _expanded(form: str, body: str) -> Array:
    from nmrglue.fileio.jcampdx import getdataarray

    with warnings.catch_warnings(action="ignore"):
        values = getdataarray({"XYDATA": [f"{form}\n{body.strip()}"]})
    if values is None:
        raise ValueError("its XYDATA cannot be decoded")
    return np.asarray(values)
