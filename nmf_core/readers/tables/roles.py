"""Columns that are not samples: monitors, darks, errors, and the stages of one measurement."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nmf_core.readers.options import Ambiguous
from nmf_core.readers.tables.columns import Columns
from nmf_core.readers.tables.evidence import split_unit

AUXILIARY = re.compile(
    r"(?i)i_?[0o]|(count(ing)?|integration|dwell|exposure)[ _]?time|ring[ _]?current|white[ _]?ref(erence)?"
    r"|(monitor|dark|(?P<reference>ref(erence|\.)?))"
    r"([ _]?(ref(erence)?|current|spectrum|signal|counts?|data))?[ _#]*\d*"
)
_ERROR = (
    r"(?:e?sd|(?-i:(?<=[_ .])(?:SE|se))|s\.[de]\.?|sem|std(?:[ ._]?(?:dev|err)\w*\.?)?|standard[ _](?:dev|err)\w*"
    r"|sig(?:ma)?|σ|err(?:or)?s?|unc(?:ert\w*)?)"
)
#: Such as "SD", "Cu_err", "yerr" and "sd Cu". pandas adds ".1" to a repeated title.
ERRORS = re.compile(
    rf"(?i)(?:(?P<before>.+?)[ _.(-]+|(?-i:[xyIe]))?{_ERROR}\)?(?:\.\d+)?|{_ERROR}[ _(]+(?P<after>\D.*?)\)?|±.*"
)
#: What an instrument computes from one measurement, and may save side by side.
STAGES = re.compile(
    r"(?i)(raw|processed|corrected|normali[sz]ed|dark[ _]?(subtracted|corrected))([ _]?(data|counts|spectrum))?"
    r"|% ?[TR]R?|transmi(ttance|ssion)|absorbance|reflect(ance|ion)|irradiance"
    r"|mu(trans|fluor|refer)|i(trans|fluor|refer)|scope"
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
        if not are_samples and 2 * len(errors) < len(candidates):  # A lone "SD" among variables is one of them.
            errors = {
                column: owner for column, owner in errors.items() if not re.fullmatch(f"(?i){_ERROR}", titles[column])
            }
        values = [column for column in candidates if column not in errors]
        if are_samples:
            values = _one_stage(found, _without_auxiliaries(values, titles), titles)
    of_value = {value: column for column, value in errors.items() if column not in values}
    is_paired = bool(values) and all(column in of_value for column in values) and found.options.errors is None
    paired = [of_value[column] for column in values] if is_paired else []
    return Roles(values, paired if paired and (found.values[:, paired] > 0).any() else [])


def _without_auxiliaries(columns: list[int], titles: dict[int, str]) -> list[int]:
    """An instrument has one reference. Several are samples of known substances."""
    matches = {column: match for column in columns if (match := AUXILIARY.fullmatch(titles[column]))}
    references = [column for column, match in matches.items() if match["reference"]]
    return [c for c in columns if c not in matches or (c in references and len(references) > 1)] or columns


def _stem(title: str) -> str:
    """What a column is of: "A" for "Mean A (mg)"."""
    return re.sub(r"(?<![a-z])(mean|avg|average|conc)(?![a-z])", "", split_unit(title)[0].casefold()).strip(" _.-")


def _bare(title: str) -> str:
    """Without its unit, and without a number such as "#1"."""
    return split_unit(re.sub(r"\s*#\d+$", "", title))[0]


def _errors(found: Columns, candidates: list[int]) -> dict[int, int]:
    """The columns of errors, each with the column whose errors it holds: the one it names, or the one before it."""
    by_title = {stem: column for column in candidates if (stem := _stem(found.titles[column]))}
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
        is_a_standard = is_a_standard and "mean" not in found.titles[owner].lower()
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
