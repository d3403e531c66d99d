"""Finding the rows of samples whose names were typed."""

import re

import nmf_core as nmf
from nmf_core import locating


def rows(data: nmf.Dataset, text: str) -> list[int]:
    """For names and ranges such as "mix03, mix07 to mix10". A bare 3 stands for "Sample 3", never for the third row.

    Raises:
        InputError: for a part that names no sample.
    """
    if not text.strip():
        return []
    names, found = locating.distinct(locating.samples(data)), set[int]()
    short = {name.casefold().removeprefix("sample "): row for row, name in enumerate(names)}
    by_name = short | {name.casefold(): row for row, name in enumerate(names)} | {n: r for r, n in enumerate(names)}
    for part in [text] if _span(text, by_name) else filter(str.strip, re.split(r"[,;]", text)):
        if not (span := _span(part, by_name)):
            example = f"“{names[0]}” or “{names[0]} to {names[min(2, len(names) - 1)]}”"
            raise nmf.InputError(f"No sample is named “{part.strip()}”. Write names, such as {example}.")
        found.update(span)
    return sorted(found)


def _span(text: str, by_name: dict[str, int]) -> range | None:
    """One name, or two with "to" or a dash between them. A name may itself hold a dash."""

    def row(name: str) -> int | None:
        return by_name.get(name.strip(), by_name.get(name.strip().casefold()))

    cuts = re.finditer(r"(?i) to |[-–]", text)
    for first, last in [(text, text), *((text[: cut.start()], text[cut.end() :]) for cut in cuts)]:
        if (one := row(first)) is not None and (other := row(last)) is not None:
            return range(min(one, other), max(one, other) + 1)
    return None
