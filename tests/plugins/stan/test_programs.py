import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import pplbench
from tests.plugins.stan import direct, exact

NOISY_OR = {"n": 8, "num_topics": 6, "num_words": 40, "avg_leak_weight": 0.4}


@pytest.mark.parametrize("model", exact.CASES)
def test_program_is_the_model_and_finds_its_posterior(run_spec, model):
    run = run_spec(exact.spec(model, 2000, infer_args={"adapt_delta": 0.9}) | {"trials": 2})
    assert run.rows[0]["same_model"]["status"] == "same"
    posterior = run.posterior("stan-nuts")
    assert exact.largest_z(posterior, model) < 4.5
    assert exact.largest_z(posterior, model, **exact.WRONG[model]) > 6


def test_cmdstan_keeps_the_axes_of_an_array_and_takes_the_programs_starts(run_spec):
    model = "crowd_sourced_annotation"
    spec = exact.spec(model, 1000, backend="cmdstan") | {"trials": 2}
    spec["ppls"].append({"name": "stan", "inference": {"class": "pathfinder"}})
    run = run_spec(spec)
    assert [row["same_model"]["status"] for row in run.rows] == ["same", "same"]
    assert exact.largest_z(run.posterior("stan-nuts"), model) < 4.5


@pytest.mark.parametrize("model", ["n_schools", "crowd_sourced_annotation"])
def test_stanli_runs_programs_that_have_functions_of_their_own(run_spec, model):
    spec = exact.spec(model, 2000, backend="stanli", infer_args={"adapt_delta": 0.9})
    run = run_spec(spec | {"trials": 2})
    assert run.rows[0]["same_model"]["status"] == "same"
    assert exact.largest_z(run.posterior("stan-nuts"), model) < 4.5
    assert exact.largest_z(run.posterior("stan-nuts"), model, **exact.WRONG[model]) > 6


def test_noisy_or_declares_its_relaxation_and_stays_near_the_model(run_spec):
    run = run_spec(
        {
            "model": {"class": "noisy_or_topic", "args": NOISY_OR},
            "trials": 2,
            "ppls": [{"name": "stan", "inference": {"class": "nuts"}}],
        }
    )
    assert "different_model" in run.rows[0]["flags"]
    truth = pplbench.get_model("noisy_or_topic", **NOISY_OR).reference(run.problem()).mean
    found = run.posterior("stan-nuts").mean(["chain", "draw"])
    assert np.ptp(truth["active"][1:].to_numpy()) > 0.5
    np.testing.assert_allclose(found["active"], truth["active"], atol=0.12)


@pytest.mark.parametrize("any_word_on", [True, False])
def test_noisy_or_is_the_relaxation_that_it_declares(tmp_path, any_word_on):
    model = pplbench.get_model("noisy_or_topic", **NOISY_OR)
    train = model.generate(1).train
    train["S"] *= any_word_on
    scores = np.random.default_rng(0).normal(0, 0.3, (6, 6))
    found = direct.apart(
        direct.densities,
        direct.settings(tmp_path, backend="pystan"),
        "pplbench_noisy_or.programs.stan",
        model.inputs(train),
        [{"score": score} for score in scores],
    )

    def expected(score, temperature):
        on = 1 - np.exp(-train.attrs["edge_weight"] @ np.append(1, expit(score / temperature)))
        prior = stats.logistic(np.log(on[1:7] / (1 - on[1:7]))).logpdf(score)
        return prior.sum() + stats.bernoulli(on[7:]).logpmf(train["S"]).sum()

    assert np.ptp([a - expected(s, 0.1) for a, s in zip(found, scores, strict=True)]) < 1e-9
    assert np.ptp([a - expected(s, 0.2) for a, s in zip(found, scores, strict=True)]) > 0.01


PLANTED = """
from pathlib import Path
import pplbench_n_schools.programs.stan as right
from pplbench import Program, hookimpl

PPLBENCH_API = 1
source, variables, parameters = right.source, right.variables, right.parameters

def inputs(data):
    return {**right.inputs(data), "type_idx": %s}

@hookimpl
def pplbench_programs():
    return [Program("n_schools", "stan", __name__)]
"""


def _planted(folder, type_idx):
    (folder / "planted.py").write_text(PLANTED % type_idx)
    spec = exact.spec("n_schools", 510)
    spec |= {"plugins": [str(folder / "planted.py")], "trials": 1}
    return pplbench.run(spec | {"figures": {"generate_pll": False}}, out=folder / "run").rows[0]


def test_an_unshifted_index_is_refused_by_name(tmp_path):
    row = _planted(tmp_path, 'data["type_idx"]')
    assert row["status"] == "failed"
    assert "type_idx" in row["message"]


def test_a_wrongly_shifted_index_is_a_different_model(tmp_path):
    row = _planted(tmp_path, '(data["type_idx"] + 1) % 4 + 1')
    assert row["same_model"]["status"] == "different"
