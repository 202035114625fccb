"""Events of known probability, on plain arrays."""

import numpy as np
import pytest
from scipy import stats

from pplbench import Event
from pplbench.records.result import Shape
from pplbench.stats.accuracy import is_bias
from pplbench.stats.shape import examine
from tests.support.made_up import accuracy_of, normal_chains

SIZE = (4, 2000, 10)


def tails(x, law=stats.norm):
    for level in (0.01, 0.05, 0.25):
        yield Event(f"below {level}", x < law.ppf(level), level)
        yield Event(f"above {level}", x > law.isf(level), level)


def is_wrong(events, ess=8000, **keys):
    return is_bias(examine(events, 0.01, ess, **keys).p_value)


@pytest.mark.parametrize("rho", [0, 0.9, 0.995])
@pytest.mark.parametrize("as_one", [False, True])
def test_right_chains_pass(rho, as_one):
    ess = 8000 * (1 - rho) / (1 + rho)
    for seed in range(25):
        x = normal_chains(np.random.default_rng(seed), SIZE, rho)
        assert not is_wrong(tails(np.repeat(x[..., :1], 10, axis=2) if as_one else x), ess)


@pytest.mark.parametrize(
    "law", [stats.uniform(-(3**0.5), 12**0.5), stats.laplace(0, 0.5**0.5), stats.expon(-1)]
)
def test_the_right_mean_and_variance_do_not_save_a_wrong_shape(law):
    x = law.rvs(SIZE, np.random.default_rng(0))
    assert accuracy_of(x).error < 0.01
    assert is_wrong(tails(x))


def test_a_normal_does_not_pass_for_a_t():
    rng, law = np.random.default_rng(0), stats.t(5)
    assert is_wrong(tails(rng.normal(0, law.std(), SIZE), law))
    assert not is_wrong(tails(law.rvs(SIZE, rng), law))


def test_one_wrong_element_among_many_is_found():
    x = np.random.default_rng(0).normal(size=(4, 2000, 100))
    x[..., 7] = np.sign(x[..., 7])
    assert is_wrong(tails(x))


def test_a_bias_within_the_threshold_is_no_wrong_shape():
    x = np.random.default_rng(0).normal(size=(4, 50_000, 4))
    assert not is_wrong(tails(x + 0.09), 2e5)
    assert is_wrong(tails(x + 0.13), 2e5)


def test_an_unseen_tail_counts_only_for_the_fits_ess():
    never = [Event("tail", np.zeros((4, 1000), bool), 0.05)]
    assert is_wrong(never, 4000) and not is_wrong(never, 50)


def test_coupled_chains_count_for_less():
    def events(seed):
        x = np.repeat(np.random.default_rng(seed).normal(size=(4, 50, 10)), 64, axis=0)
        return [Event("positive", x > 0, 0.5)]

    assert not any(is_wrong(events(seed), 1e9, size=64) for seed in range(20))
    assert sum(is_wrong(events(seed), 1e9) for seed in range(20)) > 10


def test_shares_stand_beside_their_probabilities():
    happened = np.arange(4000).reshape(4, 1000) % 10 == 0
    found = examine([Event("a", happened, 0.3, shown=True), Event("b", happened, 0.1)], 0.01, 4000)
    assert [(s.event, s.share, s.probability) for s in found.shown] == [("a", 0.1, 0.3)]
    assert found.worst == found.shown[0]
    assert examine([], 0.01, 4000) == Shape()
