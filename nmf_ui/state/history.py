"""A tab's experiments with their results. A change adds an entry, and so destroys nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from nmf_ui.runtime.player import Player
from nmf_ui.state.kept import Kept
from nmf_ui.state.setup import Setup
from nmf_ui.state.sources import BuiltIn
from nmf_ui.state.studies import Study

MOST_UNDOS, MOST_ENTRIES, MOST_FORGOTTEN = 100, 200, 48
_QUICKLY_REPEATED = 1.0  # seconds of computing, below which an unfinished run is no loss


@dataclass(eq=False)
class Entry:
    """One set-up and what was made of it.

    Attributes:
        number: counts up from 1 in each tab. The address holds it.
        view: choices that mean something only here, such as a solution, a sample or a range to crop to.
    """

    number: int
    setup: Setup
    player: Player | None = None
    studies: list[Study] = field(default_factory=list)
    view: dict[str, Any] = field(default_factory=dict)

    @property
    def has_results(self) -> bool:
        return bool(self.studies or (self.player and (self.player.steps or self.player.busy)))

    @property
    def is_of_worth(self) -> bool:
        player = self.player
        seconds = player.snapshots[-1].seconds if player and player.snapshots else 0
        return bool(self.studies or (player and player.finished)) or seconds > _QUICKLY_REPEATED

    def holdings(self) -> dict[int, int]:
        """The bytes of each large object, by its id."""
        player = self.player
        held = self.setup.holdings() | merged(study.holdings() for study in self.studies)
        return held | ({id(player): player.nbytes} if player else {})


def merged(holdings: Iterable[dict[int, int]]) -> dict[int, int]:
    return {key: size for held in holdings for key, size in held.items()}


@dataclass(frozen=True)
class Move:
    """What Undo or Redo leads to: an entry, and the kept runs that Undo brings back and Redo forgets again."""

    entry: Entry
    forgotten: tuple[Kept, ...] = ()


class History:
    """
    Attributes:
        entries: oldest first. One with results stays here even when no Undo or Redo leads to it any more.
        kept: the runs set aside for the Compare page. They belong to no entry, so they outlast an Undo.
        forgotten: the latest runs to leave ``kept``, which can be brought back.
    """

    def __init__(self, first: Setup) -> None:
        self.current = Entry(1, first)
        self.entries, self._count = [self.current], 1
        self.kept: list[Kept] = []
        self.forgotten: list[Kept] = []
        self.undos: list[Move] = []
        self.redos: list[Move] = []

    def add(self, setup: Setup, undoable: bool = True) -> Entry:
        """If it is not ``undoable``, the entry takes the place and the number of the present one."""
        self._count += undoable
        self.entries = [*self.entries, entry := Entry(self._count, setup)]
        self.go_to(entry, undoable)
        return entry

    def go_to(self, entry: Entry, undoable: bool = True) -> None:
        if entry is not self.current and entry in self.entries:
            if undoable:
                self._record(Move(self.current))
            self._leave_for(entry)

    def forget(self, runs: Iterable[Kept]) -> None:
        if forgotten := tuple(run for run in runs if run in self.kept):
            self._set_aside(forgotten)
            self._record(Move(self.current, forgotten))

    def _set_aside(self, runs: tuple[Kept, ...]) -> None:
        self.kept = [run for run in self.kept if run not in runs]
        self.forgotten = list(dict.fromkeys([*self.forgotten, *runs]))[-MOST_FORGOTTEN:]

    def bring_back(self, runs: Iterable[Kept]) -> None:
        self.kept = sorted({*self.kept, *runs}, key=lambda run: run.number)
        self.forgotten = [run for run in self.forgotten if run not in self.kept]

    def undo(self) -> None:
        if self.undos:
            move = self.undos.pop()
            self.redos.append(Move(self.current, move.forgotten))
            self.bring_back(move.forgotten)
            self._leave_for(move.entry)

    def redo(self) -> None:
        if self.redos:
            move = self.redos.pop()
            self.undos.append(Move(self.current, move.forgotten))
            self._set_aside(move.forgotten)
            self._leave_for(move.entry)

    def _record(self, move: Move) -> None:
        self.undos, self.redos = [*self.undos, move][-MOST_UNDOS:], []

    def _leave_for(self, entry: Entry) -> None:
        left, self.current = self.current, entry
        if left is not entry and left.player:
            left.player.pause()
            if not left.player.steps and not left.player.has_origin:  # it is quickly made again
                left.player = None
        wanted = {*self.listed, *(move.entry for move in (*self.undos, *self.redos))}
        self.entries = [entry for entry in self.entries if entry in wanted]

    @property
    def uploads(self) -> list[Entry]:
        """The latest entry of each of the user's own data sets."""
        latest = {entry.setup.experiment.source.key: entry for entry in (*self.entries, self.current)}
        return [entry for entry in latest.values() if not isinstance(entry.setup.experiment.source, BuiltIn)]

    @property
    def listed(self) -> list[Entry]:
        """The entries worth returning to."""
        others = {self.current, *self.uploads}
        return [entry for entry in self.entries if entry.has_results or entry in others]

    def next_to_drop(self) -> Entry | None:
        """The least loss: the oldest entry that holds neither a result of worth nor the last of an upload, else any."""
        uploads = self.uploads
        earlier = [entry for entry in self.entries if entry is not self.current]
        return min(earlier, key=lambda entry: entry.is_of_worth or entry in uploads, default=None)

    def drop(self, entry: Entry) -> None:
        for study in entry.studies:
            study.stop()
        self.entries = [other for other in self.entries if other is not entry]
        self.undos, self.redos = ([m for m in moves if m.entry is not entry] for moves in (self.undos, self.redos))
        entry.player, entry.studies = None, []

    def drop_forgotten(self) -> None:
        self.undos, self.redos = ([move for move in moves if not move.forgotten] for moves in (self.undos, self.redos))
        self.forgotten = []

    @property
    def running_bytes(self) -> int:
        """What a copy needs of its own."""
        player, studies = self.current.player, (study for entry in self.entries for study in entry.studies)
        own = player.nbytes if player and player.playing else 0
        return own + sum(study.working_bytes for study in studies if study.state == "running")

    def essential_holdings(self) -> dict[int, int]:
        """What dropping entries cannot free."""
        return self.current.holdings() | merged(run.holdings() for run in self.kept)

    def holdings(self) -> dict[int, int]:
        return merged([*map(Entry.holdings, self.entries), *map(Kept.holdings, [*self.kept, *self.forgotten])])

    def copy(self, with_running: bool) -> History:
        """For a duplicated tab. What is at rest is shared, and what is under way goes on in each, if at all."""
        twins = {entry: _twin(entry, with_running) for entry in self.entries}
        other = History(self.current.setup)
        other.current, other.entries, other._count = twins[self.current], list(twins.values()), self._count
        other.kept, other.forgotten = self.kept, self.forgotten
        other.undos = [replace(move, entry=twins[move.entry]) for move in self.undos]
        other.redos = [replace(move, entry=twins[move.entry]) for move in self.redos]
        return other


def _twin(entry: Entry, with_running: bool) -> Entry:
    player = entry.player
    if player and player.playing:
        player = Player(entry.setup, origin=player) if with_running else None
        if player:
            player.play()
    elif player:
        player.is_shared = True
    studies = [
        study.again().start() if study.state == "running" else study
        for study in entry.studies
        if with_running or study.state != "running"
    ]
    return Entry(number=entry.number, setup=entry.setup, player=player, studies=studies, view=dict(entry.view))
