"""The smallest files that the vendors' libraries accept, each holding given spectra on ``AXIS``."""

import base64
import io
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np

from tests.core.readers.helpers import AXIS, upload

NOON = 1_700_000_000  # a POSIX time


def axis_of(values):
    """``AXIS``, continued to the length of these spectra."""
    return AXIS[0] + 2.5 * np.arange(np.shape(values)[-1])


def floats(values, dtype="<f4"):
    return np.asarray(values, dtype).tobytes()


def words(values):
    return " ".join(map(str, np.ravel(values)))


def opus(name="a.0", minute=0, **blocks):
    """``blocks``: a spectrum, or a series of them 2 s apart, for any of absorbance, transmittance and sample."""

    def parameters(**values):
        packed = b""
        for key, value in values.items():
            kind, body = (2, value.encode().ljust(24, b"\0")) if isinstance(value, str) else (1, floats(value, "<f8"))
            kind, body = (0, struct.pack("<i", value)) if isinstance(value, int) else (kind, body)
            packed += key.encode() + struct.pack("<xhh", kind, len(body) // 2) + body
        return packed + b"END".ljust(8, b"\0")

    def series(rows):
        info = [struct.pack("<8i4d2i7d2i2d", *[0] * 18, 0.5, 0, 0, 0, 0, 2.0 * i, 0) for i in range(len(rows))]
        head = struct.pack("<6i", 0, len(rows), 24, 4 * rows.shape[1], len(info[0]), 0)
        return head + b"".join(floats(2 * row) + own for row, own in zip(rows, info, strict=True))

    entries = []
    for kind, values in blocks.items():
        code = {"absorbance": 4 << 10 | 3 << 2, "transmittance": 5 << 10 | 3 << 2, "sample": 1 << 10 | 1 << 2}[kind]
        code |= (np.ndim(values) == 2) * 2 << 19
        status = {"NPT": len(axis_of(values)), "FXV": AXIS[0], "LXV": axis_of(values)[-1], "CSF": 1.0, "DXU": "WN"}
        status |= {"DAT": "02/01/2027", "TIM": f"12:{minute:02}:00.000 (GMT+1)"}
        entries += [
            (code, series(values) if np.ndim(values) == 2 else floats(values)),
            (code | 16, parameters(**status)),
        ]
    directory, body = b"", b""
    for code, content in entries:
        directory += struct.pack("<3i", code, len(content) // 4, 24 + 12 * len(entries) + len(body))
        body += content
    return upload(
        name, b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622, 24, len(entries), len(entries)) + directory + body
    )


def omnic(matrix, name="a.spg", minutes=range(9999)):
    stamps = [NOON + 2_209_075_200 + 60 * minute for minute in minutes]  # OMNIC counts from the end of 1899
    header = struct.pack("<4xIB3xB3xff", len(matrix[0]), 1, 17, *axis_of(matrix)[[0, -1]]).ljust(212, b"\0")
    entries = []
    for index, row in enumerate(matrix):
        title = f"scan {index}".encode().ljust(256, b"\0") + struct.pack("<I", stamps[index])
        entries += [(2, header), (3, floats(row)), (107, title)]
    directory, body = b"", b""
    for kind, content in entries:
        directory += struct.pack("<BxII6x", kind, 320 + 16 * len(entries) + len(body), len(content))
        body += content
    head = b"Spectral Data File".ljust(294, b"\0") + struct.pack("<HI4x", len(entries), stamps[0])
    return upload(name, head + directory + bytes(16) + body)


def wdf(cube, name="a.wdf", y_step=1):
    """A map, (rows, columns, channels). With one row, it is a series in depth."""

    def block(title, body):
        return title + struct.pack("<IQ", 0, 16 + len(body)) + body

    count, channels = cube[..., 0].size, cube.shape[2]
    y, x = np.indices(cube.shape[:2]).reshape(2, -1)
    origins = {3: x, 4: y_step * y} if len(cube) > 1 else {5: -1.5 * x}
    head = struct.pack("<44xIQQ4xIII", channels, count, count, 1, channels, len(origins)).ljust(140, b"\0")
    lists = b"".join(struct.pack("<II16x", kind, 5) + floats(values, "<f8") for kind, values in origins.items())
    return upload(
        name,
        block(b"WDF1", (head + floats(18797)).ljust(496, b"\0"))
        + block(b"DATA", floats(cube))
        + block(b"XLST", struct.pack("<II", 1, 1) + floats(axis_of(cube)))
        + block(b"ORGN", bytes(4) + lists),
    )


def witec(**cubes):
    from witio import tag

    def node(name, value):
        if isinstance(value, dict):
            return tag.WitTag(name, tag.TYPE_TREE, children=[node(*item) for item in value.items()])
        kinds = {str: tag.TYPE_STRING, int: tag.TYPE_INT32, float: tag.TYPE_DOUBLE, np.ndarray: tag.TYPE_UINT8}
        return tag.WitTag(name, kinds[type(value)], value)

    line = {"ModelOrigin_D": 0.0, "WorldOrigin_D": 400.0, "Scale_D": 2.5}
    items = [("TDLinearTransformation", "", line)]
    for caption, cube in cubes.items():
        stored = {"DataType": 9, "Data": np.frombuffer(floats(cube.swapaxes(0, 1)), "u1")}
        sizes = dict(zip(("SizeY", "SizeX", "SizeGraph"), cube.shape, strict=True))
        items.append(("TDGraph", caption, sizes | {"XTransformationID": 1, "GraphData": stored}))
    data = {"NumberOfData": len(items)}
    for index, (kind, caption, payload) in enumerate(items):
        data[f"DataClassName {index}"] = kind
        data[f"Data {index}"] = {"TData": {"ID": index + 1, "Caption": caption}, kind: payload}
    return upload("a.wip", tag.write_bytes(b"WIT_PRCT", node("WITec Project", {"Version": 5, "Data": data})))


def horiba(cube, named=()):
    """``named``: the settings that it lists."""

    def node(code, content=""):
        return f'<LSX ID="0x{code}">{content}</LSX>'

    def axis(index, name, unit, values):
        return node(index, node("6D707974", name) + node("7C696E75", unit) + node("7D6CD4DB", words(values)))

    axes = axis(0, "Intens", "Cnt", []) + axis(1, "Spectr", "nm", axis_of(cube))
    axes += axis(2, "X", "µm", range(cube.shape[1])) + axis(3, "Y", "µm", range(len(cube)))
    settings = "".join(node(0, node("6D6D616E", name) + node("7D6C61DB", 1) + node("8736F70", 1)) for name in named)
    about = node("6C62D4D9", node("7CECDBD7") + node("8716361", settings) + node("7C73E2D2"))
    tree = node("6C7469D9", "map") + about + node("7A74D9D6", node("7B697861", axes))
    rows = "".join(f'<LSX_Row Size="{len(row)}">{words(row)}</LSX_Row>' for row in cube.reshape(-1, cube.shape[2]))
    return upload("a.xml", f"<LSX_Data><LSX_Tree>{tree}</LSX_Tree><LSX_Matrix>{rows}</LSX_Matrix></LSX_Data>")


def dm3(cube):
    def group(members):
        named = members.items() if isinstance(members, dict) else [("", member) for member in members]
        return struct.pack(">BBi", 0, 1, len(members)) + b"".join(entry(*item) for item in named)

    def entry(name, value):
        if isinstance(value, dict | list):
            return struct.pack(">Bh", 20, len(name)) + name.encode() + group(value)
        if isinstance(value, str):
            kind, body = (20, 4, len(value)), value.encode("utf-16-le")
        elif isinstance(value, np.ndarray):
            kind, body = (20, 6, value.size), floats(value)
        else:
            kind, body = ((3,), struct.pack("<i", value)) if isinstance(value, int) else ((6,), floats(value))
        return struct.pack(">Bh", 21, len(name)) + name.encode() + b"%%%%" + floats([len(kind), *kind], ">i4") + body

    space, energy = {"Origin": 0.0, "Scale": 1.0, "Units": "nm"}, {"Origin": -160.0, "Scale": 2.5, "Units": "eV"}
    data = {
        "Calibrations": {"Brightness": space | {"Units": "e"}, "Dimension": [space, space, energy]},
        "Data": cube.transpose(2, 0, 1),
        "DataType": 2,
        "Dimensions": [cube.shape[1], cube.shape[0], cube.shape[2]],
    }
    about = {"Meta Data": {"Format": "Spectrum image", "Signal": "EELS"}}
    body = group({"ImageList": [{"ImageData": data, "ImageTags": about, "Name": "map"}]})
    return upload("a.dm3", struct.pack(">iii", 3, len(body), 1) + body)


def hspy(values, places=("y", "x")):
    from rsciio.hspy import file_writer

    axes = [{"name": name, "units": "s", "navigate": True, "scale": 2.0, "offset": 0.0} for name in places]
    axes.append({"name": "Energy", "units": "eV", "navigate": False, "scale": 2.5, "offset": 400.0})
    signal = {
        "data": values,
        "axes": [axis | {"size": size} for axis, size in zip(axes, values.shape, strict=True)],
        "metadata": {"General": {"title": "map"}, "Signal": {}},
        "attributes": {"_lazy": False, "ragged": False},
        "package_info": {"name": "hyperspy", "version": "2.0"},
    }
    empty = {key: {} for key in ("original_metadata", "tmp_parameters", "learning_results", "models")}
    with tempfile.TemporaryDirectory() as folder:
        file_writer(path := Path(folder, "a.hspy"), signal | empty)
        return upload("a.hspy", path.read_bytes())


def emsa(row, name="a.msa"):
    keys = {"FORMAT": "EMSA/MAS Spectral Data File", "NPOINTS": len(row), "XUNITS": "eV", "DATATYPE": "Y"}
    keys |= {"XPERCHAN": 2.5, "OFFSET": 400, "SPECTRUM": "Data"}
    lines = [f"#{key:12}: {value}" for key, value in keys.items()]
    return upload(name, "\n".join([*lines, *(words(part) for part in row.reshape(-1, 4)), "#ENDOFDATA   : "]))


def bcf(counts):
    """Each pixel lists the channel of each of its X-rays. The container holds each member in one chunk."""

    def tags(**members):
        return "".join(f"<{tag}>{content}</{tag}>" for tag, content in members.items())

    def instance(kind, content="", **members):
        return f'<ClassInstance Type="TRT{kind}">{content}{tags(**members)}</ClassInstance>'

    height, width, channels = counts.shape
    layers = base64.b64encode(zlib.compress(b"<DetLayers/>")).decode()
    detector = instance("SpectrumHardwareHeader", Amplification=20000) + instance(
        "DetectorHeader", Type="X", DetLayers=layers
    )
    detector += instance("ESMAHeader", PrimaryEnergy=20, ElevationAngle=35)
    spectrum = instance(
        "Spectrum",
        instance("SpectrumHeader", CalibAbs=400, CalibLin=2.5),
        TRTHeaderedClass=detector,
        Channels=",".join(map(str, counts.sum(axis=(0, 1)))),
    )
    microscope = instance("SEMData", HV=20, DX=1, DY=1) + instance("SEMStageData", X=0, Y=0)
    microscope += instance("DSPConfiguration", LineAverage=1, PixelAverage=1, PixelTime=1)
    microscope += instance("ImageData", Width=width, Height=height, ItemSize=1, PlaneCount=0)
    began = tags(Date="2.1.2027", Time="12:00:00", FileVersion=1)
    header = instance(
        "SpectrumDatabase",
        microscope,
        Header=began,
        LineCounter=1,
        ChCount=channels,
        DetectorCount=1,
        SpectrumData0=spectrum,
    )
    pixels = io.BytesIO()
    pixels.write(struct.pack("<ii", height, width).ljust(416, b"\0"))
    for line in counts:
        pixels.write(struct.pack("<i", width))
        for x, pixel in enumerate(line):
            rays = floats(np.repeat(np.arange(channels), pixel), "<u2")
            pixels.write(struct.pack("<IHHIHHHI", x, channels, channels, 0, 0, 0, len(rays) // 2, len(rays)) + rays)
    members = {"HeaderData": tags(TRT=header).encode(), "SpectrumData0": pixels.getvalue()}
    size = 64 + max(2048, *map(len, members.values()))

    def item(name, table, length, parent):
        return struct.pack("<iQQQQIi176s?3s256s32s", table, length, 0, 0, 0, 0, parent, b"", parent < 0, b"", name, b"")

    tree, chunks = item(b"EDSDatabase", 0, 0, -1), []
    for name, content in members.items():
        tree += item(name.encode(), 2 + len(chunks), len(content), 0)
        chunks += [struct.pack("<I", 3 + len(chunks)), content]
    head = b"AAMVHFSS".ljust(292, b"\0") + struct.pack("<fI20xIII", 2.6, size, 1, 3, 6)
    return upload("a.bcf", head.ljust(312 + size, b"\0") + b"".join(own.ljust(size, b"\0") for own in [tree, *chunks]))


def xrdml(matrix):
    ends = f"<startPosition>{AXIS[0]}</startPosition><endPosition>{AXIS[-1]}</endPosition>"
    scans = "".join(
        f"<scan><header><startTimeStamp>2027-01-02T12:{10 * index:02}:00+01:00</startTimeStamp></header><dataPoints>"
        f'<positions axis="2Theta" unit="deg">{ends}</positions>'
        f"<beamAttenuationFactors>{words(np.full(len(row), 2))}</beamAttenuationFactors>"
        f"<counts>{words(row / 2)}</counts></dataPoints></scan>"
        for index, row in enumerate(matrix)
    )
    space = "http://www.xrdml.com/XRDMeasurement/2.0"
    return upload(
        "a.xrdml", f'<xrdMeasurements xmlns="{space}"><xrdMeasurement>{scans}</xrdMeasurement></xrdMeasurements>'
    )


def xdi(name="a.xdi", **columns):
    titles = [f"# Column.{i}: {title}" for i, title in enumerate(["energy eV", *columns], 1)]
    return upload(
        name, "\n".join(["# XDI/1.0", *titles, "#---", *map(words, np.column_stack([AXIS, *columns.values()]))])
    )


def old_spc(matrix):
    """In 32-bit fractions of 2⁵, with the more significant two bytes first."""
    head = struct.pack("<BchfffBBH", 4, b"M", 5, len(AXIS), AXIS[0], AXIS[-1], 3, 2, 5 << 12).ljust(224, b"\0")
    fractions = np.rint(matrix * 2**27).astype(int)
    halves = np.stack([fractions >> 16, fractions & 0xFFFF], axis=2)
    return upload("a.spc", head + b"".join(struct.pack("<xb2xff20x", 5, 10, 12) + floats(own, "<u2") for own in halves))
