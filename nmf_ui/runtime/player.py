"""Plays a run in the background, and keeps snapshots of it to watch and to scrub through."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import nmf_core as nmf
from nmf_core import naming
from nmf_core.dataset import Array
from nmf_ui import engine
from nmf_ui.runtime import jobs
from nmf_ui.runtime.jobs import Job
from nmf_ui.state.setup import Setup
from nmf_ui.state.standing import Standing

FRAME = 1 / 15  # seconds
_GROWTH = 0.04  # when paced, a frame adds this share of the steps so far: slow at first, when most changes
_GROWTH_UNPACED = 0.25  # leaves some thirty snapshots to look back through, or to animate
_SNAPSHOT_BYTES, _MOST_SNAPSHOTS = 32 * 2**20, 200
Named = tuple[Array, tuple[str, ...]]  # bases, and a name for each


@dataclass(frozen=True)
class Snapshot:
    steps: int
    seconds: float
    bases: Array
    weights: Array  # divided by their largest, ``peak``, so that single precision holds them in any unit
    peak: float
    is_mean: bool  # of Gibbs draws, as opposed to one of them

    @property
    def nbytes(self) -> int:
        return self.bases.nbytes + self.weights.nbytes


def expected_bytes(setup: Setup) -> int:
    """About what a run holds before its first step: its own copy of the matrix, and the factors' work space."""
    experiment, matrix = setup.experiment, setup.data.matrix
    chains, copies = experiment.active_settings.get("chains", 1), 1 if setup.data.errors is None else 3
    return copies * matrix.nbytes + 48 * chains * experiment["rank"] * sum(matrix.shape)


