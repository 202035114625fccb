"""The gate, on seeded synthetic timings. benchmarks/compare_gate.py uses real ones."""

import numpy as np
import pytest

from pplbench.stats.comparison import Limits, compare
from tests.support.made_up import point, results, row


def faults(base, new, limit=1.25):
    return [fault for change in changes(base, new, limit) for fault in change.faults]


def changes(base, new, *limits, in_turn=False):
    return compare(results(base), results(new), Limits(*limits), in_turn)


def rerun(rng, entries, noise, new_draws, slowdown=1.0):
    """Each process has its own speed, each trial its own luck, and only entry 0 slows down."""
    return [
        row(
            str(entry),
            trial_s=rng.lognormal(rng.normal(0, noise / 3), noise, 4) * (1 if entry else slowdown),
            ess=2000 * rng.lognormal(0, 0.07 * new_draws),
        )
        for entry in range(entries)
    ]


@pytest.mark.parametrize("new_draws", [False, True])
@pytest.mark.parametrize(("entries", "noise"), [(1, 0.02), (1, 0.1), (4, 0.05), (10, 0.05)])
def test_unchanged_runs_pass_and_a_twofold_slowdown_fails(entries, noise, new_draws):
    rng, setting = np.random.default_rng(entries), (entries, noise, new_draws)
    alarms = caught = 0
    for _ in range(100):
        base = rerun(rng, *setting)
        alarms += bool(faults(base, rerun(rng, *setting)))
        caught += faults(base, rerun(rng, *setting, slowdown=2)) == ["slower"]
    print(setting, "alarms", alarms, "caught", caught)
    assert alarms <= 1 and caught >= 95


def test_a_noisy_machine_raises_no_alarms():
    rng = np.random.default_rng(0)
    assert sum(bool(faults(*(rerun(rng, 2, 0.5, True) for _ in "ab"))) for _ in range(200)) <= 3


def test_what_counts_as_slower():
    base = [row("a", 1, ess=1000)]
    assert faults(base, [row("a", 2, ess=1000)]) == ["slower"]
    assert faults(base, [row("a", 2, ess=1000)], limit=2.5) == []
    assert faults(base, [row("a", 2, ess=2100)]) == []  # It pays by mixing better.
    assert faults([row("a", 1, ess=4000)], base) == ["slower"]
    assert faults(base, [row("a", trial_s=[0.25] * 12, ess=3000)]) == []
    assert faults(base, [row("a", 3, ess=3000, num_draws=3000)]) == []


def test_only_what_was_shown_is_free_of_doubt():
    def doubts(base_s, new_s):
        [change] = changes([row("a", trial_s=base_s)], [row("a", trial_s=new_s)], 1.25)
        assert not change.faults
        return change.doubts

    [two_trials] = doubts([0.01, 0.1], [0.24, 2.4])
    assert two_trials.most > 24
    [few] = doubts([1] * 3, [1] * 3)
    assert few.figure == "time" and few.most > 1.25
    assert not doubts([1] * few.trials, [1] * few.trials)
    [noisy] = doubts([0.5, 1, 2] * 3, [0.5, 1, 2] * 3)
    assert noisy.trials is None  # Whole processes may differ by more than the limit.


def test_more_gradients_are_caught_however_noisy_the_clock():
    def run(rng, gradients):
        counts = rng.normal(1e5 * gradients, 5e3, 8).astype(int).tolist()
        keys = {"gradients": sum(counts), "trial_gradients": counts, "num_draws": 2000}
        return [row("a", trial_s=rng.lognormal(0, 1, 8), ess=1e4 * rng.lognormal(0, 0.03), **keys)]

    rng = np.random.default_rng(0)
    caught, alarms = (
        sum("more gradients" in faults(run(rng, 1), run(rng, ratio), 1.1) for _ in range(100))
        for ratio in (1.3, 1)
    )
    assert caught >= 98 and alarms <= 1


def test_pairs_see_through_a_drifting_machine():
    def caught(slowdown, in_turn):
        drift = np.exp(rng.normal(0, 0.15, 30).cumsum())
        base, new = (
            [row("a", trial_s=drift * rng.lognormal(0, 0.08, 30) * s)] for s in (1, slowdown)
        )
        return bool(changes(base, new, 1.1, in_turn=in_turn)[0].faults)

    rng = np.random.default_rng(0)
    counts = [sum(caught(*case) for _ in range(100)) for case in ((1.3, 1), (1, 1), (1.3, 0))]
    assert counts[0] >= 98 and counts[1] <= 1 and counts[2] < 30


