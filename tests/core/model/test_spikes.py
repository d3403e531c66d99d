import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from benchmarks import mixtures, problems
from nmf_core.model.spikes import find_spikes


def spectra(matrix):
    return nmf.Dataset(matrix, axis=np.arange(matrix.shape[1]))


@given(st.integers(0, 9999), st.integers(15, 300), st.sampled_from([0.0, 0.01, 0.05]), st.sampled_from([0.0, 0.1]))
def test_every_spike_is_found_and_next_to_nothing_else(seed, samples, noise, missing):
    rng = np.random.default_rng(seed)
    clean = nmf.example("mixtures", samples=samples, features=300, noise=noise, seed=seed).matrix
    spiked, gaps = mixtures.with_spikes(clean, rng), rng.uniform(size=clean.shape) < missing
    true, gaps = np.argwhere(spiked != clean), gaps & (spiked == clean)
    found = find_spikes(np.where(gaps, np.nan, spiked))
    assert set(map(tuple, true)) <= set(map(tuple, found))
    assert set(found[:, 0]) == set(true[:, 0])
    assert not len(find_spikes(np.where(gaps, np.nan, clean)))


def test_they_are_set_aside_by_default_in_spectra_only():
    clean = nmf.example("mixtures", samples=100)
    spiked = mixtures.with_spikes(clean.matrix, np.random.default_rng(0))
    run, kept = (nmf.fit(spectra(spiked), 3, "minvol", spikes=spikes) for spikes in ("auto", "keep"))
    assert "Spikes, set aside as missing: 7" in " ".join(run.notes)
    assert nmf.match(run.bases, nmf.fit(clean, 3, "minvol").bases)[2].max() < 0.5
    assert run.relative_error < 0.2 * kept.relative_error
    assert not len(kept.spikes) + len(nmf.start(spiked, 3).spikes)
    np.testing.assert_array_equal(nmf.start(spiked, 3, spikes="remove").spikes, run.spikes)
    np.testing.assert_array_equal(run.data.matrix, spiked)


def lines(samples, per_sample, rng):
    matrix = rng.normal(0, 0.001, (samples, 400))
    for row in matrix:
        row[rng.choice(400, per_sample, replace=False)] += rng.uniform(0.2, 1, per_sample)
    return matrix


def test_real_narrow_peaks_sparse_counts_and_pure_spectra_are_left_alone():
    rng = np.random.default_rng(0)
    smooth = nmf.example("mixtures").matrix
    rare_peak = np.exp(-0.5 * (np.arange(400) - 200.3) ** 2)  # σ of one channel, in one sample
    cases = {
        "shared lines": rng.dirichlet([0.3] * 4, 60) @ lines(4, 5, rng),
        "three pure spectra": lines(3, 2, rng),
        "a library of pure lines": lines(30, 2, rng),
        "one sample of another substance": np.r_[smooth, 5 * lines(1, 12, rng)],
        "one sample with a smooth peak": np.r_[smooth, smooth[:1] + 3 * rare_peak],
        "sparse counts": rng.poisson(smooth.clip(0)[rng.integers(40, size=3000)] * 0.5).astype(float),
    }
    assert [name for name, matrix in cases.items() if len(find_spikes(matrix))] == []


@pytest.mark.parametrize("name", nmf.EXAMPLES)
def test_no_built_in_set_changes_its_model(name):
    """Links name built-in sets, and must go on opening the experiment that they did."""
    model = nmf.start(nmf.example(name), 2).model
    assert (model.noise, len(model.spikes)) == ("counts" if name == "counts" else "single", 0)


def test_real_data(real_data):
    assert nmf.start(nmf.read(real_data / "raman_cells/map.txt.gz"), 3).spikes.tolist() == [[112, 336], [112, 337]]
    sets = [problems.problem(name)[0] for name in ("Samson", "Jasper Ridge", "carbs", "HPLC")]
    sets += [nmf.read(real_data / name).matrix for name in ("raman_reaction/raman.csv.gz", "eds_map/eds_map.npz")]
    assert [len(find_spikes(matrix)) for matrix in sets] == [0] * 6


@pytest.mark.parametrize("design", mixtures.DESIGNS)
def test_spikes_leave_the_angles_of_real_mixtures_as_they_were(real_data, design):
    rng = np.random.default_rng(1)
    weights, bases = mixtures.mixture_design(design, rng)
    clean = weights @ bases
    clean += rng.normal(0, 0.01 * np.sqrt(np.mean(clean**2)), clean.shape)
    for method in ("mu", "minvol", "hals"):
        runs = [nmf.fit(spectra(x), len(bases), method) for x in (clean, mixtures.with_spikes(clean, rng))]
        assert np.ptp([nmf.match(run.bases, bases)[2].mean() for run in runs]) < 1, method


def test_many_in_one_sample_are_set_aside_when_asked():
    matrix = nmf.example("mixtures").matrix.copy()
    matrix[3, [10, 130, 270, 310]] += 9
    assert nmf.start(spectra(matrix), 3, spikes="remove").spikes.tolist() == [[3, j] for j in (10, 130, 270, 310)]
