import json
import runpy
import sys
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pplbench
from pplbench.worker import Unavailable
from tests.plugins.ppl_contract import Gaussian, Radius, example, trial

BRIEF = {"nuts": {"max_tree_depth": 3}, "meanfield": {"steps": 10}, "fullrank": {"steps": 10}}


class TestRadius(Radius):
    STILL = {"step_size": 1e-9, "max_tree_depth": 1, "adapt_step_size": False}  # noqa: RUF012

    @pytest.fixture
    def authored(self, ppl):
        import pyro

        def model():
            x = pyro.sample("x", pyro.distributions.Normal(0.0, 1.0))
            pyro.factor("far", (x - 16).log())

        return model


def test_nuts_matches_the_posterior_and_records_its_work(ppl, programs):
    data = Gaussian(1).data
    result = trial(ppl.compile("nuts", programs.Gaussian, data, 60, 240), data, 1)
    assert Gaussian(1).holds(result["values"])
    assert not Gaussian(2).holds(result["values"])
    assert result["warmup"]["w"].shape == (60, 2)
    assert result["ticks"] == list(range(1, 301))
    assert result["work"].min() >= 1
    assert result["work"].sum() == result["gradients"]
    assert result["divergences"] == 0


def test_nuts_counts_what_pyro_does(ppl, programs, monkeypatch):
    import pyro.ops.integrator
    from pyro.infer import MCMC, NUTS

    # Steps too long to be stable.
    data, args = Gaussian(1).data, {"step_size": 0.66, "adapt_step_size": False}
    inference = ppl.compile("nuts", programs.Gaussian, data, 3, 25, **args)
    ours = trial(inference, data, 7)

    calls, grad = [], pyro.ops.integrator.grad
    kernel = NUTS(potential_fn=inference.posterior.potential, **args)
    mcmc = MCMC(kernel, 25, 3, inference.posterior.start(7), disable_progbar=True)
    monkeypatch.setattr(pyro.ops.integrator, "grad", lambda *args: calls.append(1) or grad(*args))
    mcmc.run()
    divergent = mcmc.diagnostics()["divergences"]["chain 0"]
    np.testing.assert_allclose(ours["values"]["w"], mcmc.get_samples()["w"], rtol=1e-6)
    assert ours["gradients"] == len(calls)
    assert np.flatnonzero(ours["stats"]["diverging"]).tolist() == divergent
    assert 0 < ours["divergences"] == len(divergent) < 25


def test_the_bare_script_draws_the_same(ppl, tmp_path, monkeypatch, capsys):
    *_, data = example("logistic_regression", n=40, k=2)
    inference = ppl.compile("nuts", ppl.program("logistic_regression"), data, 12, 3)
    ours = [trial(inference, data, seed)["values"]["alpha"][-1] for seed in (5, 6)]
    np.savez(tmp_path / "data.npz", **data)
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "data.npz"), "12", "3", "5", "6"])
    runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/bare/pyro.py"))["main"]()
    assert json.loads(capsys.readouterr().out)["last_alpha"] == ours


@pytest.mark.parametrize("method", BRIEF)
def test_a_trial_depends_on_its_seed_and_its_data_alone(ppl, programs, method):
    first, second = Gaussian(1).data, Gaussian(2).data
    inference = ppl.compile(method, programs.Gaussian, first, 5, 5, **BRIEF[method])
    one, other, again = (trial(inference, first, seed)["values"]["w"] for seed in (1, 2, 1))
    np.testing.assert_array_equal(one, again)
    assert not np.allclose(one, other)

    inference.bind(second)
    fresh = ppl.compile(method, programs.Gaussian, second, 5, 5, **BRIEF[method])
    rebound, expected = (trial(each, second, 1)["values"]["w"] for each in (inference, fresh))
    np.testing.assert_array_equal(rebound, expected)
    assert not np.allclose(one, rebound)


@pytest.mark.parametrize("method", ["meanfield", "fullrank"])
def test_vi_finds_the_best_gaussian_and_its_log_ratio(ppl, programs, method):
    exact = Gaussian(1)
    inference = ppl.compile(method, programs.Gaussian, exact.data, num_draws=600, steps=900, lr=0.1)
    result = trial(inference, exact.data, 1)
    points = exact.unconstrained(result["values"])
    sd = exact.precision.diagonal() ** -0.5 if method == "meanfield" else exact.sd
    np.testing.assert_allclose((points.mean(0) - exact.mean) / exact.sd, 0, atol=0.3)
    np.testing.assert_allclose(points.std(0), sd, rtol=0.2)
    assert result["gradients"] == len(result["extras"]["elbo"]) == 900

    log_q = exact.log_density(points) - result["stats"]["log_ratio"]
    gap = log_q - stats.multivariate_normal(points.mean(0), np.cov(points.T)).logpdf(points)
    # Nine moments fitted to 600 draws miss log q by about sqrt(9 / 600).
    assert gap.std() < 0.25
    assert gap.mean() == pytest.approx(0, abs=0.04)


