"""Tables in plain text. This format has no signature, so it gets every file that no other knows."""

import re
from dataclasses import replace

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.readers.file import File
from nmf_core.readers.options import NONE, Options
from nmf_core.readers.refusing import check_is_text
from nmf_core.readers.registry import Format
from nmf_core.readers.tables.delimited import dialect_of, read_cells
from nmf_core.readers.tables.evidence import ordered
from nmf_core.readers.tables.finding import NoTable, Table, find_tables
from nmf_core.readers.tables.layouts import read_table
from nmf_core.readers.tables.template import Template

_FEWEST_POINTS, _MANY = 4, 200  # numbers in a spectrum; numbers that no prose has in one table
_CODE = re.compile(r"[{}]|[^\d];$|==|=>|^[:=]$|^(#\s*)?define$|\]\)|\(\"|^(return|def|var|const)$")


class _Reader:
    """Reads the text files of a folder. Each that is laid out like the last is spared the search for its layout."""

    def __init__(self) -> None:
        self.template: Template | None = None

    def __call__(self, file: File, options: Options) -> list[Dataset]:
        if self.template and (part := self.template.read(file)):
            return [part]
        check_is_text(file)
        options.offer("decimal")
        dialect = dialect_of(file, options.decimal)
        tables = find_tables(read_cells(file, dialect))
        if file.suffix == ".xye" and all(table.values.shape[1] == 3 for table in tables):
            without = replace(options, leave_out=[*(options.leave_out or []), "column 3"])
            return [_with_third_column(read_table(table, without), table.values[:, 2], options) for table in tables]
        if all(map(_is_stray, tables)):
            raise NoTable("It is mostly other text, with no table of spectra. Save the numbers in a file of their own.")
        parts = [read_table(table, options) for table in tables]
        if all(part.matrix.shape[1] == 1 for part in parts):
            raise NoTable(
                "It holds only one number for each sample. Check the file, its separator and its orientation."
            )
        self.template = Template.of(file, dialect, tables[0], parts[0]) if len(parts) == 1 else None
        return parts


def _is_stray(table: Table) -> bool:
    """Whether these are only some numbers in a program or in prose."""
    words = [word for column in table.words.values() for word in column.values()]
    numbers, lines = np.count_nonzero(~np.isnan(table.values)), len(table.lines) + len(table.header)
    others = np.count_nonzero(table.cells.reach) - lines
    some = [*words[:: 1 + len(words) // 200], *(cell for row in table.header for cell in row[:200] if cell)]
    if 10 * sum(bool(_CODE.search(word)) for word in some) > len(some) and 5 * len(words) > len(table.lines):
        return True
    if len(table.lines) < 3 and len(words) > 3 * len(table.lines) and 2 * len(words) > numbers:
        return True
    if others <= lines or (numbers > _MANY and 2 * len(words) < numbers):
        return False
    # Amid other text, it takes a line of numbers that runs one way, beside others.
    full = table.values[:, np.isfinite(table.values).mean(axis=0) > 0.5]
    axes = [*full.T[:3], *full[:1]] if min(full.shape) > 1 and others < 50 * lines else []
    return not any(len(axis) >= _FEWEST_POINTS and ordered(axis) for axis in axes)


def _with_third_column(part: Dataset, errors: Array, options: Options) -> Dataset:
    """An .xye file holds an error beside each value. Programs that have none write zeros."""
    options.offer(errors=[NONE])
    if (
        options.errors is None
        and part.matrix.shape == (1, len(errors))
        and (errors > 0).any()
        and not (errors < 0).any()
    ):
        return replace(part, errors=errors, notes=(*part.notes, "The errors come from the third column."))
    return replace(part, notes=(*part.notes, "The third column of an .xye file holds errors, and was passed over."))


FORMAT = Format("text", (".csv", ".txt"), None, reader=_Reader)
