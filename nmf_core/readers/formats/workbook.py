"""Excel workbooks: every visible sheet that holds a table."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.file import File, members, naming, open_zip
from nmf_core.readers.joining import combine
from nmf_core.readers.options import Ambiguous, Options
from nmf_core.readers.registry import Format
from nmf_core.readers.tables.cells import Cells, decimal_mark, parse, spell
from nmf_core.readers.tables.finding import NoTable, Table, find_tables
from nmf_core.readers.tables.layouts import read_table
from nmf_core.readers.uncertainties import ask_about_pair, with_errors
from nmf_core.words import listing


def _recognises(file: File) -> bool:
    if file.head.startswith(b"\xd0\xcf\x11\xe0"):  # the container of all older Office files, and of some instruments'
        return any(
            f"{stream}\0".encode("utf-16-le") in file.read() for stream in ("Workbook", "Book")
        ) and file.suffix not in (".doc", ".ppt")
    return "xl/workbook.xml" in members(file)


def _read(file: File, options: Options) -> list[Dataset]:
    tables: dict[str, list[Table]] = {}
    for sheet, cells in _sheets(file, options.decimal):
        with suppress(NoTable):
            tables[sheet] = find_tables(cells)
    if not tables:
        raise NoTable("No sheet holds a table of numbers. Check that this is the right workbook.")
    sheets = list(tables)
    if len(sheets) > 1:
        options.offer(variable=sheets)
    if options.variable is not None and options.variable not in sheets:
        raise InputError(f"No sheet named {options.variable!r} holds a table. Choose from {listing(sheets)}.")
    # A sheet of settings beside the data has far fewer numbers.
    sizes = {sheet: sum(table.values.size for table in tables[sheet]) for sheet in sheets}
    lengths = {sheet: max(max(table.values.shape) for table in tables[sheet]) for sheet in sheets}
    chosen = [s for s in sheets if 10 * min(sizes[s], 2 * lengths[s]) >= max(lengths.values())]
    chosen = [options.variable] if options.variable else chosen
    chosen += [options.errors] if options.errors in sheets and options.errors not in chosen else []
    notes = tuple(f"Passed over the sheet {sheet}." for sheet in sheets if sheet not in chosen)
    parts, names = [], []
    for sheet in chosen:
        with naming(f"sheet {sheet}"):
            for table in tables[sheet]:
                part = read_table(table, options)
                parts.append(replace(part, name=sheet if len(chosen) > 1 else "", notes=part.notes + notes))
                names.append(sheet)
    if len(names) == len(chosen):
        ask_about_pair(parts, names, options)
        if options.errors in names and len(parts) > 1:
            errors = parts.pop(names.index(options.errors))
            parts = [with_errors(combine(parts), errors, options.errors)]
    if len({part.axis is None and part.matrix.shape[1] for part in parts}) > 1:
        raise Ambiguous("The sheets hold different kinds of table.", "variable", {s: s for s in sheets})
    return parts


def first_sheet(file: File) -> Cells:
    for _, cells in _sheets(file, None):
        return cells
    raise NoTable("No sheet holds anything. Check that this is the right workbook.")


def _sheets(file: File, decimal: str | None) -> Iterator[tuple[str, Cells]]:
    """Those that are visible and not empty."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if file.read(2) == b"PK":
        _check_extent(file)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        for about in book.sheets_metadata:
            sheet = book.get_sheet_by_name(about.name)
            if about.visible != SheetVisibleEnum.Visible or not sheet.height:
                continue
            typed = [cell for row in islice(sheet.iter_rows(), 200) for cell in row if isinstance(cell, str)]
            yield about.name, _cells(sheet, decimal or decimal_mark(typed))
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # A Rust panic is not an Exception.
            raise ValueError(error) from error
        raise


def _cells(sheet: Any, decimal: str | None) -> Cells:
    import pyarrow as pa

    def split(batch: list[list[Any]]) -> tuple[Any, Array]:
        cells = [spell(c).replace(".", decimal or ".") if isinstance(c, float) else str(c) for r in batch for c in r]
        return pa.array(cells, pa.string()), np.array([len(row) for row in batch])

    def batches() -> Iterator[list[list[Any]]]:
        rows = sheet.iter_rows()
        return iter(lambda: list(islice(rows, 1 + 100_000 // sheet.width)), [])

    return parse(batches, split, decimal)


def _check_extent(file: File) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell in a tiny file can exhaust memory."""
    archive = open_zip(file)
    total = 0
    for name in archive.namelist():
        rows = columns = 0
        with archive.open(name) as stream:
            tail = b""
            while chunk := stream.read(1 << 22):
                found = re.findall(rb"""\sr=["']([A-Za-z]*)(\d+)["'][^<>]*(?<!/)>""", tail + chunk)
                rows = max([rows, *(int(row) for letters, row in found if letters)])
                for letters in {letters.upper() for letters, _ in found}:
                    columns = max(columns, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])))
                tail = chunk[-200:]
        total += rows * columns
        # A cell takes four times the memory of a matrix entry.
        limits.check_entries(4 * total, "Loading the sheets", "Clear stray cells, or save them as CSV.")


FORMAT = Format("Excel", (".xlsx", ".xlsm", ".xls"), _recognises, _read)