@pytest.mark.filterwarnings("ignore:Encountered")
def test_vi_that_blows_up_says_so(ppl, programs):
    data = Gaussian(1).data
    with pytest.raises(FloatingPointError, match="Lower `lr`"):
        trial(ppl.compile("meanfield", programs.Gaussian, data, steps=10, lr=1e6), data, 1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["meanfield", "fullrank"])
def test_default_vi_converges_on_german_credit(ppl, shared, method):
    table = shared / "data/tables/german_credit.csv"
    model = pplbench.get_model("logistic_regression", alpha_scale=1, beta_scale=1, train_frac=1)
    problem = model.load({"path": str(table), "target": "bad_credit", "standardize": True}, 0)
    data = model.inputs(problem.train)
    result = trial(ppl.compile(method, ppl.program("logistic_regression"), data), data, 1)
    draws = np.column_stack([result["values"]["beta"], result["values"]["alpha"]])
    names = [*(f"beta[{name}]" for name in problem.train["feature"].values), "alpha"]
    reference = pd.read_csv(table.with_suffix(".posterior.csv"), index_col=0).loc[names]
    mean, sd = reference["mean"].to_numpy(), reference["sd"].to_numpy()
    assert abs((draws.mean(0) - mean) / sd).max() < 0.15
    if method == "meanfield":  # Its optimum has the conditional sds, here from the curvature.
        x = np.insert(data["X"], 24, 1, axis=1)
        sd = (1 + stats.logistic.pdf(x @ mean) @ x**2) ** -0.5
    np.testing.assert_allclose(draws.std(0), sd, rtol=0.12)


@pytest.mark.parametrize("method", BRIEF)
def test_discrete_sites_are_summed_out_and_deterministic_ones_kept(ppl, programs, method):
    data = {"y": 1.8}
    inference = ppl.compile(method, programs.Gaussian, Gaussian(1).data, 2, 3, **BRIEF[method])
    settings = replace(inference.settings, shapes={"m": (), "twice": ()})
    inference = type(inference)(programs.Mixed, settings)
    inference.compile(data)
    values = trial(inference, data, 1)["values"]
    np.testing.assert_allclose(values["twice"], 2 * values["m"])
    expected = stats.norm.pdf(0.4) * (stats.norm.pdf(1.8, [0.4, 2.4]) @ [0.7, 0.3])
    assert ppl.density(programs.Mixed, data)({"m": 0.4}) == pytest.approx(np.log(expected))


def test_trials_start_where_the_program_says(ppl, programs):
    data = Gaussian(1).data
    frozen = {"step_size": 1e-6, "adapt_step_size": False, "max_tree_depth": 1}
    result = trial(ppl.compile("nuts", programs.Started, data, 0, 1, **frozen), data, 1)
    assert 1e3 < result["values"]["scale"][0] < 2e3

    class Misspelt(programs.Gaussian):
        def initial(data, rng):
            return {"skale": 1.0}

    with pytest.raises(ValueError, match=r"\['skale'\].*\['scale', 'w'\]"):
        ppl.compile("nuts", Misspelt, data)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_threads_dtype_and_device_are_honoured(ppl, programs, device):
    import torch

    configure, data = resolve_name(ppl.record.configure), Gaussian(1).data
    try:
        configure(ppl.settings(threads=2, dtype="float32", device=device))
        assert torch.get_num_threads() == 2
        for method, args in BRIEF.items():
            inference = ppl.compile(method, programs.Gaussian, data, 2, 2, **args)
            assert inference.posterior.data["X"].device.type == device
            assert trial(inference, data, 1)["values"]["w"].dtype == np.float32
        with pytest.raises(Unavailable, match="no device cuda:99"):
            configure(ppl.settings(device="cuda:99"))
    finally:
        torch.set_default_device(None)
        configure(ppl.settings())


@pytest.fixture(scope="module")
def target(ppl, programs):
    return resolve_name(ppl.record.target)(programs.Gaussian, Gaussian(1).data, ppl.settings())


def test_the_targets_density_and_gradient_follow_the_bound_data(target):
    import torch

    points = np.random.default_rng(0).normal(size=(5, 3))
    for exact in (Gaussian(2), Gaussian(1)):
        target.bind(exact.data)
        np.testing.assert_allclose(exact.unconstrained(target.constrain(points)), points)
        for x in points:
            value, gradient = target.log_density_and_gradient(x)
            assert value == pytest.approx(exact.log_density(x))
            assert target.log_density(list(x)) == pytest.approx(value)
            assert target.native(torch.tensor(x)).item() == pytest.approx(value)
            np.testing.assert_allclose(gradient, exact.precision @ (exact.mean - x))


def test_unconstrain_sets_only_what_it_is_given(target):
    point = np.array([1.0, 2.0, 3.0])
    np.testing.assert_allclose(target.unconstrain({"scale": np.e}, point), [1, 2, 1])
    assert point[2] == 3


@pytest.mark.parametrize("compile_args", [{"jti": False}, {"jit": "false"}])
def test_compile_args_that_would_be_misread_are_refused(ppl, compile_args):
    with pytest.raises(ValueError, match='only "jit"'):
        resolve_name(ppl.record.configure)(ppl.settings(compile_args=compile_args))
