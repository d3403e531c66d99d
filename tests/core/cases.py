"""Every method's options, and a small problem for them."""

import numpy as np

METHODS = {name: {"method": name} for name in ("mu", "hals", "icm", "minvol", "gibbs")}
METHODS |= {"kl": {"loss": "kl"}, "gibbs by feature": {"method": "gibbs", "noise": "feature"}}


def data(samples=20, features=30, missing=0.0):
    rng = np.random.default_rng(1)
    x = rng.exponential(size=(samples, 3)) @ rng.exponential(size=(3, features))
    x = np.abs(x + rng.normal(0, 0.1, x.shape))
    return np.where(rng.uniform(size=x.shape) < missing, np.nan, x)


def assert_same(one, other):
    assert (one.steps, one.stop_reason) == (other.steps, other.stop_reason)
    for name, values in one.trace.items():
        np.testing.assert_array_equal(values, other.trace[name])
    np.testing.assert_array_equal(one.bases, other.bases)
    np.testing.assert_array_equal(one.weights, other.weights)
    if one.settings.method == "gibbs":
        np.testing.assert_array_equal(one.posterior().bases.draws, other.posterior().bases.draws)
