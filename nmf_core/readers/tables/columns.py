"""A table's columns by name and kind, which is what every layout starts from."""

import re
from typing import Any

import numpy as np

from nmf_core.dataset import Array
from nmf_core.errors import InputError
from nmf_core.readers.options import Options
from nmf_core.readers.spectra import listing
from nmf_core.readers.tables.evidence import SPECTRAL, counts, split_unit
from nmf_core.readers.tables.finding import Table

FIRST_ROW = "first row"


class Columns:
    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options, self.values = table, options, table.values
        width = self.values.shape[1]
        # The row of names has the most different cells; units and group names repeat.
        self.titles = max(
            table.header or [[""] * width],
            key=lambda row: (len({cell for cell in row[1:] if cell}), bool(SPECTRAL.search(row[0]))),
        )
        self.names = [title or f"column {index + 1}" for index, title in enumerate(self.titles)]
        omitted = {column for name in options.leave_out or [] for column in self._named(name)}
        self.kept = [column for column in range(width) if column not in omitted]
        found = len(self.values) - np.isnan(self.values).sum(axis=0, dtype=np.int32)
        self.text = [c for c in self.kept if len(table.words.get(c, ())) > found[c]]
        self.numeric = [c for c in self.kept if found[c] and len(table.words.get(c, ())) <= found[c]]
        if not self.numeric:
            raise InputError("No column of numbers is left. Leave fewer out, or check the decimal mark.")
        chosen = isinstance(options.axis, str) and options.axis not in ("none", FIRST_ROW)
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

    def described(self, axis: int | None, values: list[int]) -> dict[str, str]:
        """The names of the axis and the values, from whichever header rows have them."""
        cells = [row[axis] for row in self.table.header if row[axis]] if axis is not None else []
        titles = [split_unit(cell) for cell in sorted(cells, key=lambda cell: not SPECTRAL.search(cell))]
        shared = [row[values[0]] for row in self.table.header if len({row[c] for c in values}) == 1]
        return {
            "axis_name": next((name for name, _ in titles if name), ""),
            "axis_unit": next((unit for _, unit in titles if unit), ""),
            "value_name": shared[-1] if shared else "",
        }

    def labelled(self, table: Table, columns: list[int]) -> dict[str, Any]:
        """The first column of text names the samples; the others are labels, but for a bare index."""
        worded = [c for c in columns if table.words.get(c)]
        naming = next((c for c in worded if len(set(table.column(c))) == len(table.values)), None)
        labels = {
            self.names[c]: table.column(c)
            for c in columns
            if c != naming and c in (*self.text, *self.numeric) and (self.titles[c] or not counts(table.values[:, c]))
        }
        return {"labels": labels, "sample_names": () if naming is None else tuple(table.column(naming))}
