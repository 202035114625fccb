"""Whole races, on a machine that has only stanli and two samplers."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pplbench
from pplbench.execution import executor
from pplbench.worker import Unavailable
from pplbench.workflows.race import rounds
from pplbench.workflows.race.course import Course

pytestmark = pytest.mark.ppl

MEAN = """data { int N; vector[N] y; } parameters { real mu; }
model { mu ~ normal(0, %s); y ~ normal(mu, 1); }"""
TWO_MODES = """parameters { real calm; real split; } model {
  calm ~ std_normal();
  target += log_sum_exp(-200 * square(split - 1), -200 * square(split + 1)); }"""
Y = [0.3, 1.9, 2.4, 1.4]  # The posterior has a mean of 1.2 and a variance of 0.2.


@pytest.fixture
def race(cli, monkeypatch):
    real = executor.runtime_for

    def runtime_for(dependencies):
        if set(dependencies.packages) - {"stanli", "numba", "walnutpie"}:
            raise Unavailable("It is not installed.")
        return real(dependencies)

    monkeypatch.setattr(executor, "runtime_for", runtime_for)
    monkeypatch.setattr(rounds, "_MOST_REPEATS", 3)
    Path("my model's.stan").write_text(MEAN % 1)
    Path("data.json").write_text(json.dumps({"N": 4, "y": Y}))
    return lambda *files: cli(
        "race", *files, "--data", "data.json", "--minutes", 60, "--out", "run"
    )


def test_a_race_resumes_answers_and_prints_code_that_runs(race, cli, monkeypatch):
    Path("wider.stan").write_text(MEAN % 3)
    files, conclude = ["my model's.stan", "wider.stan"], Course.conclude
    monkeypatch.setattr(Course, "conclude", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
    stopped = race(*files)
    assert stopped.status == 130 and "pplbench race 'my model'" in stopped.err
    assert stopped.err.count("Note: The reference is") == 1
    monkeypatch.setattr(Course, "conclude", conclude)
    trials = {file: file.stat().st_mtime for file in Path("run").rglob("trial-*")}
    said = race(*files)
    assert trials == {file: file.stat().st_mtime for file in Path("run").rglob("trial-*")}

    answer = json.loads(Path("run/race.json").read_text())["answer"]
    assert said.status == 1 and "wider.stan was left out" in answer["sentences"][-1]
    assert " ".join(said.out.split()).startswith(answer["sentences"][0])
    assert answer["margin"]["low"] < answer["margin"]["value"] < answer["margin"]["high"]
    assert answer["sentences"][0][:30] in Path("run/report.html").read_text()
    heat, final = pplbench.load("run/screening/heat-1"), pplbench.load("run")
    assert {row["label"] for row in heat.rows} == {"stan-nuts", "stan-nuts-dense", "stan-walnuts"}
    assert all(row["reference"]["source"] == "auto" for row in final.rows)
    assert heat.spec["seed"] != final.spec["seed"] and final.spec["interleave"]

    assert (
        answer["code"].strip() in said.out and Path("run/winner.py").read_text() == answer["code"]
    )
    script = answer["code"] + "\nimport numpy\nnumpy.save('mu', draws['mu'])"
    subprocess.run([sys.executable, "-c", script], check=True)
    mu = np.load("mu.npy")
    assert abs(mu.mean() - 1.2) < 0.06 and abs(mu.var() - 0.2) < 0.04

    again = cli("run/spec.json", "--out", "run")
    assert again.status == 0 and pplbench.load("run").rows == final.rows
    assert " ".join(again.out.split()).startswith(answer["sentences"][0])
    Path("data.json").write_text(json.dumps({"N": 4, "y": [0, 0, 0, 0]}))
    assert "raced" not in cli("run/spec.json", "--out", "run", "--only", "stan-nuts").out
    Path("run/winner.py").write_text("# Mine now")
    assert "left alone" in race(*files).err and Path("run/winner.py").read_text() == "# Mine now"


@pytest.mark.slow
def test_if_nothing_converges_it_says_what_is_to_blame(race, monkeypatch):
    monkeypatch.setattr(rounds, "_size", lambda *_: ({"iterations": 1000, "trials": 12}, {}))
    Path("modes.stan").write_text(TWO_MODES)
    said = race("modes.stan")
    text = " ".join(said.out.split())
    assert said.status == 1 and text.startswith("No method can be recommended. The closest is")
    assert "It mixes worst in split." in text and "several modes" in text


@pytest.mark.parametrize(
    ("program", "data", "said"),
    [
        ("parameters { real x } model {}", {}, "line 1"),
        (MEAN % 1, {"N": 4}, "'y'"),
    ],
)
def test_bad_input_is_refused_before_any_folder_is_made(race, program, data, said):
    Path("m.stan").write_text(program)
    Path("data.json").write_text(json.dumps(data))
    result = race("m.stan")
    assert result.status == 2 and "pplbench: m.stan: " in result.err
    assert said in result.err and "ppls[" not in result.err and not Path("run").exists()
