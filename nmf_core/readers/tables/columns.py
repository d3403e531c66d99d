"""A table's columns by name and kind, which is what every layout starts from."""

import re
from typing import Any

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.options import FIRST_ROW, NONE, NUMBERS, Options
from nmf_core.readers.tables.evidence import IDENTIFIER, SPECTRAL, counts, split_unit
from nmf_core.readers.tables.finding import Table
from nmf_core.words import listing


def titles_of(table: Table) -> list[str]:
    """The row of names has the most different cells; units and group names repeat."""
    return max(
        table.header or [[""] * table.values.shape[1]],
        key=lambda row: (len({cell for cell in row[1:] if cell}), bool(SPECTRAL.search(row[0]))),
    )


def column_names(table: Table) -> list[str]:
    return [title or f"column {index + 1}" for index, title in enumerate(titles_of(table))]


class Columns:
    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options, self.values = table, options, table.values
        width = self.values.shape[1]
        self.titles, self.names = titles_of(table), column_names(table)
        omitted = {column for name in options.leave_out or [] for column in self._named(name)}
        self.wanted = {column for name in options.columns for column in self._named(name)} if options.columns else None
        self.kept = [column for column in range(width) if column not in omitted]
        found = len(self.values) - np.isnan(self.values).sum(axis=0, dtype=np.int32)
        self.text = [c for c in self.kept if len(table.words.get(c, ())) > found[c]]
        self.numeric = [c for c in self.kept if found[c] and len(table.words.get(c, ())) <= found[c]]
        if not self.numeric:
            raise InputError("No column of numbers is left. Leave fewer out, or check the decimal mark.")
        chosen = isinstance(options.axis, str) and options.axis not in (NONE, NUMBERS, FIRST_ROW)
        self.chosen = self._named(options.axis)[0] if chosen else None

    def _named(self, name: str) -> list[int]:
        wanted = name.strip().casefold()
        columns = [c for c, own in enumerate(self.names) if wanted in (own.casefold(), f"column {c + 1}")]
        if not columns:
            raise InputError(f"No column is named {name!r}. Choose from {listing(self.names)}.")
        return columns

    def says(self, column: int, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(row[column]) for row in self.table.header)

    def axis(self, column: int, rows: Any = slice(None)) -> Array:
        axis = self.table.numbers([column])[rows, 0]
        for line in self.table.lines[rows][~np.isfinite(axis)][:1]:
            raise InputError(f"Line {line} has no axis value ({self.names[column]}). Fill it in or remove it.")
        return axis

    def described(self, axis: int | None, values: list[int]) -> dict[str, Any]:
        """The names of the axis and the values, from whichever header rows have them."""
        cells = [row[axis] for row in self.table.header if row[axis]] if axis is not None else []
        titles = [split_unit(cell) for cell in sorted(cells, key=lambda cell: not SPECTRAL.search(cell))]
        shared = [row[values[0]] for row in self.table.header if len({row[c] for c in values}) == 1]
        return {
            "axis_name": next((name for name, _ in titles if name), ""),
            "axis_unit": next((unit for _, unit in titles if unit), ""),
            "value_name": shared[-1] if shared else "",
        }

    def identifies(self, column: int) -> bool:
        """Whether the column holds whole numbers under a title such as "SampleID" or "Site"."""
        return bool(IDENTIFIER.match(self.titles[column])) and not (self.values[:, column] % 1 > 0).any()

    def labelled(self, table: Table, columns: list[int]) -> dict[str, Any]:
        """Names for the samples, and the other columns as labels, but for a bare index.

        The names are the first words or IDs that tell all samples apart, or else those in the first column.
        """
        used = [c for c in columns if c in self.text or c in self.numeric]
        titled = [c for c in used if IDENTIFIER.match(self.titles[c]) or self.titles[c].lower() == "name"]
        is_headed = (
            any(self.titles) and used == self.kept[:1] and not self.titles[used[0]]
        )  # numbers under an empty corner
        titled += used * (is_headed and not counts(table.values[:, used[0]]))
        naming = {c: table.names(c) for c in dict.fromkeys([c for c in used if table.words.get(c)] + titled)}
        unique = next((c for c, names in naming.items() if len(set(names)) == len(names)), None)
        chosen = unique if unique is not None else next((c for c in naming if c in titled or c == self.kept[0]), None)
        labels = {
            self.names[c]: naming[c] if table.words.get(c) else table.column(c)
            for c in used
            if not (c == unique and table.words.get(c)) and (self.titles[c] or not counts(table.values[:, c]))
        }
        return {"labels": labels, "sample_names": () if chosen is None else tuple(naming[chosen])}
