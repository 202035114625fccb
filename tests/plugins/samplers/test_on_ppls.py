"""Each PPL's routes give its own gradient, and the samplers run on them by name."""

import ctypes
from pkgutil import resolve_name

import numpy as np
import pytest

import pplbench
from pplbench.worker import Target
from pplbench.worker.target import Routes
from tests.plugins.ppl_contract import Gaussian, Harness, trial
from tests.plugins.samplers.stand_in import ENSEMBLES, SINGLE, compiled, settings_of
from tests.plugins.stan.direct import tool_path


class InNumPyro:
    def model(data):
        import numpyro
        import numpyro.distributions as dist

        w = numpyro.sample("w", dist.Normal(0.0, data["prior_sd"]).expand([2]).to_event())
        numpyro.sample("scale", dist.LogNormal(0.5, 0.3))
        numpyro.sample("y", dist.Normal(data["X"] @ w), obs=data["y"])


class InPyMC:
    def model(data):
        import pymc as pm

        with pm.Model() as model:
            # Containers of every rank, and of two types.
            x, y, sd = (pm.Data(name, data[name]) for name in ("X", "y", "prior_sd"))
            rows = pm.Data("rows", np.arange(len(data["y"]))[::-1])
            w = pm.Normal("w", 0, sd, shape=2)
            pm.LogNormal("scale", 0.5, 0.3)
            pm.Normal("observed", (x @ w)[rows][::-1], observed=y)
        return model


class InPyro:
    jit = True

    def model(data):
        import pyro
        import pyro.distributions as dist

        w = pyro.sample("w", dist.Normal(0.0, data["prior_sd"]).expand([2]).to_event())
        pyro.sample("scale", dist.LogNormal(0.5, 0.3))
        pyro.sample("y", dist.Normal(data["X"] @ w, 1.0).to_event(), obs=data["y"])


class InStan:
    source = """
    data { matrix[12, 2] X; vector[12] y; real prior_sd; }
    parameters { vector[2] w; real<lower=0> scale; }
    model {
      target += normal_lpdf(w | 0, prior_sd) + lognormal_lpdf(scale | 0.5, 0.3);
      target += normal_lpdf(y | X * w, 1);
    }
    """


PROGRAMS = {"numpyro": InNumPyro, "pymc": InPyMC, "pyro": InPyro}
STANS = ["stanli", "pystan", "cmdstan"]
PROGRAMS |= dict.fromkeys(STANS, InStan)
SLOW_TO_COMPILE = ["pymc", "pystan", "cmdstan"]


@pytest.fixture(scope="module")
def target_class():
    import pyro
    import torch

    def of(name):
        if name not in STANS:
            return resolve_name(Harness(name).record.target)
        stan = Harness("stan")
        tools = {"cmdstan": tool_path("stan")} if name == "cmdstan" else {}
        settings = stan.settings(backend=name, tools=tools)
        return lambda program, data, _: resolve_name(stan.record.target)(program, data, settings)

    dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
    with pyro.validation_enabled(False):
        yield of
    torch.set_default_dtype(dtype)
    torch.set_num_threads(threads)


def through_c(gradient, x):
    function = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * 5)(gradient.function)
    both = np.empty(1 + len(x))
    addresses = (array.ctypes.data for array in (x, both[1:], both))
    assert function(len(x), *addresses, gradient.context) == 0
    return both


@pytest.mark.parametrize(
    "ppl",
    [pytest.param(ppl, marks=[pytest.mark.slow] * (ppl in SLOW_TO_COMPILE)) for ppl in PROGRAMS],
)
def test_every_route_gives_the_gradient_of_the_bound_data(target_class, ppl):
    import jax

    jax.config.update("jax_enable_x64", True)
    settings = settings_of()
    posterior = target_class(ppl)(PROGRAMS[ppl], Gaussian(1).data, settings)
    routes, x = Routes(posterior, settings), np.array([0.3, -0.2, 0.6])
    target = Target(posterior, x, routes)
    for exact in (Gaussian(1), Gaussian(2)):
        posterior.bind(exact.data)
        routes.follow()
        expected = np.append(*target.log_density_and_gradient(x))
        point = exact.unconstrained(posterior.constrain(x[None]))
        assert expected[0] == pytest.approx(exact.log_density(point))
        np.testing.assert_allclose(through_c(target.c_gradient, x), expected)
        in_jax = jax.jit(jax.value_and_grad(target.jax_log_density))(x)
        np.testing.assert_allclose(np.append(*in_jax), expected)
        assert routes.take_counts() == (0, 2)
    assert (posterior.c_gradient() is not None) == (ppl not in ("numpyro", "pyro"))
    assert (posterior.jax_log_density() is not None) == (ppl == "numpyro")


