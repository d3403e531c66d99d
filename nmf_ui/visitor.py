"""One browser tab's data, settings and runs. It lives on the server, so it outlasts a refresh."""

import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import nmf_core as nmf
from nmf_core.matching import on_axis
from nmf_ui.controls import SETTINGS, run_options
from nmf_ui.jobs import Job
from nmf_ui.kept import Kept
from nmf_ui.player import Player

FIRST_EXAMPLE = "faces"
Frame = dict[str, Any]

_measured_example = lru_cache(maxsize=None)(nmf.example)  # shared by all visitors, and never written to


class Visitor:
    """
    Attributes:
        raw, data: the data as read, and as prepared.
        files: what ``raw`` was read from, kept so that the reading can be corrected.
        pending: files that could not be read as they stand, the options tried, and the error.
        known: reference spectra, if any.
        choices: the value of each control in ``SETTINGS``.
        feeds: the live views on the page, each a function from a scrub position (or None) to a frame.
    """

    def __init__(self) -> None:
        self.token, self.session, self.seen = secrets.token_urlsafe(24), "", time.monotonic()
        self.choices = {name: control.default for name, control in SETTINGS.items()}
        self.view: dict[str, Any] = {"paced": True}  # the values of all other widgets
        self.messages: list[str] = []
        self.feeds: dict[str, Callable[[int | None], Frame]] = {}
        self.kept: list[Kept] = []
        self.files: list[Any] = []
        self.pending: tuple[list[Any], dict[str, Any], nmf.InputError] | None = None
        self.own: tuple[nmf.Dataset, nmf.Dataset] | None = None  # uploaded (raw, data), while an example is shown
        self.known: nmf.Dataset | None = None
        self.race: list[Player] = []
        self.jobs: dict[str, tuple[Any, Job]] = {}  # by purpose: what it was started for, and the job
        self._player: Player | None = None
        self.raw = self.data = _measured_example(FIRST_EXAMPLE)
        self.choices["rank"] = self._suggested = nmf.EXAMPLES[FIRST_EXAMPLE].rank
        self._with_own: tuple[int, nmf.Dataset | None] = 1, None

    @property
    def example(self) -> str | None:
        return self.raw.source.get("example")

    def use_example(self, name: str, **options: Any) -> None:
        rank = options.get("rank", nmf.EXAMPLES[name].rank)
        is_new = name != self.example or rank != self._suggested
        self.use(nmf.example(name, **options) if nmf.EXAMPLES[name].options else _measured_example(name))
        if is_new:
            self.choices["rank"] = self._suggested = rank

    @property
    def shows_own(self) -> bool:
        return self.own is not None and self.raw is self.own[0]

    def use_own(self) -> None:
        """Go back to the upload, with the rank and the known spectra that it had."""
        if self.own and not self.shows_own:
            rank, self.known = self._with_own
            self.use(*self.own)
            self.choices["rank"] = rank

    def adopt(self, raw: nmf.Dataset) -> None:
        """Switch to a new upload. Unless the visitor chose the rank, it begins at one that suits its kind."""
        if self.choices["rank"] == self._suggested:
            self.choices["rank"] = self._suggested = min(6 if raw.image_shape else 3, *raw.matrix.shape)
        self.own = raw, raw
        self.use(raw)

    def use(self, raw: nmf.Dataset, data: nmf.Dataset | None = None) -> None:
        """Switch to other data. The run on the old data is dropped; the upload and the kept runs stay."""
        self.stop()
        if self.shows_own:
            self._with_own = self.choices["rank"], self.known
        self.raw, self.data, self._player, self.race, self.jobs = raw, data or raw, None, [], {}
        self.pending, self.feeds = None, {}
        if self.shows_own:
            self.own = self.raw, self.data
        self.choices["rank"] = min(self.choices["rank"], *self.data.matrix.shape)
        try:
            if self.known:
                on_axis(self.known, self.data)
        except nmf.InputError:
            self.known = None
            self.messages.append("The known spectra do not fit these data, so they are set aside.")

    def read(self, files: list[Any], options: dict[str, Any]) -> None:
        """Read uploads. If that fails, the data and the run stay as they were."""
        try:
            data = nmf.read(files, **options)
        except nmf.InputError as error:
            self.pending = files, options, error.with_traceback(None)
        else:
            steps = self.data.preparation if files is self.files else ()
            self.adopt(data)
            self.files = files
            try:
                self.use(data, nmf.prepare.apply(data, steps))
            except nmf.InputError:
                self.messages.append("The preparation steps do not fit the new reading. Apply those you need again.")

    def open_run(self, run: nmf.Run) -> None:
        self.known = None
        self.adopt(run.data)
        self.files = []
        self.known = (
            None
            if run.settings.known is None
            else nmf.Dataset(run.settings.known, sample_names=run.settings.known_names)
        )
        for name, control in SETTINGS.items():
            self.choices[name] = control.default
            with suppress(ValueError):  # a value from Python that the control cannot show
                self.choices[name] = control.parse(str(getattr(run.settings, name)))
        self._player = Player(run.data, self.options(), run)

    def options(self, **changes: Any) -> dict[str, Any]:
        return run_options(self.choices | changes) | {"known": self.known}

    @property
    def player(self) -> Player:
        """The run for the present data and settings, built when first asked for."""
        if self._player is None:
            self._player = Player(self.data, self.options())
        self._player.paced = self.view["paced"]
        return self._player

    def reset(self) -> None:
        if self._player:
            self._player.pause(0)
        self._player = None

    def refit(self, **changes: Any) -> None:
        self.choices |= changes
        self.reset()
        self.player.play()

    def job(self, purpose: str, wanted: Any, work: Callable[[Job], Any]) -> Job:
        """The job that computes ``wanted``, started now unless it already was."""
        if purpose not in self.jobs or self.jobs[purpose][0] != wanted:
            self.start(purpose, wanted, Job(work))
        return self.jobs[purpose][1]

    def start(self, purpose: str, about: Any, job: Job) -> None:
        if purpose in self.jobs:
            self.jobs[purpose][1].cancel()
        self.jobs[purpose] = about, job

    def _players(self) -> Iterable[Player]:
        return filter(None, [self._player, *self.race])

    def stop(self) -> None:
        for player in self._players():
            player.pause(0)
        for _, job in list(self.jobs.values()):
            job.cancel()

    def clear(self) -> None:
        """Let go of all that is large. Streamlit holds on to widgets' callbacks, and so to us, for a while."""
        for player in self._players():
            player.discard()
        self.files, self.kept, self.known, self.view = [], [], None, {"paced": True}
        self.use_example(FIRST_EXAMPLE)
        self.own, self._with_own = None, (1, None)

    @property
    def busy(self) -> bool:
        return any(player.busy for player in self._players()) or any(job.running for _, job in list(self.jobs.values()))

    @property
    def nbytes(self) -> int:
        sweep = self.jobs["sweep"][0].results if "sweep" in self.jobs else []
        sets = {
            id(d.matrix): d.matrix.nbytes
            for d in (self.raw, self.data, *(self.own or ()), *(k.data for k in self.kept))
        }
        results: list[Any] = [*self._players(), *self.kept, *sweep]
        uploads = [*self.files, *(self.pending[0] if self.pending else ())]
        return sum(sets.values()) + sum(f.size for f in uploads) + sum(x.nbytes for x in results)
