"""Pieces of the sentences that users read."""

from collections.abc import Sequence


def listing(names: Sequence[str], most: int = 6) -> str:
    """ "a, b and c", cut short if it is long."""
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
