"""Decide how a table holds its spectra: in columns, in rows, in pairs of columns or in long form."""

from dataclasses import replace

import numpy as np

from nmf_core.dataset import Dataset
from nmf_core.readers.options import FIRST_ROW, NONE, NUMBERS, Options
from nmf_core.readers.tables.columns import column_names
from nmf_core.readers.tables.evidence import SPECTRAL, SUMMARY, counts, leads, ordered, positions_in, sweeps
from nmf_core.readers.tables.finding import Table
from nmf_core.readers.tables.long import read_long
from nmf_core.readers.tables.pairs import read_pairs
from nmf_core.readers.tables.plain import Plain
from nmf_core.readers.tables.roles import AUXILIARY
from nmf_core.words import listing


def read_table(table: Table, options: Options) -> Dataset:
    options.offer("orientation")
    table = _with_numeric_header(table, options)
    names = column_names(table)
    # The columns worth offering: not thousands of channels.
    is_of_channels = (
        len(names) > 40 and np.isfinite(positions_in(names)).mean() > 0.5 and len(names) > len(table.values)
    )
    offered = list(dict.fromkeys(names[:20] + names[-20:] if is_of_channels else names[:2000]))
    options.offer(
        axis=[*dict.fromkeys(names[:10] + names[-1:]), FIRST_ROW, NUMBERS, NONE], leave_out=offered, columns=offered
    )
    layout = Plain(table, options)
    free = options.orientation != "rows" and options.axis not in (NONE, FIRST_ROW) and not options.columns
    data = read_pairs(layout) if free else None
    if data is None:
        table.check_complete()
        data = (read_long(layout) if free else None) or layout.read()
    if data.axis is None or counts(data.axis) or options.image_shape:
        options.offer("image_shape")
    notes = [*table.notes, *data.notes]
    doubtful = [name for name in data.sample_names if SUMMARY.fullmatch(name) or AUXILIARY.fullmatch(name)]
    if len(data.matrix) > 1 and doubtful and not options.columns:
        notes.append(f"Named like a summary or a reference, but kept among the samples: {listing(doubtful)}.")
    return replace(data, notes=tuple(notes))


def _with_numeric_header(table: Table, options: Options) -> Table:
    """Move the first row to the header if it is an axis, or numbers the samples."""
    values = table.values
    start = int(np.isfinite(values[0]).argmax())
    # Where the user says that there is no axis, a row of nothing but numbers is data.
    if len(values) < 2 or (options.axis == NONE and not start and not table.header):
        return table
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
    names = (table.cells.row(table.lines[0] - 1, as_written=True) + [""] * values.shape[1])[: values.shape[1]]
    if filler or (values[0, 0] == 0 and leads(values[1:, :3].T) and not counts(values[0])):
        names[0] = ""
    return replace(table.rows(np.arange(1, len(values))), header=[*table.header, names])
