"""Questioning a result by clicks, and tuning it."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import color
from skimage.data import immunohistochemistry

import nmf_core as nmf


def fitted(tab, rank):
    tab.settle().go("Fit")
    tab.settle().type("Rank", rank)
    tab.settle().go("Bases")
    tab.plot("focus")
    return tab.settle()


def saved_run(tab):
    return nmf.load(io.BytesIO(tab.settle().download("The whole run")))


def labels(tab, plot):
    return tab.settle().plot(plot).evaluate("plot => plot.data[1].text")


@pytest.mark.slow
def test_orl_from_one_basis_to_the_best_settings(visit, real_data):
    tab = visit("/data?method=hals&max_iter=60").settle()
    tab.upload(real_data / "orl_faces/orl_faces.zip")
    tab.see("Not read as you meant")
    run = saved_run(fitted(tab, 49))
    tab.press("bases", 0.5, 0.5)
    tab.see("Component 25 carries")
    assert labels(tab, "detail") == [run.data.sample_name(i) for i in np.argsort(-run.weights[:, 24])[:9]]
    tab.choose("Worst fits")
    worst = np.linalg.norm(run.data.matrix - run.weights @ run.bases, axis=1).argmax()
    tab.see(f"{run.data.sample_name(worst)} is fitted")

    tab.go("Compare")
    tab.settle().choose("Search settings")
    tab.settle().type("Rank: values", "4, 8")
    tab.settle().select("Second setting", "Sparsity of the bases")
    tab.settle().type("Sparsity of the bases: values", "0, 0.4")
    tab.settle().select("Score", "Accuracy")
    tab.settle().click("Search")
    tab.see("All scores, as a table")
    tab.settle().click("Adopt")
    tab.see("Finished")
    grid = {"rank": [4, 8], "bases_sparsity": [0, 0.4]}
    best = nmf.search(run.data, grid, refits=[], method="hals", max_iter=60).best("accuracy")
    np.testing.assert_array_equal(saved_run(tab).bases, best.bases)


@pytest.mark.slow
def test_jasper_ridge_from_names_to_exported_maps(visit, real_data):
    tab = visit("/data?method=hals&max_iter=150").settle()
    tab.upload(real_data / "jasper_ridge/jasperRidge2_R198.mat")
    tab.see("Not read as you meant")
    fitted(tab, 4)
    names = ["soil", "road", "tree", "water"]
    for k, name in enumerate(names):
        tab.press("bases", 0.5, (k + 0.5) / 4)
        tab.see(f"Name of component {k + 1}")
        tab.settle().type("Name", name)
        tab.see(f"Component {k + 1} ({name})")
    tab.choose("Maps")
    tab.see("False-colour composite")
    assert all(name in tab.settle().plot("map").inner_text() for name in names)
    tab.press("map", 0.305, 0.205)
    tab.see("The pixel at row 20, column 30")
    tab.page.keyboard.press("ArrowRight")
    tab.see("The pixel at row 20, column 31")
    tab.drag("map", (0.105, 0.605), (0.205, 0.705))
    tab.click("Exclude this region")
    tab.see("1 preparation step")
    tab.plot("map")
    maps = np.load(io.BytesIO(tab.settle().download("Maps of the weights (npy)")))
    assert np.isnan(maps[:, 60:71, 10:21]).all()
    assert np.isnan(maps).sum() == 4 * 11 * 11
    with tifffile.TiffFile(io.BytesIO(tab.settle().download("Maps of the weights (TIFF)"))) as stack:
        assert stack.imagej_metadata["Labels"] == [f"Component {k + 1} ({name})" for k, name in enumerate(names)]


@pytest.mark.slow
def test_the_stains_of_one_picture_are_separated(visit, tmp_path):
    Image.fromarray(immunohistochemistry()).save(slide := tmp_path / "slide.png")
    tab = visit("/data?method=hals&max_iter=100").settle()
    tab.upload(slide)
    tab.click("Unmix its colours")
    tab.click("Use optical density")
    tab.see("1 preparation step")
    tab.settle().go("Bases")
    tab.click("Fit now")
    tab.see("Each component alone")
    assert labels(tab, "focus") == ["Its colour", "Alone"]
    assert nmf.match(saved_run(tab).bases, color.rgb_from_hed[[0, 2]])[2].max() < 10
