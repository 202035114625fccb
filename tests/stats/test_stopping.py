"""Bounds on a true error, and looking at them again and again."""

import numpy as np
import pytest

from pplbench.stats.stopping import share_of_look
from tests.support.made_up import accuracy_of, normal_chains


@pytest.mark.parametrize("rho", [0, 0.9])
def test_the_bounds_hold_the_true_error(rho):
    rng, truth = np.random.default_rng(0), 0.1**2
    shift = np.array([0.1, 0, 0])
    found = [accuracy_of(normal_chains(rng, (4, 4000, 3), rho) + shift) for _ in range(100)]
    assert sum(each.most < truth for each in found) <= 7  # 2.5 are expected.
    assert sum(each.least > truth for each in found) <= 1
    assert np.median([each.most for each in found]) < (0.12 if not rho else 0.2) ** 2


def test_seven_looks_raise_no_more_false_alarms_than_one():
    rng, alarms = np.random.default_rng(0), {"shared": 0, "not shared": 0}
    for _ in range(300):
        x = normal_chains(rng, (4, 3200, 1))
        p_values = [
            accuracy_of(x[:, : 25 * 2**look], share=share_of_look(look)).p_value
            for look in range(1, 8)
        ]
        alarms["shared"] += min(p_values) < 0.05  # A wider level, so that few runs can tell.
        alarms["not shared"] += min(p * share_of_look(n) for n, p in enumerate(p_values, 1)) < 0.05
    assert alarms["shared"] <= 15 < 2 * 15 < alarms["not shared"]
