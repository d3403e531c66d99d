"""Say what a file seems to be if it is not data that can be read, and what to do about it."""

import re

from nmf_core.readers.file import Damaged, File, NotData
from nmf_core.readers.registry import all_formats, begins, text_begins

_EXPORT = "Export the spectra from its own program as text, SPC or JCAMP-DX."
_AS_TABLE = "Save the numbers as CSV, Excel or NumPy."
_UNPACK = "Unpack it first, or pack the files as a zip."
_NO_DATA = "Give spectra or images."

#: What a file is, the remedy, and what tells it: a signature, the suffixes, or the start of its media type.
_KINDS = [
    ("a PerkinElmer file (fsm or sp)", _EXPORT, begins(b"PEPE"), "", ()),
    ("a JASCO file (jws)", _EXPORT, None, ".jws .jwb", ()),
    ("a Princeton Instruments file (SPE)", _EXPORT, None, ".spe", ()),
    ("an imzML or mzML file", "Bin the spectra, and save them as NumPy or CSV.", text_begins(b"<.*<mzML"), ".ibd", ()),
    ("a Horiba LabSpec file", "Export it from LabSpec as XML or text.", None, ".l6s .l6m .ngs .ngc", ()),
    ("an R data file", _AS_TABLE, begins(rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]"), ".rdata .rda .rds", ()),
    ("an HDF5 or NetCDF file", _AS_TABLE, begins(rb"\x89HDF|CDF[\x01\x02\x05]"), "", ()),
    ("a FITS or DICOM file", "Save it as TIFF or NumPy.", begins(b"SIMPLE  =|.{128}DICM"), "", ()),
    ("a saved run", "Open it by itself, as a run.", None, ".nmf", ()),
    ("a Python pickle, which is never loaded", _AS_TABLE, None, ".pkl .pickle .joblib", ()),
    ("a database or a Parquet file", _AS_TABLE, None, "", ("application/x-sqlite", "application/vnd.apache")),
    ("a spreadsheet that is not Excel's", "Save it as xlsx or CSV.", None, ".ods .numbers", ()),
    (
        "a document",
        "Copy its table into a spreadsheet, or save its pictures as PNG.",
        text_begins(rb"%PDF|%!PS|\{\\rtf|\\documentclass|(<\?xml[^>]*>\s*)?<(!doctype html|html)"),
        ".doc .docx .ppt .pptx .odt .odp .pages .epub .md .rst .tex",
        (),
    ),
    ("an XML file of an unknown kind", _EXPORT, text_begins(rb"<\?xml|<!--|<!doctype|<([\w:.-]+)[ >].*</"), ".xml", ()),
    ("a JSON file", _AS_TABLE, text_begins(rb'\{\s*"|\[\s*([\[{"]|-?\d[\d.e+-]*\s*,)'), ".json .ipynb", ()),
    (
        "a program",
        _NO_DATA,
        text_begins(rb"#! ?/|#include\b"),
        ".py .m .r .jl .js .c .h .cpp .f90 .java .sh .bat .css .pyc .class .jar .whl",
        ("application/x-elf", "application/x-mach", "application/vnd.microsoft", "application/wasm"),
    ),
    (
        "an archive",
        _UNPACK,
        begins(rb"PK[\x03\x05]|\x1f\x8b"),
        "",
        tuple(f"application/{kind}" for kind in ("x-xz", "x-bzip2", "x-7z", "x-tar", "vnd.rar", "zstd")),
    ),
    ("a sound, a film or a font", _NO_DATA, None, "", ("audio/", "video/", "font/")),
    ("a picture in an unusual format", "Save it as PNG or TIFF.", None, "", ("image/",)),
]
#: Such files often lie beside data, and may hold numbers that are no spectra.
PAPERS = re.compile(r"(^|/)(read_?me|licen[cs]e|copying|~\$)[^/]*$|\.(ya?ml|toml|ini|cfg|log)$", re.IGNORECASE)


def check_is_text(file: File) -> None:
    """Raise NotData for a file without a known signature, unless it is plain text that could hold a table."""
    if not file.size:
        raise NotData("The file is empty. Save or copy it again.")
    is_text, media_type = file.detected["encoding"] is not None, file.detected["mime_type"] or ""
    for what, remedy, signature, suffixes, media_types in _KINDS:
        has_signature = signature and signature(file) and not (is_text and _is_header_of_table(file))
        is_named_so = file.suffix in suffixes.split() and not (is_text and _may_be_table(file))
        if has_signature or is_named_so or media_type.startswith(media_types):
            raise NotData(f"This seems to be {what}, which is not a format that can be read. {remedy}")
    if not is_text:
        for own in all_formats():
            if own.recognises and file.suffix in own.suffixes:
                raise Damaged(f"it does not begin as {own.name} files do")
        raise NotData(f"This is binary, and not a format that can be read. {_EXPORT}")


def _may_be_table(file: File) -> bool:
    """Whatever its suffix says: ORTEC's spe files are text, and .R may stand for reflectance."""
    return file.suffix == ".spe" or (len(file.suffix) == 2 and not re.search(rb"[=;{\[]", file.head))


def _is_header_of_table(file: File) -> bool:
    """Some instruments put their settings, in tags or in JSON, above plain lines of numbers."""
    if not re.match(rb"\s*([{\[]|<[a-zA-Z])", file.head) or re.match(rb"(?i)\s*(<html|\{\\)", file.head):
        return False
    return file.read().rstrip()[-1:].isdigit()
