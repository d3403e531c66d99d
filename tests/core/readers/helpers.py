"""Small spectra, and ways to save them."""

import io
import zipfile

import numpy as np
import openpyxl
import scipy.io
from PIL import Image

AXIS = 400 + 2.5 * np.arange(24)
PEAKS = np.exp(-(((AXIS - np.array([[415], [440]])) / 9) ** 2))
MATRIX = np.round(np.random.default_rng(0).uniform(1, 9, (6, 2)) @ PEAKS + 0.25, 4)
NAMES = ("oak", "ash", "elm", "yew", "fir", "box")
COLUMNS = [["Wavelength (nm)", *NAMES], *np.column_stack([AXIS, MATRIX.T]).tolist()]
ROWS = [["", *AXIS.tolist()], *([name, *row] for name, row in zip(NAMES, MATRIX.tolist(), strict=True))]
PAIRS = [
    [cell for name in NAMES for cell in (name, "")],
    ["Wavelength (nm)", "Abs"] * 6,
    *([cell for value in row[1:] for cell in (row[0], value)] for row in COLUMNS[1:]),
]
LONG = [["sample", "wavelength", "value"]]
LONG += [[row[0], x, y] for row in ROWS[1:] for x, y in zip(AXIS.tolist(), row[1:], strict=True)]


def upload(name, content):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


def text(rows, separator=",", decimal=".", quote=""):
    def spell(cell):
        return quote + (cell if isinstance(cell, str) else str(cell).replace(".", decimal)) + quote

    return "".join(separator.join(map(spell, row)) + "\n" for row in rows)


def csv(rows, name="table.csv", **style):
    return upload(name, text(rows, **style))


def saved(name, write, *arguments, **keywords):
    """What ``write(file, ...)`` writes, as an upload."""
    file = upload(name, b"")
    write(file, *arguments, **keywords)
    return file


def image(name, pixels, **keywords):
    picture = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    return saved(name, picture.save, **keywords)


def mat(**variables):
    return saved("data.mat", scipy.io.savemat, variables, do_compression=True)


def mat73(**variables):
    import h5py

    file = io.BytesIO()
    with h5py.File(file, "w", userblock_size=512) as root:
        for name, array in variables.items():
            root[name] = np.atleast_2d(array).T
    return upload("data.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + file.getvalue()[128:])


def zipped(files, name="files.zip"):
    result = upload(name, b"")
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.writestr(zipfile.ZipInfo(file.name), file.getvalue(), zipfile.ZIP_DEFLATED)
    return result


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    return saved("book.xlsx", book.save)


def envi(cube, interleave="bsq", dtype="<f4", more=""):
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    lines, samples, bands = cube.shape
    header = (
        f"ENVI\nsamples = {samples}\nlines = {lines}\nbands = {bands}\ninterleave = {interleave}\n"
        f"data type = {4 if 'f' in dtype else 12}\nbyte order = {int('>' in dtype)}\n{more}"
    )
    return [upload("cube.hdr", header), upload("cube.img", cube.transpose(order).astype(dtype).tobytes())]


def spc(matrix=MATRIX, own_axes=False):
    import spc_io.high_level as writer

    file = writer.SPC(xarray=None if own_axes else writer.EvenAxis(AXIS[0], AXIS[-1], 24), xtype="XNMETR")
    for index, row in enumerate(matrix):
        file.add_subfile(yarray=row, xarray=AXIS if own_axes else None, z=float(index))
    return upload("data.spc", file.to_spc_raw().to_bytes())


def jcamp(body="1 10 20 30 30\n5 30 20", title="one", form="XYDATA=(X++(Y..Y))"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n##FIRSTX=1\n##LASTX=6\n"
        f"##YFACTOR=0.5 $$ halved\n##NPOINTS=6\n##{form}\n{body}\n##END=\n"
    )


def photo(suffix, pixels, orientation=1):
    """A HEIC or AVIF file."""
    import pillow_heif

    exif = Image.Exif()
    exif[0x0112] = orientation
    if suffix == "avif":
        return image("a.avif", pixels, exif=exif, quality=95)
    heif = pillow_heif.from_pillow(Image.fromarray(pixels))
    return saved("a.heic", heif.save, exif=exif.tobytes(), quality=95)
