"""A table of known amounts: a column for each component, and a row for some or all of the samples."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.file import File, naming
from nmf_core.readers.formats import workbook
from nmf_core.readers.gathering import gather
from nmf_core.readers.options import Ambiguous
from nmf_core.readers.refusing import check_is_text
from nmf_core.readers.registry import format_of
from nmf_core.readers.tables.cells import POINT, spell
from nmf_core.readers.tables.delimited import dialect_of, read_cells

MOST_CELLS = 2_000_000
_OF_NAMES = re.compile(r"(sample|spectrum|file)?[ _]?(name|id|index|number|(?-i:[Nn]o)\.?|#)?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?(%|[wv]t? ?%|pp[mbt]|a\.?u\.?|[mµμunk]?(M|mol|g|l|L)([/ ].{1,8})?)[)\]]?")
_TOO_LITTLE = re.compile(r"[<>≤~]|(n\.?d|b\.?d\.?l|lo[dq]|absent|none|trace)\b", re.IGNORECASE)  # words for an amount


def read_amounts(source: Any, data: Dataset) -> dict[str, Array]:
    """For each column's name, an amount for each of the data's samples, with NaN where it is unknown.

    The first column may name the samples, or hold one of the data's labels. Without it, the table needs a row for
    every sample, in order. It may also lie on its side. Columns of remarks are passed over.
    Columns without a name are "column 1" and so on.
    """
    files = gather(source)[1]
    if len(files) != 1:
        raise InputError("Give the known amounts as one file of text, or one workbook.")
    with naming(files[0].name):
        spaced, is_written = _table(files[0])
        table = _without_index(spaced[is_written], data)
        named = next((side for side in _with_each_first(table) if _keys(side, data)), None)
        # An empty row is a sample of which nothing is known only if the rows would be too few without it.
        needed = len(data.matrix) + _has_header(table)
        is_short = len(table) < needed <= len(spaced) and not is_written[needed:].any()
        sides = [spaced[:needed] if is_short else table, table.T]
        columns = _in_order(sides, data) if named is None else _by_name(named, data)
        axes = {name.casefold() for name, values in data.labels.items() if _rises(values)}
        columns = {name: column for name, column in columns.items() if name.casefold() not in axes} or columns
        for name in (name for name, column in columns.items() if (column < 0).any()):
            raise InputError(f"“{name}” has negative amounts. Write 0 where a component is absent.")
        return columns


def _table(file: File) -> tuple[Array, Array]:
    """The cells as text, without empty margins and titles; and the rows that hold anything, if only "NA"."""
    is_workbook = format_of(file) is workbook.FORMAT
    if not is_workbook:
        check_is_text(file)
    try:
        cells = workbook.first_sheet(file) if is_workbook else read_cells(file, dialect_of(file, None))
    except Ambiguous as doubt:
        raise InputError(
            f"{doubt.args[0]} Write the amounts with decimal points, and no marks for thousands."
        ) from None
    used, width = np.flatnonzero(cells.reach).tolist(), int(cells.reach.max(initial=0))
    if np.isnan(cells.values).all():
        raise InputError("It holds no amounts. Give numbers, and leave a cell empty where none is known.")
    if len(cells.reach) * width > MOST_CELLS:
        raise InputError(f"The limit for known amounts is {MOST_CELLS:,} cells. Leave out the samples without any.")

    firsts = dict(zip(used, cells.written(cells.starts[used]), strict=True))  # names such as 007

    def row(index: int) -> list[str]:
        own = cells.row(index, as_written=index == used[0])
        return ([firsts.get(index) or own[0], *own[1:]] + [""] * width)[:width]

    first = used[0]
    while len(used) > 1 and (row(used[0])[0].startswith("# ") or _is_title(row(used[0]), row(used[1]))):
        del used[0]
    if used[0] > first and width == 2 and not is_workbook and all(map(str.isdigit, np.ravel([row(i) for i in used]))):
        raise InputError("Its commas could mark decimals or part two columns. Name each column, or use decimal points.")
    has_units = len(used) > 2 and _is_units(row(used[1])) and any(map(_is_word, row(used[0])))
    kept = [index for index in range(used[0], len(cells.reach)) if not (has_units and index == used[1])]
    rows = [row(index) for index in kept]
    table = np.array(rows, object).reshape(len(rows), width)
    filled = np.flatnonzero((table != "").any(axis=0))
    has_margin = any(map(_is_word, table[:, filled[0]]))  # before a column of numbers, an empty one is unknown amounts
    return table[:, filled[0] * has_margin :], cells.reach[kept] > 0


def _with_each_first(table: Array) -> Iterator[Array]:
    """The table and its transpose, and then the table with each other column of words moved to the front."""
    yield from (table, table.T)
    for j in range(1, table.shape[1]):
        if _is_word(table[-1, j]) or (table[0, j] and _OF_NAMES.fullmatch(table[0, j])):
            yield np.c_[table[:, j], np.delete(table, j, axis=1)]


def _is_word(cell: str) -> bool:
    return bool(cell) and not POINT.match(cell)


def _reach(row: list[str]) -> int:
    return max(j + 1 for j, cell in enumerate(["-", *row]) if cell)


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row[len(row) > 1 :] if cell]
    return bool(cells) and all(_is_word(cell) and _UNIT.fullmatch(cell) for cell in cells) and not POINT.match(row[0])


def _rises(values: list[Any]) -> bool:
    column = np.asarray(values)
    return column.dtype.kind in "fi" and bool((np.diff(column) > 0).all())


def _has_header(table: Array) -> bool:
    is_of_names = bool(table[0, 0] and _OF_NAMES.fullmatch(table[0, 0]))
    return is_of_names or any(map(_is_word, table[0, 1:] if table.shape[1] > 1 else table[0]))


def _without_index(table: Array, data: Dataset) -> Array:
    """Without a first column that only counts every row, as pandas and R write, unless those are the samples' names."""
    count, first = len(data.matrix), table[1:, 0].tolist()
    is_counting = any(first == [str(start + i) for i in range(count)] for start in (0, 1))
    is_named_so = set(first) == {_key(data.sample_name(i)) for i in range(count)}
    is_index = table.shape[1] > 1 and _has_header(table) and _OF_NAMES.fullmatch(table[0, 0]) and is_counting
    return table[:, 1:] if is_index and not is_named_so else table


