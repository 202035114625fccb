"""Ranks, ties and the words for them, on made-up rows."""

import io
from pathlib import Path

import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from pplbench.report.sentences.verdict import overall_verdict, verdict
from pplbench.report.terminal import print_results
from pplbench.stats import ranks as ranking
from pplbench.stats.flags import DISQUALIFYING
from pplbench.stats.uncertainty import log_ess, log_time
from tests.support.made_up import normal_chains, point, results, row


def ranked(rows):
    return ranking.ranked(results(rows))


def ranks(*rows):
    return [result.rank for result in ranked(rows)]


def words(*rows):
    return " ".join(verdict(ranked(rows)))


def printed(rows):
    console = Console(file=io.StringIO(), width=80, markup=False, emoji=False)
    print_results(ranked(rows), Path("run"), console)
    return console.file.getvalue()


def test_without_a_reference_chains_rank_by_ess_per_second_and_overlaps_tie():
    rows = row("slow", 9), row("a", 1), row("b", 1.05), row("sticky", 1, ess=600)
    assert ranks(*rows) == [4, 1, 1, 3]
    assert words(*rows) == (
        "a and b tie, with 1,905 to 2,000 effective draws per second: a is 3.3 times as fast as "
        "sticky."
    )


def test_luck_at_the_threshold_decides_no_rank():
    lucky, unlucky = row("lucky", 1, reached=0.95), row("unlucky", 1, error=0.011)
    assert ranks(lucky, unlucky) == [1, 1]
    assert words(lucky, unlucky).startswith("lucky shares first place")
    assert ranks(lucky, row("slow", 2, error=0.011)) == [1, 2]


def test_with_a_reference_time_to_accuracy_decides():
    rows = [
        row("nuts", 1, reached=0.9),
        row("vi", 0.3, reached=0.3, kind="approximation"),
        row("short", 0.1, error=0.02),
        row("rough", 0.1, error=0.02, kind="approximation"),
        row("wrong", 0.01, reached=0.01, flags=["biased"]),
    ]
    assert ranks(*rows) == [2, 1, 2, None, None]
    assert words(*rows) == (
        "vi wins, with an error under 0.01 in 0.300 s: 3.0 times as fast as nuts; short did not "
        "reach that error, but stopped too soon to be ruled out: raise `iterations`. Not ranked: "
        "rough (accuracy not reached); wrong (biased)."
    )
    assert words(rows[0], row("long", 5, error=0.02)).endswith("long did not reach that error.")
    assert words(rows[2]).startswith("No ranked fit kept its error under 0.01")


@pytest.mark.parametrize("flag", DISQUALIFYING)
def test_a_flagged_fit_has_no_rank_however_fast(flag):
    assert ranks(row("bad", 0.001, flags=[flag]), row("good", flags=["divergences"])) == [None, 1]


def test_an_approximations_ess_never_ranks_it():
    rows = row("vi", 0.01, kind="approximation"), row("lost", status="timeout")
    assert ranks(*rows) == [None, None]
    assert words(*rows) == (
        "No fit is ranked: vi (an approximation needs a reference); lost (ran out of time). "
        'The closest is vi: nothing shows how accurate it is. Add "reference": "auto" to the spec.'
    )


def test_point_estimates_rank_among_themselves_on_paired_test_units():
    hard, noise = np.random.default_rng(0).normal(0, [[5], [0.5]], (2, 20))
    noise -= noise.mean()
    rows = point("a", hard), point("b", hard - 0.1), point("c", hard - 0.05 + noise), row("nuts")
    assert ranks(*rows) == [1, 2, 1, 1]
    assert ranks(point("a", hard, lpd_sd=1.0), point("b", hard - 0.1)) == [1, 1]


@pytest.mark.parametrize("unlike", [{"hardware": "other"}, {"data": "other"}, {"case": {"n": 2}}])
def test_unlike_fits_are_never_ranked_against_each_other(unlike):
    rows = row("slow", 100), row("fast", 1, **unlike)
    assert ranks(*rows) == [1, 1] and "ranked apart" in words(*rows)


