"""What RosettaSciIO reads, as spectra. It is under the GPL, so it comes only with the ``instruments`` extra."""

import importlib
import math
import re
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset, with_unit
from nmf_core.errors import InputError
from nmf_core.readers.options import Options
from nmf_core.readers.spectra import numbered, pick, spectra

Signal = dict[str, Any]  # with its "data", its "axes" and its "metadata"
_SPECTRAL_UNIT = re.compile(r"[kmM]?eV|1/cm|cm.?-1")


def plugin(name: str) -> Any:
    """One of its readers, such as "hspy"."""
    try:
        module = importlib.import_module(f"rsciio.{name}")
    except ImportError as error:
        raise InputError(
            "This format needs the “instruments” extra, which is not installed. "
            'Install it with: pip install ".[instruments]", in the folder of NMF Explorer.'
        ) from error
    return module


def from_signals(signals: list[Signal], options: Options) -> list[Dataset]:
    """The file's spectra, or its one chosen set of them. Survey images count only where there are no spectra."""
    signals = [signal for signal in signals if "data" in signal and signal["data"].ndim]
    of_spectra = [signal for signal in signals if _spectral_dimension(signal) is not None]
    signals = of_spectra or signals
    titles = numbered(str(signal["metadata"].get("General", {}).get("title") or "Untitled") for signal in signals)
    named = dict(zip(titles, signals, strict=True))
    signal = named[pick({title: " × ".join(map(str, own["data"].shape)) for title, own in named.items()}, options)]
    limits.check_entries(signal["data"].size, "The data")
    if signal["data"].dtype.kind not in "biuf":
        raise InputError("It holds complex numbers or a colour picture. Export real values, or a TIFF.")
    return [_spectra(signal) if of_spectra else _images(signal, options)]


def _spectral_dimension(signal: Signal) -> int | None:
    """The one dimension that it does not navigate. DigitalMicrograph stores a cube as a stack of pictures instead."""
    axes = signal["axes"]
    own = [i for i, axis in enumerate(axes) if not axis.get("navigate", len(axes) > 2 and i < len(axes) - 2)]
    if len(own) == 1:
        return own[0]
    is_spectral = [_SPECTRAL_UNIT.fullmatch(_text(axis, "units")) or axis.get("name") == "Wavelength" for axis in axes]
    if sum(map(bool, is_spectral)) == 1:
        return next(i for i, found in enumerate(is_spectral) if found)
    return 0 if len(axes) == 3 and len(signal.get("post_process", ())) > 1 else None  # it would be turned to spectra


def _text(axis: dict[str, Any], key: str) -> str:
    value = axis.get(key)
    return value if isinstance(value, str) and value not in ("<undefined>", "_None_") else ""


def _positions(axis: dict[str, Any], size: int) -> Array:
    if "axis" in axis:
        return np.asarray(axis["axis"], float)
    if "expression" in axis:
        raise InputError("An axis is given by a formula, which is never run. Convert it to a list of values first.")
    return float(axis.get("offset", 0)) + float(axis.get("scale", 1)) * np.arange(size)


def _spectra(signal: Signal) -> Dataset:
    dimension, data = _spectral_dimension(signal) or 0, signal["data"]
    axis, channels = signal["axes"][dimension], data.shape[dimension]
    others = [
        (own, _positions(own, n))
        for own, n in zip(signal["axes"], data.shape, strict=True)
        if own is not axis and n > 1
    ]
    matrix = np.moveaxis(data, dimension, -1).astype(float, order="C").reshape(-1, channels)
    fields: dict[str, Any] = {
        "axis": _positions(axis, channels),
        "axis_name": _text(axis, "name"),
        "axis_unit": _text(axis, "units"),
        "value_name": _text(signal["metadata"].get("Signal", {}), "quantity"),
    }
    return spectra(matrix, **fields, **_places(others))


def _places(axes: list[tuple[dict[str, Any], Array]]) -> dict[str, Any]:
    """A series for one axis. More give a label each, and two make a map."""
    if not axes:
        return {}
    if len(axes) == 1:
        axis, values = axes[0]
        return {
            "sample_axis": values,
            "sample_axis_name": _text(axis, "name"),
            "sample_axis_unit": _text(axis, "units"),
        }
    titles = numbered(with_unit(_text(axis, "name") or "Axis", _text(axis, "units")) for axis, _ in axes)
    grids = np.meshgrid(*(values for _, values in axes), indexing="ij")
    fields: dict[str, Any] = {
        "labels": {title: grid.ravel().tolist() for title, grid in zip(titles, grids, strict=True)}
    }
    if len(axes) == 2:
        (slow, down), (_, across) = axes
        is_transposed = _text(slow, "name").lower() == "x"
        flips = (bool(down[0] > down[-1]), bool(across[0] > across[-1]))[:: -1 if is_transposed else 1]
        fields |= {"map_shape": (len(down), len(across)), "map_transposed": is_transposed, "map_flips": flips}
    return fields


def _images(signal: Signal, options: Options) -> Dataset:
    data = signal["data"]
    matrix = data.reshape(-1, math.prod(data.shape[-2:]))
    if len(matrix) > 1:
        options.offer(stack=["samples", "cube"])
    if options.stack not in (None, "samples"):
        return spectra(matrix.T, map_shape=data.shape[-2:])
    return spectra(matrix, image_shape=data.shape[-2:])
