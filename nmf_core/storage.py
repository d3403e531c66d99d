"""Saved runs: a zip of ``run.json`` and ``.npy`` arrays, with no pickles. docs/saved-runs.md has the format."""

import json
import os
import tempfile
import zipfile
from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np

from nmf_core.dataset import Array, Dataset, Truth
from nmf_core.errors import InputError
from nmf_core.limits import MAX_ENTRIES
from nmf_core.loop import Loop
from nmf_core.methods.descent.precision import first_state
from nmf_core.methods.placing import on_data
from nmf_core.methods.settings import Settings
from nmf_core.model import Model
from nmf_core.model.spikes import NO_SPIKES
from nmf_core.options import MAX_STEPS

FORMAT, VERSION = "nmf-explorer-run", 5
#: Bytes that a file may unpack to beyond its own size. ``save`` does not compress, so its files always open.
MAX_UNPACKED = 32 * MAX_ENTRIES


def _encode(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """A field as JSON. Arrays go to ``arrays`` and leave their name behind."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, Settings):
        return {option: _encode(own, f"{name}/{option}", arrays) for option, own in value.values.items()}
    if is_dataclass(value):
        return {f.name: _encode(getattr(value, f.name), f"{name}/{f.name}", arrays) for f in fields(value)}
    if isinstance(value, tuple) and value and isinstance(value[0], np.ndarray):
        return [_encode(part, f"{name}/{i}", arrays) for i, part in enumerate(value)]
    return value


def _decode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, dict) and isinstance(value.get("array"), str):
        return arrays[value["array"]]
    return tuple(_decode(part, arrays) for part in value) if isinstance(value, list) else value


def save(run: Loop, file: str | PathLike[str] | IO[bytes]) -> None:
    run.check_data_unchanged()
    if not isinstance(file, str | PathLike):
        _write(run, file)
        return
    path = Path(file).resolve()
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            with open(Path(folder, "run"), "wb") as draft:
                _write(run, draft)
                draft.flush()
                os.fsync(draft.fileno())
            os.replace(draft.name, path)
    except OSError as error:
        raise InputError(f"Could not save to {file}: {error.strerror or error}. Choose another place.") from error


def _write(run: Loop, file: IO[bytes]) -> None:
    arrays = {f"state/{name}": array for name, array in run.solver.state().items()}
    arrays |= {
        "traces": run.working_traces,
        "clock": np.array(run.clock),
        "bases": run.bases,
        "weights": run.weights,
        "spikes": run.model.spikes,
    }
    header = {
        "format": FORMAT,
        "version": VERSION,
        "max_iter": run.max_iter,
        "least": run.least,
        "verdict": run.verdict,
    }
    header |= {
        "data": _encode(run.data, "data", arrays),
        "settings": _encode(run.settings, "settings", arrays),
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            "run.json", json.dumps(header, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
        )
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load[L: Loop](file: str | PathLike[str] | IO[bytes], kind: type[L]) -> L:
    try:
        with zipfile.ZipFile(file) as archive:
            own_size = archive.fp.seek(0, os.SEEK_END) if archive.fp else 0
            if sum(member.file_size for member in archive.infolist()) > max(MAX_UNPACKED, own_size):
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED / 1e9:.1f} GB")
            header = json.loads(archive.read("run.json"))
            if header["format"] != FORMAT:
                raise ValueError("it is of another format")
            if header["version"] <= VERSION:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                arrays = {name[:-4]: _read_array(archive, name) for name in names}
                if header["version"] == 1:
                    _migrate_from_1(header, arrays)
                if header["version"] < 5:  # such runs were in double precision throughout
                    arrays["state/precision"] = first_state(is_single=False)
                return _rebuild(header, arrays, kind)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {file}. Check the path.") from error
    except Exception as error:  # damage can surface in zipfile, zlib, json, NumPy or any check of ours
        raise InputError(f"This is not a saved run, or it is damaged ({error}). Open another copy.") from error
    raise InputError(
        f"This run was saved by a newer NMF Explorer (format version {header['version']}; "
        f"this one reads up to {VERSION}). Upgrade to open it."
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # reading to the end also has zipfile verify the checksum
            raise ValueError(f"{name} is too long")
    return array


def _migrate_from_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Version 1 fitted every spike, and its optimisers were not reviewed."""
    header["settings"]["spikes"], arrays["spikes"] = "keep", NO_SPIKES
    traces = arrays["traces"]
    last_review = len(traces) - len(traces) % 25
    arrays["state/review"] = np.array(
        [traces[last_review - 1, -1] if traces.ndim == 2 and last_review else np.inf, 0, 0]
    )


def _rebuild[L: Loop](header: dict[str, Any], arrays: dict[str, Array], kind: type[L]) -> L:
    def decoded(values: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(value, arrays) for name, value in values.items()}

    described = decoded(header["data"])
    truth = described.pop("truth")
    data = Dataset(**described, truth=truth and Truth(**decoded(truth)))
    settings, spikes, clock = on_data(Settings(**decoded(header["settings"])), data), arrays["spikes"], arrays["clock"]
    if spikes.dtype.kind != "i" or spikes.shape[1:] != (2,) or ((spikes < 0) | (spikes >= data.matrix.shape)).any():
        raise ValueError("its spikes lie outside the data")
    run = kind(data, settings, Model.of(data, settings, spikes))
    run.resume(arrays["traces"], {name[6:]: array for name, array in arrays.items() if name.startswith("state/")})
    run.max_iter, run.verdict = int(header["max_iter"]), header["verdict"] and str(header["verdict"])
    run.least = int(header["least"])
    run.clock = [(int(steps), float(seconds)) for steps, seconds in clock]
    if not (0 <= run.max_iter <= MAX_STEPS and run.clock[-1][0] == run.steps and np.isfinite(clock).all()):
        raise ValueError("its counts of steps disagree")
    if not all(
        np.isfinite(factor).all() and (factor >= 0).all() for factor in (run.weights, run.bases, *run.current())
    ):
        raise ValueError("its factors are negative or not numbers")
    return run
