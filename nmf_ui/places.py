"""Where the app's scripts are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE if (PACKAGE / "pages").is_dir() else PACKAGE.parent


def page(name: str) -> Path:
    return ROOT / "pages" / f"{name}.py"
