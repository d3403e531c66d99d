"""What each classic experiment says, on what its figure draws."""

from itertools import product

import numpy as np
import pytest
from skimage import data as photographs

import nmf_core as nmf
from benchmarks.problems import DATA
from nmf_ui.experiments import repair
from nmf_ui.experiments.restoring import Album
from tests.ui import drawn
from tests.ui.drawn import cover, edges, sheet, tiles, trace


def shown(name, **changes):
    return drawn.shown("experiments", name, **changes)[0]


@pytest.mark.parametrize("rank", [16, 25, 36, 49])
def test_only_nmf_adds_up_parts(rank):
    figures = shown("parts", rank=rank)
    parts, patterns, wholes = tiles(figures["nmf"]), tiles(figures["pca"], signed=True), tiles(figures["vq"])
    assert len(parts) == len(patterns) == len(wholes) == rank
    assert cover(parts) < 0.3 < 0.45 < min(cover(patterns), cover(wholes))
    assert np.mean(patterns < -0.2) > 0.15
    assert np.count_nonzero(drawn.bars(figures["vq"])) == 1
    assert np.count_nonzero(drawn.bars(figures["nmf"])) > rank / 2


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow_except("[01]")
def test_sparsity_removes_the_swimmers_ghost(seed):
    is_torso = (tiles(shown("swimmer")["samples"]) > 0.5).all(axis=0)

    def count(sparsity):
        shows = tiles(shown("swimmer", sparsity=sparsity, seed=seed)["bases"]) > 0.1
        has_limb = shows[:, ~is_torso].any(axis=1)
        return (shows[:, is_torso].any(axis=1) & has_limb).sum(), (shows[:, is_torso].all(axis=1) & ~has_limb).sum()

    assert count(0.0)[0] >= 8
    assert drawn.shown("experiments", "swimmer", seed=seed)[1].endswith("is 0.0%.")
    assert {count(sparsity) for sparsity in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)} == {(0, 1)}


def test_each_fact_narrows_the_chromatograms_bands_and_they_hold_the_truth():
    widths = {}
    for known in product([False, True], repeat=3):
        figures = shown("chromatogram", **dict(zip(("unimodal", "spectrum", "windows"), known, strict=True)))
        for name, chart in figures.items():
            (low, high), truth = (
                np.swapaxes([edges(band) for band in chart["data"][::3]], 0, 1),
                [own["y"] for own in chart["data"][2::3]],
            )
            pixel = np.max(truth) / 400
            assert np.mean((low - pixel <= truth) & (truth <= high + pixel)) > 0.98
            widths[name, known] = np.mean(high - low) / np.mean(truth)
    for (name, known), width in widths.items():
        for fact in np.flatnonzero(known):
            assert width < widths[name, (*known[:fact], False, *known[fact + 1 :])], (name, known, fact)
    assert widths["spectra", (False,) * 3] > 0.5 > 0.05 > widths["spectra", (True,) * 3]


@pytest.mark.parametrize(("dose", "seed"), [(100, 0), (100, 1), (300, 0), (300, 2), (1000, 0), (1000, 3)])
def test_poisson_finds_the_particles_where_least_squares_fits_noise(dose, seed):
    figures, truth = shown("counts", dose=dose, seed=seed), nmf.example("counts").truth

    def off(loss):
        found, true = (trace(figures[loss], name)["y"] for name in ("Found", "The particles"))
        likeness = np.corrcoef(tiles(figures[f"{loss}_maps"])[2].ravel(), truth.weights[:, 2])[0, 1]
        return np.degrees(np.arccos(found @ true)), likeness

    (squares, squares_map), (poisson, poisson_map) = off("squared"), off("kl")
    assert poisson < 20 < 70 < squares
    assert squares_map < 0.2 < 0.8 < poisson_map


@pytest.mark.parametrize(("hidden", "noise"), [("patch", 0.0), ("half", 0.0), ("none", 0.2), ("patch", 0.1)])
@pytest.mark.slow_except("patch-0.0")
def test_a_restored_face_is_nearer_the_original_than_the_damaged_one(hidden, noise):
    ratios = []
    for picture in range(1, 100, 14):
        pixels = {
            name: sheet(chart) for name, chart in shown("repair", picture=picture, hidden=hidden, noise=noise).items()
        }
        original, damaged, restored = (pixels[name][..., 1] for name in ("original", "damaged", "restored"))
        holes = pixels["damaged"][..., 0] != damaged
        flat = np.where(holes, damaged[~holes].mean(), damaged)
        ratios.append(np.linalg.norm(restored - original) / np.linalg.norm(flat - original))
        for name in ("uncertainty", "error") if holes.any() and not noise else ():
            heat = pixels[name][..., :3].sum(axis=2)
            assert heat[holes].mean() > 5 * heat[~holes].mean()
    assert np.mean(ratios) < 0.85


def _held(album, hidden, noise):
    holes = repair._holes(hidden, "", album.pictures.shape[1:3])
    found = [
        album.repair(index, holes.tobytes(), noise)
        for index in range(len(album.pictures))[:: 1 + len(album.pictures) // 8]
    ]
    return np.mean([(np.abs(own.restored - own.original) <= 1.96 * own.sd)[holes | (noise > 0)] for own in found])


ALBUMS = {
    "faces": repair.faces,
    "digits": lambda: Album.of(nmf.example("digits")),
    "one grey": lambda: Album.of(nmf.Dataset(photographs.camera().reshape(1, -1), image_shape=(512, 512))),
    "one in colour": lambda: Album.of(nmf.Dataset(photographs.astronaut().reshape(1, -1), image_shape=(512, 512, 3))),
    "ORL": lambda: (
        Album.of(nmf.read(DATA / "orl_faces" / "orl_faces.zip")) if DATA.exists() else pytest.skip("no data")
    ),
}


@pytest.mark.parametrize("name", ALBUMS)
@pytest.mark.slow_except("digits")
def test_the_uncertainty_covers_most_true_errors(name):
    album = ALBUMS[name]()
    for hidden, noise in (("patch", 0.0), ("half", 0.0), ("none", 0.2)):
        is_one_guess = hidden == "patch" and not album.is_many  # a hole's pixels are right or wrong together
        assert (0.6 if is_one_guess else 0.85) < _held(album, hidden, noise) < 0.995, (hidden, noise)


def test_the_repair_never_sees_what_is_hidden():
    pictures, holes = repair.faces().pictures[:30], repair._holes("patch", "", (25, 25))
    for count in (30, 1):
        other = pictures[:count].copy()
        other[0, holes] = 1
        one, two = (Album(own).repair(0, holes.tobytes(), 0.05) for own in (pictures[:count], other))
        np.testing.assert_array_equal(one.restored, two.restored)


def test_a_stroke_hides_what_it_passes_over():
    paint = repair.painted("", [[2, 20], [22, 20]], (25, 25))
    pixels = sheet(shown("repair", hidden="none", paint=paint)["damaged"])
    holes = pixels[..., 0] != pixels[..., 1]
    assert holes[20, 2:23].all()
    assert not holes[:18].any()
