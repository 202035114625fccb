from functools import partial
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from pplbench.stats.same_model import DensityCheck
from pplbench.worker.protocol import Densities
from tests.plugins.ppl_contract import CONTINUOUS_MODELS, example, trial
from tests.plugins.stan import exact

CLIMB = """
def sample(target, *, num_warmup, num_draws, seed):
    x = target.initial_point
    return [x := x + 1e-3 * target.log_density_and_gradient(x)[1] for _ in range(num_draws)]
"""


@pytest.mark.parametrize("name", CONTINUOUS_MODELS)
def test_density_is_the_models(ppl, name):
    model, problem, data = example(name, **exact.CASES[name])
    wrong, *_ = example(name, **exact.CASES[name] | exact.WRONG[name])
    density = ppl.density(ppl.program(name), data)
    for candidate, status in ((model, "same"), (wrong, "different")):
        log_joint = partial(candidate.log_joint, data=problem.train)
        check = DensityCheck.of(log_joint, model.variables(problem.train), seed=0)
        answer = Densities(np.array([density(point) for point in check.points]))
        assert check.judge(answer, "float64").status == status


def test_the_density_shows_a_program_that_tracing_changes(ppl):
    import pyro
    import pyro.distributions as dist

    class Branching:
        def model(data):
            x = pyro.sample("x", dist.Normal(0.0, 1.0))
            pyro.factor("tent", -x if x > 0 else x)

    class Traced(Branching):
        jit = True

    right, wrong = (ppl.density(program, {}) for program in (Branching, Traced))
    assert right({"x": 1.0}) == right({"x": -1.0})
    assert wrong({"x": 1.0}) != wrong({"x": -1.0})


def test_noisy_or_is_the_declared_relaxation(ppl):
    _, problem, data = example("noisy_or_topic", n=6)
    assert "Gumbel" in ppl.catalogue.program("noisy_or_topic", "pyro", "nuts").different_model
    program = ppl.program("noisy_or_topic")
    target = resolve_name(ppl.record.target)(program, data, ppl.settings())
    gaps = []
    for score in np.random.default_rng(0).normal(0, 0.3, (5, 8)):
        on = -np.expm1(-problem.train.attrs["edge_weight"] @ np.append(1, expit(score / 0.1)))
        prior = stats.logistic.logpdf(score, logit(on[1:9])).sum()
        likelihood = stats.binom.logpmf(data["word_count"], 3, on[9:]).sum()
        gaps.append(target.log_density(score) - prior - likelihood)
        (active,) = program.variables({"score": score[None]}, data)["active"]
        assert active.tolist() == [1, *(score > 0)]
    assert np.ptp(gaps) < 1e-8  # The program leaves out a constant.


def test_a_users_sampler_runs_in_a_worker_in_float32(run_spec, tmp_path):
    (tmp_path / "climb.py").write_text(CLIMB)
    entry = {"name": "pyro", "inference": {"class": f"{tmp_path}/climb.py:sample"}}
    model = {"class": "n_schools", "args": exact.CASES["n_schools"]}
    run = run_spec({"model": model, "iterations": 20, "dtype": "float32", "ppls": [entry]})
    (row,) = run.rows
    assert (row["gradients"], row["same_model"]["status"]) == (40, "same")
    assert run.posterior("pyro-sample")["beta_district"].shape == (4, 10, 3, 2)
    assert "Warning" not in run.log("pyro-sample")


@pytest.mark.slow
def test_relaxed_noisy_or_is_near_enumeration(ppl):
    model, problem, data = example("noisy_or_topic")
    program = ppl.program("noisy_or_topic")
    result = trial(ppl.compile("nuts", program, data, 100, 300), data, 1)
    marginals = model.reference(problem).mean["active"].to_numpy()
    np.testing.assert_allclose(result["values"]["active"].mean(0), marginals, atol=0.15)
