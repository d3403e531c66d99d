"""Pairing data with the file or sheet that holds their errors."""

import re
from dataclasses import replace

import numpy as np

from nmf_core.dataset import Dataset
from nmf_core.errors import InputError
from nmf_core.features import lined_up
from nmf_core.readers.options import NONE, Ambiguous, Options

_SOUNDS_LIKE_ERRORS = re.compile(
    r"(?i)uncert|error|deviation|sigma|σ|(?<![a-z])(unc|errs?|e?sds?|std(ev)?|stderr)(?![a-z])"
)


def ask_about_pair(parts: list[Dataset], names: list[str], options: Options) -> None:
    """Of two files or sheets of one shape, either could hold the errors. Ask if one is named so."""
    if len(parts) != 2 or sorted(parts[0].matrix.shape) != sorted(parts[1].matrix.shape):
        return
    options.offered["errors"] = [*names, NONE]
    suspects = [bool(_SOUNDS_LIKE_ERRORS.search(name.rpartition("/")[2])) for name in names]
    if options.errors is None and sum(suspects) == 1:
        suspect, other = names if suspects[0] else names[::-1]
        choices = {suspect: f"{suspect} holds the errors", NONE: "Both hold samples"}
        raise Ambiguous(f"{suspect} may hold the errors of {other}, or more samples.", "errors", choices)


def with_errors(data: Dataset, errors: Dataset, name: str) -> Dataset:
    """``data`` with the matrix of ``errors``, lined up by the names and the axis that both have."""
    values = lined_up(errors, data, name).matrix
    is_bare = errors.axis is None and not errors.sample_names
    if is_bare and errors.source.get("layout") != data.source.get("layout") and values.T.shape == data.matrix.shape:
        values = values.T  # the way round of a bare table is a guess, and the data's is the one that counts
    if values.shape != data.matrix.shape:
        sizes = (" × ".join(f"{size:,}" for size in matrix.shape) for matrix in (values, data.matrix))
        raise InputError("{} holds {} errors, but the data are {}. Give one for each entry.".format(name, *sizes))
    if errors.sample_names != data.sample_names and sorted(errors.sample_names) == sorted(data.sample_names):
        own, wanted = (np.argsort(part.sample_names, kind="stable") for part in (errors, data))
        values = values[own[np.argsort(wanted)]]  # repeated names pair up in their order
    if data.axis is not None and errors.axis is not None and not np.allclose(errors.axis, data.axis):
        if not np.allclose(errors.axis[::-1], data.axis):
            raise InputError(f"{name} has another axis than the data. Give errors at the data's own positions.")
        values = values[:, ::-1]
    notes = [f"The errors come from {name}."]
    if unknown := (~np.isfinite(values) & np.isfinite(data.matrix)).sum():
        notes.append(f"Values without an error, which a fit leaves out: {unknown:,}.")
    return replace(data, errors=values, notes=(*data.notes, *notes))
