import itertools
import json
import os
import time
from pathlib import Path

import pytest

import pplbench
from pplbench.execution import cores
from pplbench.workflows.fitting import Fitter
from tests.support.harness import assert_same_draws, need_cores, spec_of, trial_files


def test_fits_run_side_by_side_and_nothing_else_runs_on_their_cores(tmp_path, monkeypatch):
    need_cores(2)
    scored, finish = [], Fitter.finish

    def watched_finish(*arguments):
        started = time.time()
        left = finish(*arguments)
        scored.append({"cores": os.sched_getaffinity(0), "span": [started, time.time()]})
        return left

    (place := tmp_path / "place").mkdir()
    meeting = {"fault": "meet", "place": place, "count": 2}  # One at a time, they would time out.
    entries = {"a": meeting, "b": meeting, "slow": {"fault": "nap", "seconds": 0.5}}
    spec, before = spec_of(entries, timeout=200), os.sched_getaffinity(0)
    monkeypatch.setattr(Fitter, "finish", watched_finish)
    run = pplbench.run(spec, tmp_path / "two", jobs=2)
    monkeypatch.undo()

    assert [(row["label"], row["status"], row["jobs"]) for row in run.rows] == [
        (label, "ok", 2) for label in entries
    ]
    manifest = json.loads((run.folder / "run.json").read_text())
    assert (manifest["jobs"], manifest["oversubscribed"]) == (2, False)
    fits = [run.extras(label) for label in entries]
    spans = [{"cores": f[0]["cores"], "span": [f[0]["span"][0], f[-1]["span"][1]]} for f in fits]
    overlapping = [
        (one, other)
        for one, other in itertools.combinations(spans + scored, 2)
        if one["span"][0] < other["span"][1] and other["span"][0] < one["span"][1]
    ]
    assert overlapping
    assert not any(set(one["cores"]) & set(other["cores"]) for one, other in overlapping)
    assert os.sched_getaffinity(0) == before

    alone = pplbench.run(spec, tmp_path / "one")
    assert_same_draws(run, alone)
    assert set(alone.extras("a")[0]["cores"]) == before
    # A row keeps the conditions under which it was timed.
    assert {row["jobs"] for row in pplbench.run(spec, tmp_path / "two").rows} == {2}


@pytest.mark.parametrize("threads", [1, cores.capacity()])
def test_oversubscribing_is_refused_before_any_work(cli, threads):
    result = cli(spec_of(threads=threads), "--jobs", cores.capacity() // threads + 1)
    assert result.status == 2
    assert "--oversubscribe" in result.err
    assert not Path("outputs").exists()


def test_oversubscribing_on_request_is_recorded(cli):
    jobs = cores.capacity() + 1
    result = cli(spec_of(), "--jobs", jobs, "--oversubscribe", "--out", "run")
    assert result.status == 0
    assert "distorts the timings" in result.err
    assert json.loads(Path("run/run.json").read_text())["oversubscribed"] is True
    assert pplbench.load("run").rows[0]["jobs"] == jobs
    assert "kept from before" in cli(spec_of(), "--out", "run").err
    assert json.loads(Path("run/run.json").read_text())["oversubscribed"] is True


@pytest.mark.parametrize("jobs", [0, -1, 10**12, 1.5])
def test_absurd_jobs_are_refused(tmp_path, jobs):
    with pytest.raises(pplbench.InputError, match="jobs"):
        pplbench.run(spec_of(), tmp_path, jobs=jobs, oversubscribe=True)


def test_dry_run_lists_fits_and_remedies_and_writes_nothing(cli, monkeypatch):
    monkeypatch.setenv("PPLBENCH_CACHE", "cache")
    spec = spec_of({"good": {}, "gone": {}, "own": {}}, sweep={"model.args.n": [20, 30]})
    spec["ppls"][1]["inference"]["class"] = "absent"
    spec["ppls"][2]["requirements"] = ["numpy"]
    result = cli(spec, "--dry-run", "--out", "run")
    assert result.status == 0
    assert "good (n = 30): faulty noise, 2 x (20 warm-up + 20 draws)\n" in result.out
    assert "gone (n = 20): faulty absent, unavailable" in result.out
    assert "6 fits, 2 unavailable" in result.out
    assert result.out.count("pip install no-such") == 1
    assert [path.name for path in Path().iterdir()] == ["spec.json"]
    assert "2 fits, 0 unavailable" in cli(spec, "--dry-run", "--only", "good").out


def test_only_runs_its_entries_and_loses_no_others(cli):
    def labels():
        return [row["label"] for row in pplbench.load("run").rows]

    spec = spec_of({"first": {}, "second": {}, "third": {}})
    assert cli(spec, "--only", "second", "--out", "run").status == 0
    assert labels() == ["second"]
    second = trial_files("run")
    assert cli(spec, "--only", "first", "--out", "run").status == 0
    assert labels() == ["first", "second"]
    # Under another spec its row would be out of date, but its trials are still not ours to drop.
    assert cli(spec | {"iterations": 50}, "--only", "first", "--out", "run").status == 0
    assert labels() == ["first"]
    assert second.items() <= trial_files("run").items()


def test_only_refuses_an_unknown_label(cli):
    result = cli(spec_of(), "--only", "goood")
    assert result.status == 2
    assert "Did you mean 'good'?" in result.err
    assert not Path("outputs").exists()
