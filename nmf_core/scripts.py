"""A Python program that repeats a run."""

from pprint import pformat
from typing import Any

import numpy as np

from nmf_core import prepare
from nmf_core.dataset import Dataset
from nmf_core.examples import example
from nmf_core.run import Run

_HEADER = '''"""Repeats a run of NMF Explorer.

To install it: get a copy of its repository, and in that folder run  pip install ".[instruments]"
"""
'''
_OTHER_DATA = (
    "The run's data were edited in Python, or a file has changed. Only run.save() and nmf.load() can repeat it."
)


def _literal(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_literal, value))
    return value.tolist() if isinstance(value, np.ndarray) else value


def _call(function: str, *arguments: Any, **options: Any) -> str:
    """Python source for a call. Every value is written as a literal, so no name can become code."""
    keywords = [
        f"{name}={pformat(_literal(value), compact=True)}" for name, value in options.items() if name.isidentifier()
    ]
    return f"{function}({', '.join([*arguments, *keywords])})"


def _is_edited_example(data: Dataset) -> bool:
    made = example(data.source["example"], **data.source.get("options", {}))
    return prepare.apply(made, data.preparation).checksum != data.checksum


def _reading(data: Dataset) -> list[str]:
    source, options = data.source, data.source.get("options", {})
    if "example" in source and not _is_edited_example(data):
        lines = [f"data = {_call('nmf.example', repr(source['example']), **options)}"]
    elif "files" in source:
        files = pformat(list(source["files"]), compact=True)
        lines = ["# Run this beside the data.", f"data = {_call('nmf.read', files, **options)}"]
    else:
        return [
            '# The data were made or edited in Python, so only the saved run holds them: run.save("run.nmf").',
            'data = nmf.load("run.nmf").data',
        ]
    steps = pformat(list(data.preparation), sort_dicts=False)
    return [*lines, f"data = nmf.prepare.apply(data, {steps})"] if data.preparation else lines


def script(run: Run) -> str:
    """A program that repeats the run, step for step. It stops if the data that it reads are not the run's."""
    run.check_data_unchanged()
    settings = run.settings.chosen() | {"max_iter": run.steps if run.finished else run.max_iter}
    start = _call("nmf.start", "data", **settings)
    lines = [
        _HEADER,
        *(["from math import nan", ""] if "nan" in start else []),
        "import nmf_core as nmf",
        "",
        *_reading(run.data),
        f"if data.checksum != {run.data.checksum}:",
        f"    raise SystemExit({_OTHER_DATA!r})",
        f"run = {start}.advance({run.steps})",
        "print(run.posterior().verdict)" if run.has_posterior else "print(run.bases)",
    ]
    return "\n".join([*lines, ""])
