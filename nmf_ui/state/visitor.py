"""One browser tab's state. It lives on the server, so it outlasts a refresh."""

import copy
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import nmf_core as nmf
from nmf_core.prepare import Progress
from nmf_ui.controls import METHODS
from nmf_ui.runtime.jobs import Job
from nmf_ui.runtime.player import Named, Player, expected_bytes
from nmf_ui.state.changes import Outcome
from nmf_ui.state.experiment import Experiment
from nmf_ui.state.history import MOST_ENTRIES, Entry, History
from nmf_ui.state.kept import MOST_KEPT, Kept
from nmf_ui.state.screen import Notice, Screen
from nmf_ui.state.setup import Prepared, Setup
from nmf_ui.state.sources import FIRST_SOURCE, Upload
from nmf_ui.state.studies import Study

_READING_TIME = 0.5  # seconds
_DROPPED = "The oldest results or uploads have left this tab's History, to stay within memory."


@dataclass(frozen=True)
class Reading:
    """An upload, and the one of :mod:`changes` that takes it. It can be tried again with other options.

    Attributes:
        page: where it was asked for, which is where a refusal can be corrected.
    """

    doing: str
    make: Callable[..., Outcome]
    upload: Upload
    page: str = "data"

    def with_options(self, options: Mapping[str, Any]) -> Reading:
        return replace(self, upload=Upload(self.upload.files, options))


@dataclass(frozen=True)
class Unread:
    """A reading that was refused or put as a question, and what has been typed into its form since."""

    reading: Reading
    error: nmf.InputError
    answers: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Change:
    """A change that needs reading or preparing. Until it is ready, the tab shows ``doing`` and nothing else.

    Attributes:
        make: gives the outcome, and reports its progress.
        nbytes: about how much memory it needs meanwhile.
        play, hurried: start the new run at once; at full speed.
        reading: what it reads, which is kept for a question or a correction if it fails.
        link: the address that it follows.
        undoable: False for a tab's first link, before which there was nothing.
    """

    doing: str
    make: Callable[[Progress], Outcome]
    nbytes: int = 0
    play: bool = False
    hurried: bool = False
    reading: Reading | None = None
    link: dict[str, str] | None = None
    undoable: bool = True


class Pending(NamedTuple):
    change: Change
    job: Job

    @classmethod
    def started(cls, change: Change) -> Pending:
        return cls(change, Job(lambda job: change.make(job.report)))


class _Summary(NamedTuple):
    entry: int
    about: object
    job: Job


