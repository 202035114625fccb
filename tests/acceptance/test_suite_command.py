"""`pplbench suite`, with real targets and NumPyro."""

import json
from pathlib import Path

import pytest

import pplbench

_SAMPLERS = """
import numpy as np

def exact(target, num_warmup, num_draws, seed, weight=0.3):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(num_draws, target.dim))
    x[:, 0] += np.where(rng.random(num_draws) < weight, -4, 4)
    return x

def first_mode(target, num_warmup, num_draws, seed):
    return exact(target, num_warmup, num_draws, seed, weight=target.initial_point[0] < 0)

def one_hump(target, num_warmup, num_draws, seed):
    x = np.random.default_rng(seed).normal(size=(num_draws, target.dim))
    x[:, 0] = 1.6 + x[:, 0] * np.sqrt(17 - 1.6**2)
    return x
"""


@pytest.mark.ppl
def test_on_the_mixture_only_exact_draws_are_ranked(cli):
    Path("mine.py").write_text(_SAMPLERS)
    spec = {"suite": {"name": "quick", "only": ["mixture"]}, "budget": 1e-3, "iterations": 6000}
    names = ["exact", "first_mode", "one_hump"]
    spec["ppls"] = [{"name": "numpyro", "inference": {"class": f"mine.py:{k}"}} for k in names]
    done = cli(spec, "--out", "run")
    exact, stays, hump = pplbench.load("run").rows
    assert exact["rank"] == 1 and exact["shape"]["shown"][0]["share"] == pytest.approx(
        0.3, abs=0.02
    )
    assert stays["rank"] is None and "not_converged" in stays["flags"]
    assert hump["error"] < 0.01 and hump["standing"]["reason"] == "wrong_shape"
    assert "x[0] < 0 0.300" in " ".join(done.out.split())


@pytest.mark.ppl
def test_the_command_writes_its_spec_keeps_an_edited_one_and_resumes(cli):
    Path("mine.py").write_text(
        "import numpy as np\ndef sample(target, num_warmup, num_draws, seed, num_chains=16):\n"
        "    return np.random.default_rng(seed).normal(size=(num_chains, num_draws, target.dim))\n"
    )
    command = "suite", "mine.py:sample", "--only", "gaussian", "--out", "run"
    assert cli(*command).status == 0
    board = json.loads(Path("run/summary.json").read_text())["leaderboard"]
    assert [(line["label"], line["solved"]) for line in board] == [
        ("numpyro-sample", 1),
        ("numpyro-nuts", 1),
    ]
    assert board[0]["relative_seconds"]["high"] < 1 and not board[0]["relative_gradients"]["value"]
    assert cli("run/spec.json", "--out", "run").err.count("kept from before") == 2
    Path("run/spec.json").write_text("my edits")
    assert cli(*command).err.count("kept from before") == 2
    assert [file.read_text() for file in Path("run").glob("spec-*.json")] == ["my edits"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["lost.py:sample"], "SAMPLER: "),
        (["mclmcc"], "Did you mean 'mclmc'"),
        (["mclmc", "--only", "funel"], "--only: hard has no target 'funel'. Did you mean 'funnel'"),
        (["mclmc", "--suite", "posteriordb"], "Give it with --posteriordb"),
        (["mclmc", "--posteriordb", "."], "--posteriordb: "),
        (["mclmc", "--ppl", "stann"], "--ppl: there is no PPL 'stann'"),
        (["mclmc", "--backend", "stanli"], "--backend: "),
        (["mclmc", "--chains", "8"], "--chains: none of these"),
    ],
)
def test_bad_input_is_named_as_it_was_typed(cli, arguments, words):
    done = cli("suite", *arguments)
    assert done.status == 2 and words in done.err and "ppls[" not in done.err
    assert not Path("outputs").exists()


@pytest.mark.slow
@pytest.mark.ppl
def test_default_nuts_is_refused_on_the_funnel(cli):
    done = cli("suite", "nuts", "--suite", "hard", "--only", "funnel", "--out", "run")
    [row] = pplbench.load("run").rows
    [neck] = row["shape"]["shown"]
    assert row["rank"] is None and neck["share"] < 0.035
    assert "omega < -5 0.0478" in " ".join(done.out.split())
