"""Delimited text: find the separator and the decimal mark, and stream the cells."""

import io
import re
from dataclasses import replace
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File
from nmf_core.readers.options import DECIMALS, Ambiguous, Options
from nmf_core.readers.tables.cells import COMMA, POINT, Cells, decimal_mark, parse
from nmf_core.readers.tables.finding import NoTable, find_tables
from nmf_core.readers.tables.layouts import read_table
from nmf_core.readers.uncertainties import NONE

BATCH = 1 << 20  # characters
LONGEST_LINE = 1 << 26
SHIELD = "\x1f"  # stands for a separator inside quotes while lines are split
# A header is too little text to tell more code pages apart. Numbers read alike in all of them.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def open_text(file: File) -> io.TextIOWrapper:
    import chardet

    encoding = chardet.detect(file.read(1 << 17), include_encodings=ENCODINGS)["encoding"]
    return io.TextIOWrapper(file.open(), encoding, errors="replace")


def read_cells(file: File, decimal: str | None) -> Cells:
    with open_text(file) as stream:
        lines = [line[:1000] for line in _batch(stream, BATCH).split("\n") if line.strip()]
        if sum(line.count("\0") for line in lines) > len(lines) or not lines:
            raise NoTable("This is not a format that can be read. Export it as text, CSV or JCAMP-DX.")
        separator, decimal = _dialect(lines[:: 1 + sum(map(len, lines)) // 20_000], decimal)
        stream.seek(0)
        return parse(iter(partial(_batch, stream, BATCH), ""), partial(_split, separator=separator), decimal)


def read_text(file: File, options: Options) -> list[Dataset]:
    tables = find_tables(read_cells(file, options.decimal))
    if has_errors := file.suffix == ".xye" and all(table.values.shape[1] == 3 for table in tables):
        options = replace(options, leave_out=[*(options.leave_out or []), "column 3"])
    parts = [read_table(table, options) for table in tables]
    if has_errors:
        parts = [
            _with_third_column(part, table.values[:, 2], options) for part, table in zip(parts, tables, strict=True)
        ]
    for part in parts:
        part.source["choices"]["decimal"] = list(DECIMALS)
    return parts


def _with_third_column(part: Dataset, errors: Array, options: Options) -> Dataset:
    """An .xye file holds an error beside each value. Programs that have none write zeros."""
    part.source["choices"]["errors"] = [NONE]
    if (
        options.errors is None
        and part.matrix.shape == (1, len(errors))
        and (errors > 0).any()
        and not (errors < 0).any()
    ):
        return replace(part, errors=errors, notes=(*part.notes, "The errors come from the third column."))
    return replace(part, notes=(*part.notes, "The third column of an .xye file holds errors, and was passed over."))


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
