"""Columns that are not samples: monitors, darks, errors, and the stages of one measurement."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nmf_core.readers.options import Ambiguous
from nmf_core.readers.tables.columns import Columns
from nmf_core.readers.tables.evidence import split_unit

AUXILIARY = re.compile(
    r"(?i)i_?[0o]|mon(itor)?(.?counts?)?|(count(ing)?|integration|dwell|exposure)[ _]?time|ring[ _]?current"
    r"|(dark|white|ref(erence)?)([ _]?(ref(erence)?|current|spectrum|signal|counts?|data))?"
)
_ERROR = (
    r"(?:e?sds?|s\.[de]\.?|sem|std(?:[ ._]?(?:dev|err)\w*\.?)?|standard[ _](?:dev|err)\w*|sig(?:ma)?|σ|err(?:or)?s?"
    r"|unc(?:ert\w*)?)"
)
#: Such as "SD", "Cu_err", "yerr" and "sd Cu". pandas adds ".1" to a repeated title.
ERRORS = re.compile(
    rf"(?i)(?:(?P<before>.+?)[ _.(-]+|(?-i:[xyIe]))?{_ERROR}\)?(?:\.\d+)?|{_ERROR}[ _(]+(?P<after>\D.*?)\)?|±.*"
)
#: What an instrument computes from one measurement, and may save side by side.
STAGES = re.compile(
    r"(?i)(raw|processed|corrected|normali[sz]ed|dark[ _]?(subtracted|corrected))([ _]?(data|counts|spectrum))?"
    r"|% ?[TR]R?|(transmi|absorb|reflect|irradi)\w+|mu(trans|fluor|refer)|i(trans|fluor|refer)|scope"
)
_PLAIN = ("sample", "counts", "intensity", "signal")  # stages too, beside one of those


@dataclass(frozen=True)
class Roles:
    """
    Attributes:
        values: the columns to read.
        errors: a column of standard deviations for each of those, or none.
    """

    values: list[int]
    errors: list[int]


def roles(found: Columns, candidates: list[int], are_samples: bool) -> Roles:
    """Sort the candidates, which are samples or else named variables. The user's own choice of columns comes first."""
    titles = {column: _bare(found.titles[column]) for column in candidates}
    errors = _errors(found, candidates)
    if found.wanted is not None:
        values = [column for column in candidates if column in found.wanted]
    else:
        values = [column for column in candidates if column not in errors]
        if are_samples:
            values = _one_stage(found, [c for c in values if not AUXILIARY.fullmatch(titles[c])] or values, titles)
    of_value = {value: column for column, value in errors.items() if column not in values}
    is_paired = bool(values) and all(column in of_value for column in values) and found.options.errors is None
    paired = [of_value[column] for column in values] if is_paired else []
    return Roles(values, paired if paired and (found.values[:, paired] > 0).any() else [])


def _bare(title: str) -> str:
    """Without its unit, and without a number such as "#1"."""
    return split_unit(re.sub(r"\s*#\d+$", "", title))[0]


def _errors(found: Columns, candidates: list[int]) -> dict[int, int]:
    """The columns of errors, each with the column whose errors it holds: the one it names, or the one before it."""
    by_title = {split_unit(found.titles[column])[0].casefold(): column for column in candidates}
    result: dict[int, int] = {}
    for before, column in pairwise(candidates):
        title = found.titles[column]
        match = ERRORS.fullmatch(title) or ERRORS.fullmatch(split_unit(title)[0])
        if not match or (found.values[:, column] < 0).any():
            continue
        stem = (match["before"] or match["after"] or "").casefold()
        owner = by_title.get(stem, before)
        is_named = stem in by_title or not stem or found.titles[before].casefold().startswith(stem)
        # "Std" may be a standard, and "Cu std" one of copper. As errors, they are far smaller than their values.
        own, values = np.nansum(np.abs(found.values[:, [column, owner]]), axis=0)
        is_a_standard = re.search(r"(?i)std(?![ ._]?[de])", title) and 3 * own > values
        if is_named and owner not in result and not is_a_standard:
            result[column] = owner
    return result


def _one_stage(found: Columns, columns: list[int], titles: dict[int, str]) -> list[int]:
    """If the columns are different stages of a measurement, ask for one. Those of only zeros were never computed."""
    stages: dict[str, list[int]] = {}
    for column in columns:
        stages.setdefault(titles[column], []).append(column)
    if not any(map(STAGES.fullmatch, stages)) or not all(STAGES.fullmatch(s) or s.lower() in _PLAIN for s in stages):
        return columns
    stages = {stage: own for stage, own in stages.items() if np.nan_to_num(found.values[:, own]).any()} or stages
    if len(stages) == 1:
        return next(iter(stages.values()))
    choices = {
        found.names[own[0]] if len(own) == 1 else tuple(found.names[c] for c in own): s for s, own in stages.items()
    }
    raise Ambiguous("Its columns are different stages of a measurement, not samples.", "columns", choices)
