"""The one exception that bad input raises."""

from collections.abc import Mapping
from typing import Any


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy.

    Attributes:
        offered: if ``read`` refused a file, the overrides that apply to it, as in ``source["choices"]``.
    """

    offered: Mapping[str, list[Any]] = {}
