"""Sort the files of a reading by what they are, pass over those that are not data, and read the rest."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from nmf_core import limits
from nmf_core.dataset import Dataset
from nmf_core.errors import InputError
from nmf_core.readers.file import File, NotData, naming
from nmf_core.readers.images import read_images
from nmf_core.readers.joining import combine
from nmf_core.readers.options import Ambiguous, Options
from nmf_core.readers.refusing import PAPERS
from nmf_core.readers.registry import Format, format_of
from nmf_core.readers.tables.evidence import SPECTRAL, ordered
from nmf_core.readers.uncertainties import ask_about_pair
from nmf_core.words import listing

IMAGES, SPECTRA = "images", "spectra"
_LARGEST_NOTE = 300  # bytes
Formats = dict[File, Format]


def read_files(files: list[File], options: Options) -> Dataset:
    formats = {}
    for file in files:
        if len(files) == 1 or not PAPERS.search(file.name):
            with naming(file.name):
                formats[file] = format_of(file)
    if not formats:
        raise InputError("There are no data files here. Give spectra or images.")
    chosen = _of_one_kind(_with_partners(formats, files), options)
    if pictures := {file: own.open for file, own in chosen.items() if own.open}:
        data, used = read_images(pictures, options), list(pictures)
    else:
        data, used = _read_spectra(chosen, options)
    taken = {*(file.name for file in used), *(file.partner.name for file in used if file.partner)}
    passed = [file.name for file in files if file.name not in taken]
    return replace(data, notes=(*data.notes, f"Passed over {listing(passed)}.")) if passed else data


def _with_partners(formats: Formats, files: list[File]) -> Formats:
    """If there are headers, only those, each with its binary file. Cameras put previews and logs beside them."""
    by_name = {file.name.lower(): file for file in files}
    headers = {
        replace(file, partner=next(filter(None, map(by_name.get, own.partners(file.name.lower()))), None)): own
        for file, own in formats.items()
        if own.partners
    }
    return headers or formats


def _of_one_kind(formats: Formats, options: Options) -> Formats:
    """The images or the spectra; and of spectra that were saved in several formats, one format."""
    kinds: dict[str, Formats] = defaultdict(dict)
    suffixes = {file.suffix for file, own in formats.items() if own.open}
    for file, own in formats.items():
        if not own.open and file.suffix in suffixes:  # a damaged picture must not go missing from its series
            raise InputError(f"{file.name} is truncated, damaged or no picture. Save or copy it again, or remove it.")
        kinds[IMAGES if own.open else SPECTRA][file] = own
    if len(kinds) > 1 and not _hold_data(kinds[SPECTRA], options):
        del kinds[SPECTRA]
    kinds |= _twins(kinds.get(SPECTRA, {}), options)
    if len(kinds) == 1:
        return next(iter(kinds.values()))
    options.offer(kind=kinds)
    if options.kind not in kinds:
        names = {kind: listing([file.name for file in own], 2) for kind, own in kinds.items()}
        labels = {kind: f"{kind[0].upper()}{kind[1:]}: {names[kind]}" for kind in kinds}
        raise Ambiguous("There are files of several kinds, which may show the same samples.", "kind", labels)
    return kinds[options.kind]


def _twins(formats: Formats, options: Options) -> dict[str, Formats]:
    """The files by format, if a name occurs in two, as with an instrument's files and their exports."""
    by_format: dict[str, Formats] = defaultdict(dict)
    for file, own in formats.items():
        by_format[own.name][file] = own
    stems = [{re.sub(r"(\.\d+)+$", "", file.stem) for file in each} for each in by_format.values()]  # a.0 and a.dpt
    if sum(map(len, stems)) == len(set().union(*stems)):
        return {}
    twins = {name: each for name, each in by_format.items() if _hold_data(each, options)}
    return twins if len(twins) > 1 else {}


def _hold_data(formats: Formats, options: Options) -> bool:
    """Whether any is more than a note. Of many text files, the first hundred tell."""
    for file, own in list(formats.items())[:100]:
        if own.recognises:
            return True
        try:
            _read_spectra({file: own}, replace(options, offered={}))
        except NotData:
            continue
        except InputError:  # a table with a fault, or a few settings such as "exposure 10 ms"
            if file.size < _LARGEST_NOTE:
                continue
        return True
    return False


def _read_spectra(formats: Formats, options: Options) -> tuple[Dataset, list[File]]:
    readers = {own: own.reader() if own.reader else own.read for own in set(formats.values())}
    parts: dict[File, Dataset] = {}
    refusals: dict[File, NotData] = {}
    entries = 0
    for file, own in formats.items():
        try:
            with naming(file.name):
                read = readers[own]
                assert read
                parts[file] = combine(read(file, options))
                entries += parts[file].matrix.size
                limits.check_entries(entries, "The spectra")
        except NotData as refusal:
            refusals[file] = refusal
    # A file like those that were read must not go missing from their series.
    suffixes = Counter(file.suffix for file in parts or refusals)
    for file in refusals:
        if file.suffix == suffixes.most_common(1)[0][0]:
            raise refusals[file]
    if len(parts) == 1:
        return next(iter(parts.values())), list(parts)
    stems = Counter(file.stem for file in parts)
    named = [replace(part, name=file.stem if stems[file.stem] == 1 else file.name) for file, part in parts.items()]
    ask_about_pair(named, [file.name for file in parts], options)
    return combine(_with_shared_axis(named)), list(parts)


def _with_shared_axis(parts: list[Dataset]) -> list[Dataset]:
    """A file of ordered numbers that is named as an axis serves as that of the files without one."""
    named = [p for p in parts if SPECTRAL.search(p.name.rpartition("/")[2]) and len(p.matrix) == 1]
    if len(named) != 1 or not ordered(named[0].matrix[0]):
        return parts
    axis = named[0]
    if any(part.axis is not None or part.matrix.shape[1] != axis.matrix.size for part in parts):
        return parts
    return [replace(part, axis=axis.matrix[0], axis_name=axis.name) for part in parts if part is not axis]
