"""Images as samples, as patches, or as the bands of a cube."""

from collections import Counter
from typing import Any

import numpy as np

from nmf_core import limits
from nmf_core.dataset import Array, Dataset
from nmf_core.errors import InputError
from nmf_core.readers.files import File, naming
from nmf_core.readers.formats.pixels import Shape, frame_shapes, frames
from nmf_core.readers.options import STACKS, Ambiguous, Options
from nmf_core.readers.resampling import SIZES, fitted, resample

LUMA = np.array([[0.299], [0.587], [0.114]])  # ITU-R BT.601


def read_images(files: list[File], options: Options) -> Dataset:
    shapes: list[Shape] = []
    lengths = []
    for file in files:
        with naming(file.name):
            own = frame_shapes(file)
            if not own or not all(map(all, own)):
                raise ValueError("it has no pixels")
            shapes += own
            lengths.append(len(own))
            limits.check_files(len(shapes))
    coloured = any(shape[2] == 3 for shape in shapes)
    cube, patch = options.stack == "cube", options.patch
    if cube and (patch or options.colour):
        raise InputError("The bands of a cube are whole grey images. Drop patch and colour, or the cube.")
    channels = 3 if (coloured and not cube if options.colour is None else options.colour) else 1
    # Patches need no common size. Whole images take the commonest, and of those the smallest.
    tally = Counter(shape[:2] for shape in shapes)
    common = min(tally, key=lambda size: (-tally[size], size[0] * size[1]))
    sizes = [shape[:2] if patch else common for shape in shapes]
    _check_size(shapes, sizes, channels, options.size)
    sizes = [fitted(size, options.size) for size in sizes]
    pieces = [(height // patch) * (width // patch) if patch else 1 for height, width in sizes]
    if not any(pieces):
        raise InputError(f"No image holds a patch of {patch} × {patch} pixels. Choose a smaller patch.")
    shape = (patch, patch) if patch else sizes[0]
    matrix = np.empty((sum(pieces), shape[0] * shape[1] * channels))
    names: list[str] = []
    index, depths = 0, set()
    for file, length in zip(files, lengths, strict=True):
        with naming(file.name):
            for number, frame in zip(range(length), frames(file, options.size), strict=True):
                depths |= {frame.itemsize > 1} if frame.dtype != float else set()
                rows = _rows(resample(_with_channels(frame, channels), sizes[index]), patch)
                matrix[len(names) : len(names) + len(rows)] = rows
                name = file.stem + (f" [{number + 1}]" if length > 1 else "")
                names += [f"{name}, patch {i + 1}" for i in range(len(rows))] if patch else [name]
                index += 1
    happened = {
        f"The images differ in size, so all were resized to {shape[0]} × {shape[1]}.": len(tally) > 1 and not patch,
        "8-bit and deeper images are mixed, each in its own units. Normalising evens them.": len(depths) > 1,
        "Colour was turned to grey.": coloured and channels == 1,
        "Edges that do not fill a patch were left out.": patch and any(s % patch for size in sizes for s in size),
        "One image is one sample. Split it into patches to factorise it.": len(matrix) == 1,
    }
    choices: dict[str, list[Any]] = {"size": []} if cube else {"size": [], "patch": []}
    choices |= {"colour": [True, False]} if coloured and not cube else {}
    choices |= {"stack": list(STACKS)} if len(shapes) > 1 and not patch else {}
    fields: dict[str, Any] = {"notes": tuple(filter(happened.get, happened)), "source": {"choices": choices}}
    if cube:
        return Dataset(matrix.T, map_shape=shape, **fields)
    folders = [name.rpartition("/")[0] for name in names]
    labels = {"folder": folders} if len(set(folders)) > 1 else {}
    image_shape = (*shape, 3) if channels == 3 else shape
    return Dataset(matrix, image_shape=image_shape, sample_names=tuple(names), labels=labels, **fields)


def _check_size(shapes: list[Shape], sizes: list[tuple[int, int]], channels: int, size: int | None) -> None:
    def entries(longest: int | None) -> int:
        return channels * sum(n * int(np.prod(fitted(own, longest))) for own, n in Counter(sizes).items())

    # Reducing an image means decoding it, which takes time however small the result.
    limits.check_entries(sum(h * w for h, w, _ in shapes) // 200, "Even reduced, the images", "Use fewer.")
    if entries(size) > limits.MAX_ENTRIES:
        smaller = [side for side in SIZES if entries(side) <= limits.MAX_ENTRIES][:4]
        if smaller:
            raise Ambiguous(
                f"The images hold {entries(size):,} values; the limit is {limits.MAX_ENTRIES:,}.",
                "size",
                {side: f"{side} pixels on the longer side" for side in smaller},
            )
    limits.check_entries(entries(size), "The images", "Use fewer.")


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
