"""The leaderboard across targets, on made-up rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pplbench.records.leaderboard import Relative
from pplbench.records.result import by_case
from pplbench.stats.leaderboard import gradients, leaderboard, mean_over_models, profile, seconds
from pplbench.stats.ranks import ranked
from pplbench.stats.uncertainty import Estimate
from tests.support.made_up import point, results, row


def fit(label, target, cost, **keys):
    """It solves its target in `cost` seconds and a thousand times as many gradients, if any."""
    count = cost and round(1000 * cost)
    known = {"gradients_to_accuracy": count, "gradients_to_accuracy_after_warmup": count and 500}
    known |= {"gradients": 10**6, "trial_gradients": [250_000] * 4, "case": {"model": target}}
    known["gradients_measured"] = True
    return row(label, 100, reached=cost, error=0.002 if cost else 0.5, **known | keys)


def fits(**costs):
    rows = [fit(k, f"t{i}", cost) for k, own in costs.items() for i, cost in enumerate(own)]
    return ranked(results([each | {"label": each["label"].replace("_", "-")} for each in rows]))


def lines(found):
    return {line.label: line for line in leaderboard(by_case(found))}


def test_costs_are_geometric_means_over_what_both_solved():
    found = lines(fits(mine=[2, 16, None, 5], numpyro_nuts=[1, 2, 3, None]))
    mine, base = found["mine"], found["numpyro-nuts"]
    assert (mine.solved, mine.attempted, mine.baseline) == (3, 4, "numpyro-nuts")
    for ratio in (mine.relative_seconds, mine.relative_gradients):
        assert (ratio.value, ratio.targets) == (pytest.approx(4), 2)
        assert ratio.low <= 2.001 and ratio.high >= 7.999
    assert mine.relative_gradients_after_warmup.value == pytest.approx(1)
    assert base.relative_seconds == Relative(1, 1, 1, 3)


def test_failures_and_refusals_are_attempts_and_come_before_speed():
    rows = [fit("numpyro-nuts", target, 10) for target in "abc"]
    rows += [
        fit("fast", "a", 1),
        fit("fast", "b", 1, flags=["wrong_shape"]),
        fit("fast", "c", None, status="failed"),
        point("map", [0.0], case={"model": "a"}),
    ]
    found = leaderboard(by_case(ranked(results(rows))))
    assert [(x.label, x.solved, x.attempted) for x in found] == [
        ("numpyro-nuts", 3, 3),
        ("fast", 1, 3),
    ]
    assert found[1].relative_seconds.targets == 1


def test_seconds_on_unlike_machines_do_not_compare_but_gradients_do():
    rows = [fit("numpyro-nuts", "a", 1), fit("mine", "a", 2, hardware="another")]
    mine = lines(ranked(results(rows)))["mine"]
    assert mine.relative_seconds == Relative()
    assert mine.relative_gradients.value == pytest.approx(2)


def test_without_a_reference_the_cost_is_per_effective_draw():
    keys = {"case": {"model": "a"}, "gradients": 4000, "trial_gradients": [1000] * 4}
    keys["gradients_measured"] = False
    rows = [row("stan-nuts", 1, ess=2000, ppl="stan", **keys), row("mine", 2, ess=1000, **keys)]
    mine = lines(ranked(results(rows)))["mine"]
    assert (mine.solved, mine.baseline) == (1, "stan-nuts")
    assert (mine.relative_seconds.value, mine.relative_gradients.value) == pytest.approx((4, 2))


def test_a_single_model_has_none():
    assert leaderboard([ranked(results([row("a", reached=1), row("b", reached=2)]))]) == []


@pytest.mark.parametrize("count", [6, 16])
def test_the_interval_covers_the_mean_of_all_such_targets(count):
    rng = np.random.default_rng(0)
    samples = rng.normal(0.5, 1, (400, count))
    found = np.array([mean_over_models([[Estimate(x, 0)] for x in each]) for each in samples])
    covered = (found[:, 1] < 0.5) & (found[:, 2] > 0.5)
    assert 0.91 < covered.mean() < 0.985  # Three standard errors around 0.95


def test_repeats_of_a_model_do_not_narrow_it_and_agreement_by_luck_does_not():
    once = [[Estimate(x, 0)] for x in (0, 1, 3, 4)]
    assert mean_over_models([model * 9 for model in once]) == pytest.approx(mean_over_models(once))
    assert mean_over_models([[Estimate(1, 0.04)]] * 4) == pytest.approx((1, 0.804, 1.196), abs=1e-3)


def test_a_profile_keeps_failures():
    found = fits(a=[1, 6, None], b=[2, 2, None])
    for cost in (seconds, gradients):
        ratios = profile(by_case(found), cost)
        np.testing.assert_allclose([ratios["a"], ratios["b"]], [[1, 3, np.inf], [2, 1, np.inf]])


@given(st.lists(st.tuples(*[st.floats(0.01, 100)] * 2), min_size=1, max_size=6))
def test_swapping_the_baseline_inverts_the_ratio(pairs):
    one, other = zip(*pairs, strict=True)
    there = lines(fits(numpyro_nuts=one, mine=other))["mine"].relative_seconds
    back = lines(fits(numpyro_nuts=other, mine=one))["mine"].relative_seconds
    assert (there.value * back.value, there.low * back.high) == pytest.approx((1, 1))
    assert there.low < there.value < there.high


def test_an_interpolated_cost_is_marked_and_may_be_all_that_was_spent():
    rough = fit("mine", "a", 20, gradients_measured=False) | {"times_measured": False}
    found = lines(ranked(results([fit("numpyro-nuts", "a", 100), rough])))
    assert found["mine"].interpolated and not found["numpyro-nuts"].interpolated
    assert found["mine"].relative_seconds.value == pytest.approx(0.2)
    assert found["mine"].relative_seconds.high > 1


def test_merged_runs_keep_namesakes_apart():
    [line, _] = leaderboard([fits(numpyro_nuts=[1], mine=[0.5]), fits(numpyro_nuts=[8], mine=[1])])
    assert (line.relative_seconds.targets, line.relative_seconds.value) == (2, pytest.approx(0.25))
