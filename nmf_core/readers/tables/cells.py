"""Rows of strings become numbers and words, a batch at a time. Text files and workbooks share this."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.readers.options import DECIMALS, Ambiguous

SATURATED = "OVER|(?i:ovrflw|ovfl?|overflow)"
MISSING = (
    r"^(" + SATURATED + r"|NA|na|(?i:[+-]?(nan|inf|infinity)|n/a|n\.a\.|null)|-{1,2}|—|\?|#[A-Z/0]+[!?]|#N/A|#NV)$"
)
SPACERS = "\u00a0\u202f\u2009'’"  # between thousands, whatever the decimal mark


def number_pattern(decimal: str, grouped: bool = True) -> str:
    """A regular expression for one number; ``grouped`` lets the other mark stand between thousands."""
    between = SPACERS + (",.".replace(decimal, "") if grouped else "")
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{between}][0-9]{{3}})+)"
    return f"^[-+−]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eEdD][-+−]?[0-9]+)?$"


POINT, COMMA = re.compile(number_pattern(".")), re.compile(number_pattern(","))
_NAME = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,9}([eE][0-9])?|[eE][0-9]{1,3})?")  # unlike 1.000000e+00, as programs write


def decimal_mark(cells: Iterable[str], doubt_points: bool = False) -> str | None:
    """The decimal mark that these cells show, or None. In 1,234 the comma could be either kind."""
    numbers = [cell for cell in cells if POINT.match(cell) or COMMA.match(cell)]
    votes = Counter("." if POINT.match(n) else "," for n in numbers if not (POINT.match(n) and COMMA.match(n)))
    if votes:
        return votes.most_common(1)[0][0]
    doubt_points = doubt_points and any(number.isdigit() for number in numbers)
    for number in numbers:
        if "," in number or (doubt_points and "." in number):
            raise Ambiguous(f"The mark in {number} could stand for decimals or thousands.", "decimal", DECIMALS)
    return None


@dataclass
class Cells:
    """Ragged rows, stored flat: row r is ``values[starts[r]:starts[r + 1]]``, with NaN for non-numbers."""

    values: Array
    starts: Array
    reach: Array  # cells of each row up to the last that holds anything, if only "NA"
    word_at: Array  # flat positions of the cells that are neither numbers nor missing
    words: list[str]
    texts: Callable[[Array], list[str]] | None = None  # reads the cells at these ascending flat positions again

    def written(self, places: Array, marks: bool = False) -> list[str]:
        """The numbers at these ascending flat positions, as names: 1.10 and 007 stay so. Other cells are empty.

        With ``marks``, words that stand for a missing number, such as "NA", are kept too.
        """
        values = self.values[places]
        if self.texts is None or (np.isnan(values).all() and not marks):
            return [spell(value) for value in values.tolist()]
        texts = (text.strip().replace(",", ".") for text in self.texts(places))
        return [
            t if (marks and t.isalpha()) or (_NAME.fullmatch(t) and float(t) == v) else spell(v)
            for t, v in zip(texts, values.tolist(), strict=True)
        ]

    def row(self, index: int, as_written: bool = False, marks: bool = False) -> list[str]:
        start, stop = self.starts[index : index + 2]
        cells = (
            self.written(np.arange(start, stop), marks)
            if as_written
            else list(map(spell, self.values[start:stop].tolist()))
        )
        for word in range(*np.searchsorted(self.word_at, [start, stop])):
            cells[self.word_at[word] - start] = self.words[word]
        return cells


def spell(value: float) -> str:
    return "" if value != value else repr(float(value)).removesuffix(".0")


def parse[T](batches: Callable[[], Iterable[T]], split: Callable[[T], tuple[Any, Array]], decimal: str | None) -> Cells:
    """Parse batches that ``split`` turns into an Arrow array of cells and the number of them in each row."""
    values = bytearray()  # It grows in place, where joining arrays would double the memory.
    starts, reach, word_at, words = [np.zeros(1, int)], [], [], []
    for part in _in_threads(lambda batch: _parse_batch(*split(batch), decimal), batches()):
        total = starts[-1][-1]
        limits.check_entries((total + len(part.values)) // 2, "The table")  # Paired columns repeat the axis.
        values += part.values.data
        starts.append(part.starts[1:] + total)
        reach.append(part.reach)
        word_at.append(part.word_at + total)
        words += part.words
    return Cells(
        np.frombuffer(values),
        starts=np.concatenate(starts),
        reach=np.concatenate(reach),
        word_at=np.concatenate(word_at),
        words=words,
        texts=partial(_texts, batches, split),
    )


def _texts[T](batches: Callable[[], Iterable[T]], split: Callable[[T], tuple[Any, Array]], places: Array) -> list[str]:
    """Few numbers are names, so reading those again costs less than keeping every cell's text."""
    texts: list[str] = []
    start = 0
    for batch in batches():
        cells = split(batch)[0]
        texts += cells.take(places[len(texts) : np.searchsorted(places, start + len(cells))] - start).to_pylist()
        start += len(cells)
        if len(texts) == len(places):
            break
    return texts


