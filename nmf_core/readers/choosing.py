"""Tell what each file is, pass over those that are not data, and hand the rest to their readers."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File, naming
from nmf_core.readers.formats import pixels
from nmf_core.readers.formats.arrays import read_numpy
from nmf_core.readers.formats.envi import binary_for, read_envi
from nmf_core.readers.formats.images import read_images
from nmf_core.readers.formats.jcamp import read_jcamp
from nmf_core.readers.formats.matlab import read_matlab
from nmf_core.readers.formats.spc import read_spc
from nmf_core.readers.formats.text import read_text
from nmf_core.readers.formats.workbook import read_workbook
from nmf_core.readers.options import Options
from nmf_core.readers.spectra import combine, listing
from nmf_core.readers.tables.evidence import SPECTRAL, ordered
from nmf_core.readers.tables.finding import NoTable
from nmf_core.readers.uncertainties import paired

Reader = Callable[[File, Options], list[Dataset]]
READERS: dict[str, Reader] = {
    ".mat": read_matlab,
    ".spc": read_spc,
    **dict.fromkeys([".npy", ".npz"], read_numpy),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], read_workbook),
}
PAPERS = re.compile(
    r"(^|/)(read_?me|licen[cs]e|copying|~\$)[^/]*$|\.(md|rst|pdf|docx?|pptx?|html?|xml|json|ya?ml|ini|log|py|m|r)$",
    re.IGNORECASE,
)


def read_files(files: list[File], options: Options) -> Dataset:
    wanted = [file for file in files if not PAPERS.search(file.name)] if len(files) > 1 else files
    images = [file for file in wanted if file.suffix in pixels.SUFFIXES]
    headers = [file for file in wanted if file.suffix == ".hdr"]
    if not wanted:
        raise InputError("There are no data files here. Give spectra or images.")
    others = headers or [file for file in wanted if file.suffix not in pixels.SUFFIXES]
    found = None
    if headers or len(others) >= len(images):
        with suppress(*[NoTable] if images else []):  # They were only notes about the images.
            found = _read_spectra(others, files, options)
    data, used = found or (read_images(images, options), images)
    taken = set(map(id, used))
    passed = [file.name for file in files if id(file) not in taken]
    return replace(data, notes=(*data.notes, f"Passed over {listing(passed)}.")) if passed else data


def _read_spectra(wanted: list[File], files: list[File], options: Options) -> tuple[Dataset, list[File]]:
    parts, names, used, entries = [], [], [], 0
    usual = Counter(file.suffix for file in wanted).most_common(1)[0][0]
    for file in wanted:
        try:
            with naming(file.name):
                if file.suffix == ".hdr":
                    binary = binary_for(file, files)
                    part = read_envi(file, binary)
                    used += [binary] if binary else []
                else:
                    part = combine(_reader(file)(file, options))
                entries += part.matrix.size
                limits.check_entries(entries, "The spectra")
        except NoTable:
            if file.suffix == usual:
                raise
            continue
        parts.append(replace(part, name=file.stem))
        names.append(file.name)
        used.append(file)
    return combine(_with_shared_axis(paired(parts, names, options))), used


def _reader(file: File) -> Reader:
    if not file.size:
        raise InputError("The file is empty. Save or copy it again.")
    if file.suffix in READERS:
        return READERS[file.suffix]
    start = file.read(1 << 16).upper()
    is_jcamp = re.match(rb"\W*##TITLE", start) and re.search(rb"##(JCAMP|XYDATA|XYPOINTS)", start)
    return read_jcamp if is_jcamp else read_text


def _with_shared_axis(parts: list[Dataset]) -> list[Dataset]:
    """A file of ordered numbers that is named as an axis serves as that of the files without one."""
    named = [p for p in parts if SPECTRAL.search(p.name.rpartition("/")[2]) and len(p.matrix) == 1]
    if len(named) != 1 or len(parts) < 2 or not ordered(named[0].matrix[0]):
        return parts
    axis = named[0]
    if any(part.axis is not None or part.matrix.shape[1] != axis.matrix.size for part in parts):
        return parts
    return [replace(part, axis=axis.matrix[0], axis_name=axis.name) for part in parts if part is not axis]
