"""Decide how a table holds its spectra: in columns, in rows, in pairs of columns or in long form."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers import evidence
from nmf_core.readers.cells import spell
from nmf_core.readers.evidence import CHANNEL, SAMPLE, SPECTRAL, counts, leads, ordered, split_unit
from nmf_core.readers.grids import grid_order
from nmf_core.readers.options import ORIENTATIONS, Options, ask_orientation
from nmf_core.readers.spectra import combine, listing, spectra
from nmf_core.readers.tables import Table

FIRST_ROW = "first row"


def read_table(table: Table, options: Options) -> Dataset:
    layout = _Layout(_with_numeric_header(table, options), options)
    free = options.orientation != "rows" and options.axis not in ("none", FIRST_ROW)
    data = layout.pairs() if free else None
    if data is None:
        table.check_complete()
        data = (layout.long() if free else None) or layout.plain()
    # The columns worth offering: those that are not channels, and not thousands of them.
    names = layout.names
    rows = data.source["layout"] == "in rows" and len(names) > 40
    choices = {
        "orientation": list(ORIENTATIONS),
        "axis": [*dict.fromkeys(names[:10] + names[-1:]), FIRST_ROW, "none"],
        "leave_out": list(dict.fromkeys(names[:20] + names[-20:] if rows else names[:2000])),
    }
    return replace(data, notes=(*table.notes, *data.notes), source=data.source | {"choices": choices})


def _with_numeric_header(table: Table, options: Options) -> Table:
    """Move the first row to the header if it is an axis, or numbers the samples."""
    values = table.values
    if len(values) < 2 or options.axis == "none":
        return table
    start = int(np.isfinite(values[0]).argmax())
    top = values[:3, start:]
    # Programs that write only numbers put 0, or the number of points, where the two axes meet.
    steps = np.diff(values[:3, 0])
    filler = leads(values[1:, :3].T) and not table.header
    filler = filler and values[0, 0] in (0, len(values) - 1) and not 0 < steps[0] / steps[1] < 10
    if options.axis != FIRST_ROW:
        if table.header and (SPECTRAL.search(table.header[-1][0]) and not table.words):
            return table
        if table.header and all(table.header[-1][start:]) and not (start and leads(top) and top.shape[1] > 7):
            return table
        empty_corner = start > 0 and (np.isfinite(values[1:, 0]).all() or 0 in table.words)
        headed = empty_corner and 0 not in table.words.get(0, {}) and 0 not in table.words

        axis_row = leads(top) and (top.shape[1] > 7 or empty_corner) and (len(top) > 2 or top.shape[1] > 7)
        if not (filler or axis_row or (headed and (ordered(top[0]) or leads(values[1:, :3].T)))):
            return table
    names = [table.words.get(column, {}).get(0) or spell(value) for column, value in enumerate(values[0])]
    if filler or (values[0, 0] == 0 and leads(values[1:, :3].T) and not counts(values[0])):
        names[0] = ""
    words = {c: {r - 1: word for r, word in rows.items() if r} for c, rows in table.words.items()}
    return Table(values[1:], words, [*table.header, names], table.lines[1:], table.widths[1:], table.notes)


class _Layout:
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

    def _says(self, column: int, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(row[column]) for row in self.table.header)

    def _axis(self, column: int, rows: Any = slice(None)) -> Array:
        axis = self.table.numbers([column])[rows, 0]
        for line in self.table.lines[rows][~np.isfinite(axis)][:1]:
            raise InputError(
                f"Line {line} has no axis value ({self.names[column]}). Fill it in or remove it."
            )
        return axis

    def _described(self, axis: int | None, values: list[int]) -> dict[str, str]:
        """The names of the axis and the values, from whichever header rows have them."""
        cells = [row[axis] for row in self.table.header if row[axis]] if axis is not None else []
        titles = [split_unit(cell) for cell in sorted(cells, key=lambda cell: not SPECTRAL.search(cell))]
        shared = [row[values[0]] for row in self.table.header if len({row[c] for c in values}) == 1]
        return {
            "axis_name": next((name for name, _ in titles if name), ""),
            "axis_unit": next((unit for _, unit in titles if unit), ""),
            "value_name": shared[-1] if shared else "",
        }

    def pairs(self) -> Dataset | None:
        """x, y, x, y…, where the spectra may differ in length."""
        xs, ys = self.numeric[::2], self.numeric[1::2]
        if len(xs) != len(ys) or len(xs) < 2 or not all(ordered(self.values[:, x]) for x in xs):
            return None
        axes = self.values[:, xs]
        overlap = np.nanmin(axes, axis=0).max() < np.nanmax(axes, axis=0).min()
        repeated = len(axes) > 2 and np.allclose(axes, axes[:, :1], rtol=1e-4, atol=0, equal_nan=True)
        named = all(self._says(x, SPECTRAL) for x in xs) and not any(self._says(y, SPECTRAL) for y in ys[:1])
        alternate = len(axes) > 7 and not any(ordered(self.values[:, y]) for y in ys)
        if not (repeated or named or (overlap and alternate)):
            return None
        if np.ptp(self.table.widths[:-1]) == 0:  # Only the last line could be short, so it was cut.
            self.table.check_complete()
        rows = [[row[c] for c in columns] for row in self.table.header for columns in (ys, xs)]
        names = next((row for row in rows if len(set(row)) == len(row) and all(row)), None)
        parts = []
        for index, (x, y) in enumerate(zip(xs, ys, strict=True)):
            used = ~np.isnan(self.values[:, [x, y]]).all(axis=1)
            described = self._described(x, ys)
            if names and described["axis_name"] == names[index]:
                described["axis_name"] = ""
            name = names[index] if names else f"Sample {index + 1}"
            values = self.table.numbers([y])[used].T
            parts.append(spectra(values, "in pairs of columns", name, axis=self._axis(x, used), **described))
        return combine(parts)

    def long(self) -> Dataset | None:
        """One value a row, after columns that say which spectrum and which channel it is."""
        if not 2 <= len(self.numeric) <= 8 or len(self.values) < 6:
            return None
        named = [c for c in self.numeric if self._says(c, SPECTRAL)]
        axis = self.chosen if self.chosen is not None else named[0] if named else self.numeric[-2]
        x = self.values[:, axis]
        others = [c for c in self.numeric if c != axis]
        valued = [c for c in others if self._says(c, re.compile("(?i)intens|absorb|count|value|signal"))]
        value = (valued or others)[-1]
        keys = [c for c in sorted(self.text + others) if c != value and not counts(self.values[:, c])]
        if ordered(x) and not (keys and all(c < axis and np.ptp(self.values[:, c]) == 0 for c in keys)):
            return None
        group = np.zeros(len(x), int)
        for key in keys:
            cells = np.array(self.table.column(key)) if key in self.table.words else self.values[:, key]
            group = np.unique(group * len(x) + np.unique(cells, return_inverse=True)[1], return_inverse=True)[
                1
            ]
        if not keys:  # Spectra one after another: each starts where the axis jumps back.
            group[1:] = np.cumsum(np.diff(x) * np.sign(x[1] - x[0]) < -np.ptp(x) / 2)
        if 3 * (group.max() + 1) > len(x):
            return None
        members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
        members.sort(key=lambda rows: rows[0])
        if not named and self.chosen is None and not all(ordered(x[rows]) for rows in members[:50]):
            return None
        x, y = self._axis(axis), self.table.numbers([value])[:, 0]
        if any(len(np.unique(x[rows])) < 0.9 * len(rows) for rows in members[:50]):
            return None
        described = self._described(axis, [value])
        parts = [spectra(y[None, rows], "in long form", axis=x[rows], **described) for rows in members]
        sizes = [len(rows) for rows in members]
        if len(set(sizes[:-1])) == 1 and np.array_equal(x[members[-1]], x[members[0][:-1]][: sizes[-1]]):
            raise InputError("The last spectrum stops short, so the file may be truncated. Save it again.")
        firsts = [rows[0] for rows in members]
        words = {c: {i: w[r] for i, r in enumerate(firsts) if r in w} for c, w in self.table.words.items()}
        heads = replace(self.table, values=self.values[firsts], words=words)
        return replace(combine(parts), **self._labelled(heads, keys))

    def plain(self) -> Dataset:
        """A spectrum a row, or a spectrum a column."""
        column, (channels, positions) = self._axis_column(), self._axis_row()
        way, notes = self.options.orientation, list[str]()
        if way is None and self.chosen is not None:
            way = "columns"
        if way is None and self.options.axis == FIRST_ROW:
            way = "rows"
        if way is None:
            way, notes = self._orientation(column, channels, positions)
        if way == "rows" and self.chosen is not None:
            raise InputError(
                f"With samples in rows, the axis is the {FIRST_ROW!r}, not a column. Change one."
            )
        data = self._in_rows(channels, positions) if way == "rows" else self._in_columns(column)
        return replace(data, notes=(*data.notes, *notes))

    def _axis_column(self) -> int | None:
        if self.chosen is not None or len(self.numeric) < 2:
            return self.chosen
        ends = self.numeric[:4] + self.numeric[-1:]
        for pattern in (SPECTRAL, CHANNEL):
            named = [c for c in ends if self._says(c, pattern)]
            for column in named:
                if ordered(self.values[:, column]):
                    return column
            if pattern is SPECTRAL and len(set(named)) == 1 and not self.text:
                x = self.values[:, named[0]]
                if len(np.unique(x)) > 0.7 * len(x):  # Sorted by something else, or a value is astray.
                    return named[0]
                raise InputError(
                    f"The values of {self.names[named[0]]} repeat, but no columns tell the spectra apart. "
                    "Leave out all but the axis, one column of values and those that name the sample."
                )
        if self.options.axis == "none":
            return None
        lines = self.values[:, self.numeric[:4]].T
        if (
            len(lines) > 2
            and counts(lines[0])
            and len(lines[0]) > 7
            and leads(lines[1:])
            and self.table.header
        ):
            return self.numeric[1]
        told = self.options.orientation == "columns" or (
            self.table.header and not self.titles[self.numeric[0]]
        )
        return self.numeric[0] if leads(lines) or (told and ordered(lines[0])) else None

    def _axis_row(self) -> tuple[list[int], Array | None]:
        """The columns that a header row gives ordered positions to, and those positions."""
        columns = [c for c in self.kept if c not in self.text]
        for row in reversed(self.table.header):
            positions = evidence.positions_in([row[c] for c in columns])
            found = np.isfinite(positions)
            bare = all(row[c][0] in "-0123456789" for c in np.compress(found, columns))
            plausible = (found.sum() > 2 and found.mean() > 0.5) or (bare and found.sum() > 1)
            if (plausible and ordered(positions)) or (self.options.axis == FIRST_ROW and found.any()):
                self.axis_cells = row
                return np.compress(found, columns).tolist(), positions[found]
        return self.numeric, None

    def _orientation(
        self, column: int | None, channels: list[int], row: Array | None
    ) -> tuple[str, list[str]]:
        body = [c for c in channels if c != column]
        matrix = self.table.block(body or channels)
        if way := self.options.orientation_for(matrix.shape):
            return way, []
        dressed = row is not None and self.axis_cells[channels[0]][0] not in "-0123456789"
        numbered = row is not None and dressed and not SPECTRAL.search(self.axis_cells[channels[0]])
        if column is not None and self._says(column, SPECTRAL) and not counts(self.values[:, column]):
            return "columns", []
        if row is not None and not numbered and len(self.kept) - len(channels) > (column is not None):
            return "rows", []
        if column is not None:
            return self._between_axes(column, None if numbered else row, matrix), []
        if self.text or (row is not None and not counts(row)) or self._leading_labels():
            return "rows", []
        return evidence.guess_orientation(matrix)

    def _between_axes(self, column: int, row: Array | None, matrix: Array) -> str:
        """The first column is in order: it is the axis, or it numbers or times the samples."""
        x, smooth = self.values[:, column], evidence.smooth_way(matrix)
        if self._says(column, CHANNEL) or self._says(column, SPECTRAL):
            return "columns"
        if row is None:
            if counts(x) and (smooth == "rows" or self._says(column, re.compile(r"(?i)^(sample|id\b)"))):
                return "rows"
            way = "columns"
        elif self._says(column, SAMPLE):
            return "rows"
        elif counts(x) and counts(row):
            return evidence.guess_orientation(matrix)[0]
        elif (counts(x) or x[0] == 0) != (counts(row) or row[0] == 0):
            way = "rows" if counts(x) or x[0] == 0 else "columns"
        elif smooth:
            return smooth
        else:
            raise ask_orientation("both the first row and the first column could be the axis")
        channels, samples = matrix.shape if way == "columns" else matrix.shape[::-1]
        if smooth not in (None, way) and channels < samples:
            raise ask_orientation("what looks like the axis does not run along the smooth curves")
        return way

    def _leading_labels(self) -> list[int]:
        """Where no header marks the channels: the first columns that count, time or place the samples."""
        if len(self.numeric) < 5 or len(self.values) < 3:
            return []
        labels = []
        for column in self.numeric[:-3]:
            title = self.titles[column]
            named = SAMPLE.fullmatch(split_unit(title)[0]) or re.fullmatch("(?i)[xyz]", split_unit(title)[0])
            if not (named or (counts(self.values[:, column]) and self.options.axis != "none")):
                break
            labels.append(column)
        placed = len(self.values) > 5 and grid_order(*self.values[:, self.numeric[:2]].T)
        return labels or (self.numeric[:2] if placed else [])

    def _labelled(self, table: Table, columns: list[int]) -> dict[str, Any]:
        """The first column of text names the samples; the others are labels, but for a bare index."""
        worded = [c for c in columns if table.words.get(c)]
        naming = next((c for c in worded if len(set(table.column(c))) == len(table.values)), None)
        labels = {
            self.names[c]: table.column(c)
            for c in columns
            if c != naming
            and c in (*self.text, *self.numeric)
            and (self.titles[c] or not counts(table.values[:, c]))
        }
        return {"labels": labels, "sample_names": () if naming is None else tuple(table.column(naming))}

    def _in_rows(self, channels: list[int], positions: Array | None) -> Dataset:
        described = {}
        if positions is None:
            skipped = {*self._leading_labels(), *self.text}
            first = self._axis_column()
            if first is not None and self.options.axis != "none":
                skipped.add(first)
            start = min(set(self.numeric) - skipped, default=self.numeric[0])
            channels = [c for c in self.kept if c >= start and c not in skipped]
            if any(self.titles):  # An empty column without a name is a spacer.
                channels = [c for c in channels if self.titles[c] or not np.isnan(self.values[:, c]).all()]
        else:
            corner = self.axis_cells[channels[0] - 1] if channels[0] else ""
            name, unit = split_unit(corner) if SPECTRAL.search(corner) else ("", "")
            own = re.search(evidence.UNIT + r"(?![a-z])", self.axis_cells[channels[0]], re.IGNORECASE)
            described = {"axis_name": name, "axis_unit": own[0] if own else unit}
            for column in self.text:
                if channels[0] < column < channels[-1]:
                    self.table.numbers([column])
        others = sorted(set(self.kept) - set(channels))
        matrix = self.table.numbers(channels)
        return spectra(matrix, "in rows", axis=positions, **described, **self._labelled(self.table, others))

    def _in_columns(self, axis: int | None) -> Dataset:
        def is_axis(column: int) -> bool:
            named = self._says(column, SPECTRAL) or self._says(column, CHANNEL)
            values = self.values[:, column]
            return axis is not None and ((named and ordered(values)) or (column < axis and counts(values)))

        columns = [c for c in self.numeric if c != axis and not is_axis(c)]
        columns = columns or [c for c in self.numeric if c != axis]
        if not columns:
            raise InputError("Only the axis is left. Leave fewer columns out, or set the axis to 'none'.")
        taken = {axis, *columns}
        for column in self.text:  # Numbers that could not be read are not a column of remarks.
            if all(
                re.fullmatch(r"[-+(]?\d[\d.,\s]*[-%)]?", word) for word in self.table.words[column].values()
            ):
                self.table.numbers([column])
        passed = [self.names[c] for c in self.kept if c not in taken and (self.titles[c] or c in self.text)]
        labels = {
            row[axis]: [float(row[c]) for c in columns]
            for row in self.table.header
            if axis is not None and row is not self.titles and row[axis]
            if all(re.fullmatch(r"-?\d+\.?\d*(e[-+]\d+)?", row[c]) for c in columns)
        }
        return spectra(
            self.table.numbers(columns).T,
            "in columns",
            axis=None if axis is None else self._axis(axis),
            sample_names=tuple(self.names[c] for c in columns) if any(self.titles) else (),
            labels=labels,
            notes=(f"Passed over as not spectra: {listing(passed)}.",) if passed else (),
            **self._described(axis, columns),
        )
