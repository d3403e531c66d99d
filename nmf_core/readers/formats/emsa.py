"""EMSA/MAS spectra (ISO 22029), through RosettaSciIO."""

from nmf_core.dataset import Dataset
from nmf_core.readers.file import Damaged, File
from nmf_core.readers.options import Options
from nmf_core.readers.registry import Format, text_begins
from nmf_core.readers.signals import from_signals, plugin


def _read(file: File, options: Options) -> list[Dataset]:
    with file.open_text() as stream:
        lines = [line for line in stream.read().lstrip("\ufeff").splitlines() if line.strip()]
    signals = plugin("msa").parse_msa_string("\n".join(lines))
    found, declared = len(signals[0]["data"]), signals[0]["original_metadata"].get("NPOINTS")
    has_end = any(line.upper().startswith("#ENDOFDATA") for line in lines[-3:])
    # Some programs count one point too many.
    if not has_end or (isinstance(declared, float) and abs(found - declared) > 1):
        raise Damaged(f"it holds {found:,} points, and should hold {declared or 0:,.0f} and then #ENDOFDATA")
    return from_signals(signals, options)


FORMAT = Format("EMSA", (".msa", ".emsa"), text_begins(rb"#FORMAT\s*:\s*EMSA"), _read)
