"""Results as files for other programs: CSV tables, draws for ArviZ, and a script that repeats the run."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from nmf_core import locating, naming
from nmf_core.analysis.posterior import Posterior
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.run import Run
from nmf_core.scripts import script as script


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def _csv(header: list[str], rows: Iterable[Iterable[Any]]) -> bytes:
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, header))
    writer.writerows(rows)
    return text.getvalue().encode("utf-8-sig", "replace")  # the mark tells Excel the encoding


def _table(
    components: list[naming.Component], leading: dict[str, Any], columns: dict[str, Array], units: Sequence[Any] = ()
) -> bytes:
    """``columns`` maps a suffix to an array with a column for each component, of which each may have a unit."""
    titles = [part.name + end + (f" [{units[part.index]}]" if units else "") for part in components for end in columns]
    numbers = np.stack(list(columns.values()), axis=2)[:, [component.index for component in components]]
    names = zip(*(map(_cell, column) for column in leading.values()), strict=True)
    numbers = numbers.reshape(len(numbers), -1)
    rows = (np.where(np.isnan(numbers), "", numbers.astype(object)) if np.isnan(numbers).any() else numbers).tolist()
    return _csv([*leading, *titles], ((*first, *rest) for first, rest in zip(names, rows, strict=True)))


def _features(data: Dataset) -> dict[str, Any]:
    return {name: values.tolist() for name, values in locating.feature_coordinates(data).items()}


def _samples(data: Dataset) -> dict[str, Any]:
    for name in (name for name, values in data.labels.items() if len(values) != len(data.matrix)):
        raise InputError(f"The label {name!r} does not have one value for each sample. Correct it, or leave it out.")
    leading: dict[str, Any] = {"Sample": locating.samples(data)}
    leading |= {name: values.tolist() for name, values in locating.map_coordinates(data).items()}
    leading |= {f"{name} (label)" if name in leading else name: values for name, values in data.labels.items()}
    if data.sample_axis is not None and data.sample_axis.tolist() not in data.labels.values():
        title = data.sample_axis_label
        leading[f"{title} (axis)" if title in leading else title] = data.sample_axis.tolist()
    return leading


def bases_csv(run: Run, solution: int = 0, by_share: bool = False) -> bytes:
    """A row for each feature, after its position. ``by_share`` puts the largest component first."""
    return _table(run.components(solution, by_share), _features(run.data), {"": run.solution(solution)[1].T})


def weights_csv(run: Run, solution: int = 0, by_share: bool = False) -> bytes:
    """A row for each sample, after its name and labels."""
    return _table(run.components(solution, by_share), _samples(run.data), {"": run.solution(solution)[0]})


def _maps(run: Run, solution: int, by_share: bool) -> tuple[Array, list[str]]:
    """(components, height, width) of the weights, upright and with NaN where nothing was measured; and their names."""
    parts, weights = run.components(solution, by_share), run.solution(solution)[0]
    weights[run.problem.unmeasured_samples] = np.nan
    return run.data.as_maps(weights[:, [part.index for part in parts]]), [part.name for part in parts]


def maps_npy(run: Run, solution: int = 0, by_share: bool = False) -> bytes:
    """The maps as one array, (components, height, width). Masked pixels are NaN."""
    np.save(file := io.BytesIO(), _maps(run, solution, by_share)[0])
    return file.getvalue()


def maps_tiff(run: Run, solution: int = 0, by_share: bool = False) -> bytes:
    """The maps as an ImageJ stack of 32-bit floats, with each slice labelled by its component's name."""
    import tifffile

    maps, names = _maps(run, solution, by_share)
    tifffile.imwrite(file := io.BytesIO(), maps.astype("f4"), imagej=True, metadata={"axes": "ZYX", "Labels": names})
    return file.getvalue()


def bands_csv(post: Posterior, factor: str = "bases", by_share: bool = False) -> bytes:
    """The mean, the credible band and the ambiguity band of the "bases" or the "weights"."""
    band, outer, level = getattr(post, factor), getattr(post.ambiguity(), factor), f"{post.level * 100:g}%"
    note = "" if post.converged else " (not converged)"
    columns = {
        " mean": band.mean,
        " sd": band.sd,
        f" lower {level}{note}": band.lower,
        f" upper {level}{note}": band.upper,
    }
    columns |= {" ambiguity lower": outer.lower, " ambiguity upper": outer.upper}
    components = post.components(by_share)
    if factor == "bases":
        return _table(components, _features(post.data), {name: values.T for name, values in columns.items()})
    return _table(components, _samples(post.data), columns)


def _with_band(run: Run, factor: str, level: float, solution: int) -> dict[str, Array]:
    """The values and both ends of their ambiguity band, with a column for each component."""
    if factor not in ("bases", "weights", "amounts"):
        raise InputError(f"factor must be bases, weights or amounts; got {factor!r:.60}.")
    weights, bases = run.solution(solution)
    values = run.amounts_of(solution) if factor == "amounts" else bases if factor == "bases" else weights
    if values is None:
        raise InputError("This run has no amounts. They need held spectra, known amounts or closure.")
    band = run.band_finder(level, solution)(None)
    own, end = getattr(band, factor), f" {level * 100:g}%" + ("" if band.is_complete else " (search cut short)")
    columns = {"": values, f" lower{end}": own.lower, f" upper{end}": own.upper}
    return {name: column.T if factor == "bases" else column for name, column in columns.items()}


