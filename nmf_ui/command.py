"""The ``nmf-explorer`` command. Its options are those of ``streamlit run``."""

import sys

from streamlit.web import cli

from nmf_ui.places import ROOT


def main() -> None:
    cli.main(["run", str(ROOT / "app.py"), *sys.argv[1:]], prog_name="nmf-explorer")
