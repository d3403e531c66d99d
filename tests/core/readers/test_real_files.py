"""Files from real instruments, which are kept beside the repository for their licences."""

import json
from pathlib import Path

import numpy as np
import pytest

from nmf_core.errors import InputError
from nmf_core.prepare import remove_baseline
from nmf_core.readers import Ambiguous, read

DATA = Path(__file__).resolve().parents[4] / "shared/data"
if not DATA.exists():
    pytest.skip("../shared/data is absent", allow_module_level=True)
CASES = json.loads((DATA / "formats/expected.json").read_text())
INSTRUMENTS = json.loads((DATA / "instruments/expected.json").read_text())
del CASES["_about"], INSTRUMENTS["_about"]
REFUSED = {"perkinelmer_image.fsm": "PerkinElmer", "jasco.jws": "JASCO", "princeton.spe": "SPE", "msi.imzML": "imzML"}
REFUSED |= {"table_v7.mat": "MATLAB table", "table_v73.mat": "MATLAB table"}
ANSWERS = {
    "bwtek_raman.txt": "Dark Subtracted #1",
    "cytospec.mat": "C, block 1",
    "witec_project.wip": "LineX_000_Spec.Data 1",
}


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["kind"] == "spectra"])
def test_spectra(name):
    case, data = CASES[name], read(DATA / "formats" / name)
    matrix = data.matrix
    assert matrix.shape == (case["n_spectra"], case["n_channels"])
    found = [matrix[0, 0], matrix[-1, -1], matrix.sum(), matrix.min()]
    found += [] if data.axis is None else [data.axis[0], data.axis[-1]]
    keys = ["first_intensity", "last_intensity", "sum", "min", "axis_first", "axis_last"]
    assert found == pytest.approx([case[key] for key in keys if case[key] is not None], rel=1e-6)
    grid = tuple(case[key] for key in ("map_rows", "map_cols", "distinct_x", "distinct_y") if key in case)
    assert data.map_shape == (grid or None)


@pytest.mark.parametrize("name", [name for name in INSTRUMENTS if name not in REFUSED])
def test_instruments(name):
    case, path, options = INSTRUMENTS[name], DATA / "instruments" / name, {}
    if name in ANSWERS:
        with pytest.raises(Ambiguous) as raised:
            read(path)
        assert ANSWERS[name] in raised.value.choices
        options = {raised.value.option: ANSWERS[name]}
    data = read(path, **options)
    found = {"first_intensity": data.matrix[0, 0], "last_intensity": data.matrix[-1, -1], "sum": np.nansum(data.matrix)}
    found |= dict(zip(("n_spectra", "n_channels"), data.matrix.shape, strict=True)) if not data.image_shape else {}
    found |= {"axis_first": data.positions[0], "axis_last": data.positions[-1], "n_images": len(data.matrix)}
    keys = [key for key in found if case.get(key) is not None]
    assert [found[key] for key in keys] == pytest.approx([case[key] for key in keys], rel=1e-6, nan_ok=True)
    assert data.map_shape == ((case["map_rows"], case["map_cols"]) if "map_rows" in case else None)


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_read_is_named(name):
    with pytest.raises(InputError, match=f"{name}: .*{REFUSED[name]}"):
        read(DATA / "instruments" / name)


def test_the_check_value_of_the_jcamp_test_set():
    data = read(DATA / "instruments/dupinc2.jdx")
    assert data.matrix[0, np.abs(data.axis - 2913).argmin()] == pytest.approx(34.79)


def test_one_letter_scanned_and_stored_in_five_ways():
    ways = {f"map_{scan}.txt": {} for scan in ("raster", "xdesc", "ydesc")}
    ways |= {"F_flat.mat": {"map_shape": (12, 20)}, "F_bandsfirst.mat": {"stack": "bands first"}}
    sets = [read(DATA / "awkward" / name, **options) for name, options in ways.items()]
    letters = [data.as_maps(data.matrix).mean(axis=0).ravel() for data in sets]
    assert np.corrcoef(letters).min() > 0.99


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["kind"] == "images"])
def test_images(name):
    case, data = CASES[name], read(DATA / "formats" / name)
    images = data.matrix.reshape(case["n_images"], case["height"], case["width"], min(case["n_channels"], 3))
    assert data.image_shape[:2] == images.shape[1:3]
    assert images.max() == pytest.approx(case["max"])
    for key, place in {
        "first_intensity": (0, 0),
        "centre_pixel": (case["height"] // 2, case["width"] // 2),
    }.items():
        pixel = np.atleast_1d(case[key])
        if len(pixel) == 4:
            pixel = 255 - (255 - pixel[:3]) * pixel[3] / 255
        assert images[0][place] == pytest.approx(pixel, abs=3 if name.endswith("jpg") else 1e-6)


@pytest.mark.parametrize(
    ("name", "shape", "grid"),
    [
        ("orl_faces/orl_faces.zip", (400, 112 * 92), None),
        ("cbcl_faces/CBCL.mat", (2429, 361), None),
        ("swimmer/Swimmer.mat", (256, 220), None),
        ("samson/Samson.mat", (9025, 156), (95, 95)),
        ("jasper_ridge/jasperRidge2_R198.mat", (10000, 198), (100, 100)),
        ("carbs/mixtures.csv", (21, 1401), None),
        ("raman_reaction/raman.csv.gz", (443, 1551), None),
        ("raman_reaction/known_H_raman.csv", (4, 443), None),
        ("ftir_nitrate/X_train.csv", (8, 155), None),
        ("ftir_nitrate/X_run1.csv", (5, 155), None),
        ("ftir_nitrate/Y_run1.csv", (5, 2), None),
    ],
)
def test_benchmark_sets(name, shape, grid):
    data = read(DATA / name)
    assert (data.matrix.shape, data.map_shape, data.map_transposed) == (shape, grid, bool(grid))


def test_the_default_baseline_makes_a_negative_map_fit_to_factorise():
    assert remove_baseline(read(DATA / "formats/envi_ftir_bip.hdr")).matrix.min() == 0