def test_pyro_rejects_a_matrix_that_cannot_be_factorised(target_class):
    import pyro
    import torch

    class Program:
        def model(data):
            x = pyro.sample("x", pyro.distributions.Normal(0.0, 1.0))
            if x < -5:
                raise RuntimeError("a fault of the program")
            pyro.factor("root", torch.linalg.cholesky((5 - x).reshape(1, 1)).sum())

    posterior = target_class("pyro")(Program, {}, Harness("pyro").settings())
    assert posterior.log_density([6.0]) == posterior.log_density_and_gradient([6.0])[0] == -np.inf
    with pytest.raises(RuntimeError, match="a fault of the program"):
        posterior.log_density_and_gradient([-6.0])


@pytest.mark.slow
@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("ppl", PROGRAMS)
def test_draws_match_the_closed_form(target_class, ppl, name):
    first, second = Gaussian(1), Gaussian(2)
    args = {"thinning": 2} if name in ("emcee", "mclmc") else {}
    sampler = compiled(name, target_class(ppl), first.data, PROGRAMS[ppl], **args)
    assert first.holds(trial(sampler, first.data, 1)["values"])
    sampler.bind(second.data)
    values = trial(sampler, second.data, 1)["values"]
    assert second.holds(values)
    assert not first.holds(values)


@pytest.mark.slow
@pytest.mark.parametrize("name", ENSEMBLES)
@pytest.mark.parametrize("ppl", PROGRAMS)
def test_many_chains_match_the_closed_form(target_class, ppl, name):
    exact, args = Gaussian(1), {"thinning": 3} if name == "meads" else {}
    sampler = compiled(name, target_class(ppl), exact.data, PROGRAMS[ppl], (150, 100), 16, **args)
    values = trial(sampler, exact.data, 1)["values"]
    joined = {key: x.reshape(1600, *x.shape[2:]) for key, x in values.items()}
    assert exact.holds(joined)
    assert not Gaussian(2).holds(joined)


def _spec(*entries):
    args = {"n": 200, "k": 2, "alpha_scale": 1, "beta_scale": 1, "rho": 0.3}
    return {
        "model": {"class": "logistic_regression", "args": args},
        "iterations": 2000,
        "trials": 2,
        "seed": 1,
        "ppls": [{"name": "stan", "inference": entry} for entry in entries],
    }


@pytest.mark.slow
@pytest.mark.parametrize("backend", STANS)
def test_all_run_by_name_on_a_stan_program(run_spec, backend):
    entries = ({"class": name, "backend": backend} for name in SINGLE)
    for row in run_spec(_spec(*entries) | {"reference": "auto"}).rows:
        assert "biased" not in row["flags"], row["label"]
        assert row["rhat_max"] < 1.03, row["label"]
        assert (row["gradients"] is None) == (row["label"] == "stan-emcee")


@pytest.mark.parametrize(
    "device",
    [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)],
)
@pytest.mark.parametrize("name", [*ENSEMBLES, "adjusted_mclmc"])
def test_a_run_on_a_device_has_the_exact_answer_and_a_cost(run_spec, device, name):
    spec = {
        "model": {"class": "ill_conditioned_gaussian", "args": {"dim": 10}},
        "iterations": 500 if name in ENSEMBLES else 3000,
        "num_warmup": 300,
        "trials": 4,
        "seed": 1,
        "device": device,
        "ppls": [{"name": "numpyro", "inference": {"class": name}}],
    }
    (row,) = run_spec(spec).rows
    assert (row["status"], row["flags"]) == ("ok", [])
    assert 0 < row["gradients_to_accuracy_after_warmup"] < row["gradients_to_accuracy"]


def test_a_wrong_setting_is_refused_before_any_work(tmp_path):
    entry = {"class": "nutpie", "infer_args": {"adaptation": "lowrank"}}
    with pytest.raises(pplbench.InputError, match=r"infer_args.adaptation.*low_rank"):
        pplbench.run(_spec(entry), tmp_path)
