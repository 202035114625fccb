"""Each worker spends seconds on importing Bean Machine, so the quick tests start few."""

import numpy as np
import pytest

from tests.plugins.ppl_contract import example, has_mean
from tests.plugins.stan import exact

PLUGIN = """
from pplbench import Program, hookimpl

PPLBENCH_API = 1

@hookimpl
def pplbench_programs():
    return [Program("logistic_regression", "beanmachine", "program.py")]
"""

# Written as a class, as in Bean Machine's tutorials, and with a precision for the sd of beta.
PROGRAM = """
import beanmachine.ppl as bm
import torch
import torch.distributions as dist

class Regression:
    def __init__(self, data):
        self.data = data

    @bm.random_variable
    def alpha(self):
        return dist.Normal(0.0, self.data["alpha_scale"])

    @bm.random_variable
    def beta(self, j):
        return dist.Normal(self.data["beta_loc"], 1 / self.data["beta_scale"])

    @bm.random_variable
    def y(self):
        beta = torch.stack([self.beta(j) for j in range(self.data["k"])])
        return dist.Bernoulli(logits=self.alpha() + self.data["X"] @ beta)

def model(data):
    m = Regression(data)
    queries = {"alpha": m.alpha(), "beta": [m.beta(j) for j in range(data["k"])]}
    return queries, {m.y(): data["Y"].double()}
"""


def spec(model, method, num_warmup, num_draws, trials=1, args=None, **infer_args):
    inference = {"class": method, "infer_args": infer_args}
    return {
        "model": {"class": model, "args": args or exact.CASES[model], "seed": exact.SEED},
        "iterations": num_warmup + num_draws,
        "num_warmup": num_warmup,
        "trials": trials,
        "ppls": [{"name": "beanmachine", "inference": inference, "legend": {"name": "bm"}}],
    }


def test_nuts_matches_the_exact_posterior(run_spec):
    model = "logistic_regression"
    run = run_spec(spec(model, "nuts", 50, 200))
    (row,) = run.rows
    assert row["same_model"]["status"] == "same"
    assert row["versions"]["beanmachine"] == "0.2.0"
    assert row["gradients"] > 500
    assert row["divergences"] == 0
    assert run.to_arviz("bm")["warmup_posterior"].sizes["draw"] == 50
    assert exact.largest_z(run.posterior("bm"), model) < 4.5
    assert exact.largest_z(run.posterior("bm"), model, beta_scale=0.2) > 4.5


def test_gradients_and_divergences_are_counted(run_spec):
    """A step this long diverges at once: one gradient an iteration, and one at the start."""
    huge = {"initial_step_size": 30.0, "adapt_step_size": False}
    run = run_spec(spec("robust_regression", "nuts", 3, 8, **huge) | {"dtype": "float32"})
    (row,) = run.rows
    assert (row["gradients"], row["divergences"]) == (12, 8)
    assert row["same_model"]["status"] == "same"
    assert run.posterior("bm")["beta"].dtype == np.float32


def test_crowd_starts_at_the_majority_vote(run_spec):
    model = "crowd_sourced_annotation"
    still = {"trajectory_length": 3e-6, "initial_step_size": 1.1e-6, "adapt_step_size": False}
    run = run_spec(spec(model, "hmc", 0, 5, **still))
    (row,) = run.rows
    assert (row["gradients"], row["divergences"]) == (1 + 5 * 3, None)
    assert row["same_model"]["status"] == "same"
    assert np.einsum("tdlcc->tdlc", run.posterior("bm")["confusion_matrix"]).min() > 0.4


@pytest.mark.parametrize("method", ["nmc", pytest.param("compositional", marks=pytest.mark.slow)])
def test_a_trial_depends_on_its_seed_alone(run_spec, method):
    """Left alone, Bean Machine orders its variables differently in each process."""
    two = spec("n_schools", method, 1, 2, trials=2)
    run, again = run_spec(two), run_spec(two)
    assert run.rows[0]["same_model"]["status"] == "same"
    assert run.posterior("bm").equals(again.posterior("bm"))
    assert not np.allclose(*run.posterior("bm")["beta_state"].to_numpy())


@pytest.mark.parametrize(
    "method", ["gibbs", *(pytest.param(m, marks=pytest.mark.slow) for m in ("ancestral", "nmc"))]
)
def test_noisy_or_agrees_with_enumeration(run_spec, method):
    args = {"num_topics": 4, "num_words": 8, "avg_leak_weight": 0.4, "avg_topic_weight": 0.6}
    run = run_spec(spec("noisy_or_topic", method, 20, 400, args=args))
    assert run.rows[0]["same_model"]["status"] == "same"
    model, *_ = example("noisy_or_topic", **args)
    marginals = model.reference(run.problem()).mean["active"].to_numpy()
    active = run.posterior("bm")["active"].to_numpy()
    assert active[..., 0].all()
    assert has_mean(active[..., 1:], marginals[1:], slack=0.005)
    assert not has_mean(active[..., 1:], 1 - marginals[1:], slack=0.005)


def test_a_users_program_with_a_wrong_prior_is_caught(run_spec, tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "program.py").write_text(PROGRAM)
    local = {"plugins": [str(tmp_path / "plugin.py")]}
    (row,) = run_spec(spec("logistic_regression", "random_walk", 2, 4) | local).rows
    assert (row["same_model"]["status"], row["same_model"]["variable"]) == ("different", "beta")


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", ["nmc", "hmc", "single_site_nuts", "single_site_hmc", "compositional", "random_walk"]
)
def test_every_method_matches_the_exact_posterior(run_spec, method):
    model = "logistic_regression"
    run = run_spec(spec(model, method, 50, 300))
    assert exact.largest_z(run.posterior("bm"), model) < 4.5


def test_a_whole_number_is_a_step_size_too(run_spec):
    """As an integer tensor, it could not be halved and would round each acceptance rate down."""
    whole, real = (
        run_spec(spec("logistic_regression", "nuts", 4, 4, initial_step_size=size))
        for size in (8, 8.0)
    )
    assert whole.rows[0]["status"] == "ok"
    assert whole.posterior("bm").equals(real.posterior("bm"))
    assert "target_accept_prob" not in real.log("bm")


def test_a_target_that_bean_machine_forgets_is_reported(run_spec):
    run = run_spec(spec("logistic_regression", "nuts", 20, 4, target_accept_prob=0.95))
    assert "forgets target_accept_prob" in run.log("bm")
