"""Known amounts and runs as the user gave them, and as the library takes them.

Samples are counted as they were read, so that dropping some leaves the rest with their amounts and their runs.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core import locating
from nmf_core.dataset import Array
from nmf_core.readers.tables.cells import COMMA, POINT
from nmf_ui.state import picks

TYPED = "typed"
#: A label that tells the runs apart, the lengths of the runs (the last of which repeats), or None for one run.
Runs = str | tuple[int, ...] | None


@dataclass(frozen=True)
class Column:
    """Some amounts of one component.

    Attributes:
        origin: ``TYPED``, "label", or a file's name.
        name: a column's or a label's name; for typed amounts, the text.
        component: counted from 0; None while the column is not in use.
        cells: (sample, amount) pairs.
        spectrum: the known spectrum that is its component, if one is. The column follows it wherever it goes.
    """

    origin: str
    name: str
    component: int | None
    cells: tuple[tuple[int, float], ...]
    spectrum: object = None

    @classmethod
    def of(cls, origin: str, name: str, component: int | None, values: Any) -> Column:
        amounts = np.asarray(values, float)
        if (amounts < 0).any() or np.isinf(amounts).any():
            raise nmf.InputError(f"“{name}” has negative or infinite values, so it cannot be an amount.")
        rows = np.flatnonzero(~np.isnan(amounts))
        return cls(origin, name, component, tuple(zip(rows.tolist(), amounts[rows].tolist(), strict=True)))

    @property
    def title(self) -> str:
        """What it says of its component's name; empty if nothing."""
        return "" if self.origin == TYPED or re.fullmatch(r"column \d+", self.name) else self.name


def typed(raw: nmf.Dataset, text: str, component: int) -> Column:
    """From such as "mix01 = 0.5; mix07 to mix10 = 0"."""
    values = np.full(len(raw.matrix), np.nan)
    for part in filter(str.strip, text.split(";")):
        names, _, number = (piece.strip() for piece in part.rpartition("="))
        is_number = re.fullmatch(r"[0-9.,eE+-]+", number) and (POINT.match(number) or COMMA.match(number))
        if not (names and is_number) or sum(map(number.count, ".,")) > 1 or "=" in names:
            raise nmf.InputError(f"“{part.strip()}” is not an amount. Write “{example(raw)}”, with ; between samples.")
        if POINT.match(number) and "," in number:
            raise nmf.InputError(f"The comma in {number} could mark decimals or thousands. Write a point, or no mark.")
        rows, amount = picks.rows(raw, names), float(number.replace(",", "."))
        if (~np.isnan(values[rows]) & (values[rows] != amount)).any():
            raise nmf.InputError(f"“{part.strip()}” gives a sample a second amount. Keep one.")
        values[rows] = amount
    return Column.of(TYPED, text, component, values)


def example(raw: nmf.Dataset) -> str:
    names = [name.removeprefix("Sample ") for name in map(raw.sample_name, range(min(len(raw.matrix), 2)))]
    return "; ".join(f"{name} = {amount}" for name, amount in zip(names, ("0.5", "0"), strict=False))


def numeric_labels(raw: nmf.Dataset) -> dict[str, Array]:
    """Those that hold numbers, with NaN for their empty cells."""
    columns = {name: [np.nan if v is None or v == "" else v for v in values] for name, values in raw.labels.items()}
    return {name: column for name, values in columns.items() if (column := np.asarray(values)).dtype.kind in "fi"}


def places(names: Sequence[str], references: Sequence[str], most: int) -> list[int | None]:
    """A component for each column: the known spectrum of its name, or without known spectra the next in turn.

    Beside known spectra, a column without their name could be any of them, so it waits for the user's choice.
    """
    by_name = {name.casefold(): k for k, name in enumerate(references)}
    free = iter(range(0 if references else most))
    return [by_name[name.casefold()] if name.casefold() in by_name else next(free, None) for name in names]


def tied(columns: Sequence[Column], spectra: Sequence[object]) -> tuple[Column, ...]:
    """Each column in use, tied to the known spectrum that is its component now."""
    of = dict(enumerate(spectra))
    return tuple(own if own.component is None else replace(own, spectrum=of.get(own.component)) for own in columns)


def followed(columns: Sequence[Column], spectra: Mapping[object, str], rank: int) -> tuple[Column, ...]:
    """The columns once ``spectra`` (each with its name) are the first components. None is left on another substance."""
    by_spectrum = {spectrum: k for k, spectrum in enumerate(spectra)}
    by_name = {name.casefold(): k for k, name in enumerate(spectra.values())}
    staying = {own.component for own in columns if own.spectrum is None and own.title.casefold() not in by_name}
    free, moves = iter(k for k in range(len(spectra), rank) if k not in staying), dict[int, int | None]()

    def place(own: Column) -> int | None:
        if own.spectrum in by_spectrum:
            return by_spectrum[own.spectrum]
        if own.title.casefold() in by_name and (own.component, own.spectrum) != (None, None):
            return by_name[own.title.casefold()]
        if own.spectrum is not None or own.component is None:
            return None
        if own.component < len(spectra) and own.component not in moves:  # an unnamed one could be any of them
            moves[own.component] = next(free, None) if own.title else None
        return moves.get(own.component, own.component)

    return tied([replace(own, component=place(own)) for own in columns], list(spectra))


def in_use(columns: Sequence[Column]) -> list[tuple[int, Column]]:
    return [(column.component, column) for column in columns if column.component is not None and column.cells]


def options(columns: Sequence[Column], runs: Runs, raw: nmf.Dataset, kept: Array) -> dict[str, Any]:
    """For ``fit``, on the ``kept`` samples. Typed amounts overrule the others."""
    result: dict[str, Any] = {}
    if used := sorted(in_use(columns), key=lambda each: each[1].origin == TYPED):
        width = 1 + max(k for k, _ in used)
        table, names = np.full((len(raw.matrix), width), np.nan), [""] * width
        for k, column in used:
            rows, values = zip(*column.cells, strict=True)
            table[list(rows), k], names[k] = values, column.title or names[k]
        result |= {"known_amounts": table[kept], "amount_names": names}
    if isinstance(runs, tuple):
        lengths = [*runs, *[runs[-1]] * (len(raw.matrix) // runs[-1])]
        result["groups"] = 1 + np.searchsorted(np.cumsum(lengths), kept, side="right")
    elif runs is not None:
        result["groups"] = runs
    return result


def lengths(text: str, raw: nmf.Dataset) -> tuple[int, ...] | None:
    """From such as "51", for runs of equal length, or "40, 62, 51"."""
    parts, samples = re.split(r"[\s,;]+", text.strip(" ,;")), len(raw.matrix)
    if parts == [""]:
        return None
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", part) for part in parts):
        raise nmf.InputError("Write the number of samples in a run, such as 51, or in each run, such as 40, 62, 51.")
    runs = tuple(map(int, parts))
    if (samples % runs[0] if len(runs) == 1 else samples != sum(runs)) or samples < runs[0]:
        raise nmf.InputError(f"Runs of {', '.join(parts)} samples do not make up the {samples:,} that were read.")
    return runs


def is_of_same_samples(one: nmf.Dataset, other: nmf.Dataset) -> bool:
    return locating.samples(one) == locating.samples(other)