def test_repeats_are_paired_so_hard_data_hide_no_difference():
    rng, rows = np.random.default_rng(1), []
    for repeat, difficulty in enumerate([1, 30, 0.2, 5, 100, 2]):
        for label, cost in {"a": 1, "twin": 1, "b": 1.5, "fragile": 0.1}.items():
            flags = ["not_converged"] * (label == "fragile" and repeat == 2)
            seconds = difficulty * cost * rng.lognormal(0, 0.05)
            rows.append(row(label, seconds, repeat=repeat, data=str(repeat), flags=flags))
    study = ranked(rows)
    assert [r.overall and r.overall.rank for r in study] == [1, 1, 3, None] * 6
    assert "as fast as b (over 6 repeats)" in overall_verdict(study)[0]
    assert "fragile" in overall_verdict(study)[1] and "all repeats" in printed(rows)


def test_missing_the_threshold_in_one_repeat_is_not_called_missing_it():
    fast = [row("fast", 1, repeat=r, reached=0.6 if r else None, error=0.01) for r in range(5)]
    slow = [row("slow", 100, repeat=r, reached=60) for r in range(5)]
    assert (
        "fast did not reach that error in every repeat" in overall_verdict(ranked(fast + slow))[0]
    )
    assert "under 0.01 in every repeat" in overall_verdict(ranked(fast))[0]


def test_repeats_with_unlike_references_get_no_overall_rank():
    reference = {"source": "file", "id": "x", "refusal": None}
    rows = [row("a", repeat=r, reached=1, reference=reference) for r in range(3)]
    assert all(result.overall for result in ranked(rows))
    rows += [row("b", repeat=r) for r in range(3)]
    assert not any(result.overall for result in ranked(rows))


@given(st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=8), st.randoms())
def test_ranks_follow_the_figures_whatever_the_order(times, random):
    rows = [row(str(i), seconds) for i, seconds in enumerate(times)]
    expected = dict(zip((r["label"] for r in rows), ranks(*rows), strict=True))
    in_order = [expected[str(i)] for i in np.argsort(times)]
    assert in_order[0] == 1 and in_order == sorted(in_order)
    random.shuffle(rows)
    assert {r.label: r.rank for r in ranking.ranked(ranked(rows))} == expected


@pytest.mark.parametrize("trials", [1, 2, 4, 16])
def test_equal_methods_tie(trials):
    rng = np.random.default_rng(trials)

    def rerun(label):
        ess = 1000 * rng.lognormal(0, 0.1)
        return row(label, trial_s=rng.lognormal(0, 0.2, trials), ess=ess)

    assert sum(ranks(rerun("a"), rerun("b")) != [1, 1] for _ in range(200)) <= 4


def test_intervals_of_time_and_ess_cover():
    rng = np.random.default_rng(2)
    times = [log_time(rng.lognormal(-0.02, 0.2, 4)).exp() for _ in range(300)]
    assert np.mean([low < 4 < high for _, low, high in times]) > 0.92
    sizes = array_stats.ess(normal_chains(rng, (4, 1000, 200), 0.7).transpose(2, 0, 1))
    intervals = [log_ess(size, 4000).exp() for size in sizes]
    assert 0.9 < np.mean([low < 4000 * 0.3 / 1.7 < high for _, low, high in intervals]) < 1


def test_the_table_fits_80_columns_cuts_no_figure_and_ends_in_words():
    metrics = {f"a rather long metric {i}": 123456.0 + i for i in range(7)}
    rows = [
        row("[red]" + "long" * 30, 0.001, reached=0.001, metrics=metrics, times_measured=False),
        row("second\x1b[2J", 54321, reached=54321, khat=0.93, khat_limit=0.7),
    ]
    text = printed(rows)
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text and "…" not in text
    for figure in ["2,000,000", "123,462", "~0.00100", "49,383 to 59,753", "0.93!", "[red]"]:
        assert figure in text
    assert " ".join(text.split()).endswith(r"times as fast as second\x1b[2J.")


def test_the_table_says_what_a_rank_leaves_unchecked():
    failed = {"status": "not_checked", "message": "Its density failed: KeyError"}
    text = printed([row("a", same_model=failed)])
    assert "a: not checked against the model. Its density failed" in text
    assert "With no reference" in text
    text = printed([row("a", reached=0.5), row("b", error=0.02)])
    assert "not checked" not in text and "With no reference" not in text
