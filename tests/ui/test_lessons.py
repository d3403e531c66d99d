"""What each lesson says, on what its figure draws. Both sides of a comparison get the same measure."""

import numpy as np
import pytest

import nmf_core as nmf
from nmf_ui import lessons
from tests.ui import drawn
from tests.ui.drawn import edges, tiles, trace


def shown(name, frame=0, **changes):
    return drawn.shown("learn", name, frame, **changes)[0]


def changes_in(face):
    before, after = shown("parts", face=face), shown("parts", face=face, factor=0.0)
    return np.array([tiles(after[model])[1] - tiles(before[model])[1] for model in ("nmf", "pca")])


def test_parts():
    (ours, theirs), figures = changes_in(1), shown("parts")
    assert ours.min() < -0.2 < ours.max() <= 0
    assert theirs.min() < 0 < theirs.max()
    shares = np.array([np.mean(np.abs(changes_in(face)) > 0.05, axis=(1, 2)) for face in range(1, 100, 5)])
    assert 1.7 < shares[0, 1] / shares[0, 0] < 2.5
    assert 1.7 < np.median(shares[:, 1] / shares[:, 0]) < 2.8
    assert (shares[:, 0] < shares[:, 1]).mean() > 0.9
    assert drawn.cover(tiles(figures["nmf_bases"])) < 0.5 * drawn.cover(tiles(figures["pca_bases"], signed=True))


def test_pca_fits_the_faces_a_little_better():
    def misfit(model):
        pairs = [tiles(shown("parts", face=face)[model]) for face in range(1, 100, 10)]
        return np.sqrt(np.mean([(seen - fitted) ** 2 for seen, fitted in pairs]))

    assert 0.85 < misfit("pca") / misfit("nmf") < 1


def cone(frame, **changes):
    """The two rays' angles, each point's, and the error that the lines to the cone add up to."""
    chart = shown("geometry", frame, **changes)["cone"]
    rays = sorted(np.degrees(np.arctan2(own["y"][1], own["x"][1])) for own in chart["data"][-2:])
    points, nearest, _ = (
        np.column_stack([chart["data"][1]["x"], chart["data"][1]["y"]]).reshape(-1, 3, 2).swapaxes(0, 1)
    )
    error = np.linalg.norm(points - nearest) / np.linalg.norm(points)
    return np.array(rays), np.degrees(np.arctan2(points[:, 1], points[:, 0])), error, len(trace(chart, "Outside")["x"])


@pytest.mark.parametrize("spread", [20, 40, 90])
def test_the_cone_opens_and_the_error_is_zero_just_when_it_holds_every_point(spread):
    stages = [cone(frame, spread=spread) for frame in [*range(0, 56, 4), -1]]
    assert (np.diff([np.ptp(rays) for rays, *_ in stages]) > -0.01).all()
    for rays, points, error, _ in [*stages, cone(0, spread=20, opening=30)]:
        assert (error < 1e-12) == (rays[0] <= points.min() and points.max() <= rays[1])
    assert stages[0][3] > 20
    assert stages[-1][2] < 0.001
    assert stages[-1][3] == 0


def test_a_wider_cone_fits_as_well():
    (narrow, *_), (wide, _, error, _) = cone(-1), cone(-1, opening=80)
    assert error < 1e-12
    assert np.abs(wide - narrow).min() > 10


def table(figures, name):
    return np.reshape([float(cell.split()[0]) for cell in figures[name]["data"][1]["text"]], (3, 2))


def test_kkt():
    for step in range(101):
        locked = shown("kkt", step, w11=0.0)
        assert table(locked, "w")[0, 0] == 0
        assert table(locked, "gradient")[0, 0] < 0
        assert locked["gradient"]["data"][1]["text"][0].endswith("✗")
    free = shown("kkt", -1, w11=0.0, floor=1e-3)
    assert table(free, "w")[0, 0] > 0.1
    assert "✗" not in "".join(free["gradient"]["data"][1]["text"])
    first, second = shown("kkt", w12=0.25), shown("kkt", 1, w12=0.25)
    np.testing.assert_allclose(table(first, "w"), [[2, 0.25], [1, 1], [1, 2]])
    np.testing.assert_allclose(table(second, "w"), table(first, "w") * table(first, "ratio"), atol=0.002)
    assert (np.sign(table(second, "w") - table(first, "w")) == -np.sign(table(first, "gradient"))).all()