class Player:
    """The run of one set-up. A finished run never changes, so a result can always be returned to.

    Other threads may read ``snapshots``, ``trace`` and ``standing`` at any time, and ``run`` under ``lock``.

    Args:
        origin: a run to take over, or a player whose run is copied. By default the run starts afresh.
        earlier: bases that the user has named, and their names. Those that this run finds again take them.

    Attributes:
        standing: where the run stands whenever it is at rest; None before it is ready.
        is_shared: two tabs hold this player, so whichever wants to go on must make a copy first.
    """

    def __init__(self, setup: Setup, origin: nmf.Run | Player | None = None, earlier: Named | None = None) -> None:
        self.setup, self.nbytes = setup, expected_bytes(setup)
        self.run: nmf.Run | None = None
        self.standing: Standing | None = None
        self.relative_error, self._earlier = 0.0, earlier
        self.notes: list[str] = []
        self.snapshots: list[Snapshot] = []
        self.trace: dict[str, Array] = {}
        self.paced, self.is_shared, self.phase = True, False, "Preparing"
        self.has_origin = origin is not None
        self.lock = threading.Lock()  # held while the run changes
        self._hurried, self._playing = False, False
        self.job = self._preparing = Job(lambda _: self._prepare(origin))

    @property
    def busy(self) -> bool:
        return self.job.running

    @property
    def playing(self) -> bool:
        return self._playing and self.busy

    @property
    def error(self) -> str | None:
        return str(self.job.error) if self.job.error else None

    @property
    def steps(self) -> int:
        return self.snapshots[-1].steps if self.snapshots else 0

    @property
    def result(self) -> nmf.Run | None:
        """The run, if it has taken a step and is at rest."""
        return self.run if self.steps and not self.busy and not self.error else None

    @property
    def finished(self) -> bool:
        return bool(self.result and self.result.finished)

    @property
    def frame_pause(self) -> float:
        """Milliseconds that a browser should leave between frames: drawing takes a core from the work."""
        if self.run is None:
            return 500 if engine.is_compiling() else 0
        return 0 if self.paced and not self._hurried else min(500 * self.run.seconds, 500)

    @property
    def names(self) -> dict[int, str]:
        """The user's, by component."""
        return dict(enumerate(self.run.settings.names)) if self.run else {}

    @property
    def named(self) -> Named | None:
        return (
            (self.snapshots[-1].bases, self.run.settings.names)
            if self.run and any(self.names.values()) and self.snapshots
            else None
        )

    def rename(self, names: dict[int, str]) -> None:
        assert self.run
        with self.lock:
            self.run.rename([names.get(k, "") for k in range(self.run.settings.rank)])
        self._earlier = None

    def wait_until_ready(self, seconds: float | None) -> None:
        self._preparing.wait(seconds)

    def play(self, hurried: bool = False) -> None:
        """Play to the end; if ``hurried``, at full speed whatever the pace. A second call changes nothing else."""
        self._hurried = hurried or (self._hurried and self.playing)
        if not self.playing and not self.finished:
            self._playing = True
            self._follow_with(self._play)

    def pause(self) -> None:
        if self.playing:
            self._playing = False
            self.job.cancel()

    def step(self) -> None:
        if not self.playing and not self.finished:
            self._playing = False
            self._follow_with(lambda _, run: self._advance(run, 1))

    def _follow_with(self, work: Callable[[Job, nmf.Run], None]) -> None:
        before = self.job

        def later(job: Job) -> None:
            before.wait()
            job.error = before.error
            if self.run and not before.error:
                work(job, self.run)
                self._come_to_rest(self.run)

        self.job = Job(later)

    def _prepare(self, origin: nmf.Run | Player | None) -> None:
        engine.wait(self.setup.experiment["method"])
        run = self._copy_of(origin) if isinstance(origin, Player) else origin
        self.run = run = run or self.setup.start()
        self._come_to_rest(run)

    def _copy_of(self, other: Player) -> nmf.Run | None:
        other.wait_until_ready(None)
        with other.lock:
            run, self.snapshots = other.run and other.run.copy(), other.snapshots
        goes_further = self.setup.experiment.longer != other.setup.experiment.longer
        return self.setup.lengthen(run) if run and goes_further else run

    def _play(self, job: Job, run: nmf.Run) -> None:
        self.phase = "Running"
        while not run.finished and not job.cancelled.is_set():
            began = time.perf_counter()
            pace = run.seconds / run.steps if run.steps >= 20 else run.solver.cost * 1e-9
            paced = self.paced and not self._hurried
            in_time, growth = (FRAME / pace, _GROWTH) if paced else (3 * FRAME / pace, _GROWTH_UNPACED)
            self._advance(run, max(int(min(in_time, run.steps * growth)), 1))
            if paced:
                job.cancelled.wait(max(FRAME, jobs.active() / 120) - (time.perf_counter() - began))

    def _advance(self, run: nmf.Run, steps: int) -> None:
        with self.lock:
            run.threads = jobs.fair_threads()
            self._publish(run.proceed(steps), *run.current(), is_mean=False)

    def _come_to_rest(self, run: nmf.Run) -> None:
        """At rest, the screen shows the run's result: the same numbers that the downloads hold."""
        with self.lock:
            self.phase = "Summarising" if run.finished else self.phase
            if run.finished and self._earlier and not run.settings.names:
                run.rename(naming.names_like(run.bases, *self._earlier))
            self.relative_error = run.relative_error if run.steps else 0.0
            self._publish(run, run.weights, run.bases, run.solver.averages(run.steps, run.finished))
            self.standing = standing = Standing.of(run)
            self.notes = [note for note in run.notes if note != standing.contradiction]  # that has a place of its own
            if run.finished and self._earlier and (lost := set(self._earlier[1]) - {"", *run.settings.names}):
                self.notes.append(f"No basis of this fit is plainly the one that you named {', '.join(sorted(lost))}.")
            _ = run.settings.use_only is not None and run.matches

    def _publish(self, run: nmf.Run, weights: Array, bases: Array, is_mean: bool) -> None:
        peak = float(weights.max() or 1)
        new = Snapshot(
            steps=run.steps,
            seconds=run.seconds,
            bases=bases.astype(np.float32),
            weights=(weights / peak).astype(np.float32),
            peak=peak,
            is_mean=is_mean,
        )
        room = min(max(_SNAPSHOT_BYTES // new.nbytes, 2), _MOST_SNAPSHOTS)
        earlier = self.snapshots[:-1] if self.steps == new.steps else self.snapshots
        self.trace = run.trace
        self.snapshots = [*(earlier if len(earlier) < room else earlier[::2]), new]
        self.nbytes = run.nbytes + len(self.snapshots) * new.nbytes
