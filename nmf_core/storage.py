"""Saved runs: a zip of ``run.json`` and ``.npy`` arrays, with no pickles. docs/saved-runs.md has the format."""

import json
import os
import tempfile
import zipfile
from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from nmf_core.dataset import Array, Dataset, Truth
from nmf_core.errors import InputError
from nmf_core.limits import MAX_ENTRIES
from nmf_core.loop import Loop
from nmf_core.model.problem import Problem
from nmf_core.settings import Settings

FORMAT, VERSION = "nmf-explorer-run", 1
MAX_UNPACKED = 32 * MAX_ENTRIES

L = TypeVar("L", bound=Loop)


def _encode(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """A field as JSON. Arrays go to ``arrays`` and leave their name behind."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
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
    now = Problem(run.data.matrix, run.solver.rounds_data)  # a run shares its matrix with the caller
    if now.scale != run.problem.scale or not np.array_equal(now.grid.values, run.problem.grid.values):
        raise InputError("The data were changed in place after the run began. Fit a copy, or undo the change.")
    del now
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


def load(file: str | PathLike[str] | IO[bytes], kind: type[L]) -> L:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED / 1e9:.1f} GB")
            header = json.loads(archive.read("run.json"))
            if header["format"] != FORMAT:
                raise ValueError("it is of another format")
            if header["version"] <= VERSION:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                return _rebuild(header, {name[:-4]: _read_array(archive, name) for name in names}, kind)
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


def _rebuild(header: dict[str, Any], arrays: dict[str, Array], kind: type[L]) -> L:
    def decoded(values: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(value, arrays) for name, value in values.items()}

    described = decoded(header["data"])
    truth = described.pop("truth")
    data = Dataset(**described, truth=truth and Truth(**decoded(truth)))
    run = kind(data, Settings(**decoded(header["settings"])))
    run.resume(arrays["traces"], {name[6:]: array for name, array in arrays.items() if name.startswith("state/")})
    run.max_iter, run.verdict = int(header["max_iter"]), header["verdict"] and str(header["verdict"])
    run.least = int(header["least"])
    run.clock = [(int(steps), float(seconds)) for steps, seconds in arrays["clock"]]
    return run
