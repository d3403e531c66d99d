"""What the user knows about the amounts: that they sum to one, rise and fall once, are given, or come near pure."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError

#: Each kind by its option's name, with the words for it in a sentence.
KINDS = {
    "closure": "amounts that sum to one",
    "unimodal": "profiles with one maximum",
    "known_amounts": "the known amounts",
    "purity": "nearly pure samples",
}
DIM = 0.1  # of the mean total signal. Below it, noise can make any sample look pure.
_MOST_TOTAL = 1.25  # under closure. Assays that should sum to one drift, but percentages or molarities are a mistake.


@dataclass(frozen=True, eq=False)
class Knowledge:
    """
    Attributes:
        groups: if profiles are unimodal, the number of each sample's run; else None.
        amounts: (samples, rank), NaN where unknown; None if none are known.
        purity: the least that each component makes up of some sample's signal; 0 if that is not known.
    """

    closure: bool = False
    groups: Array | None = None
    amounts: Array | None = None
    purity: float = 0.0
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Dataset, settings: Any) -> Knowledge:
        amounts, notes = _amounts(data, settings.known_amounts, settings.rank), []
        if amounts is not None:
            is_blank = ~np.nan_to_num(data.matrix[rows := np.flatnonzero((amounts > 0).any(axis=1))]).any(axis=1)
            amounts[rows[is_blank]] = np.nan
            names = [data.sample_name(row) for row in rows[is_blank][:3].tolist()]
            notes += [f"The known amounts of blank samples are not used: {', '.join(names)}."] * bool(names)
            amounts = None if np.isnan(amounts).all() else amounts
        if amounts is not None and _is_too_few(amounts, settings):
            notes.append("A single known amount cannot tell which component it is of. Give amounts for more samples.")
        if settings.groups is not None and not settings.unimodal:
            notes.append("The runs are marked, but they change the fit only if profiles have one maximum.")
        if settings.closure and amounts is not None:
            notes += _check_totals(data, amounts)
        if settings.purity and len(data.matrix) < settings.rank:
            raise InputError(f"{settings.rank} components cannot each be nearly pure in {len(data.matrix)} sample(s).")
        groups = runs(data, settings.groups)[1]
        if settings.unimodal and settings.groups is not None and np.bincount(groups).max() < 3:
            raise InputError("No run has three samples, so one maximum in each says nothing. Mark the runs otherwise.")
        if settings.unimodal and amounts is not None:
            _check_valleys(data, amounts, groups)
        return cls(
            closure=settings.closure,
            groups=groups if settings.unimodal else None,
            amounts=amounts,
            purity=settings.purity,
            notes=tuple(notes),
        )

    @property
    def kinds(self) -> list[str]:
        """Those of ``KINDS`` that are in use."""
        in_use = self.closure, self.groups is not None, self.amounts is not None, self.purity > 0
        return [kind for kind, is_used in zip(KINDS, in_use, strict=True) if is_used]

    def without(self, kind: str) -> Knowledge:
        nothing: dict[str, Any] = {"closure": False, "groups": None, "amounts": None, "purity": 0.0}
        field = list(nothing)[list(KINDS).index(kind)]
        return replace(self, **{field: nothing[field]})

    def of_part(self, samples: Array, components: Array) -> Knowledge:
        """What is known of some of the samples and components."""
        return replace(
            self,
            groups=None if self.groups is None else self.groups[samples],
            amounts=None if self.amounts is None else self.amounts[np.ix_(samples, components)],
        )

    def calibrated(self, rank: int) -> Array:
        """(rank,): whether a component has a known amount above zero, which gives it a unit."""
        return np.zeros(rank, bool) if self.amounts is None else np.count_nonzero(self.amounts > 0, axis=0) > 0


def runs(data: Dataset, groups: Any) -> tuple[list[str], Array]:
    """The runs' names in order of appearance, and each sample's run. ``groups`` is as for ``fit``."""
    if isinstance(groups, str):
        if groups not in data.labels:
            known = (
                f"Its labels are {', '.join(data.labels)}." if data.labels else "It has none; give a value a sample."
            )
            raise InputError(f"The data set has no label {groups!r} to tell the runs by. {known}")
        groups = data.labels[groups]
    if groups is None:
        return [""], np.zeros(len(data.matrix), int)
    values = [_as_name(value) for value in groups]
    if len(values) != len(data.matrix):
        raise InputError(f"The runs are given for {len(values):,} samples, but the data have {len(data.matrix):,}.")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(values))}
    return list(numbers), np.array([numbers[value] for value in values])


def _as_name(value: Any) -> str:
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def _amounts(data: Dataset, given: Array | None, rank: int) -> Array | None:
    """A table with fewer columns than the rank is of the first components."""
    if given is None:
        return None
    if len(given) != len(data.matrix):
        raise InputError(
            f"The known amounts have {len(given):,} rows, but the data have {len(data.matrix):,} samples. "
            "Give a row for each sample and a column for each component, with NaN where nothing is known."
        )
    if not np.isnan(given[:, rank:]).all():
        raise InputError(f"Amounts are known for {given.shape[1]} components, so the rank must be at least that.")
    amounts = np.full((len(given), rank), np.nan)
    amounts[:, : given.shape[1]] = given[:, :rank]
    for k in np.flatnonzero((amounts == 0).all(axis=0)):
        raise InputError(
            f"Component {k + 1} is known to be absent from every sample. Leave it out, or leave cells empty."
        )
    return None if np.isnan(amounts).all() else amounts


def _is_too_few(amounts: Array, settings: Any) -> bool:
    has_spectra = settings.known is not None and settings.use_known != "match"
    free = amounts[:, len(settings.known if settings.use_only is None else settings.use_only) if has_spectra else 0 :]
    is_single = ((~np.isnan(free)).sum(axis=0) == 1) & (free > 0).any(axis=0)
    return free.shape[1] > 1 and not settings.closure and bool(is_single.any())


def _check_valleys(data: Dataset, amounts: Array, groups: Array) -> None:
    for run in np.unique(groups):
        values = np.nan_to_num(amounts[groups == run])
        rims = np.minimum(np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1])
        for place, k in np.argwhere(amounts[groups == run] < rims):
            name = data.sample_name(np.flatnonzero(groups == run)[place])
            raise InputError(
                f"The known amounts of component {k + 1} dip at {name} and rise again, so its profile cannot have "
                "one maximum. Correct them, or mark the runs."
            )


def _check_totals(data: Dataset, amounts: Array) -> list[str]:
    totals, is_whole = np.nansum(amounts, axis=1), ~np.isnan(amounts).any(axis=1)
    for sample in np.flatnonzero((totals > _MOST_TOTAL) | (is_whole & (totals < 1 / _MOST_TOTAL))).tolist():
        raise InputError(
            f"The amounts are to sum to one, but those known for {data.sample_name(sample)} sum to "
            f"{totals[sample]:.3g}. Give them as fractions, or drop that they sum to one."
        )
    off = (np.abs(totals - 1) > 1e-6) & (is_whole | (totals > 1))
    note = f"The known amounts of {off.sum()} sample(s) do not quite sum to one, and are kept as they were given."
    return [note] if off.any() else []
