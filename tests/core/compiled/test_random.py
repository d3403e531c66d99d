import numba
import numpy as np
import pytest
from scipy import special, stats

from nmf_core.compiled import random
from nmf_core.methods.gibbs import draws
from nmf_core.methods.gibbs.moves import log_cdf, room


@numba.njit
def many(kind, state, a, b, c, out):
    for i in range(len(out)):
        if kind == 0:
            out[i] = random.normal(state)
        elif kind == 1:
            out[i] = random.generalised_inverse_gaussian(state, a, b, c)
        else:
            out[i] = random.bounded_exponential(state, a, b, c)
    return out


def sample(kind, a=0.0, b=0.0, c=0.0, size=20_000):
    return many(kind, random.new_state(1), float(a), float(b), float(c), np.empty(size))


def test_gamma_and_binomial_draws_are_numpys():
    state, rng = random.new_state(5), np.random.Generator(np.random.SFC64(5))
    both = numba.njit(lambda state, size: (random.gamma(state, size / 7), random.binomial(state, size, 0.3)))
    for size in (1, 5, 50, 5000) * 20:
        assert both(state, size) == pytest.approx((rng.standard_gamma(size / 7), rng.binomial(size, 0.3)))


def test_the_stream_is_numpys():
    state, step = random.new_state(5), numba.njit(lambda state: random.bits(state))
    assert [step(state) for _ in range(20)] == np.random.SFC64(5).random_raw(20).tolist()


def test_normal_in_its_body_and_its_tails():
    values = sample(0, size=4_000_000)
    numba.njit(lambda state, out: random.normals(state, out))(random.new_state(1), bulk := np.empty(10_000))
    np.testing.assert_allclose(bulk, values[:10_000])
    edges = np.r_[-np.inf, np.linspace(-4.2, 4.2, 85), np.inf]
    assert stats.chisquare(np.histogram(values, edges)[0], np.diff(stats.norm.cdf(edges)) * len(values)).pvalue > 1e-3


@pytest.mark.parametrize("mean", [5, 0.3, 0, -0.5, -0.79, -0.81, -3, -40, -1000])
def test_truncated_normal_is_exact_however_far_out(mean):
    values = draws.entries(2 * mean, 2, 20_000)
    assert stats.kstest(values, stats.truncnorm(-mean, np.inf, 2 * mean, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_no_rejection_loop_spins(bad):
    assert len(draws.entries(bad, 1, 5)) == len(draws.variances(bad, 1, 1, 1, 5)) == 5
    assert len(sample(1, bad, 1, 1, 5)) == len(sample(1, 1, bad, 1, 5)) == 5


@pytest.mark.parametrize(("shape", "count"), [(0.3, 0), (1, 6), (2, 1e6)])
def test_variance_is_inverse_gamma(shape, count):
    values = draws.variances(shape, 2, count, 3, 20_000)
    assert stats.kstest(values, stats.invgamma(shape + count / 2, scale=3.5).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("power", "a", "b"), [(0, 1, 1), (3, 0.2, 5), (-80, 30, 90), (0, 1e-3, 1e-3), (9000, 1e4, 1e-9)]
)
def test_generalised_inverse_gaussian(power, a, b):
    logs = np.log(sample(1, power, a, b))
    grid = np.linspace(logs.min() - logs.std(), logs.max() + logs.std(), 20_000)
    cdf = special.softmax(power * grid - a * np.exp(grid) - b * np.exp(-grid)).cumsum()
    assert stats.kstest(logs, lambda u: np.interp(u, grid, cdf)).pvalue > 1e-3


@pytest.mark.parametrize("rate", [2.0, -2.0, 1e-20])
def test_bounded_exponential(rate):
    values = sample(2, rate, -1, 0.5)
    assert stats.kstest(values, lambda t: np.expm1(-rate * (t + 1)) / np.expm1(-rate * 1.5)).pvalue > 1e-3


def test_log_cdf_equals_scipys():
    z, compiled = np.r_[np.linspace(-45, 12, 5001), -1e4], numba.njit(lambda z: log_cdf(z))
    np.testing.assert_allclose([compiled(x) for x in z], special.log_ndtr(z), atol=2e-9, rtol=1e-12)


def test_room_is_the_distance_to_the_first_zero():
    compiled, rng = numba.njit(lambda row, weight, direction: room(row, weight, direction)), np.random.default_rng(0)
    row, direction = rng.exponential(size=50), rng.normal(size=50)
    assert compiled(row, -2.0, direction) == pytest.approx((row / (2 * direction))[direction > 0].min())
    assert compiled(row, 1.0, np.abs(direction)) == np.inf


@numba.njit
def binomials(state, count, chance, size):
    return np.array([random.binomial(state, count, chance) for _ in range(size)])


@pytest.mark.parametrize(
    ("count", "chance"), [(13, 0.3), (40, 0.97), (60, 0.5), (1000, 0.2), (10**7, 0.6), (10**6, 1e-6)]
)
def test_binomial(count, chance):
    draws, exact = binomials(random.new_state(0), count, chance, 50_000), stats.binom(count, chance)
    spread_out = exact.cdf(draws - 1) + np.random.default_rng(0).uniform(size=len(draws)) * exact.pmf(draws)
    assert stats.kstest(spread_out, "uniform").pvalue > 1e-3
