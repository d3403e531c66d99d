"""Finding cosmic rays: entries far above their neighbours, where next to no other sample has anything like them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nmf_core.dataset import Array

NO_SPIKES = np.zeros((0, 2), np.int64)

_REACH = 4  # channels to each side whose median is an entry's background
_WIDEST = 3  # channels above a third of its height. A real peak is wider or smoother, or other samples share it.
_ABRUPT = 0.7  # of its height, that it rises or falls in one step; a Gaussian of σ = 1 channel stays below
_MOST_IN_A_SAMPLE = 3  # more lone peaks are the lines of a substance that only this sample has
_MOST_IF_EXPECTED = 20
_FEWEST_SAMPLES = 8  # with fewer, a peak that one sample alone has is no surprise
_NOISE_FACTOR = 6  # times the step between channels that nine in ten of a sample's steps stay below
_RIVAL_FACTOR = 2  # times what other samples reach there
_MOST_PASSED = 500  # other spikes at one place
_SLAB = 2**17  # entries at a time
_MOST_SURVEYED = 2**18  # entries of a run's data, which are enough to show what is usual in each channel
_MISFIT = 0.1  # of its height, by which a learned line may miss a peak and still explain it


class _Peaks(NamedTuple):
    """Narrow peaks, one entry each, that may be spikes."""

    rows: Array
    columns: Array
    heights: Array
    noise: Array  # the height that one must pass in its sample


def find_spikes(matrix: Array, are_expected: bool = False) -> Array:
    """The (sample, feature) pairs of the spikes in spectra, as an array (count, 2).

    Args:
        are_expected: the user says that there are some, so many lone peaks are not taken for real lines.
    """
    if len(matrix) < _FEWEST_SAMPLES:
        return NO_SPIKES
    complete = _bridged(matrix)

    def are_alone(peaks: _Peaks, sizes: Array) -> Array:
        return _are_alone(complete, sizes, peaks.columns, peaks.heights / sizes[peaks.rows])

    found = _spikes_of_complete(complete, are_expected, are_alone)
    if not are_expected and len(np.unique(found[:, 0])) > len(matrix) / 2:  # as in a library of pure lines
        return NO_SPIKES
    return found[~np.isnan(matrix[tuple(found.T)])]


def usual_rises(matrix: Array) -> Array:
    """(features,): the highest peak that these spectra have within a channel of each, for their size."""
    count = min(max(_MOST_SURVEYED // matrix.shape[1], _FEWEST_SAMPLES), len(matrix))
    some = _bridged(matrix[np.linspace(0, len(matrix) - 1, count).astype(int)])
    highest, columns = np.zeros(matrix.shape[1]), np.arange(matrix.shape[1])
    for row in np.flatnonzero(sizes := np.abs(some).mean(axis=1)):
        highest = np.maximum(highest, _peaks_near(some, np.full(len(columns), row), columns) / sizes[row])
    return highest


def find_new_spikes(matrix: Array, fitted: Array, usual: Array, are_expected: bool) -> Array:
    """As :func:`find_spikes`, for new spectra. Each is judged by what a run has learned, whatever its company.

    Args:
        fitted: the run's best fit to each. A peak that it matches in shape is a learned line, and no spike.
        usual: the :func:`usual_rises` of the run's data.
    """

    def are_unexplained(peaks: _Peaks, sizes: Array) -> Array:
        around = peaks.rows[:, None], _window(matrix.shape[1], peaks.columns)
        misfits = np.nanmax(np.abs(matrix[around] - fitted[around]), axis=1, initial=0)
        is_unusual = peaks.heights > _RIVAL_FACTOR * usual[peaks.columns] * sizes[peaks.rows]
        return is_unusual & (misfits > np.maximum(_MISFIT * peaks.heights, peaks.noise / 3))

    found = _spikes_of_complete(_bridged(matrix), are_expected, are_unexplained)
    return found[~np.isnan(matrix[tuple(found.T)])]


def _bridged(matrix: Array) -> Array:
    """Each gap filled with the lower of its two neighbours, which neither widens a spike nor narrows a real peak."""
    if not np.isnan(matrix.sum()):
        return matrix
    bridged = matrix.copy()
    for row in bridged:
        seen, gaps = np.flatnonzero(~np.isnan(row)), np.flatnonzero(np.isnan(row))
        after = np.searchsorted(seen, gaps)
        row[gaps] = row[seen.take([after - 1, after], mode="clip")].min(axis=0) if len(seen) else 0
    return bridged


def _spikes_of_complete(matrix: Array, are_expected: bool, judge: Callable[[_Peaks, Array], Array]) -> Array:
    """``judge`` is given peaks and each sample's mean size, and says which peaks nothing but a spike explains."""
    if matrix.shape[1] < 4 * _REACH:
        return NO_SPIKES
    samples, most = len(matrix), _MOST_IF_EXPECTED if are_expected else _MOST_IN_A_SAMPLE
    rows, columns, noise, sizes = _candidates(matrix)
    rises = _rises(matrix, rows, columns)
    is_narrow = (rises > rises[:, _REACH, None] / 3).sum(axis=1) <= _WIDEST
    is_top = rises[:, _REACH] >= rises.max(axis=1, initial=0)
    kept = is_narrow & is_top & (rises[:, _REACH] > noise[rows])
    rows, columns, rises = rows[kept], columns[kept], rises[kept]
    heights = rises[:, _REACH]
    is_abrupt = np.abs(np.diff(rises, axis=1)).max(axis=1, initial=0) >= _ABRUPT * heights
    # A spike must outgrow its sample's real narrow peaks, so only a sample's few tallest can be spikes.
    is_spike = is_abrupt & (_place_in_sample(rows, heights) <= most)
    if not is_spike.any():
        return NO_SPIKES
    peaks = _Peaks(rows=rows, columns=columns, heights=heights, noise=noise[rows])
    is_spike[is_spike] = judge(_Peaks(*(own[is_spike] for own in peaks)), sizes)
    is_spike &= np.bincount(rows[is_spike], minlength=samples)[rows] <= most
    np.maximum.at(tallest_real := np.zeros(samples), rows[~is_spike], heights[~is_spike])
    is_spike &= heights > 1.5 * tallest_real[rows]
    return _with_wings(matrix.shape, rows[is_spike], columns[is_spike], rises[is_spike], noise)


