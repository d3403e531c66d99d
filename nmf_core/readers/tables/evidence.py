"""What names and numbers tell about a table: which line is an axis, and which way the samples lie."""

import re
import unicodedata

import numpy as np

from nmf_core.dataset import Array
from nmf_core.readers.options import ask_orientation

UNIT = (
    r"(rel\. ?)?((?-i:nm|NM|Nm)|[µμu](?-i:m)|cm\^?[-−⁻]?[1¹]|1/cm|[km]?ev|ppm|[kmgt]?hz|m/z"
    r"|nanomet\w+|micro(met|n)\w*)"
)
SPECTRAL = re.compile(
    r"wave|wellen|longueur|onda|shift|raman|lambda|λ|energy|freq|2.?(theta|θ)|x.?axis|波长|波長|波数"
    r"|^(wl|wn|wvl|wav|mz|mass|axis)s?(?![a-z])|^\W*" + UNIT + r"\W*$",
    re.IGNORECASE,
)
CHANNEL = re.compile(r"pixel|channel|band|^x$", re.IGNORECASE)
SAMPLE = re.compile(
    r"(?<![a-z])(time|zeit|samples?|names?|id|index|no|scan|frame|temp\w*|conc\w*|ph|date|hours?|t)(?![a-z])",
    re.IGNORECASE,
)
IDENTIFIER = re.compile(
    r"(sample|site|station|specimen|subject|patient|run|batch)s?[\s_.-]*(id|no|nr|number|name|code|#)?\.?$"
    r"|(.*[\s_.])?id\b|code$",
    re.IGNORECASE,
)
SUMMARY = re.compile(
    r"(grand )?total|sum|mean|average|avg|median|std?|sd|(std?|standard)[\s._]*dev(iation|\.)?", re.IGNORECASE
)
SERIES = re.compile(
    r"(?<![a-z])(time(stamp)?|zeit|temps|tiempo|years?|yr|jahr|months?|weeks?|days?|date(time)?|age|hours?"
    r"|minutes?|seconds?|elapsed|retention|depth|tiefe|distance|temp(eratur\w*)?|pressure)(?![a-z])|^(t|rt|z)$",
    re.IGNORECASE,
)
_SERIES_UNITS = {
    "Time": re.compile(r"[munµμfp]?s|(?i:secs?|seconds?|mins?|minutes?|hrs?|hours?|days?)|h"),
    "Temperature": re.compile(r"(°|º|deg ?)[CF]?|C|K"),
    "Distance": re.compile(r"[cmµμu]m|m"),
}


def series_name(unit: str) -> str:
    """What a unit such as "min" measures along a series; empty for any other."""
    return next((name for name, pattern in _SERIES_UNITS.items() if pattern.fullmatch(unit)), "")


def split_unit(title: str) -> tuple[str, str]:
    """ "Wavelength (nm)" as ("Wavelength", "nm")."""
    title = re.sub("[（）［］]", lambda bracket: unicodedata.normalize("NFKC", bracket[0]), title).strip()
    bracketed = re.fullmatch(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]", title)
    match = bracketed or re.fullmatch(rf"(?:(.*?)[\s_/,;]+)??({UNIT})\.?", title, re.IGNORECASE)
    return (match[1] or "", match[2]) if match else (title, "")


