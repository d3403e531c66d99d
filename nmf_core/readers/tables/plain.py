"""Tables with a spectrum a row or a spectrum a column, and how to tell which."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.grids import grid_order
from nmf_core.readers.options import FIRST_ROW, NONE, ask_orientation
from nmf_core.readers.spectra import spectra
from nmf_core.readers.tables import evidence
from nmf_core.readers.tables.columns import Columns
from nmf_core.readers.tables.evidence import (
    CHANNEL,
    SAMPLE,
    SERIES,
    SPECTRAL,
    SUMMARY,
    counts,
    leads,
    ordered,
    series_name,
    split_unit,
)
from nmf_core.readers.tables.roles import AUXILIARY, ERRORS, roles
from nmf_core.words import listing

_MOST_NUMBERED = 30
_NEVER_A_TRACE = re.compile(r"(?i)\b(years?|yr|jahr|months?|weeks?|days?|date(time)?|timestamp|age|depth|tiefe)\b")


def _is_summary(title: str) -> bool:
    return bool(SUMMARY.fullmatch(title)) and title.lower() != "std"  # That alone may be a standard.


class Plain(Columns):
    axis_cells: list[str]  # the header row that holds an axis, if one does

    def read(self) -> Dataset:
        """A spectrum a row, or a spectrum a column."""
        column = self._axis_column()
        channels, positions = self._axis_row(column)
        way, notes = self.options.orientation, list[str]()
        if way is None and self.chosen is not None:
            way = "columns"
        if way is None and self.options.axis == FIRST_ROW:
            way = "rows"
        if way is None:
            way, notes = self._orientation(column, channels, positions)
        if way == "rows" and self.chosen is not None:
            raise InputError("With samples in rows, the axis is the first row, not a column. Change one.")
        data = self._in_rows(channels, positions) if way == "rows" else self._in_columns(column)
        return replace(data, notes=(*data.notes, *notes))

    def _axis_column(self) -> int | None:
        if self.chosen is not None or len(self.numeric) < 2:
            return self.chosen
        ends = self.numeric[:4] + self.numeric[-1:]
        for pattern in (SPECTRAL, CHANNEL):
            named = [c for c in ends if self.says(c, pattern)]
            named.sort(key=lambda c: not self.says(c, re.compile("(?i)shift")))  # Raman spectra list wavelengths too.
            for column in named:
                # Beside a few named rows, a variable such as Mass is in order by chance.
                if ordered(self.values[:, column]) and (len(self.values) > 7 or self.kept[0] not in self.text):
                    return column
            if pattern is SPECTRAL and len(set(named)) == 1 and not self.text and not self._is_about_samples(ends[0]):
                x = self.values[:, named[0]]
                if len(np.unique(x)) > 0.7 * len(x):  # Sorted by something else, or a value is astray.
                    return named[0]
                raise InputError(
                    f"The values of {self.names[named[0]]} repeat, but no columns tell the spectra apart. "
                    "Leave out all but the axis, one column of values and those that name the sample."
                )
        if self.options.axis == NONE:
            return None
        lines = self.values[:, self.numeric[:4]].T
        if len(lines) > 2 and counts(lines[0]) and len(lines[0]) > 7 and leads(lines[1:]) and self.table.header:
            return self.numeric[1]
        told = self.options.orientation == "columns" or (self.table.header and not self.titles[self.numeric[0]])
        return self.numeric[0] if leads(lines) or (told and ordered(lines[0])) else None

    def _axis_row(self, axis: int | None) -> tuple[list[int], Array | None]:
        """The columns that a header row gives ordered positions to, and those positions."""
        columns = [c for c in self.kept if c not in self.text]
        # Beside an axis column, a header that starts over numbers replicates.
        free = axis is None or counts(self.values[:, axis]) or self.says(axis, SAMPLE) or self.identifies(axis)
        free = free or self.options.orientation == "rows"
        for row in reversed(self.table.header):
            positions = evidence.positions_in([row[c] for c in columns])
            found = np.isfinite(positions)
            bare = all(row[c][0] in "-0123456789" for c in np.compress(found, columns))
            plausible = (found.sum() > 2 and found.mean() > 0.5) or (bare and found.sum() > 1)
            # A few names such as PCB28 and PCB52 are variables or samples. X400 and "wave 400" are positions.
            prefix = re.match(r"[^\W\d]*", row[columns[int(found.argmax())]])
            is_word = (
                prefix
                and len(prefix[0].strip("_")) > 1
                and not (SPECTRAL.search(prefix[0]) or CHANNEL.search(prefix[0]))
            )
            plausible = plausible and not (is_word and found.sum() <= _MOST_NUMBERED)
            joined = free and bare and evidence.sweeps(positions[found])
            if (plausible and (ordered(positions) or joined)) or (self.options.axis == FIRST_ROW and found.any()):
                self.axis_cells = row
                return np.compress(found, columns).tolist(), positions[found]
        return self.numeric, None

    def _orientation(self, column: int | None, channels: list[int], row: Array | None) -> tuple[str, list[str]]:
        body = [c for c in channels if c != column]
        matrix = self.table.block(body or channels)
        if way := self.options.orientation_for(matrix.shape):
            return way, []
        if row is not None:
            first = self.axis_cells[channels[0]]
            ahead = [c for c in self.kept if c < channels[0] and c != column]
            if re.search(r"[^-+\d.,eE]", first) and not re.search(evidence.UNIT, first, re.IGNORECASE):
                row = row if SPECTRAL.search(first) else None  # Names such as mix01 and 10 mM are no axis.
            if row is not None and ahead and (column is None or self._labels_lead(column, ahead)):
                return "rows", []
        if column is not None:
            return self._between_axes(column, row, matrix), []
        if self.text or self._leading_labels():
            return "rows", []
        if row is None and self._has_timed_variables():
            return "rows", []
        if row is None or counts(row):
            return evidence.guess_orientation(matrix)
        if evidence.smooth_way(matrix) == "columns" and len(matrix) > len(row):
            raise ask_orientation("the first row could be an axis, but the columns are the smooth curves")
        return "rows", []

    def _labels_lead(self, column: int, ahead: list[int]) -> bool:
        """Whether the ordered column is, like the others ahead of the channels, about the samples."""
        if counts(self.values[:, column]) or len(self._leading_labels()) > 1:
            return True
        return any(c in self.text or not (self.titles[c] or self.says(column, SPECTRAL)) for c in ahead)

    def _between_axes(self, column: int, row: Array | None, matrix: Array) -> str:
        """The first column is in order: it is the axis, or it numbers or times the samples."""
        x, smooth = self.values[:, column], evidence.smooth_way(matrix)
        spectral, sampled = (
            self.says(column, SPECTRAL) or self.says(column, CHANNEL),
            self.says(column, SAMPLE),
        )
        if row is None:
            if spectral:
                return "columns"
            if self._are_variables(column, matrix):
                return "rows"
            if counts(x) and (smooth == "rows" or self.says(column, re.compile(r"(?i)^(sample|id\b)"))):
                return "rows"
            # "Sample" may also head the names beside it, above an axis such as 400, 402, 404.
            rough, spaced = evidence.rough(matrix.T), np.ptp(np.diff(x)) == 0 and abs(x[1] - x[0]) > 1
            if self.identifies(column) and (counts(x) or smooth == "rows" or (rough and not spaced)):
                return "rows"
            index = re.fullmatch(r"(?i)|#|index|n[or]?\.?|row|unnamed: 0", self.titles[column])
            if counts(x) and index and rough and not smooth and matrix.shape[1] > 2:
                raise ask_orientation("the first column only counts, and neither direction is smooth")
            way = "columns"
        elif (sampled or SERIES.search(self.titles[column]) or series_name(self.titles[column])) and not spectral:
            return "rows"
        elif counts(x) and counts(row):
            return "columns" if spectral else evidence.guess_orientation(matrix)[0]
        elif (counts(x) or x[0] == 0) != (counts(row) or row[0] == 0):
            # A corner that says "Wavelength" may mean the row beside it. One that says "Pixel" does not.
            way = "rows" if (counts(x) or x[0] == 0) and not self.says(column, CHANNEL) else "columns"
        elif spectral and not sampled:
            way = "columns"
        elif smooth:
            return smooth
        else:
            raise ask_orientation("both the first row and the first column could be the axis")
        channels, samples = matrix.shape if way == "columns" else matrix.shape[::-1]
        if smooth not in (None, way) and channels < samples:
            raise ask_orientation("what looks like the axis does not run along the smooth curves")
        return way

    def _are_variables(self, column: int, matrix: Array) -> bool:
        """Whether the columns beside a year, a time or a depth are variables, and not traces such as chromatograms."""
        titles = [self.titles[c] for c in self.numeric if c != column]
        if not SERIES.search(split_unit(self.titles[column])[0]) or self.says(column, SPECTRAL) or len(titles) < 2:
            return False
        if not all(titles):
            return False
        if _NEVER_A_TRACE.search(self.titles[column]) or self.text:
            return True
        is_numbered = len({re.sub(r"[\d.,]+|(?<=[ _])[A-Za-z]$", "", title) for title in titles}) == 1  # run 1, run 2
        is_one_trace = len(titles) < 4 and any(AUXILIARY.fullmatch(t) or ERRORS.fullmatch(t) for t in titles[1:])
        if is_numbered or is_one_trace:
            return False
        if evidence.rough(matrix.T):
            return True
        raise ask_orientation(f"each column could be a variable, or a trace along {self.titles[column]}")

    def _is_about_samples(self, column: int) -> bool:
        return self.identifies(column) or bool(_NEVER_A_TRACE.fullmatch(split_unit(self.titles[column])[0]))

    def _is_a_clock(self, column: int) -> bool:
        """A time or a depth in any place. Over eight rows or more, a variable is not in order by chance."""
        is_named = SERIES.fullmatch(split_unit(self.titles[column])[0]) and self.options.axis != NONE
        return bool(is_named) and len(self.values) > 7 and ordered(self.values[:, column])

    def _has_timed_variables(self) -> bool:
        clocks = filter(self._is_a_clock, self.numeric if len(self.numeric) > 2 else [])
        return any(self._are_variables(own, self.table.block([c for c in self.numeric if c != own])) for own in clocks)

    def _leading_labels(self) -> list[int]:
        """Where no header marks the channels: the first columns that count, time or place the samples."""
        if len(self.numeric) < 5 or len(self.values) < 3:
            first = self.numeric[:-2][:1]
            return [
                c
                for c in first
                if self._is_about_samples(c) and (not self.identifies(c) or evidence.rough(self.values.T[c + 1 :]))
            ]
        labels = []
        has_x = any(split_unit(title)[0].lower() == "x" for title in self.titles[:9])  # Y alone is yttrium.
        for column in self.numeric[:-3]:
            title = self.titles[column]
            name = split_unit(title)[0]
            is_place = re.fullmatch("(?i)x|row|col(umn)?|run", name) or (has_x and name.lower() in ("y", "z"))
            is_count = counts(self.values[:, column]) and self.options.axis != NONE
            if not (SAMPLE.fullmatch(name) or is_place or is_count or self._is_about_samples(column)):
                break
            labels.append(column)
        placed = len(self.values) > 5 and grid_order(*self.values[:, self.numeric[:2]].T)
        return labels or (self.numeric[:2] if placed else [])

    def _in_rows(self, channels: list[int], positions: Array | None) -> Dataset:
        described: dict[str, Any] = {}
        errors: list[int] = []
        if positions is None:
            skipped = {*self._leading_labels(), *self.text, *filter(self._is_a_clock, self.numeric)} - (
                self.wanted or set()
            )
            first = self._axis_column()
            if first is not None and self.options.axis != NONE and first not in (self.wanted or ()):
                skipped.add(first)
            start = min(set(self.numeric) - skipped, default=self.numeric[0])
            channels = [c for c in self.kept if c >= start and c not in skipped]
            if any(self.titles):  # An empty column without a name is a spacer.
                channels = [c for c in channels if self.titles[c] or not np.isnan(self.values[:, c]).all()]
                sorted_out = roles(self, channels, are_samples=False)
                channels, errors = self._some(sorted_out.values), sorted_out.errors
                described["feature_names"] = tuple(self.names[c] for c in channels)
        else:
            corner = self.axis_cells[channels[0] - 1] if channels[0] else ""
            name, unit = split_unit(corner) if SPECTRAL.search(corner) else ("", "")
            own = re.search(evidence.UNIT + r"(?![a-z])", self.axis_cells[channels[0]], re.IGNORECASE)
            described = {"axis_name": name, "axis_unit": own[0] if own else unit}
            for column in sorted({*self.text, *self.numeric} - set(channels)):
                if channels[0] < column < channels[-1]:
                    self.table.numbers([column])
                    raise InputError(
                        f"The header gives {self.names[column]} no axis value. Correct it, or leave it out."
                    )
            if self.wanted is not None:
                positions = positions[np.isin(channels, list(self.wanted))]
                channels = self._some([c for c in channels if c in self.wanted])
        described |= self.labelled(self.table, sorted(set(self.kept) - {*channels, *errors}))
        data = spectra(self.table.numbers(channels), "in rows", axis=positions, **described)
        return self._with_errors(data, errors, np.asarray)

    def _some(self, columns: list[int]) -> list[int]:
        if not columns:
            raise InputError("No column of values is left. Leave fewer columns out, or choose another axis.")
        return columns

    def _with_errors(self, data: Dataset, errors: list[int], laid_out: Callable[[Array], Array]) -> Dataset:
        if not errors:
            return data
        self.options.offer(errors=[NONE])
        note = f"The errors come from {listing([self.names[c] for c in errors])}."
        return replace(data, errors=laid_out(self.values[:, errors]), notes=(*data.notes, note))

    def _in_columns(self, axis: int | None) -> Dataset:
        def is_axis(column: int) -> bool:
            named = self.says(column, SPECTRAL) or self.says(column, CHANNEL)
            values = self.values[:, column]
            return axis is not None and ((named and ordered(values)) or (column < axis and counts(values)))

        columns = [c for c in self.numeric if c != axis and not is_axis(c)]
        sorted_out = roles(self, columns or [c for c in self.numeric if c != axis], are_samples=True)
        columns, errors = self._some(sorted_out.values), sorted_out.errors
        while len(columns) > 1 and not (self.wanted or errors) and _is_summary(self.titles[columns[-1]]):
            columns = columns[:-1]
        taken = {axis, *columns, *errors}
        for column in self.text:  # Numbers that could not be read are not a column of remarks.
            words = set(self.table.words[column].values())
            saturated = len(words) == 1 and np.isfinite(self.values[:, column]).any()
            if saturated or all(re.fullmatch(r"[-+(]?\d[\d.,\s]*[-%)]?", word) for word in words):
                self.table.numbers([column])
        naming = self.text[0] if axis is None and self.text and self.text[0] < columns[0] else None
        taken.add(naming)
        passed = [self.names[c] for c in self.kept if c not in taken and (self.titles[c] or c in self.text)]
        labels = {
            row[axis]: [float(row[c]) for c in columns]
            for row in self.table.header
            if axis is not None and row is not self.titles and row[axis]
            if all(re.fullmatch(r"-?\d+\.?\d*([eE][-+]?\d+)?", row[c]) for c in columns)
        }
        rows = slice(None) if axis is None else self._calibrated(axis)
        notes = [f"Passed over as not spectra: {listing(passed)}."] if passed else []
        if dropped := len(self.values) - len(self.values[rows]):
            notes.append(f"Channels at the ends that have no axis value, and were left out: {dropped:,}.")
        data = spectra(
            self.table.numbers(columns)[rows].T,
            "in columns",
            axis=None if axis is None else self.axis(axis, rows),
            sample_names=tuple(self.names[c] for c in columns) if any(self.titles) else (),
            feature_names=() if naming is None else tuple(self.table.names(naming)),
            labels=labels,
            notes=tuple(notes),
            **self.described(axis, columns),
        )
        if axis is not None and not (errors or labels or dropped or passed):
            data.source["plain columns"] = [axis, *columns]
        return self._with_errors(data, errors, lambda values: values[rows].T)

    def _calibrated(self, axis: int) -> slice:
        """The rows within the calibration. Beyond it, a detector's pixels have an empty axis value, or all have 0."""
        x = self.values[:, axis]

        def margin(values: Array) -> int:
            count = int((np.isfinite(values) & (values != 0)).argmax())
            return count if count > 1 else 0  # a single cell is more likely an accident, or an axis from 0

        return slice(margin(x), len(x) - margin(x[::-1]))
