"""What the server knows of the page that a browser shows. Each new connection of a tab starts a new one."""

import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

UPLOADER = "uploader"  # begins the name of each field that takes files

Action = Callable[[], object]
Frame = dict[str, Any]
Feed = Callable[[int | None], Frame]  # from a scrub position, or None for the latest, to what a live view shows
Answer = Callable[[dict[str, Any] | None], Frame]  # from a click on linked charts, or None, to what they show


@dataclass
class Notice:
    """Something to tell the user. It stays until they have seen it and gone on."""

    text: str
    is_error: bool = False
    shown: float | None = None  # when it was first drawn


@dataclass
class Field:
    """An input widget: its Streamlit key, the value that the browser has, and what a new value is handed to.

    Attributes:
        form: its label, options and bounds.
    """

    key: str
    value: Any
    form: object
    take: Callable[[Any], object]


@dataclass
class Screen:
    """
    Attributes:
        token: the secret with which the browser fetches frames.
        edits, presses: what the user has done that is yet to be carried out. Edits go first, so that a button
            sees the field that was typed in just before it.
        expects_files: an upload has begun, and no uploader has handed it over yet.
        destination: a page that an action wants to go to.
    """

    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    page: str | None = None
    destination: str | None = None
    expects_files: bool = False
    fields: dict[str, Field] = field(default_factory=dict)
    edits: deque[Action] = field(default_factory=deque)
    presses: deque[Action] = field(default_factory=deque)
    feeds: dict[str, Feed] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)

    @staticmethod
    def new_key(name: str) -> str:
        """A key that no widget has had, even before a restart of the server."""
        return f"{name} {secrets.token_hex(4)}"
