"""Plays a run in the background, and keeps snapshots of it to watch and to scrub through."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

import nmf_core as nmf
from nmf_core.dataset import Array
from nmf_ui import engine, jobs
from nmf_ui.jobs import Job

FRAME = 1 / 15  # seconds
_GROWTH = 0.04  # when paced, a frame adds this share of the steps so far: slow at first, when most changes
_SNAPSHOT_BYTES, _MOST_SNAPSHOTS = 32 * 2**20, 200


@dataclass(frozen=True)
class Snapshot:
    steps: int
    seconds: float
    bases: Array
    weights: Array | None  # for a cube, whose maps are shown live
    final: bool


class Player:
    """Other threads may read ``snapshots``, ``trace`` and ``clock`` at any time, and ``run`` while it is idle.

    Args:
        options: those of :func:`nmf_core.start`. The run is built in the background, unless it is given.
    """

    def __init__(self, data: nmf.Dataset, options: dict[str, Any], run: nmf.Run | None = None) -> None:
        self.data, self.options, self.run = data, options, run
        self.paced, self._hurried = True, False
        self.snapshots: list[Snapshot] = []
        self.trace: dict[str, Array] = {}
        self.lock = threading.Lock()  # held while the run changes
        self.phase, self.playing, self._ready = "Preparing", False, threading.Event()
        self.job = Job(self._prepare)

    @property
    def busy(self) -> bool:
        return self.job.running

    @property
    def error(self) -> str | None:
        return self.job.error

    @property
    def steps(self) -> int:
        return self.snapshots[-1].steps if self.snapshots else 0

    @property
    def frame_pause(self) -> float:
        """Milliseconds that a browser should leave between frames: drawing takes a core from the work."""
        if self.run is None:
            return 500 if engine.is_compiling() else 0
        return 0 if self.paced and not self._hurried else min(500 * self.run.seconds, 500)

    def wait_until_ready(self, seconds: float) -> None:
        self._ready.wait(seconds)

    def play(self) -> None:
        """Does nothing if the run is already playing, since clicks can arrive twice."""
        if not (self.playing and self.busy):
            self.playing = True
            self._follow_with(self._play)

    def hurry(self) -> None:
        """Play to the end at full speed, whatever the pace."""
        self._hurried = True
        self.play()

    def pause(self, patience: float = 1.0) -> None:
        self.playing = self._hurried = False
        self.job.cancel()
        self.job.wait(patience)

    def discard(self) -> None:
        self.pause(0)
        self.run, self.data, self.snapshots, self.trace = None, nmf.Dataset(np.ones((1, 1))), [], {}

    def step(self) -> None:
        self._follow_with(lambda job, run: self._advance(run, 1))
        self.job.wait(1)

    def run_longer(self) -> None:
        """Allow as many steps again, or as many as the verdict asks for, and play them."""
        run = self.run
        if run and run.finished and not self.busy:
            post = run.posterior() if run.settings.method == "gibbs" and run.steps >= 8 else None
            wanted = post.sweeps_needed * 2 if post and post.status == "mixing" else 0
            run.extend(min(max(run.steps, wanted, 100), 10 * run.steps + 1000), must=run.verdict is not None)
            self.hurry()

    def _follow_with(self, work: Any) -> None:
        before = self.job

        def later(job: Job) -> None:
            before.wait()
            job.error = before.error
            if self.run and not before.error:
                work(job, self.run)

        self.job = Job(later)

    def _prepare(self, job: Job) -> None:
        try:
            engine.wait("kl" if self.options.get("loss") == "kl" else self.options["method"])
            self.run = self.run or nmf.start(self.data, **self.options)
            self._publish(self.run)
        finally:
            self._ready.set()

    def _play(self, job: Job, run: nmf.Run) -> None:
        self.phase = "Running"
        while not run.finished:
            job.report(0)
            began = time.perf_counter()
            pace = run.seconds / run.steps if run.steps >= 20 else run.solver.cost * 1e-9
            paced = self.paced and not self._hurried
            steps = min(max(int((FRAME if paced else 3 * FRAME) / pace), 1), max(run.steps, 20))
            self._advance(run, min(steps, max(int(run.steps * _GROWTH), 1)) if paced else steps)
            if paced:
                job.cancelled.wait(max(FRAME, jobs.active() / 120) - (time.perf_counter() - began))
        self.phase = "Summarising"
        with self.lock:
            if run.settings.method == "gibbs" and run.steps >= 8:
                post = run.posterior()
                _ = post.verdict, post.ambiguity(job.report)
        self.playing = self._hurried = False

    def _advance(self, run: nmf.Run, steps: int) -> None:
        with self.lock:
            run.threads = jobs.fair_threads()
            run.advance(steps) if run.finished else run.proceed(steps)
            self._publish(run)

    def _publish(self, run: nmf.Run) -> None:
        weights, bases = (run.weights, run.bases) if run.finished else run.current()
        maps = weights / (weights.max() or 1) if self.data.map_shape else None
        new = Snapshot(
            run.steps,
            run.seconds,
            bases.astype(np.float32),
            None if maps is None else maps.astype(np.float32),
            run.finished,
        )
        room = min(max(_SNAPSHOT_BYTES // _size(new), 2), _MOST_SNAPSHOTS)
        self.trace = run.trace
        self.snapshots = [*(self.snapshots if len(self.snapshots) < room else self.snapshots[::2]), new]

    @property
    def nbytes(self) -> int:
        return sum(map(_size, self.snapshots)) + (self.run.nbytes if self.run else 0)


def _size(snapshot: Snapshot) -> int:
    return snapshot.bases.nbytes + (0 if snapshot.weights is None else snapshot.weights.nbytes)
