import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmf_core as nmf
from nmf_ui import address
from nmf_ui.controls import SETTINGS
from nmf_ui.visitor import Visitor


def test_an_address_repeats_the_experiment():
    one, other = Visitor(), Visitor()
    one.use_example("mixtures", noise=0.05, rank=4, seed=2)
    one.use(one.raw, nmf.prepare.crop(one.raw, 0.2, 0.7))
    one.choices |= {"method": "gibbs", "seed": 9, "tol": 0.0, "max_iter": 77, "prior_strength": 3.0}
    address.follow(other, address.describe(one))
    assert (other.choices, other.messages) == (one.choices, [])
    assert (other.data.matrix == one.data.matrix).all()


def test_an_upload_never_enters_the_address():
    one, other = Visitor(), Visitor()
    one.adopt(nmf.Dataset([[1, 2], [3, 4]], name="secret.csv"))
    assert "secret" not in str(address.describe(one))
    address.follow(other, address.describe(one))
    assert other.example == "faces"
    assert "never shares" in other.messages[0]


@pytest.mark.parametrize(
    "query",
    [
        {"rank": "0"},
        {"rank": "101"},
        {"seed": "x"},
        {"method": "svd"},
        {"data": "../x"},
        {"bases_sparsity": "nan"},
        {"prepare": "[1]"},
        {"prepare": "{"},
    ],
)
def test_a_bad_value_falls_back_with_a_message(query):
    address.follow(visitor := Visitor(), query)
    assert len(visitor.messages) == 1
    assert address.describe(visitor) == address.describe(Visitor())


@given(
    st.dictionaries(
        st.sampled_from([*SETTINGS, "data_noise", "data_samples", "data_rank", "prepare"]),
        st.text() | st.integers().map(str),
    )
)
def test_any_address_gives_a_run(query):
    address.follow(visitor := Visitor(), query | {"data": "toy"})
    assert nmf.start(visitor.data, **visitor.options()).steps == 0
