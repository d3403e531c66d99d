"""What reading a vendor's file costs beyond its library, which is timed up to float64 spectra, one after another."""

import importlib
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import witio
from brukeropus import read_opus
from renishawWiRE import WDFReader
from spectrochempy_omnic import OMNICReader

from benchmarks.problems import DATA
from benchmarks.timing import best_of, duration, row
from nmf_core.readers import read
from tests.core.readers import vendors


def rosetta(name: str, **options: Any) -> Callable[[Path], Any]:
    return lambda path: importlib.import_module(f"rsciio.{name}").file_reader(str(path), **options)[0]["data"]


LIBRARIES: dict[str, Callable[[Path], Any]] = {
    ".0": lambda path: read_opus(path).a.y,
    ".spa": lambda path: OMNICReader(path).data,
    ".spg": lambda path: OMNICReader(path).data,
    ".wdf": lambda path: WDFReader(path).spectra,
    ".wip": lambda path: witio.read(path).find("TDGraph")[0].array().swapaxes(0, 1),
    ".xml": rosetta("jobinyvon"),
    **dict.fromkeys([".dm3", ".dm4"], lambda path: np.moveaxis(rosetta("digitalmicrograph")(path), 0, 2)),
    ".hspy": rosetta("hspy"),
    ".msa": rosetta("msa"),
    ".bcf": rosetta("bruker", select_type="spectrum_image"),
}


def large_files(folder: Path) -> Iterator[Path]:
    cube = np.random.default_rng(0).poisson(0.3, (100, 100, 1024))
    spectra = cube.reshape(-1, 1024)[:2000]
    files = [vendors.wdf(cube), vendors.witec(map=cube), vendors.dm3(cube), vendors.hspy(cube), vendors.bcf(cube)]
    for file in [
        *files,
        vendors.horiba(cube[:30], ["Hole", "ND Filter"]),
        vendors.opus(absorbance=spectra),
        vendors.omnic(spectra),
    ]:
        (path := folder / file.name).write_bytes(file.getvalue())
        yield path


def compare(what: str, path: Path) -> None:
    options = {"variable": "LineX_000_Spec.Data 1"} if path.name == "witec_project.wip" else {}
    works = partial(read, path, **options), lambda: LIBRARIES[path.suffix](path).astype(float, order="C")
    ours, theirs = best_of(*works, repeats=7)
    row(f"{what}, {path.stat().st_size / 1e6:.2g} MB", duration(ours), duration(theirs), ours / theirs)


def small_csvs(folder: Path, count: int = 5000, channels: int = 500) -> None:
    import pandas as pd

    axis, random = 400 + np.arange(channels) / 2, np.random.default_rng(0)
    for index in range(count):
        header = f"Sample {index}\nWavelength (nm),Absorbance"
        np.savetxt(
            folder / f"s{index}.csv", np.c_[axis, random.random(channels)], "%.5f", ",", header=header, comments=""
        )
    ours, theirs = best_of(partial(read, folder), lambda: [pd.read_csv(path, skiprows=1) for path in folder.iterdir()])
    row(f"{count:,} CSV files of {channels} points, against pandas", duration(ours), duration(theirs), ours / theirs)


def main() -> None:
    for path in sorted((DATA / "instruments").glob("*")):
        if path.suffix in LIBRARIES:
            compare(path.name, path)
    with tempfile.TemporaryDirectory() as folder:
        for path in large_files(Path(folder)):
            compare(f"Generated {path.suffix.replace('.0', '.opus')[1:]}", path)
    with tempfile.TemporaryDirectory() as folder:
        small_csvs(Path(folder))
