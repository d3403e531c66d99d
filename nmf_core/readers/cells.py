"""Rows of strings become numbers and words, a batch at a time. Text files and workbooks share this."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.readers.options import DECIMALS, Ambiguous

MISSING = r"^(NA|na|(?i:[+-]?(nan|inf|infinity)|n/a|n\.a\.|null)|-{1,2}|—|\?|#[A-Z/0]+[!?]|#N/A|#NV)$"
SPACERS = "\u00a0\u202f\u2009'’"  # between thousands, whatever the decimal mark


def number_pattern(decimal: str, grouped: bool = True) -> str:
    """A regular expression for one number; ``grouped`` lets the other mark stand between thousands."""
    between = SPACERS + (",.".replace(decimal, "") if grouped else "")
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{between}][0-9]{{3}})+)"
    return f"^[-+−]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eEdD][-+−]?[0-9]+)?$"


POINT, COMMA = re.compile(number_pattern(".")), re.compile(number_pattern(","))


def decimal_mark(cells: Iterable[str], doubt_points: bool = False) -> str | None:
    """The decimal mark that these cells show, or None. In 1,234 the comma could be either kind."""
    numbers = [cell for cell in cells if POINT.match(cell) or COMMA.match(cell)]
    votes = Counter(
        "." if POINT.match(n) else "," for n in numbers if not (POINT.match(n) and COMMA.match(n))
    )
    if votes:
        return votes.most_common(1)[0][0]
    doubt_points = doubt_points and any(number.isdigit() for number in numbers)
    for number in numbers:
        if "," in number or (doubt_points and "." in number):
            raise Ambiguous(
                f"The mark in {number} could stand for decimals or thousands.", "decimal", DECIMALS
            )
    return None


@dataclass
class Cells:
    """Ragged rows, stored flat: row r is ``values[starts[r]:starts[r + 1]]``, with NaN for non-numbers."""

    values: Array
    starts: Array
    reach: Array  # cells of each row up to the last that holds anything, if only "NA"
    word_at: Array  # flat positions of the cells that are neither numbers nor missing
    words: list[str]

    def row(self, index: int) -> list[str]:
        start, stop = self.starts[index : index + 2]
        cells = [spell(value) for value in self.values[start:stop].tolist()]
        for word in range(*np.searchsorted(self.word_at, [start, stop])):
            cells[self.word_at[word] - start] = self.words[word]
        return cells


def spell(value: float) -> str:
    return "" if value != value else repr(float(value)).removesuffix(".0")


def parse(batches: Iterable[tuple[Any, Array]], decimal: str | None) -> Cells:
    """Parse batches of (Arrow array of cells, number of cells in each row)."""
    import pyarrow.compute as pc

    values, widths, reach, word_at, words = [], [], [], [], []
    odd_columns = np.empty(0, int)
    total = 0
    for cells, width in batches:
        # Twice the limit, as paired columns repeat the axis.
        limits.check_entries((total + len(cells)) // 2, "The table")
        starts = np.cumsum(width) - width
        # Columns that held words in the last batch will again, so they skip the quick conversion.
        expected = (starts[:, None] + odd_columns)[odd_columns < width[:, None]]
        numbers, used = _numbers(cells, expected, decimal)
        odd = np.flatnonzero(used & np.isnan(numbers))
        text = pc.utf8_trim_whitespace(cells.take(odd))
        is_word = ~_flags(pc.match_substring_regex(text, MISSING))
        columns, counts = np.unique(
            odd - starts[np.searchsorted(starts, odd, "right") - 1], return_counts=True
        )
        odd_columns = columns[2 * counts > len(width)]
        values.append(numbers)
        widths.append(width)
        reach.append(np.maximum(np.maximum.reduceat(used * np.arange(1, len(used) + 1), starts) - starts, 0))
        word_at.append(odd[is_word] + total)
        words += text.filter(is_word).to_pylist()
        total += len(cells)
    starts = np.concatenate([[0], *widths]).cumsum()
    return Cells(np.concatenate(values), starts, np.concatenate(reach), np.concatenate(word_at), words)


def _flags(booleans: Any) -> Array:
    return booleans.to_numpy(zero_copy_only=False)


def _numbers(cells: Any, expected: Array, decimal: str | None) -> tuple[Array, Array]:
    """Each cell's value, and whether it holds anything."""
    import pyarrow as pa
    import pyarrow.compute as pc

    numbers = np.full(len(cells), np.nan)
    used = pc.binary_length(cells).to_numpy() > 0
    quick = used.copy()
    quick[expected] = False
    plain = cells if quick.all() else cells.filter(quick)
    if decimal == ",":  # Swap the marks in the raw bytes, so that a point fails the conversion.
        valid, offsets, text = plain.buffers()
        swapped = pa.py_buffer(bytes(text or b"").translate(bytes.maketrans(b",.", b".,")))
        plain = pa.Array.from_buffers(plain.type, len(plain), [valid, offsets, swapped], offset=plain.offset)
    try:
        plain[:200].cast(pa.float64())  # Arrow is slow to fail on many cells, so try a few first.
        numbers[quick] = plain.cast(pa.float64()).to_numpy()
        rest = np.flatnonzero(used & ~quick)
    except pa.ArrowInvalid:
        rest = np.flatnonzero(used)
    text = pc.utf8_trim_whitespace(cells.take(rest))
    used[rest] = pc.binary_length(text).to_numpy() > 0
    mark = decimal or "."
    found = _flags(pc.match_substring_regex(text, number_pattern(mark, grouped=decimal is not None)))
    text = pc.replace_substring_regex(text.filter(found), f"[{SPACERS}{',.'.replace(mark, '')}]", "")
    for old, new in (",.", "−-", "de", "De"):
        text = pc.replace_substring(text, old, new)
    numbers[rest[found]] = text.cast(pa.float64()).to_numpy()
    return numbers, used
