"""Bounds on a true error, and looking at them again and again."""

import numpy as np
import pytest

from pplbench.records.result import Attempt
from pplbench.stats.stopping import allowing_for_stop, is_settled, share_of_look
from tests.support.made_up import accuracy_of, normal_chains, results, row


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


def test_chains_that_have_hardly_mixed_are_not_condemned():
    keys = {"error": 5.0, "flags": ["biased", "not_converged"], "accuracy": {"least_error": 1.0}}
    unmixed, mixed = results([row("a", ess=ess, **keys) for ess in (20, 200)])
    assert not is_settled(unmixed) and is_settled(mixed)


def test_an_approximation_may_have_stopped_an_attempt_later():
    [fit] = results([row("a", 2.0, reached=2.0, kind="approximation", num_warmup=0)])
    by_draws, fixed = (allowing_for_stop(fit, [Attempt(0, 500, s)], 0) for s in (1.0, 2.0))
    assert (by_draws.budget.allowance, fixed.budget.allowance) == (2, 1)


def test_a_fit_whose_shape_is_tested_needs_the_draws_to_show_a_missing_tail():
    keys = {"reached": 1.0, "accuracy": {"most_error": 0.005, "threshold": 0.01}}
    shape = {"worst": {"event": "x < -2.33", "share": 0.0, "probability": 0.01}}
    untested, few, enough = results(
        [row("a", ess=1000, **keys), *(row("a", ess=n, shape=shape, **keys) for n in (1000, 3000))]
    )
    assert is_settled(untested) and not is_settled(few) and is_settled(enough)
