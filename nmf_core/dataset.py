"""A matrix of samples, and what is needed to draw and name it."""

import math
import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nmf_core.errors import InputError
from nmf_core.limits import check_entries
from nmf_core.words import counted

Array = NDArray[Any]
COLOURS = ("Red", "Green", "Blue")
NO_MAP: dict[str, Any] = {"map_shape": None, "map_transposed": False, "map_flips": (False, False)}


@dataclass(frozen=True, eq=False)
class Truth:
    """What generated data were made from: ``weights @ bases`` plus noise of variance ``sigma2``."""

    bases: Array  # (rank, features), unit length
    weights: Array  # (samples, rank)
    sigma2: float


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Samples in rows. Every field but the arrays and ``truth`` is plain JSON data.

    Attributes:
        matrix: (samples, features) float64, in file order and file units. NaN is missing.
        errors: a standard deviation for each entry, or None. Anything that broadcasts to the matrix may be given.
        axis: for spectra, one position a feature.
        axis_name, axis_unit, value_name: such as "Raman shift", "cm-1" and "Intensity"; may be empty.
        image_shape: for images, (height, width) or (height, width, 3).
        map_shape: for spectra on a grid, (rows, columns): ``matrix.reshape(*map_shape, -1)`` is the cube.
        map_transposed: the file ran down the scene's columns, so :meth:`as_maps` turns the grid upright.
        map_flips: whether :meth:`as_maps` then mirrors the scene (top to bottom, left to right).
        sample_names: one a sample, or empty.
        feature_names: for a table of named variables, one a feature; otherwise empty.
        sample_axis: each sample's time, depth, temperature or the like, or None. It may start over in each run.
        sample_axis_name, sample_axis_unit: such as "Time" and "min"; may be empty.
        labels: other columns that describe the samples (time, position, a class), one value a sample.
        notes: what the reader understood or did, in sentences.
        source: ``{"example": name, "options": {...}}`` or ``{"files": [names], "options": {...}}``.
        preparation: the steps applied since, each as ``{"step": name, **arguments}``.
    """

    matrix: Array
    name: str = "data"
    axis: Array | None = None
    axis_name: str = ""
    axis_unit: str = ""
    value_name: str = ""
    image_shape: tuple[int, ...] | None = None
    map_shape: tuple[int, int] | None = None
    map_transposed: bool = False
    sample_names: tuple[str, ...] = ()
    labels: dict[str, list[Any]] = field(default_factory=dict)
    truth: Truth | None = None
    notes: tuple[str, ...] = ()
    source: dict[str, Any] = field(default_factory=dict)
    preparation: tuple[dict[str, Any], ...] = ()
    errors: Array | None = None
    map_flips: tuple[bool, bool] = (False, False)
    feature_names: tuple[str, ...] = ()
    sample_axis: Array | None = None
    sample_axis_name: str = ""
    sample_axis_unit: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", as_matrix(self.matrix, "The data"))
        for names in ("sample_names", "feature_names"):
            object.__setattr__(self, names, tuple(map(str, getattr(self, names))))
        samples, features = self.matrix.shape
        if self.errors is not None:
            object.__setattr__(self, "errors", _errors_for(self.matrix, self.errors))
        for axis in ("axis", "sample_axis"):
            if getattr(self, axis) is not None:
                object.__setattr__(self, axis, np.asarray(getattr(self, axis), dtype=float).ravel())
        sizes = {
            "axis": (self.axis is not None and self.axis.size, features, "features"),
            "image shape": (self.image_shape and np.prod(self.image_shape), features, "features"),
            "grid": (self.map_shape and np.prod(self.map_shape), samples, "samples"),
            "list of names": (len(self.sample_names), samples, "samples"),
            "list of feature names": (len(self.feature_names), features, "features"),
            "sample axis": (self.sample_axis is not None and self.sample_axis.size, samples, "samples"),
        }
        for what, (size, needed, noun) in sizes.items():
            if size and size != needed:
                raise InputError(f"The {what} covers {size} {noun}, but the data have {needed}. Correct it.")

    def __repr__(self) -> str:
        (samples, features), missing = self.matrix.shape, int(np.isnan(self.matrix).sum())
        if self.image_shape:
            facts = [f"{counted(samples, 'image')} of {' × '.join(map(str, self.image_shape))}"]
        else:
            facts = [f"{counted(samples, 'sample')} × {counted(features, 'feature')}"]
        if self.map_shape:
            facts.append("on a {} × {} grid".format(*self.map_shape))
        if self.axis is not None:
            facts.append(f"{self.axis_label} from {self.axis[0]:g} to {self.axis[-1]:g}")
        facts += [f"{missing:,} missing"] * bool(missing) + ["with errors"] * (self.errors is not None)
        return f"<Dataset {self.name!r}: {', '.join(facts)}>"

    @property
    def checksum(self) -> int:
        """Of the matrix and its errors to about seven digits, since computers may differ in the last few."""
        found = zlib.crc32(repr(self.matrix.shape).encode())
        for table in (self.matrix, *([] if self.errors is None else [self.errors])):
            for rows in np.array_split(table, 1 + table.size // 2**17):
                bits = np.ascontiguousarray(np.where(np.isnan(rows), np.inf, rows + 0.0), "<f8").view("<u8")
                found = zlib.crc32(((bits + 2**27) >> 28).tobytes(), found)
        return found

    @property
    def kind(self) -> Literal["images", "cube", "spectra"]:
        return "images" if self.image_shape else "cube" if self.map_shape else "spectra"

    @property
    def is_spectra(self) -> bool:
        """Whether the samples are known to be spectra: they have an axis, or lie on a map and are more than colours."""
        return not self.image_shape and (self.axis is not None or (self.map_shape is not None and not self.is_colours))

    @property
    def is_colours(self) -> bool:
        """Whether the samples are the pixels of one colour picture."""
        return self.feature_names == COLOURS and self.map_shape is not None

    @property
    def positions(self) -> Array:
        """The axis, or the channel numbers (from 0) where there is none."""
        return np.arange(self.matrix.shape[1], dtype=float) if self.axis is None else self.axis

    @property
    def axis_label(self) -> str:
        unnamed = "Variable" if self.feature_names else "Channel" if self.axis is None else "Position"
        return with_unit(self.axis_name or unnamed, self.axis_unit)

    @property
    def sample_axis_label(self) -> str:
        return with_unit(self.sample_axis_name or "Position in the series", self.sample_axis_unit)

    def sample_name(self, index: int) -> str:
        return self.sample_names[index] if self.sample_names else f"Sample {index + 1}"

    @property
    def pixels(self) -> Array:
        """For a map: each pixel's sample, (height, width) as it is drawn."""
        return self.as_maps(np.arange(len(self.matrix))[:, None])[0]

    def as_maps(self, values: Array) -> Array:
        """Lay (samples, k) values out on the grid, upright, as (k, height, width)."""
        if self.map_shape is None:
            raise InputError("These samples are not on a grid. Read them with map_shape=(rows, columns).")
        maps = values.T.reshape(-1, *self.map_shape)
        maps = maps.transpose(0, 2, 1) if self.map_transposed else maps
        return np.flip(maps, tuple(1 + side for side in (0, 1) if self.map_flips[side]))

    def take(self, samples: Array) -> Dataset:
        """The samples with these indices, in this order, with all that describes them. They lie on no map."""
        return replace(
            self,
            matrix=self.matrix[samples],
            errors=None if self.errors is None else self.errors[samples],
            sample_names=tuple(self.sample_names[i] for i in samples) if self.sample_names else (),
            sample_axis=None if self.sample_axis is None else self.sample_axis[samples],
            labels={name: [values[i] for i in samples] for name, values in self.labels.items()},
            truth=self.truth and replace(self.truth, weights=self.truth.weights[samples]),
            **NO_MAP,
        )


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _errors_for(matrix: Array, errors: Any) -> Array:
    given = as_matrix(errors if np.ndim(errors) == 2 else np.atleast_2d(errors), "The errors")
    if any(own not in (1, needed) for own, needed in zip(given.shape, matrix.shape, strict=True)):
        raise InputError(
            "The errors are {:,} × {:,}, but the data are {:,} × {:,}. Give one for each entry.".format(
                *given.shape, *matrix.shape
            )
        )
    if ((given < 0) & ~np.isnan(matrix)).any():
        raise InputError("Some errors are negative, but they are standard deviations. Check which file holds them.")
    if not (given > 0).any():
        raise InputError("None of the errors is above zero. Give standard deviations, or leave the errors out.")
    return np.broadcast_to(given, matrix.shape)


