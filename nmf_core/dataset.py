"""A matrix of samples, and what is needed to draw and name it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nmf_core.errors import InputError

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Truth:
    """What generated data were made from: ``weights @ bases`` plus noise of variance ``sigma2``."""

    bases: Array  # (rank, features), unit length
    weights: Array  # (samples, rank)
    sigma2: float


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples in rows. Every field but the arrays and ``truth`` is plain JSON data.

    Attributes:
        matrix: (samples, features) float64, in file order and file units. NaN is missing.
        axis: for spectra, one position a feature.
        axis_name, axis_unit, value_name: such as "Raman shift", "cm-1" and "Intensity"; may be empty.
        image_shape: for images, (height, width) or (height, width, 3).
        map_shape: for spectra on a grid, (rows, columns): ``matrix.reshape(*map_shape, -1)`` is the cube.
        map_transposed: the file ran down the scene's columns, so :meth:`as_maps` turns the grid upright.
        sample_names: one a sample, or empty.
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", as_matrix(self.matrix, "The data"))
        object.__setattr__(self, "sample_names", tuple(map(str, self.sample_names)))
        samples, features = self.matrix.shape
        if self.axis is not None:
            object.__setattr__(self, "axis", np.asarray(self.axis, dtype=float))
        sizes = {
            "axis": (self.axis is not None and self.axis.size, features, "features"),
            "image shape": (self.image_shape and np.prod(self.image_shape), features, "features"),
            "grid": (self.map_shape and np.prod(self.map_shape), samples, "samples"),
            "list of names": (len(self.sample_names), samples, "samples"),
        }
        for what, (size, needed, noun) in sizes.items():
            if size and size != needed:
                raise InputError(f"The {what} covers {size} {noun}, but the data have {needed}. Correct it.")

    @property
    def kind(self) -> Literal["images", "cube", "spectra"]:
        return "images" if self.image_shape else "cube" if self.map_shape else "spectra"

    @property
    def positions(self) -> Array:
        """The axis, or the channel numbers (from 0) where there is none."""
        return np.arange(self.matrix.shape[1], dtype=float) if self.axis is None else self.axis

    @property
    def axis_label(self) -> str:
        name = self.axis_name or ("Channel" if self.axis is None else "Position")
        return f"{name} ({self.axis_unit})" if self.axis_unit else name

    def sample_name(self, index: int) -> str:
        return self.sample_names[index] if self.sample_names else f"Sample {index + 1}"

    def as_maps(self, values: Array) -> Array:
        """Lay (samples, k) values out on the grid, upright, as (k, height, width)."""
        if self.map_shape is None:
            raise InputError("These samples are not on a grid. Read them with map_shape=(rows, columns).")
        maps = values.T.reshape(-1, *self.map_shape)
        return maps.transpose(0, 2, 1) if self.map_transposed else maps


def as_dataset(data: Any) -> Dataset:
    """A Dataset, an array, or a DataFrame, whose index names the samples and whose numeric columns are the axis."""
    if isinstance(data, Dataset):
        return data
    if not (hasattr(data, "iloc") and hasattr(data, "columns")):
        return Dataset(data)
    return Dataset(data, axis=data.columns if data.columns.dtype.kind in "fiu" else None, sample_names=data.index)


def as_matrix(values: Any, what: str) -> Array:
    """``values`` as a non-empty 2-D float64 array, not copied if it is one. Masked entries become NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if hasattr(values, "toarray"):
            raise TypeError("they are sparse; pass .toarray()")
        if hasattr(values, "iloc"):
            values = values.to_numpy(float, na_value=np.nan)
        masked = np.ma.isMaskedArray(values)
        matrix = values.astype(float).filled(np.nan) if masked else np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a table of real numbers ({error}).") from error
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"{what} must be a 2-D table with rows and columns, not of shape {matrix.shape}.")
    return matrix
