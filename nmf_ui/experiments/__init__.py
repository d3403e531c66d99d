"""The classic experiments, in the form that :mod:`nmf_ui.lessons` describes."""
