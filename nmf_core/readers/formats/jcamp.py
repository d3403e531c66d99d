"""JCAMP-DX, after McDonald and Wilks (1988), Applied Spectroscopy 42, 151, with the checks that it builds in."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, text_begins
from nmf_core.readers.spectra import pick, spectra

AXES = {"1/CM": ("Wavenumber", "cm-1"), "NANOMETERS": ("Wavelength", "nm"), "NM": ("Wavelength", "nm")}
AXES |= {"MICROMETERS": ("Wavelength", "µm"), "M/Z": ("Mass", "m/z")}
_DIGITS = r"(?:\d+\.?\d*|\.\d+)"
_PLAIN = re.compile(rf"[-+]?{_DIGITS}(?:[eE][-+]?\d+)?|\?")
_PACKED = re.compile(rf"[-+]?{_DIGITS}(?:[eE][-+]\d\d(?![\d.]))?|[@%A-Za-s]\d*\.?\d*|\?")
# A letter stands for the sign and first digit of a value, of a difference from the last value, or of a repeat count.
_VALUES = dict(zip("ihgfedcba@ABCDEFGHI", map(str, range(-9, 10)), strict=True))
_DIFFERENCES = dict(zip("rqponmlkj%JKLMNOPQR", map(str, range(-9, 10)), strict=True))
_REPEATS = dict(zip("STUVWXYZs", map(str, range(1, 10)), strict=True))
Block = dict[str, str]
_begins = text_begins(rb"(\$\$[^\n]*\s*)*##\s*(TITLE|JCAMP)")


@dataclass(frozen=True)
class _Line:
    x: str  # the position of its first value, as written
    values: list[float]
    ends_in_difference: bool  # then the next line repeats its last value, as a check


def _recognises(file: File) -> bool:
    """RRUFF's tables have a header in the same style."""
    return bool(
        _begins(file) and re.search(rb"(?i)##\s*(JCAMP|XYDATA|XYPOINTS)", file.read(1 << 16).replace(b"\0", b""))
    )


def _read(file: File, options: Options) -> list[Dataset]:
    with file.open_text() as stream:
        blocks = _blocks(re.sub(r"\$\$.*", "", stream.read().lstrip("\ufeff")))
    curves = [block for block in blocks if block.get("XYDATA") or block.get("XYPOINTS")]
    blocks = curves or [block for block in blocks if block.get("PEAKTABLE")]
    if not blocks:
        raise InputError("It has no XYDATA, XYPOINTS or PEAK TABLE (NTUPLES are not read). Export the spectra as text.")
    kinds: dict[str, list[Dataset]] = {}
    total = 0
    for block in blocks:
        part = _spectrum(block)
        limits.check_entries(10 * (total := total + part.matrix.size), "Expanding the spectra")
        kinds.setdefault(f"{part.value_name or 'Values'} along {part.axis_unit or 'an axis'}", []).append(part)
    return kinds[pick({kind: parts[0].name for kind, parts in kinds.items()}, options)]


def _blocks(text: str) -> list[Block]:
    closed: list[Block] = []
    nested: list[Block] = []
    for record in re.split(r"(?m)^[ \t]*##", text)[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label).upper()
        if label == "TITLE":
            nested.append({})
        if label == "END" and nested:
            closed.append(nested.pop())
        elif nested:
            nested[-1][label] = value.strip()
    if nested:
        raise InputError("It stops before its ##END=, so it is truncated. Save or copy it again.")
    return closed


def _number(block: Block, label: str, default: float | None = None) -> float:
    if block.get(label):
        return float(block[label].split()[0].replace(",", "."))
    if default is None:
        raise InputError(f"A block lacks ##{label}. Export it again.")
    return default


def _spectrum(block: Block) -> Dataset:
    form, _, body = (block.get("XYDATA") or block.get("XYPOINTS") or block["PEAKTABLE"]).partition("\n")
    if "++" in form:
        x, y = _along_lines(block, body)
    else:
        width = len(re.sub("[^A-Z]", "", form.upper().partition(".")[0])) or 2  # (XYW..XYW) adds each peak's width
        x, y = np.array(list(map(_value, _PLAIN.findall(body)))).reshape(-1, width).T[:2]
        x = x * _number(block, "XFACTOR", 1)
        _check_count(block, len(y))
    unit = block.get("XUNITS", "")
    name, unit = AXES.get(unit.upper(), ("", unit))
    values, value_name = y[None] * _number(block, "YFACTOR", 1), block.get("YUNITS", "").capitalize()
    part = spectra(values, "", block["TITLE"], axis=x, axis_name=name, axis_unit=unit, value_name=value_name)
    part.source["may list peaks"] = "PEAKTABLE" in block
    return part