def _in_threads[T](work: Callable[[T], Cells], batches: Iterable[T]) -> Iterator[Cells]:
    """``map``, working a few batches ahead. Arrow releases the GIL."""
    pending: deque[Future[Cells]] = deque()
    batches = iter(batches)
    yield from map(work, islice(batches, 1))  # Most files are one batch, and start no thread.
    with ThreadPoolExecutor(2) as pool:
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) > 4:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _parse_batch(cells: Any, widths: Array, decimal: str | None) -> Cells:
    import pyarrow.compute as pc

    starts = np.r_[0, np.cumsum(widths)]
    used = pc.binary_length(cells).to_numpy() > 0
    values = _plain_numbers(cells, starts, used, decimal)
    odd = np.flatnonzero(used & np.isnan(values))
    text = pc.utf8_trim_whitespace(cells.take(odd))
    used[odd] = pc.binary_length(text).to_numpy() > 0
    mark = decimal or "."
    is_number = _matches(text, number_pattern(mark, grouped=decimal is not None))
    if is_number.any():
        numbers = pc.replace_substring_regex(text.filter(is_number), f"[{SPACERS}{',.'.replace(mark, '')}]", "")
        for old, new in (",.", "−-", "de", "De"):
            numbers = pc.replace_substring(numbers, old, new)
        values[odd[is_number]] = numbers.cast("float64").to_numpy()
    is_word = used[odd] & ~is_number & ~_matches(text, MISSING)
    reach = widths
    if not used.all():
        reach = np.maximum(np.maximum.reduceat(used * np.arange(1, len(used) + 1), starts[:-1]) - starts[:-1], 0)
    return Cells(
        values=values, starts=starts, reach=reach, word_at=odd[is_word], words=text.filter(is_word).to_pylist()
    )


def _matches(cells: Any, pattern: str) -> Array:
    import pyarrow.compute as pc

    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def _plain_numbers(cells: Any, starts: Array, used: Array, decimal: str | None) -> Array:
    """The values that Arrow converts in one go, which is most of them or none. The rest are NaN."""
    import pyarrow as pa

    _, offsets, text = cells.buffers()
    if decimal == "," and text:  # Swap the marks, so that a point fails the conversion.
        codes = np.frombuffer(text, np.uint8)  # The two differ in one bit.
        text = pa.py_buffer(codes ^ (((codes | 2) == ord(".")).view(np.uint8) * np.uint8(2)))
    # One word fails the conversion of all, so hide the columns of words at the ends of the last row.
    width = starts[-1] - starts[-2]
    ends = np.unique(np.r_[:20, width - 20 : width].clip(0, width - 1))
    last = cells.take(starts[-2] + ends).to_pylist()
    worded = ends[[not (POINT.match(cell) or COMMA.match(cell)) for cell in last]]
    shown = used.copy()
    shown[(starts[:-1, None] + worded)[worded < np.diff(starts)[:, None]]] = False
    while True:
        valid = pa.py_buffer(np.packbits(shown, bitorder="little"))
        plain = pa.Array.from_buffers(cells.type, len(cells), [valid, offsets, text])
        try:
            plain[:200].cast("float64")  # Arrow is slow to fail on many cells, so try a few first.
            return plain.cast("float64").to_numpy(zero_copy_only=False, writable=True)
        except pa.ArrowInvalid:
            # Words and marks such as NA mostly end in a letter, and numbers do not.
            digits = np.frombuffer(text, np.uint8)[np.frombuffer(offsets, np.int32)[1 : len(cells) + 1] - 1] <= ord("9")
            if digits[shown].all():
                return np.full(len(cells), np.nan)
            shown &= digits