def as_dataset(data: Any) -> Dataset:
    """A Dataset, a dense or sparse matrix, pictures as (count, height, width[, 3]), or a DataFrame.

    A DataFrame's index names the samples, and the names of its columns are the axis if they are numbers, and
    otherwise name the features.
    Columns of dates, durations, text or categories describe the samples, so they become labels.
    """
    if isinstance(data, Dataset):
        return data
    if not (hasattr(data, "iloc") and hasattr(data, "columns")):
        is_listed = isinstance(data, list | tuple) and len({getattr(own, "shape", None) for own in data}) == 1
        shape: tuple[int, ...] = (
            (len(data), *getattr(data[0], "shape", ())) if is_listed else getattr(data, "shape", ())
        )
        shape = shape[:3] if shape[3:] == (1,) else tuple(shape)
        is_pictures = (len(shape) == 3 or shape[3:] == (3,)) and all(shape)
        if len(shape) > 2 and all(shape) and not is_pictures:
            raise InputError(f"Pictures must be (count, height, width) or (count, height, width, 3), not {shape}.")
        return Dataset(np.reshape(data, (shape[0], -1)), image_shape=shape[1:]) if is_pictures else Dataset(data)
    if hasattr(data.columns, "levels"):
        data = data.set_axis([" ".join(map(str, levels)).strip() for levels in data.columns], axis=1)
    is_label = np.array(
        [_is_label(data.iloc[:, i]) if kind.kind in "mMOUS" else False for i, kind in enumerate(data.dtypes)], bool
    )
    if is_label.all():
        raise InputError("The data must be a table of real numbers, but no column holds any.")
    labels = {str(name): list(map(str, column)) for name, column in data.loc[:, is_label].items()}
    values = data.loc[:, ~is_label]
    names = _column_names(values.columns)
    notes = (f"Columns kept as labels, and not fitted: {', '.join(labels)}.",) if labels else ()
    is_numbered = list(names) == list(range(len(names)))  # as pandas names the columns of a bare array
    axis = names if names.dtype.kind in "fiu" and not is_numbered else None
    features = names if all(isinstance(name, str) for name in names) else ()
    return Dataset(values, axis=axis, sample_names=data.index, feature_names=features, labels=labels, notes=notes)