class Visitor:
    """Whoever changes a visitor holds its ``lock``: the tab's own script, or the registry when it tidies up.

    Background jobs change only their own results, and the script collects those.

    Args:
        make_room: is told how many bytes are about to be taken, and raises InputError to refuse.

    Attributes:
        view: choices about how to look, such as the credible level. They hold for every experiment.
        clicks: how many linked charts have answered.
        pending: the change under way, and its job.
        unread: the latest upload, if it could not be read as it stands, and why.
    """

    def __init__(self, make_room: Callable[[int], None] = lambda _: None) -> None:
        self.lock, self.make_room = threading.RLock(), make_room
        self.history = History(Setup.of(Experiment(), Prepared.read(FIRST_SOURCE)))
        self.screen = Screen()
        self.view: dict[str, Any] = {}
        self.notices: list[Notice] = []
        self.pending: Pending | None = None
        self.unread: Unread | None = None
        self._summaries: dict[str, _Summary] = {}
        self._kept_so_far = self.clicks = 0

    @property
    def entry(self) -> Entry:
        return self.history.current

    @property
    def setup(self) -> Setup:
        return self.entry.setup

    @property
    def experiment(self) -> Experiment:
        return self.setup.experiment

    def tell(self, text: str, is_error: bool = False) -> None:
        self.notices = [*(notice for notice in self.notices if notice.text != text), Notice(text, is_error)]

    def dismiss_notices(self) -> None:
        """Drop those that the user has had time to read. One click can arrive as two messages."""
        now = time.monotonic()
        self.notices = [notice for notice in self.notices if now - (notice.shown or now) < _READING_TIME]

    # Changing the experiment

    def refit(self, hurried: bool = False, **settings: Any) -> None:
        """Change settings, and play."""
        self._play(self.setup.with_settings(**settings), hurried)

    def know(self, **fields: Any) -> None:
        """Change the known amounts or the runs, and play."""
        self._play(self.setup.knowing(**fields))

    def _play(self, new: Setup, hurried: bool = False) -> None:
        if new.experiment != self.experiment:
            self.history.add(new)
        self.resume(hurried)

    def change(self, doing: str, make: Callable[..., Outcome], *arguments: Any, **how: Any) -> None:
        """Begin one of :mod:`changes` on the present set-up. ``how`` holds the other fields of :class:`Change`."""
        self.begin(Change(doing, partial(make, self.setup, *arguments), **how))

    def read(self, reading: Reading) -> None:
        """If it fails, the data and the run stay as they were."""
        upload = reading.upload
        nbytes = 0 if upload.key in self.holdings() else upload.nbytes
        self.change(reading.doing, reading.make, upload, nbytes=nbytes, play=reading.page == "fit", reading=reading)

    def begin(self, change: Change) -> None:
        self.cancel()
        self.make_room(change.nbytes)
        self.pending = Pending.started(change)

    def cancel(self) -> None:
        if self.pending:
            self.pending.job.cancel()
            self.pending = None

    def collect(self, patience: float | None) -> bool:
        """Take up the pending change if it is ready in time. Returns whether nothing is pending any more."""
        if self.pending is None:
            return True
        change, job = self.pending
        if not job.cancelled.is_set() and not job.wait(patience):
            return False
        self.pending = None
        if job.cancelled.is_set():
            return True
        self.unread = Unread(change.reading, job.error) if change.reading and job.error else None
        if job.error is None:
            self._take_up(change, job.result)
        elif not change.reading:
            raise job.error
        else:  # The page puts it as a question, or shows it above the upload's own form.
            self.screen.presses.clear()
        return True

    def _take_up(self, change: Change, outcome: Outcome) -> None:
        if outcome.setup.experiment != self.experiment:
            held = self.holdings()
            new = sum(size for key, size in outcome.setup.holdings().items() if key not in held)
            self.make_room(new + (outcome.run.nbytes if outcome.run else 0))
            entry = self.history.add(outcome.setup, change.undoable)
            entry.player = Player(outcome.setup, outcome.run) if outcome.run else None
        for text in outcome.notices:
            self.tell(text)
        if change.play:
            self.resume(change.hurried)

    # The run

    @property
    def player(self) -> Player:
        """The present experiment's run, built when first asked for. Raises InputError if there is no room."""
        if self.entry.player is None:
            self.entry.player = self._new_player(self.setup)
        self.entry.player.paced = not self.view.get("full speed")
        return self.entry.player

    def _new_player(self, setup: Setup, origin: Player | None = None) -> Player:
        self.make_room(origin.nbytes if origin else expected_bytes(setup))
        return Player(setup, origin, self.named)

    @property
    def named(self) -> Named | None:
        """The bases of these data that the user has named last, and their names."""
        source = self.experiment.source.key
        entries = [
            entry for entry in (*self.history.entries, self.entry) if entry.setup.experiment.source.key == source
        ]
        return next((entry.player.named for entry in entries[::-1] if entry.player and entry.player.named), None)

    def _own_player(self) -> Player:
        player = self.player
        if player.is_shared and not player.finished:
            self.entry.player = self._new_player(self.setup, player)
        return self.player

    def resume(self, hurried: bool = False) -> None:
        """Go on with the run, if there is any of it left."""
        self._own_player().play(hurried)

    def play(self) -> None:
        """Go on, or play a finished run again from its start."""
        if self.player.finished or self.player.error:
            self.reset()
        self.resume()

    def pause(self) -> bool:
        """Returns whether the run was playing."""
        if not (player := self.entry.player) or not player.playing:
            return False
        player.pause()
        return True

    def step(self) -> None:
        self._own_player().step()

    def reset(self) -> None:
        if self.entry.player and (self.entry.player.steps or self.entry.player.has_origin):
            self.history.add(self.setup)
        else:
            self.pause()
            self.entry.player = None

    def run_longer(self) -> None:
        """Finish the run; or, if it is finished, go on from a copy, so that the shorter one stays as it is."""
        player = self.player
        if player.finished and player.standing and player.standing.longer:
            setup = replace(self.setup, experiment=replace(self.experiment, longer=player.standing.longer))
            longer = self._new_player(setup, player)
            self.history.add(setup).player = longer
        self.resume(hurried=True)

    def rename(self, entry: Entry, component: int, name: str) -> None:
        """Name a component of the present run. Its kept copy follows, and so do later fits that find it again."""
        if entry is not self.entry or not self.player.result:
            return
        if self.player.is_shared:
            entry.player = self._new_player(self.setup, self.player)
            self.player.wait_until_ready(None)
        player, history = self.player, self.history
        self.discard_summary("bands")  # Its sentences hold the names.
        player.rename(player.names | {component: name})
        if run := player.result:
            history.kept = [
                replace(kept, components=run.components()) if kept.is_of(self.setup, run) else kept
                for kept in history.kept
            ]

    def keep(self, player: Player | None = None) -> None:
        """Set a run aside for the Compare page, unless it already is. By default, the present one."""
        player, history = player or self.player, self.history
        if (run := player.result) is None or any(kept.is_of(player.setup, run) for kept in history.kept):
            return
        if len(history.kept) >= MOST_KEPT:
            raise nmf.InputError(f"{MOST_KEPT} runs are kept already. Forget some on the Compare page first.")
        self._kept_so_far += 1
        name = f"{self._kept_so_far}. {METHODS[run.settings.method]}, rank {run.settings.rank}"
        with player.lock:
            history.kept = [*history.kept, Kept.of(self._kept_so_far, name, player.setup, run)]

    # Other work

    def studies[S: Study](self, kind: type[S]) -> list[S]:
        """All of that kind, from every entry, oldest first."""
        found = [study for entry in self.history.entries for study in entry.studies if type(study) is kind]
        return sorted(found, key=lambda study: study.jobs[0].number)

    def start(self, study: Study) -> None:
        """Start a study in place of any of its kind that is running, unless that is the very same."""
        running = [other for other in self.studies(type(study)) if other.state == "running"]
        if any(str(other) == str(study) and other.applies_to(study.setup) for other in running):
            return
        self.make_room(study.working_bytes)
        for other in running:
            other.stop()
        self.entry.studies = [*self.entry.studies, study.start()]

    def summary(self, purpose: str, about: object, work: Callable[[Job], Any], follows_run: bool = True) -> Job:
        """The job that works out something about the present run or its data, started now unless it already was."""
        about = follows_run and self.entry.player and self.entry.player.steps, about
        known = self._summaries.get(purpose)
        if known is None or (known.entry, known.about) != (self.entry.number, about):
            self.discard_summary(purpose)
            self._summaries[purpose] = _Summary(self.entry.number, about, Job(work))
        return self._summaries[purpose].job

    def discard_summary(self, purpose: str) -> None:
        if purpose in self._summaries:
            self._summaries.pop(purpose).job.cancel()

    # For the registry and the browser

    def clicked(self) -> int:
        self.clicks += 1
        return self.clicks

    def jobs(self) -> Iterator[Job]:
        if pending := self.pending:
            yield pending.job
        if player := self.entry.player:
            yield player.job
        yield from (job for entry in self.history.entries for study in entry.studies for job in study.jobs)
        yield from (own.job for own in list(self._summaries.values()))

    @property
    def busy(self) -> bool:
        return any(job.running for job in self.jobs())

    @property
    def stamp(self) -> str:
        """Changes whenever something has happened that the page does not show until it is drawn again."""
        ended = [job.number for job in self.jobs() if not job.running]
        return str(hash((self.clicks, *ended, *(notice.text for notice in self.notices))))

    def stop_studies(self) -> bool:
        """Returns whether any was running."""
        running = [study for entry in self.history.entries for study in entry.studies if study.state == "running"]
        for study in running:
            study.stop()
        return bool(running)

    def stop(self) -> bool:
        """Halt all that runs on by itself, and say whether there was any. A change under way may finish."""
        return self.pause() | self.stop_studies()

    def holdings(self) -> dict[int, int]:
        return self.history.holdings() | self.passing_holdings()

    def passing_holdings(self) -> dict[int, int]:
        """What a change under way, or an upload that waits for an answer, takes up."""
        pending, unread = self.pending, self.unread
        waiting = unread.reading.upload.holdings() if unread else {}
        return ({id(pending.change): pending.change.nbytes} if pending else {}) | waiting

    def shrink(self, is_too_much: Callable[[], bool]) -> None:
        """Drop earlier entries for as long as needed, and say so if one held something of worth."""
        history = self.history
        for purpose in [purpose for purpose, own in self._summaries.items() if own.entry != self.entry.number]:
            self.discard_summary(purpose)
        while (is_too_much() or len(history.entries) > MOST_ENTRIES) and (entry := history.next_to_drop()):
            if entry.is_of_worth or entry in history.uploads:
                self.tell(_DROPPED)
            history.drop(entry)
        if history.forgotten and is_too_much():
            self.tell(_DROPPED)
            history.drop_forgotten()

    def copy(self) -> Visitor:
        other = Visitor(self.make_room)
        try:
            self.make_room(self.history.running_bytes)
        except nmf.InputError as error:
            other.tell(f"The work that is under way in the other tab was not copied. {error}")
        other.history = self.history.copy(with_running=not other.notices)
        other.unread = self.unread and replace(self.unread, answers=dict(self.unread.answers))
        other._kept_so_far = self._kept_so_far
        other.view = {name: copy.copy(value) if isinstance(value, dict) else value for name, value in self.view.items()}
        if self.pending:
            other.pending = Pending.started(self.pending.change)
        return other

    def clear(self) -> None:
        """Let go of all that is large. Streamlit holds on to buttons' callbacks, and so to us, for a while."""
        self.stop()
        self.cancel()
        self.history, self.screen = Visitor().history, Screen()
        self.view, self.unread, self._summaries = {}, None, {}
