"""A fit under a budget doubles its draws until its verdict is settled."""

from pathlib import Path

import numpy as np
import pytest

import pplbench
from pplbench.workflows.fitting import Fitter

START = {"iterations": 200, "budget": 100}


def rows_of(spec, out):
    return {row["label"]: row for row in pplbench.run(spec, out, progress=False).rows}


@pytest.fixture(scope="module")
def rows(toy_spec, tmp_path_factory):
    spec = toy_spec(
        good={},
        slow={"rho": 0.7},
        cold={"needs_warmup": 400},
        narrow={"spread": 0.5},
        constant={"fault": "constant"},
        poor={"wait": 0.05, "rho": 0.7},
        explicit={"needs_warmup": 400, "wait": 0.02},
    )
    spec["ppls"][-2]["budget"] = spec["ppls"][-1]["budget"] = 0.7
    spec["ppls"][-1]["inference"]["num_warmup"] = 100
    spec["ppls"].append({"name": "toy", "inference": {"class": "mode"}})
    return rows_of(spec | START, tmp_path_factory.mktemp("run"))


def test_draws_double_until_the_error_is_shown_to_be_small(rows):
    for row in (rows["good"], rows["slow"]):
        assert row["rank"] and row["budget"]["settled"] and row["accuracy"]["most_error"] < 0.01
        assert row["num_draws"] == 100 * 2 ** (row["budget"]["attempts"] - 1)
        assert row["iterations"] == 100 + row["num_draws"] and row["spent_s"] > row["infer_s"]
    assert rows["slow"]["num_draws"] >= 4 * rows["good"]["num_draws"]


def test_what_more_draws_cannot_cure_stops_early(rows):
    assert rows["constant"]["iterations"] == 200 and rows["toy-mode"]["budget"]["attempts"] == 1
    assert rows["narrow"]["iterations"] <= 300 and rows["narrow"]["standing"]["reason"] == "biased"


def test_warmup_doubles_only_while_chains_disagree_and_unless_it_is_given(rows):
    assert rows["cold"]["num_warmup"] == 400 and rows["cold"]["rank"]
    explicit = rows["explicit"]
    assert (explicit["num_warmup"], explicit["convergence"]["cause"]) == (100, "chains_disagree")


def test_a_spent_budget_ends_it_and_widens_its_interval(rows):
    poor = rows["poor"]
    assert poor["budget"]["settled"] is False and poor["budget"]["attempts"] <= 3
    assert poor["budget"]["allowance"] > 1


def test_its_draws_are_those_of_a_plain_run_of_that_length(toy_spec, tmp_path):
    budgeted = pplbench.run(toy_spec() | START, tmp_path / "a", progress=False)
    length = {"iterations": budgeted.rows[0]["iterations"], "num_warmup": 100}
    plain = pplbench.run(toy_spec() | length, tmp_path / "b", progress=False)
    assert budgeted.posterior("good").equals(plain.posterior("good"))
    assert plain.rows[0]["spent_s"] is None and len(list(tmp_path.glob("a/fits/*"))) == 1


def test_it_resumes_at_the_length_that_it_reached(cli, toy_spec, monkeypatch):
    spec, execute, lengths = toy_spec() | START, Fitter.execute, []

    def interrupted(fitter, work, watch):
        lengths.append(work.fit.entry.num_draws)
        if lengths == [100, 200, 400]:
            raise KeyboardInterrupt
        return execute(fitter, work, watch)

    monkeypatch.setattr(Fitter, "execute", interrupted)
    assert cli(spec, "--out", "out").status == 130
    assert pplbench.load("out").posterior("good").sizes["draw"] == 200
    assert "Resume it" in pplbench.load("out").rows[0]["message"]
    assert "settled" in cli(spec, "--out", "out", "--verbose").out
    assert lengths[:4] == [100, 200, 400, 400]
    done, count = pplbench.load("out").rows, len(lengths)
    assert rows_of(spec, "out")["good"] == done[0] and len(lengths) == count
    assert (
        rows_of(spec | {"accuracy_threshold": 0.003}, "out")["good"]["num_draws"]
        > lengths[count - 1]
    )
    assert rows_of(spec | {"seed": 1}, "out")["good"]["rank"] and 100 in lengths[count:]


def test_a_limit_keeps_the_shorter_attempt_but_a_crash_fails_the_fit(toy_spec, tmp_path):
    late = {"beyond_draws": 100, "pids": str(tmp_path / "pids")}
    spec = toy_spec(hangs=late | {"fault": "hang"}, raises=late | {"fault": "raise"})
    spec["ppls"][0]["timeout"] = 4
    hangs, raises = rows_of(spec | START, tmp_path / "out").values()
    assert (hangs["status"], hangs["iterations"]) == ("ok", 200) and "timeout" in hangs["message"]
    assert raises["status"] == "failed"
    assert "planted" in Path(tmp_path, "out/fits", raises["fit"], "log.txt").read_text()


def test_a_small_bias_keeps_its_flag_and_its_rank(run_spec, toy_spec):
    spec = toy_spec(slight={"spread": 1.03}, large={"spread": 1.1}) | {"iterations": 20_000}
    slight, large = run_spec(spec).rows
    assert slight["flags"] == large["flags"] == ["biased"]
    assert (slight["rank"], large["rank"]) == (1, None)
    assert slight["accuracy"]["most_error"] > np.square(1.03**2 - 1) / 2