def _candidates(matrix: Array) -> tuple[Array, Array, Array, Array]:
    """Entries that stand far above those a few channels to each side; each sample's threshold and mean size."""
    found, noise, sizes, height = [], [], [], max(_SLAB // matrix.shape[1], 1)
    for start in range(0, len(matrix), height):
        slab = matrix[start : start + height]
        steps = np.abs(np.diff(slab, axis=1))
        place = int(0.9 * steps.shape[1])
        step = np.partition(steps, place, axis=1)[:, place]
        # In sparse counts most steps are zero, and one count is the least that noise can be.
        limit = _NOISE_FACTOR * np.where((slab[:, :32] % 1 > 0).any(axis=1), step, np.maximum(step, 1))
        suspects = np.flatnonzero(steps.max(axis=1) > limit / 3)  # a spike climbs within three channels
        padded = np.pad(slab[suspects], ((0, 0), (_REACH, _REACH)), mode="reflect")
        rise = slab[suspects] - np.minimum(padded[:, : -2 * _REACH], padded[:, 2 * _REACH :])
        rows, columns = np.nonzero(rise > limit[suspects, None])
        found.append((suspects[rows] + start, columns))
        noise.append(limit)
        sizes.append(np.abs(slab).mean(axis=1))
    rows, columns = np.concatenate(found, axis=1)
    return rows, columns, np.concatenate(noise), np.maximum(np.concatenate(sizes), 1e-300)


def _window(features: int, columns: Array) -> Array:
    """The channels around each of ``columns``, mirrored at the ends."""
    return features - 1 - np.abs(features - 1 - np.abs(columns[:, None] + np.arange(-_REACH, _REACH + 1)))


def _rises(matrix: Array, rows: Array, columns: Array) -> Array:
    """Around each entry, the values less their median: (entries, window)."""
    around = matrix[rows[:, None], _window(matrix.shape[1], columns)]
    return around - np.sort(around, axis=1)[:, _REACH, None]


def _peaks_near(matrix: Array, rows: Array, columns: Array) -> Array:
    """The highest rise within a channel of each entry."""
    return _rises(matrix, rows, columns)[:, _REACH - 1 : _REACH + 2].max(axis=1)


def _are_alone(matrix: Array, sizes: Array, columns: Array, heights: Array) -> Array:
    """Whether each peak is far higher than what other samples have within a channel of it, for their size.

    The highest few there are passed over: the peak itself, and as many spikes as chance may have put beside it.
    """
    (samples, features), (distinct, inverse) = matrix.shape, np.unique(columns, return_inverse=True)
    rivals, every = np.empty((len(distinct), min(samples // 3, _MOST_PASSED) + 1)), np.arange(samples)
    for tallest, column in zip(rivals, distinct, strict=True):
        rises = _peaks_near(matrix, every, np.full(samples, column))
        tallest[:] = -np.sort(np.partition(-rises / sizes, len(tallest) - 1)[: len(tallest)])
    passed = 2
    while True:  # the more spikes are found, the more of them may share a place
        is_alone = heights > _RIVAL_FACTOR * rivals[inverse, passed]
        usual = 3 * is_alone.sum() / features
        # In a large map every channel has its spikes, and none is alone until enough are passed over.
        crowd = np.median(np.convolve(np.bincount(columns, minlength=features), np.ones(3), "same"))
        enough = int(min(2 + max(usual, crowd) + 5 * np.sqrt(max(usual, crowd)), rivals.shape[1] - 1))
        if enough <= passed:
            return is_alone
        passed = enough


def _place_in_sample(rows: Array, heights: Array) -> Array:
    """For each peak, how many of its sample's are taller."""
    order = np.lexsort((-heights, rows))
    places = np.empty(len(rows), int)
    places[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return places


def _with_wings(shape: tuple[int, ...], rows: Array, columns: Array, rises: Array, noise: Array) -> Array:
    """Each spike's top, and the unbroken run of raised channels on each side of it."""
    raised = rises > np.maximum(noise[rows, None] / 3, rises[:, _REACH, None] / 100)
    after = np.logical_and.accumulate(raised[:, _REACH:], axis=1)
    before = np.logical_and.accumulate(raised[:, _REACH::-1], axis=1)
    spike, offset = np.nonzero(np.c_[before[:, :0:-1], after])
    pairs = np.c_[rows[spike], columns[spike] + offset - _REACH]
    return np.unique(pairs[(pairs[:, 1] >= 0) & (pairs[:, 1] < shape[1])], axis=0).astype(np.int64)
