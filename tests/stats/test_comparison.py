"""The gate, on seeded synthetic timings. benchmarks/compare_gate.py uses real ones."""

import numpy as np
import pytest

from pplbench.stats.comparison import compare
from tests.support.made_up import point, results, row


def faults(base, new, limit=1.25):
    return [
        fault for change in compare(results(base), results(new), limit) for fault in change.faults
    ]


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
    (change,) = compare(
        results(base), results([row("a", trial_s=[0.1, 0.2, 0.3, 1.2], ess=1000)]), 1.25
    )
    assert not change.faults and "unresolved" in change.remark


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
