from hypothesis import given
from hypothesis import strategies as st

from pplbench.plan.seeds import derive


@given(st.integers(min_value=0), st.text(), st.text())
def test_derived_seeds_suit_every_ppl_and_differ_by_name(seed, name, other):
    assert 1 <= derive(seed, name) < 2**31
    assert (derive(seed, name) == derive(seed, other)) == (name == other)
