"""Lists of numbers as people type them: "4, 9, 25", "1 to 8", "0 to 0.6 by 0.2", "0; 0,2; 0,4"."""

import re
from collections.abc import Sequence
from typing import Any

import nmf_core as nmf
from nmf_ui.controls import in_words

MOST_VALUES = 100
_NUMBER = r"(\d*\.?\d+(?:e[-+]?\d{1,3})?)"
_ITEM = re.compile(rf"{_NUMBER}(?:\s*(?:to|-|–|\.\.)\s*{_NUMBER}(?:\s*by\s*{_NUMBER})?)?(?:[\s,;]+|$)")


def read(text: str, what: str, low: Any, high: Any) -> list[Any]:
    """The different values, in order. They are whole if ``low`` is. Where semicolons part them, a comma is a point."""
    is_whole = isinstance(low, int)
    rest, tight = text.lower(), r"(?<=\d),(?=\d{3}\b)" if is_whole else r"(?<=\d),(?=\d)"
    if not is_whole and ";" in rest and "." not in rest:
        rest = re.sub(tight, ".", rest)
    elif re.search(tight, rest) and (high >= 1000 if is_whole else "." not in rest):
        raise nmf.InputError(
            f"{what} takes no comma within a number. Write 1500 or 0.5, and put a space between values."
        )
    rest = rest.strip(" ,;")
    example = f"{low}, {low + 1}” or “{low} to {min(low + 7, high)}" if is_whole else "0.1, 0.3” or “0.1 to 0.7 by 0.2"
    kind = "whole numbers" if is_whole else "numbers"
    advice = f"{what} takes {kind} from {in_words(low)} to {in_words(high)}, such as “{example}”."
    values: set[float] = set()
    while rest or not values:
        if not (item := _ITEM.match(rest)) or (item[2] and not item[3] and not is_whole):
            raise nmf.InputError(advice)
        (first, last), step = sorted((float(item[1]), float(item[2] or item[1]))), float(item[3] or 1)
        if not (low <= first and last <= high and step > 0):
            raise nmf.InputError(advice)
        count = int(min((last - first) / step + 1e-9, MOST_VALUES)) + 1
        values |= {float(f"{first + i * step:.12g}") for i in range(count)}
        if len(values) > MOST_VALUES:
            raise nmf.InputError(f"{what} takes at most {MOST_VALUES} values at a time.")
        rest = rest[item.end() :]
    if is_whole and any(value % 1 for value in values):
        raise nmf.InputError(advice)
    return sorted(map(int, values) if is_whole else values)


def written(values: Sequence[Any]) -> str:
    is_a_range = len(values) > 2 and all(value == values[0] + i for i, value in enumerate(values))
    return (
        f"{values[0]} to {values[-1]}"
        if is_a_range and isinstance(values[0], int)
        else ", ".join(map(in_words, values))
    )
