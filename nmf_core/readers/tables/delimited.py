"""Delimited text: find the separator and the decimal mark, and stream the cells."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.file import File
from nmf_core.readers.options import DECIMALS, Ambiguous
from nmf_core.readers.tables.cells import COMMA, POINT, Cells, decimal_mark, parse
from nmf_core.readers.tables.finding import NoTable

BATCH = 1 << 20  # characters
LONGEST_LINE = 1 << 26
SHIELD = "\x1f"  # stands for a separator inside quotes while lines are split


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any white space
    decimal: str | None  # None if no number shows it


def dialect_of(file: File, decimal: str | None) -> Dialect:
    with file.open_text() as stream:
        lines = [line[:1000] for line in _batch(stream, BATCH).split("\n") if line.strip()]
    if not lines:
        raise NoTable("The file holds only empty lines. Save or copy it again.")
    return Dialect(*_dialect(lines[:: 1 + sum(map(len, lines)) // 20_000], decimal))


def read_cells(file: File, dialect: Dialect) -> Cells:
    def batches() -> Iterator[str]:
        with file.open_text() as stream:
            yield from iter(partial(_batch, stream, BATCH), "")

    return parse(batches, partial(_split, separator=dialect.separator), dialect.decimal)


def _batch(stream: io.TextIOWrapper, size: int) -> str:
    text, rest = stream.read(size), stream.readline(LONGEST_LINE)
    if len(rest) == LONGEST_LINE:
        raise InputError(f"A line is over {LONGEST_LINE:,} characters long. Save the data as .npy instead.")
    text = (text + rest).lstrip("\ufeff").rstrip("\x1a\0")
    return text if text.isascii() else re.sub("[０-９．－]+", lambda wide: normalize("NFKC", wide[0]), text)


def _split(text: str, separator: str) -> tuple[Any, Array]:
    import pyarrow as pa
    import pyarrow.compute as pc

    text = _unquote(text, separator)
    raw = (text if text.endswith("\n") else text + "\n").encode()
    ends = np.r_[0, 1 + np.flatnonzero(np.frombuffer(raw, np.uint8) == ord("\n"))].astype(np.int32)
    lines = pc.ascii_rtrim(pa.StringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(raw)), "\n")
    if separator == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        rows = pc.split_pattern(lines, separator)
    cells = rows.values
    if SHIELD in text:
        cells = pc.replace_substring(cells, SHIELD, separator)
    if " " in text:
        cells = pc.ascii_trim_whitespace(cells)
    return cells, np.diff(rows.offsets.to_numpy())


def _unquote(text: str, separator: str) -> str:
    """Take the quotes off whole cells. A quote elsewhere, as in 5" lens, is an ordinary character."""
    if '"' not in text:
        return text
    edge = re.escape(separator) + "\n"
    return re.sub(
        f'"(?<![^ {edge}]")((?:[^"]|""){{0,500}})"(?= *(?:[{edge}]|$))',
        lambda match: match[1].replace('""', '"').replace("\n", " ").replace(separator, SHIELD),
        text,
    )


def _dialect(lines: list[str], decimal: str | None) -> tuple[str, str | None]:
    """The separator that leaves most digits in well-formed numbers, and the decimal mark among those."""
    separators = ["\t", ";", "|", ",", " "]
    if sum("\t" in line.strip() for line in lines) > len(lines) / 2:
        separators.remove(" ")  # Spaces are then part of names.
    if all(COMMA.match(line.strip()) for line in lines[1:]) and any("," in line for line in lines[1:]):
        # One column with decimal commas, or two of whole numbers, of which the first is then an axis.
        wholes = [line.partition(",")[0] for line in lines[1:]]
        if decimal is None and len(set(wholes)) < len(wholes) and not re.search(r"\D,\D", lines[0]):
            raise Ambiguous("The commas could mark decimals or part two columns.", "decimal", DECIMALS)
        if decimal == ",":
            return "\t", decimal
    scores, numbers = dict.fromkeys(separators, 0.0), {}
    for separator in separators:
        rows = [_numbers_in(line, separator) for line in lines]
        several = [(row, share) for row, share in rows if len(row) > 1]
        scores[separator] = sum(share * sum(map(str.isdigit, "".join(row))) for row, share in several)
        numbers[separator] = [number for row, _ in several or rows for number in row]
    best = max(separators, key=lambda separator: (scores[separator], len(numbers[separator])))
    return best, decimal or decimal_mark(numbers[best], doubt_points=best == ";")


def _numbers_in(line: str, separator: str) -> tuple[list[str], float]:
    """The cells of a line that are numbers, and their share of its cells."""
    parts = _unquote(line, separator).split(None if separator == " " else separator)
    cells = [cell.replace(SHIELD, separator).strip() for cell in parts if cell.strip()]
    # Between other separators, a comma is part of a number only if some separator is there to see.
    patterns = (POINT, COMMA) if len(parts) > 1 or "," not in line or '"' in line else ()
    numbers = [cell for cell in cells if any(pattern.match(cell) for pattern in patterns)]
    return numbers, len(numbers) / max(len(cells), 1)
