import io
import json
import zipfile
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from nmf_core import storage
from tests.core.cases import METHODS, assert_same, data

FILES = Path(__file__).parent / "files"


def saved(run):
    run.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)
@pytest.mark.parametrize("pause", [0, 7, 130, 420])
def test_saving_loading_and_going_on_equals_a_straight_run(options, pause, tmp_path):
    options = options | {"max_iter": 500, "tol": 0, "seed": 3}
    nmf.start(data(missing=0.1), 3, **options).advance(pause).save(tmp_path / "run.nmf")
    assert_same(nmf.load(tmp_path / "run.nmf").proceed(), nmf.fit(data(missing=0.1), 3, **options))


def test_everything_about_the_data_and_the_settings_comes_back():
    example = nmf.example("mixtures", samples=12, features=30)
    example = replace(
        example, sample_names=tuple("abcdefghijk="), labels={"array": [np.nan, *range(11)]}, map_shape=(3, 4)
    )
    example = replace(nmf.prepare.crop(example, 0.1, 1), truth=example.truth)
    first = np.ones((12, 2)), np.ones((2, 27))
    run = nmf.fit(example, 2, "gibbs", init=first, known=np.arange(27.0), bases_rate=np.full((2, 27), 2.0), max_iter=20)
    again = nmf.load(io.BytesIO(saved(run)))
    for one, other in ((run.data, again.data), (run.settings, again.settings), (run.data.truth, again.data.truth)):
        for name in set(vars(one)) - {"truth", "values"}:
            np.testing.assert_equal(getattr(one, name), getattr(other, name))
    assert again.seconds == run.seconds


@pytest.mark.parametrize("name", ["mu", "kl", "hals", "icm", "minvol", "gibbs", "gibbs by feature"])
def test_files_of_format_1_open_whole_and_go_on(name):
    path = FILES / f"format-1-{name.replace(' ', '-')}.nmf"
    run, stored = nmf.load(path), np.load(path)
    np.testing.assert_array_equal(run.data.matrix, stored["data/matrix"])
    np.testing.assert_allclose(run.bases, stored["bases"], atol=1e-9)
    np.testing.assert_allclose(run.weights, stored["weights"], atol=1e-9)
    assert run.steps == 30
    assert run.advance(30).trace["sigma2"][..., -1].mean() < 3 * run.trace["sigma2"][..., 29].mean()


@pytest.mark.parametrize("method", ["hals", "gibbs"])
def test_files_of_format_3_open_whole_and_go_on(method):
    path = FILES / f"format-3-{method}.nmf"
    run = nmf.load(path)
    np.testing.assert_allclose(run.weights, np.load(path)["weights"], atol=1e-9)
    assert run.model.knowledge.kinds == ["closure", "unimodal", "known_amounts", "purity"]
    assert (run.runs[0], run.components()[1].nickname) == (["a", "b"], "B")
    assert run.advance(30).trace["objective"][..., -1].mean() < 2 * run.trace["objective"][..., 29].mean()


def test_a_file_of_format_4_opens_whole_and_goes_on():
    run = nmf.load(path := FILES / "format-4-described.nmf")
    np.testing.assert_allclose(run.weights, np.load(path)["weights"], atol=1e-9)
    for kept in (run.data, nmf.load(io.BytesIO(saved(run.advance(5)))).data):
        assert (kept.feature_names, kept.map_flips) == (("Cd", "Cu", "Fe"), (True, False))
        assert (kept.sample_axis.tolist(), kept.sample_axis_label) == ([0, 1, 2, 4], "Depth (cm)")


def test_a_file_of_format_5_opens_whole_and_goes_on():
    run = nmf.load(path := FILES / "format-5-hals.nmf")
    np.testing.assert_allclose(run.weights, np.load(path)["weights"], atol=1e-9)
    assert run.advance(30).trace["objective"][-1] <= run.trace["objective"][29]


def test_a_newer_file_says_so():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("run.json", json.dumps({"format": storage.FORMAT, "version": storage.VERSION + 1}))
    with pytest.raises(nmf.InputError, match="newer"):
        nmf.load(file)


@given(st.floats(0, 0.999), st.booleans())
def test_damage_is_refused_or_harmless(where, cut):
    whole = (FILES / "format-1-gibbs.nmf").read_bytes()
    at = int(where * len(whole))
    try:
        run = nmf.load(io.BytesIO(whole[:at] + (b"" if cut else bytes([whole[at] ^ 0x55]) + whole[at + 1 :])))
    except nmf.InputError as error:
        assert "damaged" in str(error)  # noqa: PT017
    else:
        assert_same(run, nmf.load(io.BytesIO(whole)))


