"""A case's entries take their trials in turn."""

import json
import threading
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import pytest

import pplbench
from pplbench.execution import turns
from pplbench.report.progress import ProgressLog


def order_of(rows):
    starts = sorted((start, row["label"]) for row in rows for start in row["trial_started"])
    return "".join(label for _, label in starts)


@pytest.fixture
def spec(toy_spec):
    return toy_spec(a={"wait": 0.05}, b={"wait": 0.15}, c={}) | {"trials": 3, "interleave": True}


def test_trials_take_turns_and_no_draw_changes(cli, spec):
    mixed, plain = (pplbench.run(spec | {"interleave": on}, str(on)) for on in (True, False))
    assert order_of(mixed.rows) == "abcabcabc" and order_of(plain.rows) == ""
    spans = sorted(
        np.hstack([[row["trial_started"], row["trial_s"]] for row in mixed.rows]).T.tolist()
    )
    assert all(start + seconds <= after for (start, seconds), (after, _) in pairwise(spans))
    assert all(mixed.posterior(label).equals(plain.posterior(label)) for label in "abc")
    paired = cli("compare", "True", "--base", "a", "--new", "b")
    assert "`a → b`" in paired.out and "no regression" not in paired.out
    assert cli("compare", "False", "--base", "a", "--new", "b").status == 2


def test_an_entry_that_ran_again_alone_is_no_longer_paired(cli, spec):
    cli(spec, "--out", "out")
    spec["ppls"][1]["inference"]["infer_args"] = {}
    cli(spec, "--out", "out")
    assert cli("compare", "out", "--base", "a", "--new", "c").status in (0, 1)
    assert "did not take turns" in cli("compare", "out", "--base", "a", "--new", "b").err


def test_waiting_workers_are_stopped_and_their_wait_is_no_timeout(toy_spec, tmp_path, monkeypatch):
    rest, states = turns._Turns._pass_on, []

    def watched(self):
        states.extend(child.status() for child in set(psutil.Process().children()) - before)
        rest(self)

    before = set(psutil.Process().children())
    monkeypatch.setattr(turns._Turns, "_pass_on", watched)
    spec = toy_spec(quick={}, slow={"wait": 2.5}) | {"trials": 2, "interleave": True}
    spec["ppls"][0]["timeout"] = 4.5
    assert [row["status"] for row in pplbench.run(spec, tmp_path).rows] == ["ok", "ok"]
    assert set(states) == {psutil.STATUS_STOPPED}


def test_a_failure_leaves_the_others_in_turn(spec, tmp_path):
    spec["ppls"][1]["inference"]["infer_args"] = {"fault": "raise", "after": 1}
    rows = pplbench.run(spec, tmp_path).rows
    assert rows[1]["status"] == "failed" and order_of(rows) == "acacac"


def test_without_room_they_run_one_after_another_and_say_so(cli, spec, monkeypatch):
    monkeypatch.setattr(turns, "free_mb", lambda: 1.0)
    assert "one after another" in cli(spec, "--out", "out").err
    assert order_of(json.loads(Path("out/summary.json").read_text())["results"]) == "aaabbbccc"


def test_an_interruption_ends_the_workers_that_wait(cli, spec, monkeypatch):
    following, before = ProgressLog.following, set(psutil.Process().children())

    def interrupted(log, fit):
        if fit.entry.label == "c":
            raise KeyboardInterrupt
        return following(log, fit)

    threads = threading.active_count()
    monkeypatch.setattr(ProgressLog, "following", interrupted)
    assert cli(spec, "--out", "out").status == 130
    assert set(psutil.Process().children()) <= before and threading.active_count() <= threads


def test_it_goes_with_a_budget(spec, tmp_path):
    rows = pplbench.run(spec | {"iterations": 800, "budget": 60}, tmp_path).rows
    assert all(row["rank"] and row["budget"]["settled"] for row in rows)