def _value(token: str) -> float:
    return math.nan if token == "?" else float(token)


def _check_count(block: Block, count: int) -> None:
    if count != _number(block, "NPOINTS", count):
        raise InputError(f"A block holds {count} points but declares {block['NPOINTS']}. Export it again.")


def _along_lines(block: Block, body: str) -> tuple[Array, Array]:
    """The axis and values of (X++(Y..Y)), in which each line gives one position and then values at equal steps."""
    repeats = re.findall(r"([S-Zs])(\d{0,30})", body)
    limits.check_entries(
        10 * sum(int(_REPEATS[letter] + digits) for letter, digits in repeats), "Expanding the spectra"
    )
    if stray := re.search(r"[^-+\d.,;\s@%?A-Za-s]", body):
        raise Damaged(f"its data hold a “{stray[0]}”")
    tokens = _PACKED if re.search(r"[@%A-DF-Za-df-s]", body) else _PLAIN
    lines = [_line(own) for own in map(tokens.findall, body.splitlines()) if len(own) > 1]
    has_checks = sum(len(line.values) for line in lines) != _number(block, "NPOINTS", -1)  # some programs write none
    values: list[float] = []
    starts, is_checked = [], False
    for line in lines:
        # Some programs end with a line that holds only a zero in place of the last check.
        is_end_mark = line is lines[-1] and line.values == [0]
        if is_checked and not is_end_mark and not math.isclose(line.values[0], values[-1], rel_tol=1e-9, abs_tol=1e-9):
            raise Damaged(f"the line at {line.x} fails its check value")
        starts.append(len(values) - is_checked)
        values += line.values[is_checked:]
        is_checked = line.ends_in_difference and has_checks
    _check_count(block, len(values))
    return _axis(block, lines, np.array(starts), len(values)), np.array(values)


def _line(tokens: list[str]) -> _Line:
    values: list[float] = []
    difference: float | None = None  # the last token's, if it was one
    for token in tokens[1:]:
        letter, rest = token[0], token[1:]
        if letter in _REPEATS:
            last = values[-1]
            values += [last + (difference or 0) * times for times in range(1, int(_REPEATS[letter] + rest))]
        elif letter in _DIFFERENCES:
            difference = float(_DIFFERENCES[letter] + rest)
            values.append(values[-1] + difference)
        else:
            difference = None
            values.append(_value(_VALUES.get(letter, letter) + rest))
    return _Line(tokens[0], values, difference is not None)


def _axis(block: Block, lines: list[_Line], starts: Array, count: int) -> Array:
    """Equal steps from FIRSTX to LASTX, with which each line's own position must agree."""
    axis, factor = np.linspace(_number(block, "FIRSTX"), _number(block, "LASTX"), count), _number(block, "XFACTOR", 1)
    written = np.array([float(line.x) for line in lines])
    factor = min((factor, 1), key=lambda own: np.abs(written * own - axis[starts]).max())  # not all programs apply it
    rounding = abs(factor) * 10.0 ** min(int(Decimal(line.x).as_tuple().exponent) for line in lines)
    step, errors = np.ptp(axis) / max(count - 1, 1), np.abs(written * factor - axis[starts])
    if len(lines) == count and errors.max() > rounding + step / 20:
        return written * factor  # each value has a position of its own
    # Programs differ by one step in whether a line's position is that of its check value or of the next.
    for index in np.flatnonzero(errors > rounding + 1.5 * step + 1e-4 * np.ptp(axis))[:1]:
        raise Damaged(f"the line at {lines[index].x} should be at {axis[starts[index]] / factor:g}")
    return axis


FORMAT = Format("JCAMP-DX", (".jdx", ".dx", ".jcm"), _recognises, _read)
