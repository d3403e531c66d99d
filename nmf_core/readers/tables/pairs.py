"""Tables with an axis beside each spectrum."""

import numpy as np

from nmf_core.dataset import Dataset
from nmf_core.readers.joining import combine
from nmf_core.readers.spectra import spectra
from nmf_core.readers.tables.columns import Columns
from nmf_core.readers.tables.evidence import SPECTRAL, ordered


def read_pairs(found: Columns) -> Dataset | None:
    """x, y, x, y…, where the spectra may differ in length."""
    xs, ys = found.numeric[::2], found.numeric[1::2]
    if len(xs) != len(ys) or len(xs) < 2 or not all(ordered(found.values[:, x]) for x in xs):
        return None
    axes = found.values[:, xs]
    overlap = np.nanmin(axes, axis=0).max() < np.nanmax(axes, axis=0).min()
    repeated = len(axes) > 2 and np.allclose(axes, axes[:, :1], rtol=1e-4, atol=0, equal_nan=True)
    named = all(found.says(x, SPECTRAL) for x in xs) and not any(found.says(y, SPECTRAL) for y in ys[:1])
    alternate = len(axes) > 7 and not any(ordered(found.values[:, y]) for y in ys)
    if not (repeated or named or (overlap and alternate)):
        return None
    if np.ptp(found.table.widths[:-1]) == 0:  # Only the last line could be short, so it was cut.
        found.table.check_complete()
    rows = [[row[c] for c in columns] for row in found.table.header for columns in (ys, xs)]
    names = next((row for row in rows if len(set(row)) == len(row) and all(row)), None)
    parts = []
    for index, (x, y) in enumerate(zip(xs, ys, strict=True)):
        used = ~np.isnan(found.values[:, [x, y]]).all(axis=1)
        described = found.described(x, ys)
        if names and described["axis_name"] == names[index]:
            described["axis_name"] = ""
        name = names[index] if names else f"Sample {index + 1}"
        values = found.table.numbers([y])[used].T
        parts.append(spectra(values, "in pairs of columns", name, axis=found.axis(x, used), **described))
    return combine(parts)