def ambiguity_csv(
    run: Run, factor: str = "bases", level: float = 0.95, solution: int = 0, by_share: bool = False
) -> bytes:
    """The "bases", "weights" or "amounts" of any run, each with its band. Components without amounts are left out."""
    units = run.amount_units if factor == "amounts" else ()
    parts = [part for part in run.components(solution, by_share) if not units or units[part.index]]
    leading = _features(run.data) if factor == "bases" else _samples(run.data)
    if factor != "bases" and run.settings.groups is not None and not isinstance(run.settings.groups, str):
        leading.setdefault("Run", np.array(run.runs[0], object)[run.runs[1]])
    return _table(parts, leading, _with_band(run, factor, level, solution), units)


def areas_csv(run: Run, level: float = 0.95, solution: int = 0, by_share: bool = False) -> bytes:
    """A row for each run: the areas under any amounts and under the weights, and under both ends of their bands."""
    columns = {
        f" area of {factor}{end}": run.areas(values)
        for factor in ["amounts"] * any(run.amount_units) + ["weights"]
        for end, values in _with_band(run, factor, level, solution).items()
    }
    return _table(run.components(solution, by_share), {"Run": run.runs[0]}, columns)


def filled_csv(run: Run, level: float = 0.95, solution: int = 0) -> bytes:
    """A row for each missing entry and spike, with the model's value; for Gibbs, also what a measurement might read.

    Samples and features that were never measured are left out, since the data say nothing about them.
    """
    gaps, (weights, bases) = np.isnan(run.model.observed(run.data.matrix)), run.solution(solution)
    gaps[run.problem.unmeasured_samples], gaps[:, run.problem.unmeasured_features] = False, False
    post, places = run.posterior(level, solution) if run.has_posterior else None, locating.feature_coordinates(run.data)

    def rows() -> Iterator[tuple[Any, ...]]:
        for sample in np.flatnonzero(gaps.any(axis=1)).tolist():
            features, name = np.flatnonzero(gaps[sample]), _cell(run.data.sample_name(sample))
            own = post and post.predict(sample, features)
            values = [own.mean, own.lower, own.upper] if own else [weights[sample] @ bases[:, features]]
            columns = [column.tolist() for column in (*(place[features] for place in places.values()), *values)]
            yield from ((name, *map(_cell, row)) for row in zip(*columns, strict=True))

    ends = [f"{end} {level * 100:g}%" for end in ("Lower", "Upper")] if post else []
    return _csv(["Sample", *places, "Filled in", *ends], rows())


def draws_netcdf(post: Posterior) -> bytes:
    """All chains' joint draws as a NetCDF ``posterior`` group, which ``arviz.from_netcdf`` opens.

    The samples' dimension is ``observation``, since ArviZ keeps ``sample`` for its draws. Names are in the group
    ``constant_data``: as further coordinates they would stop ``arviz.summary``.
    """
    import h5netcdf
    import h5py

    sweeps, of_bases, of_weights = np.intersect1d(post.bases_sweeps, post.weights_sweeps, return_indices=True)
    variables = {
        "bases": (post.bases, of_bases, ("component", "feature")),
        "weights": (post.weights, of_weights, ("observation", "component")),
        "sigma2": (post.sigma2, of_bases, ()),
        "feature_sigma2": (post.feature_sigma2, of_bases, ("feature",)),
        "sample_sigma2": (post.sample_sigma2, of_bases, ("observation",)),
    }
    coordinates = {"chain": np.arange(post.settings.chains), "draw": np.arange(len(sweeps))}
    coordinates |= {"component": np.arange(post.settings.rank) + 1, "feature": post.data.positions}
    coordinates |= {"observation": np.arange(len(post.data.matrix))}
    with h5netcdf.File(file := io.BytesIO(), "w") as root:
        group, constants = root.create_group("posterior"), root.create_group("constant_data")
        group.attrs["verdict"] = post.verdict
        group.dimensions = {name: len(values) for name, values in coordinates.items()}
        for name, values in coordinates.items():
            group.create_variable(name, (name,), data=values)
        names = {
            "component": [component.name for component in post.components()],
            "observation": locating.samples(post.data),
        }
        names |= {"feature": list(post.data.feature_names)} if post.data.feature_names else {}
        for name, words in names.items():
            texts = [text.replace("\0", "").encode(errors="replace") for text in words]  # as HDF5 can hold them
            constants.dimensions[name] = len(texts)
            constants.create_variable(name, (name,), data=coordinates[name])
            constants.create_variable(f"{name}_name", (name,), h5py.string_dtype(), np.array(texts, object))
        for name, (band, draws, dimensions) in variables.items():
            if band is not None:
                group.create_variable(name, ("chain", "draw", *dimensions), data=band.convert(band.stored[:, draws]))
    return file.getvalue()