@pytest.mark.parametrize(
    ("name", "value"),
    [("state/chain0/order", np.array([0, 99])), ("state/chain0/bases", np.ones((2, 2))), ("traces", np.array([{}]))],
)
def test_a_tampered_state_or_a_pickle_never_reaches_the_sampler(name, value):
    with zipfile.ZipFile(FILES / "format-1-gibbs.nmf") as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        np.save(array := io.BytesIO(), value)
        for member in old.namelist():
            new.writestr(member, array.getvalue() if member == f"{name}.npy" else old.read(member))
    with pytest.raises(nmf.InputError, match="damaged"):
        nmf.load(file)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    run, path = nmf.fit(data(), 2), tmp_path / "run.nmf"
    run.save(path)
    before = path.read_bytes()

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(nmf.InputError, match="No space"):
        run.advance(1).save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_an_extension_survives_saving():
    run = nmf.fit(data(), 3, "hals").extend(300, must=True).proceed(10)
    assert_same(nmf.load(io.BytesIO(saved(run))).proceed(), run.proceed())


def test_data_changed_in_place_are_not_saved_with_the_old_run():
    run = nmf.fit(matrix := data(), 2)
    matrix[0] *= 2
    with pytest.raises(nmf.InputError, match="changed in place"):
        saved(run)


@pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)
def test_a_copy_goes_on_as_the_run_would_and_leaves_it_alone(options):
    run = nmf.start(data(), 2, **options).advance(40)
    before, twin = run.bases, run.copy().advance(250)
    np.testing.assert_array_equal(run.current()[1], before)
    np.testing.assert_array_equal(twin.bases, run.advance(250).bases)


def test_whatever_is_saved_can_be_loaded_and_a_bomb_cannot(monkeypatch):
    monkeypatch.setattr(storage, "MAX_UNPACKED", 1000)
    run = nmf.fit(data(missing=0.5), 2, "gibbs", chains=16, max_iter=10)
    assert_same(nmf.load(io.BytesIO(saved(run))), run)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("run.json", " " * 10**6)
    with pytest.raises(nmf.InputError, match="unpacks to more"):
        nmf.load(file)


ALTERATIONS = [
    lambda a: a[:-1],
    lambda a: a[..., :-1],
    lambda a: a[::-1],
    lambda a: a * 1000,
    lambda a: -a - 1,
    lambda a: 0 * a,
    lambda a: a + 0.5,
    lambda a: a[None],
    lambda a: a + np.inf,
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["gibbs", "minvol"])
@pytest.mark.slow_except("(?!gibbs).*")
def test_a_run_that_was_altered_and_zipped_again_is_refused_or_usable(method):
    run = nmf.fit(nmf.example("mixtures", samples=10, features=20), 2, method, chains=2, max_iter=30)
    with zipfile.ZipFile(io.BytesIO(saved(run))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name, alter in product([name for name in members if name.endswith(".npy")], ALTERATIONS):
        np.save(array := io.BytesIO(), alter(np.load(io.BytesIO(members[name]))))
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for member, content in (members | {name: array.getvalue()}).items():
                archive.writestr(member, content)
        with suppress(nmf.InputError):
            loaded = nmf.load(file)
            assert nmf.export.weights_csv(loaded), name
            assert not loaded.has_posterior or nmf.export.bands_csv(loaded.posterior()), name
            assert loaded.advance(3).steps == 33, name


@pytest.mark.parametrize("name", ["counts", "errors"])
def test_files_of_format_2_open_whole_and_go_on(name):
    path = FILES / f"format-2-{name}.nmf"
    run, stored = nmf.load(path), np.load(path)
    np.testing.assert_allclose(run.bases, stored["bases"], atol=1e-9)
    assert (run.model.noise, run.spikes.tolist()) == (name, [[3, 20]])
    assert run.advance(30).trace["objective"][..., -1].mean() < 2 * run.trace["objective"][..., 29].mean()


def test_a_version_1_run_keeps_its_spikes_and_its_loss():
    assert (settings := nmf.load(FILES / "format-1-mu.nmf").settings).spikes == "keep"
    assert settings.loss == "squared"
