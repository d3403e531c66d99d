"""Time and memory of reading, beside pandas.read_csv told the right options, and Pillow."""

import io
import multiprocessing
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from PIL import Image

from nmf_core.readers import read

FACES = Path(__file__).resolve().parents[2] / "shared/data/orl_faces/orl_faces.zip"
# Channels, samples, whether a sample is a row, separator and decimal mark: about 100 MB each.
TABLES = {
    "tall, spectra in rows": (200, 56_000, True, ",", "."),
    "wide, spectra in columns": (1000, 11_200, False, ",", "."),
    "semicolons and decimal commas": (1000, 11_200, True, ";", ","),
}


def seconds(task: Callable[[], object]) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return min(times)


def write_table(path: Path, channels: int, samples: int, in_rows: bool, separator: str, decimal: str) -> None:
    values = np.random.default_rng(0).random((samples, channels))
    names = np.array([f"s{index}" for index in range(samples)])
    axis = np.char.mod("%.1f", 400 + np.arange(channels) / 2)
    header, firsts, rows = (axis, names, values) if in_rows else (names, axis, values.T)
    line = separator.join(["%s"] + ["%.6f"] * len(header)) + "\n"
    with path.open("w") as file:
        file.write(separator.join(["", *header]).replace(".", decimal) + "\n")
        for first, row in zip(firsts, rows, strict=True):
            file.write((line % (first, *row.tolist())).replace(".", decimal))


def peak_memory(path: Path) -> tuple[float, float]:
    """The rise in resident memory while reading, and the size of the matrix, in MB."""
    warm = io.BytesIO(b"x,a\n1,2\n2,3\n3,5\n")
    read(warm)  # Imports are not part of it.
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.001):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    matrix = read(path).matrix
    done.set()
    return (max(sizes) - sizes[0]) / 1e6, matrix.nbytes / 1e6


def faces_by_pillow() -> np.ndarray:
    with zipfile.ZipFile(FACES) as archive:
        return np.array([np.ravel(Image.open(archive.open(name))) for name in archive.namelist()], float)


def report(what: str, ours: float, peer: float, unit: str) -> None:
    print(f"| {what} | {ours:.3g} {unit} | {peer:.3g} {unit} | {ours / peer:.2f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, table in TABLES.items():
            write_table(path, *table)
            what = f"{path.stat().st_size / 1e6:.0f} MB CSV, {name}"
            peer = partial(pd.read_csv, path, sep=table[3], decimal=table[4], index_col=0)
            report(f"{what}: time, against pandas", seconds(partial(read, path)), seconds(peer), "s")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                report(f"{what}: peak memory, against the matrix", *pool.apply(peak_memory, (path,)), "MB")
    if FACES.exists():
        ours = seconds(partial(read, FACES))
        report("400 ORL faces in a zip: time, against Pillow", ours, seconds(faces_by_pillow), "s")


if __name__ == "__main__":
    main()