def positions_in(names: list[str]) -> Array:
    """The number in each name that is one, bare or dressed as in "400 nm" and "X400"; otherwise NaN."""
    pattern = re.compile(r"(\D*?)(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(\s*\(?(?:cm-1|1/cm)\)?|\D*)")
    matches = [pattern.fullmatch(name) for name in names]
    dress = [match and (match[1], match[3]) for match in matches]
    usual = dress[len(dress) * 2 // 3] or dress[-1]
    return np.array(
        [float(m[2].replace(",", ".")) if m and d == usual else np.nan for m, d in zip(matches, dress, strict=True)]
    )


def ordered(values: Array) -> bool:
    """Whether the finite values run one way, but for the few steps back where detectors overlap."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return False
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    return bool(np.mean(steps > 0) >= 0.95 and -steps[steps < 0].sum() < 0.25 * steps.sum())


def sweeps(values: Array) -> bool:
    """Whether these are ranges of an axis, joined: they go in equal steps, or one way between jumps back."""
    steps = np.diff(values)
    if len(steps) < 7 or not np.isfinite(steps).all() or np.mean(steps == 0) > 0.1:
        return False
    usual = np.median(steps)
    back = steps[steps * usual < 0] / -usual
    jumps = 0 < len(back) <= len(steps) / 5 and back.min() > 2.5
    return bool(jumps or np.isclose(steps[1:], steps[:-1], rtol=1e-3, atol=0).mean() >= 0.75)


def counts(values: Array) -> bool:
    """Whether these are 0, 1, 2… or 1, 2, 3…"""
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def leads(lines: Array) -> bool:
    """Whether the first of these lines is an axis, and not data like the lines after it."""
    first, others = lines[0], lines[1:3]
    if len(first) < 3 or not len(others) or np.isfinite(first).mean() < 0.7 or not ordered(first):
        return False
    gap = _typical(first - others[0])
    if len(others) == 1 or (len(first) > 3 and gap > 10 * _typical(others[0] - others[1]) > 0):
        return True
    apart = len(first) >= 8 and not ordered(others[0]) and gap > 0.2 * _typical(first - np.nanmean(first))
    return apart or (_even(first) and not _even(others[0]))


def smooth_way(matrix: Array) -> str | None:
    """ "rows" or "columns" if those are smooth curves, and follow each other in no order."""
    down, along = roughness(matrix.T), roughness(matrix)
    if max(down, along) < 0.3 or min(down, along) > max(down, along) / 4:
        return None
    way, length = ("rows", matrix.shape[1]) if along < down else ("columns", len(matrix))
    return way if length >= 8 else None


def rough(lines: Array) -> bool:
    """Whether the values along these lines are in no order."""
    return roughness(lines) > 0.5


def guess_orientation(matrix: Array) -> tuple[str, list[str]]:
    """Where one sample lies in a bare matrix, and notes on why."""
    if 1 in matrix.shape:
        return "rows" if len(matrix) == 1 else "columns", []
    ways, smooth = {"rows": matrix, "columns": matrix.T}, smooth_way(matrix)
    equal = [way for way, lines in ways.items() if _equal_sums(lines)]
    if len(equal) == 1 and not smooth:
        return equal[0], [f"The {equal[0]} all have the same sum, so they were taken as the samples."]
    for (way, lines), across in zip(ways.items(), ("columns", "rows"), strict=True):
        if period(lines):  # Each line is a picture: a sample's, or a channel's if the lines follow on smoothly.
            return across if smooth != way and roughness(lines.T) < 0.1 else way, []
    if smooth:
        return smooth, []
    if len(matrix) >= 8 and roughness(matrix.T) < min(roughness(matrix) / 4, 0.1):
        raise ask_orientation("the table has no axis and is smooth both ways")
    return "rows", ["Nothing shows which way the samples lie, so they were taken as the rows."]


def _typical(differences: Array) -> float:
    finite = np.abs(differences[np.isfinite(differences)])
    return float(finite.mean()) if finite.size else 0.0


def _even(values: Array) -> bool:
    return ordered(values) and _typical(np.diff(values, 2)) < 0.002 * _typical(np.diff(values))


def _some(lines: Array) -> Array:
    """Up to 200 of the lines, centred and on a scale near 1."""
    lines = lines[:: 1 + len(lines) // 200, :100_000]
    known = np.isfinite(lines)
    means = np.where(known, lines, 0).sum(axis=1) / known.sum(axis=1).clip(1)
    centred = np.where(known, lines - means[:, None], np.nan)
    return centred / (_typical(centred) or 1)


def _change(lines: Array, lag: int) -> float:
    return _typical((lines[:, lag:] - lines[:, :-lag]) ** 2)


def roughness(lines: Array) -> float:
    """Near 0 for smooth lines and near 1 for values in no order (von Neumann's ratio, halved)."""
    lines = _some(lines)
    variance = _typical(lines**2)
    return _change(lines, 1) / (2 * variance) if variance else 1.0


def _equal_sums(lines: Array) -> bool:
    sums = lines.sum(axis=1)
    return len(sums) > 3 and bool(np.ptp(sums) < 1e-6 * abs(sums[0]))


def period(lines: Array) -> int | None:
    """The side of the images that these lines were flattened from: a pixel resembles the one a side away."""
    length = lines.shape[1]
    sides = [s for s in range(6, min(length // 6, 2000) + 1) if length % s == 0 and length <= 4 * s**2 <= 16 * length]
    lines = _some(lines) if sides else lines
    for side in sorted(sides, key=lambda side: _change(lines, side))[:1]:
        neighbours = max(0.8 * _change(lines, 1), _change(lines, side))
        if neighbours < 0.5 * min(_change(lines, side - 3), _change(lines, side + 3)):
            return side
    return None
