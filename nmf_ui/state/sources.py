"""Where data come from. A source is a frozen value, and ``load`` gives the same data each time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from types import MappingProxyType
from typing import Any

import nmf_core as nmf
from nmf_core.examples import Example
from nmf_ui.controls import Control, generator_controls
from nmf_ui.lessons.data import SETS as LESSON_SETS

BUILT_IN: dict[str, Example] = nmf.EXAMPLES | {name: example for name, (example, _) in LESSON_SETS.items()}

_measured_example = cache(nmf.example)  # shared by all visitors, and never written to


@dataclass(frozen=True)
class BuiltIn:
    """A built-in set. ``options`` keeps only what differs from the defaults, so equal data make equal sources."""

    key: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        given = {c.name: self.options.get(c.name, c.default) for c in self.controls}
        changed = {c.name: given[c.name] for c in self.controls if given[c.name] != c.default}
        object.__setattr__(self, "options", MappingProxyType(changed))

    @property
    def controls(self) -> list[Control]:
        return LESSON_SETS[self.key][1] if self.key in LESSON_SETS else generator_controls(self.key)

    @property
    def example(self) -> Example:
        return BUILT_IN[self.key]

    def load(self) -> nmf.Dataset:
        if self.key in LESSON_SETS:
            return replace(self.example.make(**self.options), name=self.example.title, notes=(self.example.about,))
        return nmf.example(self.key, **self.options) if self.controls else _measured_example(self.key)

    def holdings(self) -> dict[int, int]:
        return {}


@dataclass(frozen=True, eq=False)
class File:
    """An uploaded file, in the form that :func:`nmf_core.read` takes."""

    name: str
    content: bytes = field(repr=False)

    def getvalue(self) -> bytes:
        return self.content


@dataclass(frozen=True)
class Upload:
    """Files, and the options that they are read with. The files are kept so that the reading can be corrected."""

    files: tuple[File, ...]
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> int:
        """The same for every reading of these files."""
        return id(self.files)

    def load(self) -> nmf.Dataset:
        return nmf.read(self.files, **self.options)

    @cached_property
    def nbytes(self) -> int:
        return sum(len(file.content) for file in self.files)

    def holdings(self) -> dict[int, int]:
        return {self.key: self.nbytes}


@dataclass(frozen=True, eq=False)
class Loaded:
    """Data that are already in memory, such as those inside a saved run."""

    data: nmf.Dataset

    @property
    def key(self) -> int:
        return id(self)

    def load(self) -> nmf.Dataset:
        return self.data

    def holdings(self) -> dict[int, int]:
        return {id(self.data.matrix): self.data.matrix.nbytes}


Source = BuiltIn | Upload | Loaded
FIRST_SOURCE = BuiltIn("cropped_faces")


def suggested_rank(source: Source, data: nmf.Dataset) -> int:
    """A rank to begin with."""
    if isinstance(source, BuiltIn):
        return int(source.options.get("rank", source.example.rank))
    return 6 if data.image_shape else 2 if data.is_colours else 3
