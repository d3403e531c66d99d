"""Tables with one value a row."""

import re
from dataclasses import replace

import numpy as np

from nmf_core.dataset import Dataset
from nmf_core.errors import InputError
from nmf_core.readers.joining import combine
from nmf_core.readers.spectra import spectra
from nmf_core.readers.tables.columns import Columns
from nmf_core.readers.tables.evidence import IDENTIFIER, SPECTRAL, counts, ordered


def read_long(found: Columns) -> Dataset | None:
    """One value a row, after columns that say which spectrum and which channel it is."""
    if not 2 <= len(found.numeric) <= 8 or len(found.values) < 6:
        return None
    named = [c for c in found.numeric if found.says(c, SPECTRAL)]
    axis = found.chosen if found.chosen is not None else named[0] if named else found.numeric[-2]
    x = found.values[:, axis]
    others = [c for c in found.numeric if c != axis]
    valued = [c for c in others if found.says(c, re.compile("(?i)intens|absorb|count|value|signal"))]
    value = (valued or others)[-1]
    keys = [c for c in sorted(found.text + others) if c != value and not counts(found.values[:, c])]
    if ordered(x) and not (keys and all(c < axis and np.ptp(found.values[:, c]) == 0 for c in keys)):
        return None
    group = np.zeros(len(x), int)
    for key in keys:
        is_of_names = key in found.table.words or IDENTIFIER.match(found.titles[key])
        cells = np.array(found.table.names(key)) if is_of_names else found.values[:, key]
        group = np.unique(group * len(x) + np.unique(cells, return_inverse=True)[1], return_inverse=True)[1]
    if not keys:  # Spectra one after another: each starts where the axis jumps back.
        group[1:] = np.cumsum(np.diff(x) * np.sign(x[1] - x[0]) < -np.ptp(x) / 2)
    if 3 * (group.max() + 1) > len(x):
        return None
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    members.sort(key=lambda rows: rows[0])
    if not named and found.chosen is None and not all(ordered(x[rows]) for rows in members[:50]):
        return None
    x, y = found.axis(axis), found.table.numbers([value])[:, 0]
    for line in [found.table.lines[rows[0]] for rows in members if len(rows) == 1][:1]:
        raise InputError(f"Line {line} is the only one of its sample. Correct its name or position, or remove it.")
    if any(len(np.unique(x[rows])) < 0.9 * len(rows) for rows in members[:50]):
        return None
    described = found.described(axis, [value])
    parts = [spectra(y[None, rows], "in long form", axis=x[rows], **described) for rows in members]
    sizes = [len(rows) for rows in members]
    if len(set(sizes[:-1])) == 1 and np.array_equal(x[members[-1]], x[members[0][:-1]][: sizes[-1]]):
        raise InputError("The last spectrum stops short, so the file may be truncated. Save it again.")
    heads = found.table.rows(np.array([rows[0] for rows in members]))
    return replace(combine(parts), **found.labelled(heads, keys))
