"""A race's choices, on made-up results."""

import numpy as np
import pytest

from pplbench.plan.lengths import Speed, lengths, reference_draws
from pplbench.report.sentences.race import Telling
from pplbench.stats.race import Screening, contenders, decide
from pplbench.stats.ranks import ranked
from tests.support.made_up import results, row

SHOWN = {"accuracy": {"most_error": 0.005}}


def decided(*rows, inexact=(), earlier=()):
    final = ranked(results(rows))
    exact = {fit.label for fit in final} - set(inexact)
    return decide(final, "nuts", Screening(results(earlier), exact))


def test_the_margin_is_over_the_default_and_has_an_interval():
    found = decided(row("nuts", 8, reached=6), row("b", 4, reached=3), row("a", 2, reached=1))
    assert (found.winner, found.margin.value, len(found.first)) == ("a", 6, 1)
    assert (found.margin.low, found.margin.high) == pytest.approx((6 / 1.21, 6 * 1.21))


def test_a_tie_with_the_default_keeps_it():
    found = decided(row("nuts", 2, reached=1.1), row("a", 2, reached=1))
    assert (found.winner, found.challenger) == ("nuts", "a")
    assert found.margin.low < 1 < found.margin.value


def test_a_wide_interval_hides_no_clear_winner():
    vague = row("vague", reached=1, accuracy={"low_s": 0.3, "high_s": 7})
    found = decided(row("nuts", 9, reached=6), vague, row("sure", 2, reached=1.1))
    assert [label for label, _ in found.first] == ["sure", "vague"] and found.margin.low > 4


def test_a_finalist_that_drops_out_is_named_and_not_beaten():
    rows = [row("nuts", 12, reached=10, repeat=n) for n in range(3)]
    rows += [row("dense", 1, reached=0.5, repeat=n) for n in range(2)]
    final = ranked(results([*rows, row("dense", 1, error=0.011, repeat=2)]))
    screening = Screening([], {"nuts", "dense"})
    said = Telling(decide(final, "nuts", screening), final, screening, "").paragraphs()[0]
    assert said.startswith("Keep the default") and "dense was not shown to be slower" in said
    assert said.endswith("in 1 of 3 repeats its error ended at 0.011, over 0.01.")


@pytest.mark.parametrize("overhead_s", [0.1, 4])
def test_it_says_when_the_margin_is_partly_an_interfaces(overhead_s):
    slow = row("nuts", 8, reached=6, backend="web", overhead_s=overhead_s)
    final = ranked(results([slow, row("a", 2, reached=1, backend="bare")]))
    screening = Screening([], {"nuts", "a"})
    said = Telling(decide(final, "nuts", screening), final, screening, "").paragraphs()[1]
    assert said.startswith("The default ran on web, and a on bare.")
    assert ("50% of the default's time" in said) == (overhead_s == 4)


def test_unlike_machines_give_no_winner():
    assert decided(row("nuts", 9), row("a", 1, hardware="other")).winner is None


def test_a_default_that_never_got_there_gives_a_bound():
    found = decided(row("nuts", 50, error=0.05, flags=["not_converged"]), row("a", reached=1))
    assert found.margin.value is None and found.margin.low == pytest.approx(50 / 1.1)


@pytest.mark.parametrize("where", ["final", "screening"])
def test_without_a_reference_a_fit_that_diverged_never_wins(where):
    quick = row("quick", 1, divergences=int(where == "final"))
    earlier = [row("quick", divergences=int(where == "screening"))]
    found = decided(row("nuts", 9), quick, earlier=earlier)
    assert (found.winner, found.unbeaten) == ("nuts", ["quick"])
    assert decided(row("nuts", 9, divergences=3), quick, earlier=earlier).winner is None


@pytest.mark.parametrize("doubt", [{"kind": "approximation"}, {"divergences": 2}])
def test_a_doubtful_fit_wins_only_once_it_is_shown_accurate(doubt):
    def winner(**keys):
        fits = row("nuts", 9, reached=8), row("a", reached=1, **doubt, **keys)
        return decided(*fits, inexact=["a"] * ("kind" in doubt)).winner

    assert (winner(), winner(**SHOWN)) == ("nuts", "a")


def test_a_heat_drops_the_wrong_and_the_hopeless_and_keeps_exact_methods_in():
    rough = {"kind": "approximation"}
    heat = results([
        row("wrong", 0.01, error=0.5, flags=["biased"], **rough),
        row("vi-1", 0.1, reached=0.1, **rough), row("vi-2", 0.2, reached=0.2, **rough),
        row("stuck", 0.1, reached=0.1, flags=["stuck"]), row("cut", status="timeout"),
        row("good", 2, reached=1), row("sticky", 1, reached=0.5, ess=100),
        row("slow", 90, reached=50),
    ])  # fmt: skip
    screening = Screening(heat, {"stuck", "cut", "good", "sticky", "slow"})
    assert contenders(heat, screening, 3) == ["vi-1", "good", "sticky"]
    assert contenders(heat, screening, 6) == ["vi-1", "vi-2", "good", "sticky"]


@pytest.mark.parametrize("repeats", [1, 3, 6])
def test_the_best_of_identical_finalists_seldom_beats_the_default(repeats):
    rng, wins = np.random.default_rng(0), {1: 0, 3: 0}
    for gain in [*wins] * 100:
        rows = [
            row(label, trial_s=rng.lognormal(0, 0.15, 4) / (gain if label == "a" else 1),
                ess=rng.normal(2000, 140), repeat=repeat)
            for repeat in range(repeats) for label in ("nuts", "a", "b", "c")
        ]  # fmt: skip
        wins[gain] += decided(*rows).winner != "nuts"
    assert wins[1] <= 3 and wins[3] >= 95


def test_lengths_fit_the_time():
    speed = Speed(num_warmup=500, warmup_s=1.0, draw_s=0.001, ess_per_draw=0.25)
    assert lengths([speed], 1000, 3000) == (1000, 3000)
    for seconds in (5, 8, 12, 20):
        assert 4 * speed.seconds(*lengths([speed], seconds, 3000)) <= seconds
    assert lengths([speed], 0.1, 3000) == lengths([], 10, 3000) == (150, 150)
    assert reference_draws(speed, 30) is None and 5000 <= reference_draws(speed, 45) <= 6000