def apart(chart):
    """The largest gap between the cumulative shares of the histogram and of the curve."""
    bars, curve = chart["data"][0], chart["data"][-1]
    within = np.cumsum(curve["y"]) / curve["y"].sum()
    return np.abs(np.cumsum(bars["y"]) * bars["width"] - np.interp(bars["x"] + bars["width"] / 2, curve["x"], within))[
        :-1
    ].max()


def test_bayes():
    usual, pulled = (shown("bayes", rate=rate)["entry"]["data"] for rate in (1.5, 5.0))
    assert usual[-1]["x"][usual[-1]["y"].argmax()] == pytest.approx(1.2 - 1.5 * 0.5**2, abs=0.01)
    assert pulled[-1]["x"][pulled[-1]["y"].argmax()] == 0
    for mistake in lessons.catalogue()["bayes"].module.MISTAKES:
        gap = max(map(apart, shown("bayes", rate=5.0, mistake=mistake).values()))
        assert (gap > 0.05) == (mistake != "none"), mistake


def test_sampler():
    def chains(moves):
        figures, caption = drawn.shown("learn", "sampler", -1, noise=0.01, moves=moves)
        one, other = (own["y"][150:] for own in figures["entry"]["data"])
        return abs(one.mean() - other.mean()) / max(one.std(), other.std()), int(caption.split()[-1][:-1])

    (stuck, few), (mixed, many) = chains("textbook"), chains("auto")
    assert mixed < 1 < 3 < stuck
    assert few < 20 < 100 < many


def test_the_samplers_noise_falls_to_the_truth_and_its_labels_switch():
    figures = shown("sampler", -1)
    for chain in figures["noise"]["data"]:
        assert chain["y"][0] > 10 * 0.2**2
        assert chain["y"][150:].mean() == pytest.approx(0.2**2, rel=0.3)
    for name, do_agree in (("raw", False), ("aligned", True)):
        leans = [np.mean(np.arctan2(own["y"], own["x"])) for own in figures[name]["data"][:8:2]]
        assert ((leans[0] > leans[1]) == (leans[2] > leans[3])) == do_agree


def bands(**changes):
    """The mean width, and the share of the truth held, for the credible band and for the ambiguity band."""
    chart = shown("bands", **changes)["bands"]
    truth, found = trace(chart, "Truth")["y"], [edges(trace(chart, name)) for name in ("95% credible", "Fits equally")]
    return np.transpose([(np.mean(high - low), np.mean((low <= truth) & (truth <= high))) for low, high in found])


def test_bands():
    (widths, held), (narrowed, still_held) = bands(), bands(noise=0.002)
    credible, ambiguity = narrowed / widths
    assert credible < 0.4 < ambiguity < 0.65
    assert still_held[0] < 2 / 3 < 0.85 < held[0]
    assert still_held[1] > 0.98


def test_equally_good_solutions_differ_and_fit_alike():
    (first, start), (last, end) = (drawn.shown("learn", "bands", frame) for frame in (0, -1))
    ends = [trace(figures["bands"], "This solution")["y"] for figures in (first, last)]
    assert nmf.match(ends[0][None], ends[1][None])[2][0] > 3
    assert start.split()[-1] == end.split()[-1]


def test_rank():
    figures, caption = drawn.shown("learn", "rank")
    held_out, training = (own["y"] for own in figures["magnified"]["data"])
    assert "recommend rank 3" in caption
    assert figures["evidence"]["data"][0]["y"].argmax() == 2
    assert (-np.diff(training) > 0.03 * np.ptp(figures["magnified"]["layout"]["yaxis"]["range"])).all()
    assert (np.diff(held_out[:3]) < 0).all()
    assert (np.abs(held_out[3:] / held_out[2] - 1) < 0.25).all()
    assert int(drawn.shown("learn", "rank", noise=5.0)[1].split(".")[0][-1]) < 3