def _column_names(columns: Any) -> Any:
    """Such as "400" and "402.5", which ``read_csv`` leaves as text, become numbers. Out of order, they are IDs."""
    import pandas as pd

    if columns.inferred_type == "string":
        numbers = pd.to_numeric(columns, errors="coerce")
        if np.isfinite(numbers).all() and abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1:
            return numbers
    return columns.infer_objects()


def _is_label(column: Any) -> bool:
    """A column that is mostly numbers is data, and a word among them is an error."""
    import pandas as pd

    if column.dtype.kind in "mM" or column.dtype.name.startswith(("category", "period")):
        return True
    return bool(2 * pd.to_numeric(column, errors="coerce").count() < column.count())


def _filled_in(sparse: Any, what: str) -> Array:
    """A SciPy sparse matrix with its zeros written out, which a fit of counts then passes over."""
    check_entries(math.prod(sparse.shape), f"{what}, with their zeros,", "Keep fewer features or samples.")
    return sparse.astype(float, copy=False).toarray()


def as_matrix(values: Any, what: str) -> Array:
    """``values`` as a non-empty 2-D float64 array, not copied if it is one. Masked entries become NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if hasattr(values, "toarray"):
            values = _filled_in(values, what)
        if hasattr(values, "iloc"):
            values = values.to_numpy(float, na_value=np.nan)
        masked = np.ma.isMaskedArray(values)
        matrix = values.astype(float).filled(np.nan) if masked else np.asarray(values, dtype=float)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a table of real numbers ({error}).") from error
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"{what} must be a 2-D table with rows and columns, not of shape {matrix.shape}.")
    return matrix
