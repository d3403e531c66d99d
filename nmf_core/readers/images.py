"""Images as samples, as patches, or as the bands of a cube."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import COLOURS, Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.file import Damaged, File, naming
from nmf_core.readers.options import Ambiguous, Options
from nmf_core.readers.registry import Frame, Pictures
from nmf_core.readers.resampling import SIZES, fitted, resample
from nmf_core.readers.spectra import RUN, pick

LUMA = np.array([[0.299], [0.587], [0.114]])  # ITU-R BT.601
_STRETCH = 1.1  # proportions may change by up to this factor, which the eye hardly notices
_ALL = "All planes"
Size = tuple[int, int]


def read_images(openers: Mapping[File, Callable[[File, Options], Pictures]], options: Options) -> Dataset:
    opened = _opened(openers, options)
    wanted = _wanted([frame for pictures in opened.values() for frame in pictures.frames], options)
    frames = [frame for pictures in opened.values() for frame in pictures.frames if wanted(frame)]
    is_coloured, is_cube, patch = (
        any(f.channels == 3 for f in frames),
        options.stack not in (None, "samples"),
        options.patch,
    )
    options.offer("size", "patch")
    if is_coloured:
        options.offer("colour")
    if len(frames) > 1 or is_coloured:
        options.offer(stack=["samples", "cube"])
    is_of_colours = is_cube and is_coloured and len(frames) == 1 and options.colour is not False
    if is_cube and (patch or (options.colour and not is_of_colours)):
        raise InputError("The bands of a cube are whole grey images. Read them without patches and without colour.")
    channels = (
        3 if ((is_coloured and not is_cube) or is_of_colours if options.colour is None else options.colour) else 1
    )
    # Patches need no common size. Whole images take the commonest, and of those the smallest.
    tally = Counter((frame.height, frame.width) for frame in frames)
    common = min(tally, key=lambda size: (-tally[size], size[0] * size[1]))
    sizes = [(frame.height, frame.width) if patch else common for frame in frames]
    _check_size(frames, sizes, channels, options.size)
    sizes = [fitted(size, options.size) for size in sizes]
    pieces = [(height // patch) * (width // patch) if patch else 1 for height, width in sizes]
    if not any(pieces):
        raise InputError(f"No image holds a patch of {patch} × {patch} pixels. Choose a smaller patch.")
    whites = Counter(frame.white for frame in frames if frame.white)
    white = max(whites, key=lambda own: (whites[own], own), default=1)
    shape = (patch, patch) if patch else sizes[0]
    matrix = np.empty((sum(pieces), shape[0] * shape[1] * channels))
    names: list[str] = []
    places: list[dict[str, Any]] = []
    for (file, name, frame, values), size in zip(_decoded(opened, wanted, options.size), sizes, strict=True):
        rows = matrix[len(names) : len(names) + (size[0] // shape[0]) * (size[1] // shape[1])]
        rows[:] = _rows(_fitted_into(_with_channels(values, channels), size), patch)
        if frame.white not in (None, white):
            rows *= white / frame.white
        names += [f"{name}, patch {i + 1}" for i in range(len(rows))] if patch else [name]
        place = {"folder": file.name.rpartition("/")[0], **dict(frame.place if frame.place[1:] else ())}
        places += [place | ({RUN: file.stem} if len(frames) > len(opened) else {})] * len(rows)
    has_margins = not patch and any(_is_stretched(size, common) for size in tally)
    happened = {
        f"The images differ in size, so all were resized to {shape[0]} × {shape[1]}.": len(tally) > 1 and not patch,
        "Those of other proportions keep them, and have margins of missing values.": has_margins,
        f"The images differ in bit depth, so all were scaled to run from 0 to {white:,}.": len(whites) > 1,
        "Some images have no fixed range, and keep their own units.": 0 < whites.total() < len(frames),
        "Colour was turned to grey.": is_coloured and channels == 1,
        "Edges that do not fill a patch were left out.": patch and any(s % patch for size in sizes for s in size),
        "One image is one sample. Split it into patches to factorise it.": len(matrix) == 1 and not is_cube,
    }
    notes = tuple(filter(happened.get, happened))
    if is_of_colours:
        return Dataset(matrix.reshape(-1, 3), map_shape=shape, feature_names=COLOURS, notes=notes)
    if is_cube:
        return Dataset(matrix.T, map_shape=shape, notes=notes)
    labels = {key: [place.get(key) for place in places] for key in dict.fromkeys(key for own in places for key in own)}
    labels = {key: values for key, values in labels.items() if len(set(values)) > 1}
    image_shape = (*shape, 3) if channels == 3 else shape
    is_one_picture = (
        not patch and len(opened) == 1 and {axis for f in frames for axis, _ in f.place} in ({"Band"}, {"Channel"})
    )
    source = {"is one picture": is_one_picture}
    return Dataset(
        matrix, image_shape=image_shape, sample_names=tuple(names), labels=labels, notes=notes, source=source
    )


def over_white(values: Array, white: float, is_premultiplied: bool = False) -> Array:
    """A picture whose last channel is its opacity, as it looks on white paper."""
    opacity = values[..., -1:] / white
    return (
        values[..., :-1] + white * (1 - opacity)
        if is_premultiplied
        else white - (white - values[..., :-1].astype(float)) * opacity
    )


def upright(values: Array, orientation: int) -> Array:
    """A picture as it is meant to be seen, given its EXIF or TIFF orientation from 1 to 8."""
    mirrored = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    return np.flip(values.swapaxes(0, 1) if orientation > 4 else values, mirrored)


def _opened(openers: Mapping[File, Callable[[File, Options], Pictures]], options: Options) -> dict[File, Pictures]:
    opened, count = {}, 0
    for file, open_it in openers.items():
        with naming(file.name):
            opened[file] = pictures = open_it(file, options)
            if not pictures.frames or not all(frame.height and frame.width for frame in pictures.frames):
                raise Damaged("it has no pixels")
            count += len(pictures.frames)
            limits.check_files(count)
    return opened


def _wanted(frames: list[Frame], options: Options) -> Callable[[Frame], bool]:
    """A stack that runs along several axes can be read at one place on any of them, such as "Channel 2"."""
    places = sorted({place for frame in frames if len(frame.place) > 1 for place in frame.place})
    named = {f"{axis} {number}": (axis, number) for axis, number in places}
    # Times and channels together are not the bands of one cube.
    usual = _ALL if options.stack in (None, "samples") else None
    chosen = pick(dict.fromkeys([*named, _ALL], ""), options, usual) if named else _ALL
    return lambda frame: chosen == _ALL or named[chosen] in frame.place


def _decoded(
    opened: Mapping[File, Pictures], wanted: Callable[[Frame], bool], size: int | None
) -> Iterator[tuple[File, str, Frame, Array]]:
    for file, pictures in opened.items():
        with naming(file.name):
            for number, (frame, values) in enumerate(zip(pictures.frames, pictures.decode(size), strict=True), 1):
                place = ", ".join(f"{axis.lower()} {at}" for axis, at in frame.place) if frame.place[1:] else number
                if wanted(frame):
                    yield file, file.stem + (f" [{place}]" if pictures.frames[1:] else ""), frame, values


def _check_size(frames: list[Frame], sizes: list[Size], channels: int, size: int | None) -> None:
    def entries(longest: int | None) -> int:
        return channels * sum(n * int(np.prod(fitted(own, longest))) for own, n in Counter(sizes).items())

    # Reducing an image means decoding it, which takes time however small the result.
    limits.check_entries(sum(f.height * f.width for f in frames) // 200, "Even reduced, the images", "Use fewer.")
    if entries(size) > limits.MAX_ENTRIES:
        smaller = [side for side in SIZES if entries(side) <= limits.MAX_ENTRIES][:4]
        if smaller:
            raise Ambiguous(
                f"The images hold {entries(size):,} values; the limit is {limits.MAX_ENTRIES:,}.",
                "size",
                {side: f"{side} pixels on the longer side" for side in smaller},
            )
    limits.check_entries(entries(size), "The images", "Use fewer.")


def _is_stretched(own: tuple[int, ...], size: Size) -> bool:
    return not 1 / _STRETCH <= (own[0] / own[1]) / (size[0] / size[1]) <= _STRETCH


def _fitted_into(values: Array, size: Size) -> Array:
    """Resized. A picture of other proportions is centred between margins of missing values."""
    scale = min(size[0] / values.shape[0], size[1] / values.shape[1])
    inner = tuple(max(1, round(side * scale)) for side in values.shape[:2])
    if inner == size or not _is_stretched(values.shape, size):
        return resample(values, size)
    margins = [((whole - own) // 2, (whole - own + 1) // 2) for whole, own in zip(size, inner, strict=True)]
    return np.pad(resample(values, inner).astype(float), [*margins, (0, 0)], constant_values=np.nan)


def _with_channels(frame: Array, channels: int) -> Array:
    if frame.shape[2] == channels:
        return frame
    if channels == 3:
        return frame.repeat(3, axis=2)
    return frame @ LUMA if (frame[..., 1:] != frame[..., :1]).any() else frame[..., :1]


def _rows(frame: Array, patch: int | None) -> Array:
    if not patch:
        return frame.reshape(1, -1)
    down, across, channels = frame.shape[0] // patch, frame.shape[1] // patch, frame.shape[2]
    tiles = frame[: down * patch, : across * patch].reshape(down, patch, across, patch, channels)
    return tiles.swapaxes(1, 2).reshape(down * across, patch * patch * channels)
