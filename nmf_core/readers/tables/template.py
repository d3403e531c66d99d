"""The layout of one small file of spectra in columns, for reading the thousands that an instrument saves like it."""

import re
from dataclasses import dataclass, replace

import numpy as np

from nmf_core.dataset import Dataset
from nmf_core.readers.file import File
from nmf_core.readers.tables.delimited import Dialect
from nmf_core.readers.tables.evidence import ordered
from nmf_core.readers.tables.finding import Table

_LARGEST = 1 << 20  # bytes; in a larger file, finding the layout takes little of the time
_WORD = re.compile(r"[^\W\d_]{2}")


@dataclass(frozen=True)
class Template:
    """
    Attributes:
        lines: those of the file that it was learnt from, in which the numbers are ``body``.
        titles: the lines of that file which name the columns.
        columns: the axis, and then the spectra.
    """

    part: Dataset
    encoding: str
    dialect: Dialect
    lines: list[str]
    body: slice
    titles: range
    columns: list[int]

    @classmethod
    def of(cls, file: File, dialect: Dialect, table: Table, part: Dataset) -> Template | None:
        first, last = int(table.lines[0]) - 1, int(table.lines[-1])
        if "plain columns" not in part.source or file.size > _LARGEST or last - first != part.matrix.shape[1]:
            return None
        encoding, titles = file.detected["encoding"], range(max(first - 1 - len(table.header), 0), first)
        lines = file.read().decode(encoding, "replace").splitlines()
        template = cls(
            part=part,
            encoding=encoding,
            dialect=dialect,
            lines=lines,
            body=slice(first, last),
            titles=titles,
            columns=part.source["plain columns"],
        )
        again = template.read(file)
        return template if again and np.array_equal(again.matrix, part.matrix) else None

    def read(self, file: File) -> Dataset | None:
        """The file's spectra if it differs only in its numbers and its settings; otherwise None."""
        if file.size > _LARGEST:
            return None
        lines = file.read().decode(self.encoding, "replace").splitlines()
        if len(lines) != len(self.lines) or not self._has_same_margins(lines):
            return None
        separator, body = self.dialect.separator, "\n".join(lines[self.body])
        if self.dialect.decimal == ",":
            if "." in body:
                return None
            body = body.replace(",", ".")
        rows = (
            [row.removesuffix(separator) for row in body.split("\n")]
            if lines[self.body.start].endswith(separator)
            else body.split("\n")
        )
        try:
            values = np.loadtxt(rows, delimiter=None if separator == " " else separator, comments=None, ndmin=2)
        except ValueError:
            return None
        if values.shape != (self.part.matrix.shape[1], self._width()):
            return None
        axis, own = values[:, self.columns[0]], self.part.positions
        if np.array_equal(axis, own):
            axis = own
        elif not (ordered(axis) and np.abs(axis - own).max() < 0.05 * np.ptp(own)):  # as a calibration drifts
            return None
        return replace(self.part, matrix=values.T[self.columns[1:]], axis=axis)

    def _width(self) -> int:
        separator = self.dialect.separator
        return len(self.lines[self.body.start].removesuffix(separator).split(None if separator == " " else separator))

    def _has_same_margins(self, lines: list[str]) -> bool:
        """Titles must be the same, but for the number of a lone sample. Other lines need only hold words."""
        for index in (*range(self.body.start), *range(self.body.stop, len(lines))):
            own, other = self.lines[index], lines[index]
            if own == other:
                continue
            if not (_WORD.search(own) and _WORD.search(other)):
                return False
            is_numbered = len(self.columns) == 2 and re.sub(r"\d+", "", own) == re.sub(r"\d+", "", other)
            if index in self.titles and not is_numbered:
                return False
        return True
