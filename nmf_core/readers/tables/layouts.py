"""Decide how a table holds its spectra: in columns, in rows, in pairs of columns or in long form."""

from dataclasses import replace

import numpy as np

from nmf_core.dataset import Dataset
from nmf_core.readers.options import ORIENTATIONS, Options
from nmf_core.readers.spectra import listing
from nmf_core.readers.tables.cells import spell
from nmf_core.readers.tables.columns import FIRST_ROW
from nmf_core.readers.tables.evidence import SPECTRAL, SUMMARY, counts, leads, ordered, sweeps
from nmf_core.readers.tables.finding import Table
from nmf_core.readers.tables.long import read_long
from nmf_core.readers.tables.pairs import read_pairs
from nmf_core.readers.tables.plain import Plain


def read_table(table: Table, options: Options) -> Dataset:
    layout = Plain(_with_numeric_header(table, options), options)
    free = options.orientation != "rows" and options.axis not in ("none", FIRST_ROW)
    data = read_pairs(layout) if free else None
    if data is None:
        table.check_complete()
        data = (read_long(layout) if free else None) or layout.read()
    # The columns worth offering: those that are not channels, and not thousands of them.
    names = layout.names
    rows = data.source["layout"] == "in rows" and len(names) > 40
    choices = {
        "orientation": list(ORIENTATIONS),
        "axis": [*dict.fromkeys(names[:10] + names[-1:]), FIRST_ROW, "none"],
        "leave_out": list(dict.fromkeys(names[:20] + names[-20:] if rows else names[:2000])),
    }
    notes = [*table.notes, *data.notes]
    if len(data.matrix) > 1 and (summaries := list(filter(SUMMARY.fullmatch, data.sample_names))):
        notes.append(f"Named like a summary, but kept among the samples: {listing(summaries)}.")
    return replace(data, notes=tuple(notes), source=data.source | {"choices": choices})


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
        numbered = not table.header and top.shape[1] > 2 and counts(top[0]) and bool((top[1] % 1).any())
        # Joined ranges, unless the data are like that too, after any X and Y.
        axis_row = axis_row or (sweeps(top[0]) and not any(map(sweeps, [*top[1:], *top[1:, 2:]])))
        # Where every row but the first has a name, the first is a header in whatever order.
        nameless = not table.header and len(values) > 3 and set(table.words.get(0, ())) == set(range(1, len(values)))
        axis_row = axis_row or (nameless and start > 0)
        if not (filler or numbered or axis_row or (headed and (ordered(top[0]) or leads(values[1:, :3].T)))):
            return table
    names = [table.words.get(column, {}).get(0) or spell(value) for column, value in enumerate(values[0])]
    if filler or (values[0, 0] == 0 and leads(values[1:, :3].T) and not counts(values[0])):
        names[0] = ""
    words = {c: {r - 1: word for r, word in rows.items() if r} for c, rows in table.words.items()}
    return Table(values[1:], words, [*table.header, names], table.lines[1:], table.widths[1:], table.notes)