def test_a_jit_is_added_back_only_against_a_base_that_holds_it():
    new = [row("a", 2, jit_s=2.0)]
    assert changes([row("a", 4)], new, 1.25)[0].time.value == pytest.approx(1)
    assert changes([row("a", 4, jit_s=0.0)], new, 1.25)[0].time.value == pytest.approx(0.5)


def test_a_jit_that_grows_leaves_a_doubt():
    def doubts(jit_s):
        base, new = ([row("a", trial_s=[0.2] * 20, jit_s=seconds)] for seconds in (1.0, jit_s))
        return changes(base, new, 1.25)[0].doubts

    assert not doubts(1.5) and "JIT" in doubts(5.0)[0].figure


def test_chains_with_no_rank_are_not_shown_to_mix_as_well():
    def doubts(ess):
        keys = {"trial_s": [1] * 20, "flags": ["not_converged"]}
        return changes([row("a", ess=179, **keys)], [row("a", ess=ess, **keys)], 1.25)[0].doubts

    assert not doubts(179) and "mixing" in doubts(90)[0].figure


def test_more_trials_are_not_advised_against_the_noise_of_a_reference():
    def doubt(provable):
        accuracy = {"most_error": 0.02, "provable_error": provable}
        rows = [row("a", trial_s=[1] * 20, error=0.002, accuracy=accuracy)]
        return changes(rows, rows, 1.25)[0].doubts[0]

    assert doubt(0).trials < doubt(0.008).trials
    assert (doubt(0.012).figure, doubt(0.012).trials) == ("reference", None)


def test_an_error_must_be_shown_to_be_small():
    def doubts(base, new, *limits):
        base, new = ([row("a", trial_s=[1] * 20, error=0.002, accuracy=a)] for a in (base, new))
        return [doubt.figure for doubt in changes(base, new, 1.25, *limits)[0].doubts]

    small, off = {"most_error": 0.005}, {"least_error": 0.4, "most_error": 0.5}
    assert doubts(small, small) == [] and doubts(small, small, 0.004) == ["error"]
    assert doubts(off, off) == [] and doubts(off, off, None, True) == ["error"]
    assert doubts({}, {}) == ["error"]  # From the floor, in a row that has no bound


def test_repeats_resolve_a_smaller_slowdown():
    def run(slowdown, repeats):
        return [row("a", 10**r * slowdown, repeat=r) for r in range(repeats)]

    assert faults(run(1, 1), run(1.27, 1)) == [] and faults(run(1, 5), run(1.27, 5)) == ["slower"]


def test_what_counts_as_lost_accuracy():
    def biased(error, p_value=1e-20):
        return [row("a", error=error, flags=["biased"], accuracy={"p_value": p_value})]

    good = [row("a", reached=0.5)]
    assert faults(good, biased(0.05)) == ["biased"]
    assert faults(biased(0.05), biased(0.08)) == [] == faults(biased(0.05), good)
    assert faults(biased(0.05), biased(0.5)) == ["more biased"]
    assert faults([row("a", error=0.008, accuracy={"p_value": 0.01})], biased(0.012, 1e-4)) == []
    assert faults(good, [row("a", reached=0.5, flags=["stuck"])]) == ["stuck"]
    borderline = {"flags": ["not_converged"], "ess": 390}
    assert faults([row("a", ess=410)], [row("a", **borderline)]) == []
    assert faults([row("a", ess=2000)], [row("a", **borderline)]) == ["not_converged"]
    assert faults(good, [row("a", status="timeout")]) == ["timeout"]
    assert faults([row("a", status="failed")], good) == []
    folds = np.random.default_rng(0).normal(size=20)
    assert faults([point("a", folds)], [point("a", folds - 0.2)]) == ["lower lpd"]
    assert faults([point("a", folds)], [point("a", folds)]) == []


def test_mixing_can_get_worse_where_it_was_already_flagged():
    def unconverged(ess):
        return [row("a", ess=ess, flags=["not_converged"])]

    assert faults(unconverged(1500), unconverged(5)) == ["worse mixing"]
    assert faults(unconverged(30), unconverged(12)) == []


def test_without_a_reference_predictions_judge_accuracy(run_spec, lab_spec):
    def run(seed, **spoilt):
        spec = lab_spec(args={"n": 200, "k": 10}, a=spoilt) | {"seed": seed, "iterations": 400}
        spec["model"]["seed"] = 0
        return run_spec(spec).rows

    base, again, wide = run(0), run(1), run(1, spread=10)
    assert base[0]["error"] is None and base[0]["lpd"] != again[0]["lpd"]
    assert "lower lpd" not in faults(base, again) + faults(again, base)
    assert "lower lpd" in faults(base, wide)
