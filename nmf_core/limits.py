"""How much data is accepted. Call the checks with declared sizes, before allocating."""

from nmf_core.errors import InputError

MAX_ENTRIES = 100_000_000  # of a matrix: 800 MB as float64
MAX_BYTES = 2_000_000_000  # of the files of one reading, unpacked
MAX_FILES = 100_000


def check_entries(entries: int, what: str, remedy: str = "Crop, bin or split the data first.") -> None:
    if entries > MAX_ENTRIES:
        raise InputError(f"{what} would take {entries:,} values; the limit is {MAX_ENTRIES:,}. {remedy}")


def check_bytes(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{what} would unpack to more than the limit of {MAX_BYTES / 1e6:,.0f} MB. Use fewer or smaller files."
        )


def check_files(count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"There are more files than the limit of {MAX_FILES:,}. Choose fewer.")
