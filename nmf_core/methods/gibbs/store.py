"""Stored draws, thinned so that their memory is bounded however long the run.

Which sweeps are kept depends only on how many have been made, never on how the run was paused.
"""

from typing import Any

import numpy as np

from nmf_core.dataset import Array

#: For the bases, and again for the weights. A posterior holds an aligned copy, so a run has up to 4×.
BYTES = 48 * 2**20
SETTLING = 200  # sweeps before which no draw counts, and the moves are being chosen


def warmup(sweeps: Any, fixed: int | None) -> Any:
    """How many of the first ``sweeps`` are dropped: a third, so that a slow start is outgrown in the end."""
    if fixed is None:
        return np.minimum(sweeps // 2, np.maximum(SETTLING, sweeps // 3))
    return np.where(sweeps > fixed, fixed, sweeps // 2)


class Store:
    """Evenly spaced draws since warm-up, each (chains, *shape), at most ``capacity`` of them."""

    def __init__(self, shape: tuple[int, ...], capacity: int, fixed_warmup: int | None) -> None:
        self.shape, self.capacity, self.fixed_warmup = shape, capacity, fixed_warmup
        self._chunks: list[tuple[Array, Array]] = []  # (sweeps, draws)

    def is_due(self, sweeps: Array, total: Any) -> Array:
        """Which of ``sweeps`` fall on the spacing that holds after ``total`` sweeps."""
        span = np.maximum(total - warmup(total, self.fixed_warmup), 1)
        return sweeps % 2 ** np.ceil(np.log2(-(-span // self.capacity))).astype(int) == 0

    def is_kept(self, sweeps: Array, total: int) -> Array:
        return self.is_due(sweeps, total) & (sweeps > warmup(total, self.fixed_warmup))

    def prune(self, total: int) -> None:
        """Drop what will no longer be kept after ``total`` sweeps."""
        if not self._chunks:
            return
        ends = np.cumsum([len(sweeps) for sweeps, _ in self._chunks])
        keep, chunks, self._chunks = self.is_kept(self.sweeps, total), self._chunks, []
        for end in ends:
            sweeps, draws = chunks.pop(0)
            wanted = keep[end - len(sweeps) : end]
            self.add(*((sweeps, draws) if wanted.all() else (sweeps[wanted], draws[:, wanted])))

    def check(self, sweeps: Array, draws: Array, total: int) -> None:
        """Raise ValueError unless these are the draws that this store holds after ``total`` sweeps."""
        every = np.arange(1, total + 1)
        if sweeps.dtype.kind != "i" or not np.array_equal(sweeps, every[self.is_kept(every, total)]):
            raise ValueError("the stored draws are not those of the run's sweeps")
        if draws.shape != (self.shape[0], len(sweeps), *self.shape[1:]) or draws.dtype != np.float32:
            raise ValueError("the stored draws do not fit the data")
        if not (np.isfinite(draws).all() and (draws >= 0).all()):
            raise ValueError("some stored draws are negative or not numbers")

    def add(self, sweeps: Array, draws: Array) -> None:
        if self._chunks and self._chunks[-1][1].nbytes + draws.nbytes < 2**20:
            earlier = self._chunks.pop()
            sweeps, draws = np.concatenate([earlier[0], sweeps]), np.concatenate([earlier[1], draws], axis=1)
        if len(sweeps):
            self._chunks.append((sweeps, draws))

    @property
    def sweeps(self) -> Array:
        return np.concatenate([np.zeros(0, int), *(sweeps for sweeps, _ in self._chunks)])

    @property
    def nbytes(self) -> int:
        return sum(draws.nbytes for _, draws in self._chunks)

    def draws(self) -> Array:
        """A copy of all draws, (chains, draws, *shape)."""
        empty = np.zeros((self.shape[0], 0, *self.shape[1:]), np.float32)
        return np.concatenate([empty, *(draws for _, draws in self._chunks)], axis=1)

    def at(self, sweep: int) -> Array:
        """Each chain's draw at one of the kept sweeps."""
        return next(draws[:, sweeps == sweep][:, 0] for sweeps, draws in self._chunks if sweep in sweeps)

    def halves(self) -> Array:
        """The means of the earlier and the later half of each chain's draws, (2, chains, *shape)."""
        sums, count, seen = np.zeros((2, *self.shape)), len(self.sweeps), 0
        for sweeps, draws in self._chunks:
            for half, part in enumerate(np.split(draws, [max(count // 2 - seen, 0)], axis=1)):
                sums[half] += part.sum(axis=1, dtype=float)
            seen += len(sweeps)
        return sums / np.reshape([count // 2, count - count // 2], (2, *[1] * len(self.shape)))
