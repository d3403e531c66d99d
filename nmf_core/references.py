"""Taking known spectra through the preparation that the data went through."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nmf_core import prepare
from nmf_core.dataset import Dataset
from nmf_core.features import has_features_of, lined_up, on_features, resampled

#: Steps that change the values and leave the features as they are.
VALUE_STEPS = ("absorbance", "optical_density", "remove_baseline", "normalise")
CHANNEL_STEPS = ("crop", "exclude", "bin_channels")


def prepared_like(known: Dataset, raw: Dataset, data: Dataset, values: bool = True, taken: int = 0) -> Dataset:
    """``known`` on the features of ``data``, which were prepared from ``raw``.

    Args:
        values: also take the steps in ``VALUE_STEPS``. Spectra that are already absorbances, say, must not.
        taken: how many of the first steps the known spectra have been through already.

    Raises:
        InputError: if the known spectra do not cover the data's features, or a step fails on them.
    """
    has_all = {name.casefold() for name in raw.feature_names} <= {name.casefold() for name in known.feature_names}
    known = lined_up(known, raw if has_all else data, "The known spectra")
    is_there = has_features_of(known, data) and not has_features_of(known, raw)
    start = data if is_there else raw
    reshaping = ("resize",) if raw.image_shape else CHANNEL_STEPS
    steps: list[Mapping[str, Any]] = [
        # Whether transmittances are percentages is told afresh, since the two files may differ in that.
        {name: value for name, value in step.items() if name != "percent"}
        for place, step in enumerate(data.preparation)
        if (values and place >= taken and step["step"] in VALUE_STEPS)
        or (place >= len(start.preparation) and step["step"] in reshaping)
    ]
    rows = resampled(known, start)
    moved = Dataset(rows, axis=start.axis, image_shape=start.image_shape, value_name=known.value_name)
    result = prepare.apply(moved, steps)
    return replace(
        result,
        matrix=on_features(result, data),
        name=known.name,
        axis=data.axis,
        axis_name=data.axis_name,
        axis_unit=data.axis_unit,
        feature_names=data.feature_names,
        sample_names=known.sample_names,
    )


def value_steps(data: Dataset, taken: int = 0) -> Sequence[Mapping[str, Any]]:
    return [step for step in data.preparation[taken:] if step["step"] in VALUE_STEPS]


def misfit(known: Dataset, data: Dataset) -> float:
    """The share of the data's length, over up to 200 samples, that no combination of ``known`` explains."""
    rows = np.nan_to_num(data.matrix[:: 1 + len(data.matrix) // 200])
    amounts = np.linalg.lstsq(known.matrix.T, rows.T)[0]
    return float(np.linalg.norm(rows - amounts.T @ known.matrix) / (np.linalg.norm(rows) or 1))
