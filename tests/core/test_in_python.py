"""What notebooks and scripts ask of the library: other kinds of input, reprs, pickles and progress."""

import copy
import pickle
import re
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import nmf_core as nmf
import nmf_ui
from tests.core.cases import METHODS, assert_same, data


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix, sparse.csc_array])
def test_a_sparse_matrix_fits_like_its_dense_one(form):
    counts = np.random.default_rng(0).poisson(0.3, (20, 30))
    assert_same(nmf.fit(form(counts), 2, max_iter=20), nmf.fit(counts, 2, max_iter=20))


def test_a_sparse_matrix_past_the_limit_is_refused_before_it_is_filled_in():
    with pytest.raises(nmf.InputError, match="with their zeros"):
        nmf.fit(sparse.eye_array(10**6), 2)


@pytest.mark.parametrize("shape", [(5, 6), (2, 5, 3)])
def test_a_stack_of_pictures_keeps_their_shape(shape):
    run = nmf.fit(pictures := data().reshape(20, *shape), 2, max_iter=20)
    assert run.data.image_shape == shape
    assert_same(run, nmf.fit(data(), 2, max_iter=20))
    np.testing.assert_array_equal(run.transform(pictures[:2]), run.transform(data()[:2]))


def test_reprs_are_one_true_line():
    raman = nmf.example("raman")
    assert repr(raman).startswith("<Dataset 'Raman reaction': 111 samples × 1,551 features, Raman shift (cm⁻¹) from")
    assert repr(nmf.example("faces")) == "<Dataset 'Faces': 100 images of 25 × 25>"
    run = nmf.start(data(), 3, "gibbs", max_iter=30)
    assert "0 steps, unfinished" in repr(run)
    assert f"rank 3, 30 steps, not converged, relative error {run.proceed().relative_error:.2%}>" in repr(run)
    assert run.posterior().verdict in repr(run.posterior())
    assert "95% credible band of shape (3, 30)" in repr(run.posterior().bases)
    for found in (run.ambiguity(), run.check_residuals()):
        assert repr(found).endswith(f". {found.summary}>")
    assert "1 sample × 30 features" in repr(nmf.Dataset(data()[:1]))


@pytest.mark.parametrize("options", [*METHODS.values(), {"method": "hals", "weights_sparsity": 0.1}], ids=str)
def test_a_pickled_run_goes_on_the_same(options):
    run = nmf.fit(data(missing=0.1), 3, max_iter=40, **options)
    band = run.ambiguity()
    twins = pickle.loads(pickle.dumps(run)), copy.deepcopy(run)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(band)).angles, band.angles)
    if run.has_posterior:
        post = pickle.loads(pickle.dumps(run.posterior()))
        assert (post.verdict, post.sigma2.upper) == (run.posterior().verdict, run.posterior().sigma2.upper)
    run.advance(10)
    for twin in twins:
        assert_same(twin.advance(10), run)
    assert b"Team" not in pickle.dumps(run)  # it holds addresses, which mean nothing in another process


@pytest.fixture
def handler():
    """Python's own for Ctrl-C, which a test run in the background starts without."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield signal.default_int_handler
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("method", ["hals", "gibbs"])
def test_a_run_goes_on_the_same_after_ctrl_c(method, monkeypatch, handler):
    run = nmf.start(data(), 3, method, tol=0, max_iter=60)
    advance = run.solver.advance
    monkeypatch.setattr(run.solver, "advance", lambda *given: (advance(*given), signal.raise_signal(signal.SIGINT))[0])
    with pytest.raises(KeyboardInterrupt):
        run.advance(20)
    monkeypatch.undo()
    assert (run.steps, signal.getsignal(signal.SIGINT)) == (20, handler)
    assert_same(run.proceed(), nmf.fit(data(), 3, method, tol=0, max_iter=60))


def test_a_progress_bar_shows_on_a_long_fit_and_changes_nothing(capsys):
    options = {"max_iter": 300_000, "tol": 0}
    shown = nmf.fit(data(), 2, progress=True, **options)
    assert "300000/300000" in capsys.readouterr().err
    assert_same(shown, nmf.start(data(), 2, **options).advance(300_000))


@pytest.mark.parametrize("name", ["raman", "digits", "indian_pines"])
def test_a_plot_shows_the_bases_the_weights_and_the_objective(name):
    run = nmf.fit(nmf.example(name), 3, max_iter=20)
    figure = nmf_ui.plot(run)
    assert {trace.xaxis for trace in figure.data} == {"x", "x2", "x3"}
    np.testing.assert_allclose(figure.data[-1].y, run.trace["objective"])
    assert sum(trace.type != "image" and trace.showlegend is not False for trace in figure.data) == 3
    if not run.data.image_shape:
        assert max(figure.data[0].y) == run.bases[0].max()


@pytest.mark.filterwarnings("ignore:almost all baseline")
def test_baselines_on_two_threads_leave_the_warning_filters_alone():
    spectra = nmf.example("mixtures")
    nmf.prepare.remove_baseline(spectra, "arpls")
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: nmf.prepare.remove_baseline(spectra, "arpls"), range(8)))
    assert warnings.filters == before


def test_no_module_of_the_library_sets_anything_for_the_whole_process():
    setting = re.compile(r"catch_warnings|filterwarnings|simplefilter|setLevel|seterr|random\.seed|threadpool_limits")
    assert [path for path in Path(nmf.__file__).parent.rglob("*.py") if setting.search(path.read_text("utf-8"))] == []
