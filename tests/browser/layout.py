from pathlib import Path

_AUDIT = Path(__file__).with_suffix(".js").read_text()


def faults(tab):
    """What is cut off or covered, once the charts have been fitted to their room."""
    return tab.page.evaluate(_AUDIT) and (tab.page.wait_for_timeout(600) or tab.page.evaluate(_AUDIT))
