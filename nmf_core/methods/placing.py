"""Settings as they apply to one data set: known spectra on its features, and known amounts in their places."""

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.features import as_known, on_features
from nmf_core.methods.settings import Settings
from nmf_core.model.library import best_matches
from nmf_core.words import listing


def on_data(settings: Settings, data: Dataset) -> Settings:
    """Applying this again changes nothing."""
    if settings.amount_rows:
        settings = settings.but(known_amounts=_by_sample(settings, data), amount_rows=())
    if settings.known is None:
        return settings
    given = as_known(settings.known)
    names, known = given.sample_names or settings.known_names, on_features(given, data)
    used, is_used = settings.use_only, settings.use_known != "match"
    if used is None and len(known) > settings.rank and is_used:
        assayed = {name.casefold() for name in settings.amount_names}
        wanted = [i for i, name in enumerate(names) if name.casefold() in assayed]
        best = best_matches(known, data.matrix, settings.rank)
        used = (*[i for i in best if i not in wanted][: max(settings.rank - len(wanted), 0)], *wanted)
        used = best if set(wanted) <= set(best) else used
    if used and max(used) >= len(known):
        raise InputError(f"use_only names spectrum {max(used)}, but there are {len(known)}, counted from 0.")
    settings = settings.but(known=known, known_names=names, use_only=used)
    if names and is_used and any(settings.amount_names) and settings.known_amounts is not None:
        return _by_reference(settings, [names[i] for i in (range(len(names)) if used is None else used)])
    return settings


def _by_sample(settings: Settings, data: Dataset) -> Array:
    """Rows with the samples' names go to those samples. Rows with none of them stay in their order."""
    places = {data.sample_name(index): index for index in range(len(data.matrix))}
    rows, given = settings.amount_rows, settings.known_amounts
    if rows == data.sample_names or not places.keys() & rows:
        return given
    if unknown := [name for name in rows if name not in places]:
        raise InputError(f"The known amounts name samples that the data lack: {listing(unknown)}.")
    if len(set(rows)) < len(rows) or len(places) < len(data.matrix):
        raise InputError("Some samples share a name, so the known amounts cannot be placed by it. Give an array.")
    table = np.full((len(data.matrix), given.shape[1]), np.nan)
    table[[places[name] for name in rows]] = given
    return table


def _by_reference(settings: Settings, references: list[str]) -> Settings:
    """A column with a spectrum's name goes to its component, and one with another name to a free component."""
    by_name, given = {name.casefold(): k for k, name in enumerate(references)}, settings.known_amounts
    titles = [*settings.amount_names, *[""] * given.shape[1]][: given.shape[1]]
    places = {j: by_name[title.casefold()] for j, title in enumerate(titles) if title.casefold() in by_name}
    others = [j for j in range(len(titles)) if j not in places and not np.isnan(given[:, j]).all()]
    places |= {j: j for j in others if (j >= len(references) or not titles[j]) and j not in places.values()}
    for j in (j for j in others if j not in places):
        free = [k for k in range(len(references), settings.rank) if k not in places.values()]
        if not free:
            raise InputError(
                f"The known amounts of “{titles[j]}” are of no free component, and of none of the known spectra "
                f"({listing(references)}). Name the column after one, or give an array in their order."
            )
        places[j] = free[0]
    table, names = np.full((len(given), max(settings.rank, *(k + 1 for k in [0, *places.values()]))), np.nan), {}
    for j, k in places.items():
        table[:, k], names[k] = given[:, j], titles[j]
    return settings.but(known_amounts=table, amount_names=[names.get(k, "") for k in range(table.shape[1])])
