"""Find the blocks of numbers among headers, footers and comments."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.file import NotData
from nmf_core.readers.tables.cells import Cells
from nmf_core.readers.tables.evidence import SPECTRAL, SUMMARY, counts, ordered

WITH_UNIT = re.compile(r"[-+−]?\d[\d.,]*([eE][-+]?\d+)?\s?[%‰°a-zA-Zµ][a-zA-Z./]{0,4}")


class NoTable(NotData):
    """The file or sheet holds no numbers at all."""


@dataclass
class Table:
    values: Array  # NaN where a cell is missing or a word
    words: dict[int, dict[int, str]]  # by column, then row
    header: list[list[str]]  # top down, each as wide as the table
    lines: Array  # the line of the file that each row is on
    widths: Array  # the number of cells on that line
    notes: list[str]
    cells: Cells  # the whole file's

    def names(self, index: int) -> list[str]:
        """A column as it is written."""
        words = self.words.get(index, {})
        if len(words) == len(self.values):
            return list(words.values())
        has_cell = index < self.widths
        numbers = iter(self.cells.written(self.cells.starts[self.lines[has_cell] - 1] + index, marks=True))
        written = [next(numbers) if is_there else "" for is_there in has_cell]
        return [words.get(row) or number for row, number in enumerate(written)]

    def rows(self, kept: Array) -> Table:
        """The table of these ascending rows."""
        place = {row: new for new, row in enumerate(kept.tolist())} if self.words else {}
        words = {c: {place[r]: word for r, word in own.items() if r in place} for c, own in self.words.items()}
        is_together = kept[-1] - kept[0] == len(kept) - 1
        values = self.values[kept[0] : kept[-1] + 1] if is_together else self.values[kept]
        return replace(self, values=values, words=words, lines=self.lines[kept], widths=self.widths[kept])

    def column(self, index: int) -> list[Any]:
        """A column as labels: all text if it has any word, else numbers with None for the missing."""
        if self.words.get(index):
            return self.names(index)
        return [value if math.isfinite(value) else None for value in self.values[:, index].tolist()]

    def numbers(self, columns: list[int]) -> Array:
        """These columns, which must hold no word."""
        for column in columns:
            for row, word in self.words.get(column, {}).items():
                raise InputError(
                    f"Line {self.lines[row]}, column {column + 1} holds {word[:40]!r}, which is no number. "
                    "Correct or empty the cell, set the decimal mark, or leave the column out."
                )
        return self.block(columns)

    def block(self, columns: list[int]) -> Array:
        """These columns, in ascending order; not copied if they are neighbours."""
        together = columns[-1] - columns[0] == len(columns) - 1
        return self.values[:, columns[0] : columns[-1] + 1] if together else self.values.take(columns, axis=1)

    def check_complete(self) -> None:
        for row in np.flatnonzero(self.widths < self.values.shape[1])[:1]:
            raise InputError(
                f"Line {self.lines[row]} has {self.widths[row]} cells, not {self.values.shape[1]}. "
                "The file may be truncated, or its separator may occur in a cell. Correct or remove the line."
            )


def find_tables(cells: Cells) -> list[Table]:
    """The largest block of numbers, and any others like it, in file order."""
    survey = _Survey(cells)
    survey.check_units()
    runs = survey.runs()
    sizes = [survey.numbers[run].sum() for run in runs]
    alike = [
        run
        for run, size in zip(runs, sizes, strict=True)
        if size == max(sizes) or (4 * size >= max(sizes) and survey.full[run].sum() * survey.usual >= 10)
    ]
    bodies = [body for run in alike if len(body := survey.trim(run))]
    if not bodies:
        raise NoTable("No table of numbers was found. Check the separator, and that cells hold only numbers.")
    tables = [survey.table(body) for body in bodies]
    others = np.count_nonzero(cells.reach) - sum(len(table.lines) + len(table.header) for table in tables)
    if others > 0:
        span = f"lines {tables[0].lines[0]} to {tables[-1].lines[-1]}"
        tables[0].notes.append(f"The numbers are on {span}; other lines passed over: {others}.")
    return tables


class _Survey:
    """What each row holds, measured against the usual row of numbers."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.starts, self.widths = cells, cells.starts[:-1], np.diff(cells.starts)
        self.is_number = ~np.isnan(cells.values)
        gaps = np.searchsorted(np.flatnonzero(~self.is_number), cells.starts)
        self.numbers = self.widths - np.diff(gaps)
        if not self.numbers.any():
            raise NoTable("No numbers were found. Check that this is the right file, and that it is complete.")
        self.word_row = np.searchsorted(cells.starts, cells.word_at, "right") - 1
        self.word_column = cells.word_at - self.starts[self.word_row]
        self.usual = int(np.bincount(self.numbers, self.numbers).argmax())
        self.width = int(np.bincount(self.widths, self.numbers).argmax())
        # The columns of numbers are those where a sample of the usual rows mostly has one.
        typical = np.flatnonzero(self.numbers == self.usual)
        share = np.zeros(self.widths.max())
        sample = typical[:: 1 + len(typical) // 50]
        for row in sample:
            share[: self.widths[row]] += self.is_number[self.starts[row] : cells.starts[row + 1]]
        numeric = 2 * share >= min(len(sample), share.max())
        self.first, self.reach = int(numeric.argmax()), np.median(cells.reach[sample])
        self.wordy = np.bincount(self.word_row, minlength=len(self.widths))
        self.stray = np.bincount(self.word_row[numeric[self.word_column]], minlength=len(self.widths))
        self.full = (self.stray == 0) & (self.numbers >= self.usual)
        self.damaged = self._damaged(np.flatnonzero(numeric[self.word_column]))

    def _damaged(self, strays: Array) -> Array:
        """The rows of data in which one word, such as "HIGH", stands for many of the numbers."""
        found = {(self.word_row[at], self.cells.words[at]) for at in strays.tolist()}
        kinds = Counter(row for row, word in found if word.strip("-=_"))
        alike = np.isin(np.arange(len(self.widths)), [row for row, count in kinds.items() if count == 1])
        alike &= (self.stray > 1) & (self.widths == self.width) & (self.cells.reach >= self.reach)
        # Such a row has its axis value, or a name and some numbers, or lies amid the data. A row of units does not.
        begun = self.numbers > 0 if self.first else self.is_number[self.starts]
        others = np.flatnonzero((self.cells.reach > 0) & ~alike)
        full, at = np.r_[False, False, self.full[others], False], np.searchsorted(others, np.arange(len(alike)))
        return alike & (begun | (full[at] & full[at + 1] & full[at + 2]))

    def check_units(self) -> None:
        """Refuse a table whose values are written as in "0.05%", where only the axis would be read."""
        words, numbers = self.cells.words, self.numbers.sum()
        dressed = [at for at, word in enumerate(words) if WITH_UNIT.fullmatch(word)] if len(words) >= numbers else []
        if len(dressed) >= numbers and np.ptp(self.word_row[dressed]):
            at = dressed[-1]
            raise InputError(
                f"Line {self.word_row[at] + 1}, column {self.word_column[at] + 1} holds {words[at][:40]!r}, "
                "and most cells are like it. Save the numbers without their unit."
            )

    def runs(self) -> list[Array]:
        """Stretches of rows that are mostly numbers, across empty rows and lone comments."""
        rows = np.flatnonzero(self.cells.reach)
        full, numbers, stray = self.full[rows], self.numbers[rows], self.stray[rows]
        inside = np.r_[False, full[:-1]] & np.r_[full[1:], False]
        comment = inside & (numbers == 0) & (self.wordy[rows] == 1) & (self.usual > 1)
        comment &= np.isin(rows, self.word_row[self.word_column == 0]) & (self.widths[rows] < self.width)
        sparse = (stray == 0) & ((numbers > 0) | (self.widths[rows] == self.width))
        member = sparse | (2 * numbers >= self.usual) | (inside & ((numbers > 0) | (self.width == 1)))
        rows, member = rows[~comment], (member | self.damaged[rows])[~comment]
        edges = np.flatnonzero(np.diff(np.r_[False, member, False]))
        return [rows[start:stop] for start, stop in edges.reshape(-1, 2)]

    def trim(self, run: Array) -> Array:
        """The run, less the header and footer rows at its ends that have numbers in them."""
        column = self.cells.values[self.starts[run[self.full[run]]] + self.first] if self.usual else run
        start, stop = 0, len(run)
        while start < stop and self._is_margin(run[start], column, top=True, outermost=start == 0):
            start += 1
        while start < stop and self._is_margin(run[stop - 1], column[::-1], top=False, outermost=False):
            stop -= 1
        body = run[start:stop]
        # After an empty line, rows of another shape are a footer.
        usual = np.flatnonzero((self.widths[body] == self.width) & (self.cells.reach[body] >= self.reach))
        if len(usual) and usual[-1] + 1 < len(body) and np.diff(body)[usual[-1]] > 1:
            return body[: usual[-1] + 1]
        return body

    def _is_margin(self, row: int, column: Array, top: bool, outermost: bool) -> bool:
        if self.damaged[row]:
            return False
        values = self.cells.values[self.starts[row] : self.cells.starts[row + 1]]
        along_axis = ordered(column[:4] if self.usual < 4 else column)  # In long form it starts over.
        if not self.stray[row]:
            reach = self.cells.reach[row]
            setting = self.wordy[row] and reach <= min(3, self.reach / 2)  # as in "Scans, 16"
            rule = not self.numbers[row] and not self.wordy[row] and along_axis  # as in "-,-,-"
            summary = not top and self.wordy[row] and SUMMARY.fullmatch(self.cells.row(row)[0])
            narrow = top and self.widths[row] < self.width and reach < self.reach
            return bool(setting or rule or summary or narrow)
        cells = self.cells.row(row)
        if self.first < len(values) and not np.isnan(values[self.first]):
            # A damaged row of data, unless it is an axis with named columns after it, or prose.
            after = self.first > 0 and top and self.numbers[row] > 3 and ordered(values)
            return after or self.widths[row] != self.width
        if along_axis and not counts(np.sort(column[:: 1 if top else -1][:9])):
            # A word in place of the axis value that belongs here is damage too.
            inner = re.findall(r"-?\d+\.?\d*", "".join(cells[self.first : self.first + 1]))
            return not any(0 < abs(float(n) - column[0]) < 1.5 * abs(column[1] - column[0]) for n in inner)
        # Among numbered samples, one may be called "blank".
        return self.usual < 8 or outermost or ordered(values) or self.stray[row] > 1

    def table(self, body: Array) -> Table:
        widest = int(self.widths[body].max())
        limits.check_entries(len(body) * widest // 2, "The table")
        if (self.widths[body] == widest).all() and body[-1] - body[0] == len(body) - 1:
            values = self.cells.values[self.starts[body[0]] :][: len(body) * widest].reshape(-1, widest)
        else:
            values = np.full((len(body), widest), np.nan)
            inside = np.repeat(np.isin(np.arange(len(self.widths)), body), self.widths)
            values[np.arange(widest) < self.widths[body, None]] = self.cells.values[inside]
        words: dict[int, dict[int, str]] = defaultdict(dict)
        own = np.flatnonzero(np.isin(self.word_row, body))
        rows, columns = np.searchsorted(body, self.word_row[own]), self.word_column[own]
        for word, row, column in zip(own.tolist(), rows.tolist(), columns.tolist(), strict=True):
            words[column][row] = self.cells.words[word]
        width = int(self.cells.reach[body].max())
        header = self._header(body[0], width, widest)
        width = len(header[0]) if header else width
        return Table(
            values=values[:, :width],
            words=dict(words),
            header=header,
            lines=body + 1,
            widths=self.widths[body],
            notes=[],
            cells=self.cells,
        )

    def _header(self, below: int, width: int, widest: int) -> list[list[str]]:
        """The adjacent rows above the numbers that have a cell for most columns."""
        header: list[list[str]] = []
        for row in range(below - 1, max(below - 12, -1), -1):
            names = _aligned(self.cells.row(row), width, widest)
            setting = names and width <= 2 and self.numbers[row] and not SPECTRAL.search(names[0])
            if names and not setting:
                header.insert(0, _aligned(self.cells.row(row, as_written=True, marks=True), width, widest) or names)
            elif header or setting or below - row > 3:
                break
        reach = max([width, *(i + 1 for names in header for i, name in enumerate(names) if name)])
        return [names[:reach] for names in header]


def _aligned(cells: list[str], width: int, widest: int) -> list[str] | None:
    """A line's cells, one a column, or None if it is no header of a table this wide."""
    cells = [cell.lstrip("#").strip() for cell in cells[cells[0] in ("#", "%") and len(cells) > width :]]
    named = [cell for cell in cells if cell]
    if any(cells[widest:]):  # Doubled separators, or units parted from their names by a space.
        cells = named = "\n".join(named).replace("\n(", " (").replace("\n[", " [").split("\n")
        if len(cells) != width:
            return None
    elif len(named) == len(cells) >= max(width - 3, 2) and len(cells) < width:  # No names for the first columns.
        if len(cells) < width - 1 and not all(cell[-1].isdigit() for cell in cells):
            return None
        cells = [""] * (width - len(cells)) + cells
    lone_title = len(named) == 1 and width > 1 and bool(cells[0])
    if lone_title or 3 * len(named) < width or not any(re.search(r"[^-=_*+\s]", cell) for cell in named):
        return None
    return (cells + [""] * widest)[:widest]
