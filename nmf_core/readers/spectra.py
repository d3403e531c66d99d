"""Making spectra into a Dataset, and choosing among the data sets of a file."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from nmf_core.dataset import Array, Dataset, with_unit
from nmf_core.errors import InputError
from nmf_core.readers.file import NotData
from nmf_core.readers.options import Ambiguous, Options
from nmf_core.words import listing

MOST_ASKED = 12  # answers that a question offers; ``source["choices"]`` lists them all
RUN = "Run"  # the label that tells which file, sheet or block a sample came from


def spectra(matrix: Array, layout: str = "", name: str = "", is_block: bool = False, **fields: Any) -> Dataset:
    """A part of a reading. ``layout`` says how the file held it, as in "in rows".

    ``is_block``: its ``value_name`` is the instrument's, so it is joined only with parts of the same.
    """
    return Dataset(matrix, name, source={"layout": layout, "is block": is_block}, **fields)


def pick(blocks: Mapping[str, str], options: Options, usual: str | None = None) -> str:
    """Which of a file's data sets to read: the one named, the only one, or the ``usual`` one. Otherwise it asks.

    Args:
        blocks: each one's name, and what to tell the user about it.
    """
    if not blocks:
        raise NotData("It holds no spectra. Check that this is the right file.")
    if len(blocks) == 1:
        usual = next(iter(blocks))
    else:
        options.offer(variable=blocks)
    if options.variable is None and usual is None:
        labels = {name: with_unit(name, about) for name, about in islice(blocks.items(), MOST_ASKED)}
        raise Ambiguous("It holds several data sets.", "variable", labels)
    chosen = str(options.variable or usual)
    # In a folder, the same data set has another serial number in each file.
    alike = [name for name in blocks if re.sub(r"\d{3,}", "", name) == re.sub(r"\d{3,}", "", chosen)]
    if (chosen := alike[0] if len(alike) == 1 else chosen) not in blocks:
        raise InputError(f"It holds no data set named “{chosen}”. Choose from {listing(list(blocks))}.")
    return chosen


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with "(2)", "(3)" and so on after any that repeats."""
    seen, result = Counter[str](), []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
