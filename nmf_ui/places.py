"""Where the app's files and pages are. The scripts lie inside the package in a wheel, and beside it in a checkout."""

from functools import cache
from pathlib import Path

import streamlit as st

PACKAGE = Path(__file__).parent
ROOT = PACKAGE if (PACKAGE / "pages").is_dir() else PACKAGE.parent

#: Each page's name in the address, and its icon.
PAGES = {
    "data": ":material/database:",
    "fit": ":material/play_circle:",
    "bases": ":material/grid_view:",
    "uncertainty": ":material/blur_on:",
    "compare": ":material/compare_arrows:",
    "rank": ":material/stairs:",
    "learn": ":material/school:",
    "experiments": ":material/science:",
}
FIRST_PAGE = "fit"


def page(name: str) -> Path:
    return ROOT / "pages" / f"{name}.py"


@cache
def static(name: str) -> str:
    return (PACKAGE / "static" / name).read_text(encoding="utf-8")


def base_path() -> str:
    """What the app's addresses begin with: nothing, or such as "/class"."""
    return "".join(f"/{part}" for part in st.get_option("server.baseUrlPath").split("/") if part)