def _is_title(row: list[str], below: list[str]) -> bool:
    """Words above a header, or a lone word above a row of several cells."""
    own, others = [cell for cell in row if cell], [cell for cell in below if cell]
    is_above_header = all(map(_is_word, others)) and any(map(_is_word, below[1:] or below))
    is_lone = len(own) == 1 and len(others) > 1 and bool(row[0])
    return (
        bool(own)
        and _is_word(own[0])
        and (is_lone or (is_above_header and (len(own) < len(others) or _reach(row) < _reach(below))))
    )


def _key(value: Any) -> str:
    """Names compare without case or suffix, and numbers by their value."""
    name = re.sub(r"\.[a-z]{2,4}$", "", str(value).strip().casefold()).removeprefix("sample ")
    return spell(float(name)) if re.fullmatch(r"-?\d+(\.\d*)?", name) else name


def _keys(table: Array, data: Dataset) -> dict[str, list[int]]:
    """If the first column tells the samples, the samples that each of its possible cells stands for."""
    corner, has_header = table[0, 0], any(map(_is_word, table[0, 1:]))
    label = next((values for name, values in data.labels.items() if name.casefold() == corner.casefold()), None)
    keys: dict[str, list[int]] = {}
    for index, value in enumerate(label or map(data.sample_name, range(len(data.matrix)))):
        keys.setdefault(_key(value), []).append(index)
    may_be_numbers = label is not None or (bool(_OF_NAMES.fullmatch(corner)) and (has_header or bool(corner)))
    cells = [cell for cell in table[:, 0] if may_be_numbers or _is_word(cell)]
    return keys if table.shape[1] > 1 and any(_key(cell) in keys for cell in cells) else {}


def _by_name(table: Array, data: Dataset) -> dict[str, Array]:
    keys = _keys(table, data)
    has_header = _key(table[0, 0]) not in keys and (_has_header(table) or not table[0, 0])
    whole, seen = np.full((len(data.matrix), table.shape[1] - 1), "", object), set()
    for row in filter(any, table[has_header:]):
        is_written_so = len(keys.get(key := _key(row[0]), ())) > 1 and data.sample_names.count(row[0]) == 1
        if is_written_so:  # 1.10 beside 1.1
            keys[key := f"={row[0]}"] = [data.sample_names.index(row[0])]
        if key not in keys:
            raise InputError(f"No sample is named “{row[0]:.60}”. The data's first is “{data.sample_name(0)}”.")
        if key in seen or len(keys[key]) > 1:
            raise InputError(f"“{row[0]:.60}” is there twice, in this file or in the data. Give each sample one name.")
        seen.add(key)
        whole[keys[key][0]] = row[1:]
    return _columns(table[0, 1:] if has_header else None, whole)


def _in_order(sides: list[Array], data: Dataset) -> dict[str, Array]:
    readings = []
    for table in sides:
        has_header = _has_header(table)
        is_of_names = has_header and bool(_OF_NAMES.fullmatch(table[0, 0]))
        has_names = table.shape[1] > 1 and (is_of_names or all(map(_is_word, table[has_header:, 0])))
        if len(table) - has_header == len(data.matrix) and not (has_names and data.sample_names):
            readings.append((has_header, table[0, has_names:] if has_header else None, table[has_header:, has_names:]))
    if not readings:
        raise InputError(
            f"Its {len(sides[0]):,} rows and {len(sides[1]):,} columns do not match the {len(data.matrix):,} samples. "
            f"Give a row for each sample, or begin each row with a sample's name, such as “{data.sample_name(0)}”."
        )
    if len(readings) == 2 and readings[0][0] == readings[1][0] and sides[0].size > 1:
        raise InputError(
            "The samples could be its rows or its columns. Name the components in a header, and no samples."
        )
    return _columns(*max(readings, key=lambda reading: reading[0])[1:])


def _is_remarks(column: Array) -> bool:
    cells = [cell for cell in column if cell]
    return bool(cells) and all(_is_word(cell) and not _TOO_LITTLE.match(cell) for cell in cells)


def _columns(header: Array | None, body: Array) -> dict[str, Array]:
    if header is not None:
        is_wanted = [not _is_remarks(column) for column in body.T]
        header, body = header[is_wanted], body[:, is_wanted]
    for cell in filter(_is_word, body.ravel()):
        raise InputError(f"“{cell:.60}” is not a number. Write 0 for an absent component, or leave the cell empty.")
    values = np.where(body == "", "nan", body).astype(float)
    names = [(header[k] if header is not None else "") or f"column {k + 1}" for k in range(body.shape[1])]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"Two columns are named “{name:.60}”. Give each component one.")
    return dict(zip(names, values.T, strict=True))
