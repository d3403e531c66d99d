import struct
import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from nmf_core.errors import InputError
from nmf_core.readers import read
from tests.core.readers.helpers import image, photo, saved, upload, zipped

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype="u1")
GREY = RGB[..., 0]
DEEP = RGB.astype("u2") * 200 + 7


def pictures(source, **options):
    data = read(source, **options)
    return data.matrix.reshape(-1, *data.image_shape)


@pytest.mark.parametrize(
    ("suffix", "pixels"),
    [
        *((suffix, GREY) for suffix in ("png", "tif", "pgm", "bmp", "gif")),
        *((suffix, RGB) for suffix in ("PNG", "tiff", "ppm", "bmp", "webp", "gif")),
        *((suffix, DEEP[..., 0]) for suffix in ("png", "tif", "pgm")),
        ("tif", GREY.astype("f4") / 7 - 3),
    ],
)
def test_values_are_kept(suffix, pixels):
    assert_array_equal(pictures(image(f"a.{suffix}", pixels, lossless=True)), [pixels])


@pytest.mark.parametrize("pixels", [DEEP, RGB.astype("f4") / 7, GREY / 7, GREY.astype("i2") - 99])
def test_deep_tiffs(pixels):
    file = saved("a.tif", tifffile.imwrite, pixels, photometric="rgb" if pixels.ndim == 3 else None)
    assert_array_equal(pictures(file), [pixels])


def test_deep_colour_png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    lines = zlib.compress(b"".join(b"\0" + line.astype(">u2").tobytes() for line in DEEP))
    chunks = [b"IHDR" + struct.pack(">IIBB3x", 8, 6, 16, 2), b"IDAT" + lines, b"IEND"]
    assert_array_equal(pictures(upload("a.png", b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))), [DEEP])


def test_a_twelve_bit_pgm_is_not_stretched():
    content = b"P5 3 1 4095\n" + np.array([0, 1000, 4095], ">u2").tobytes()
    assert_array_equal(pictures(upload("a.pgm", content)), [[[0, 1000, 4095]]])


def test_transparency_is_over_white():
    pixels = np.array([[[10, 20, 30, 255], [10, 20, 30, 0], [0, 0, 0, 51]]], "u1")
    assert_allclose(pictures(image("a.png", pixels))[0, 0], [[10, 20, 30], [255] * 3, [204] * 3])
    palette = Image.fromarray(np.array([[0, 1]], "u1")).convert("P")
    palette.putpalette([9, 8, 7, 1, 2, 3])
    assert_array_equal(pictures(image("a.png", palette, transparency=1))[0, 0], [[9, 8, 7], [255] * 3])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation(suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    quality = {"quality": 100} if suffix == "jpg" else {"lossless": True}
    file = image(f"a.{suffix}", GREY, exif=exif, **quality)
    assert_allclose(pictures(file, colour=False)[0], np.rot90(GREY, -1), atol=3)


def test_folders_zips_and_uploads_are_in_natural_order(tmp_path):
    files = [image(f"s{n}/{n}.png", np.full((2, 2), n, "u1")) for n in (10, 2, 1)]
    files += [upload(name, "x") for name in ("__MACOSX/s1/._1.png", "s1/Thumbs.db", "README", "s2/list.txt")]
    for file in files:
        (tmp_path / file.name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file.name).write_bytes(file.getvalue())
    for source in (files, zipped(files), tmp_path):
        data = read(source)
        assert data.matrix[:, 0].tolist() == [1, 2, 10]
        assert data.labels == {"folder": ["s1", "s2", "s10"]}
        assert data.notes[-1] == "Passed over README and s2/list.txt."
    assert read([tmp_path / "s2/2.png", tmp_path / "s1/1.png"]).matrix[:, 0].tolist() == [2, 1]


@pytest.mark.parametrize("suffix", ["tif", "gif"])
def test_stacks(suffix):
    more = [Image.fromarray(RGB[..., 1]), Image.fromarray(RGB[..., 2])]
    file = image(f"a.{suffix}", GREY, save_all=True, append_images=more)
    assert_array_equal(pictures(file, colour=False), RGB.transpose(2, 0, 1))


def test_mixed_sizes_and_colours():
    files = [image("1.png", GREY), image("2.png", RGB), image("3.png", GREY.repeat(2, 0).repeat(2, 1))]
    assert_allclose(pictures(files), [np.dstack([GREY] * 3), RGB, np.dstack([GREY] * 3)])
    assert_allclose(pictures(files, colour=False)[1], Image.fromarray(RGB).convert("L"), atol=0.51)
    assert "resized to 6 × 8" in read(files).notes[1]


def test_size_and_patches():
    file = image("a.png", RGB)
    assert_allclose(pictures(file, size=4)[0], RGB.reshape(3, 2, 4, 2, 3).mean(axis=(1, 3)))
    assert_array_equal(pictures(file, patch=3), [RGB[:3, :3], RGB[:3, 3:6], RGB[3:, :3], RGB[3:, 3:6]])
    with pytest.raises(InputError, match="smaller patch"):
        read(file, patch=7)


def test_a_note_beside_one_image():
    assert_array_equal(pictures([image("a.png", RGB), upload("notes.txt", "Taken at dawn.")]), [RGB])


def test_a_truncated_image_is_named():
    with pytest.raises(InputError, match=r"b\.png is truncated"):
        read([image("a.png", RGB), upload("b.png", image("b.png", RGB).getvalue()[:90])])


def test_depths_are_brought_to_one_scale():
    files = [image("1.png", GREY), image("2.png", GREY.astype("u2") * 257), image("3.png", GREY)]
    assert_allclose(pictures(files), [GREY] * 3)


def test_a_portrait_among_landscapes_keeps_its_proportions():
    portrait = GREY.repeat(2, 0)[:, :4].repeat(2, 1)
    found = pictures([image("1.png", GREY), image("2.png", GREY), image("3.png", portrait)])[2]
    assert_allclose(found[:, 2:6], GREY[:, :4])
    assert np.isnan(found[:, [0, 1, 6, 7]]).all()


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_photos_from_phones_are_upright(suffix):
    ramp = np.dstack([np.add.outer(np.arange(64), 2 * np.arange(96))] * 3).astype("u1")
    assert_allclose(pictures(photo(suffix, ramp, orientation=6))[0], np.rot90(ramp, -1), atol=6)
