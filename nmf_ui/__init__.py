"""What the pages of NMF Explorer share, and :func:`plot` for notebooks."""

from nmf_ui.charts.notebook import plot

__all__ = ["plot"]
