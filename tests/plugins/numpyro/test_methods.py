import numpy as np
import pytest

from pplbench.worker import Unavailable
from tests.plugins import ppl_contract as contract
from tests.plugins.ppl_contract import Gaussian, trial


class TestChains(contract.EveryChain):
    @pytest.fixture(scope="class", params=["nuts", "blackjax_nuts", "mclmc"])
    @classmethod
    def method(cls, request):
        return request.param


class TestApproximations(contract.EveryApproximation):
    @pytest.fixture(scope="class", params=["meanfield", "fullrank", "pathfinder"])
    @classmethod
    def method(cls, request):
        return request.param


class TestPrograms(contract.Programs):
    pass


class TestRadius(contract.Radius):
    STILL = {"step_size": 1e-9, "max_tree_depth": 1}  # noqa: RUF012

    @pytest.fixture
    def authored(self, ppl):
        import jax.numpy as jnp
        import numpyro

        def model():
            x = numpyro.sample("x", numpyro.distributions.Normal())
            numpyro.factor("far", jnp.log(x - 16))

        return model


class TestTargets(contract.Targets):
    def test_native_is_differentiable_by_jax(self, target):
        import jax

        x = np.array([0.1, 0.2, 0.3])
        np.testing.assert_allclose(
            jax.grad(target.native)(x), target.log_density_and_gradient(x)[1]
        )


def test_nuts_is_numpyros_own_draw_for_draw(ppl, programs):
    import jax
    from numpyro.infer import MCMC, NUTS

    # So short a run that differences in rounding have not yet grown.
    data, args = Gaussian(1).data, {"step_size": 0.6, "adapt_step_size": False}
    ours = trial(ppl.compile("nuts", programs.Gaussian, data, 0, 17, thinning=2, **args), data, 7)
    kernel = NUTS(programs.Gaussian.model, **args)
    mcmc = MCMC(kernel, num_warmup=0, num_samples=34, progress_bar=False)
    mcmc.run(jax.random.key(7), data, extra_fields=["num_steps"])
    theirs = mcmc.get_extra_fields()
    np.testing.assert_allclose(ours["values"]["w"], mcmc.get_samples()["w"][1::2], rtol=1e-6)
    assert ours["gradients"] == 1 + theirs["num_steps"].sum()
    assert ours["divergences"] == theirs["diverging"].sum()


def test_every_divergence_after_warm_up_is_counted(ppl, programs):
    data, args = Gaussian(1).data, {"step_size": 1000, "adapt_step_size": False, "thinning": 2}
    result = trial(ppl.compile("nuts", programs.Gaussian, data, 3, 5, **args), data, 7)
    assert result["divergences"] == 2 * 5
    assert result["stats"]["diverging"].all()


@pytest.fixture(scope="module")
def uneven(ppl):
    """A regression whose features differ a hundredfold in scale, and its exact means and sds."""
    import numpyro
    import numpyro.distributions as dist

    class Program:
        def model(data):
            w = numpyro.sample("w", dist.Normal(0.0, 10.0).expand([10]).to_event())
            numpyro.sample("y", dist.Normal(data["X"] @ w), obs=data["y"])

    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 10)) * np.geomspace(0.03, 3, 10)
    y = x @ rng.normal(size=10) + rng.normal(size=2000)
    covariance = np.linalg.inv(x.T @ x + np.eye(10) / 100)
    return Program, {"X": x, "y": y}, covariance @ x.T @ y, covariance.diagonal() ** 0.5


@pytest.mark.parametrize(
    ("args", "low", "high"), [({}, 0, 0.15), ({"ftol": 1e-5, "maxiter": 30}, 1, np.inf)]
)
def test_pathfinder_finds_the_means_that_blackjaxs_rules_miss(ppl, uneven, args, low, high):
    program, data, mean, sd = uneven
    inference = ppl.compile("pathfinder", program, data, num_draws=2000, **args)
    means = np.array([trial(inference, data, seed)["values"]["w"].mean(0) for seed in range(5)])
    assert low < np.median(abs((means - mean) / sd).max(1)) < high


@pytest.mark.parametrize("stop", [{"ftol": 1e-5, "gtol": 1e-8}, {"ftol": 2e-12, "gtol": 3.0}])
def test_pathfinder_is_blackjaxs_but_evaluates_no_padding(ppl, stop):
    import jax
    from blackjax.vi.pathfinder import approximate

    from pplbench_numpyro.pathfinder import best_on_path

    calls = []

    def log_density(x):
        jax.debug.callback(lambda x: calls.append(x), x)
        return -(np.arange(1, 9) * x**2 + x**4).sum()

    key, start, args = jax.random.key(1), np.linspace(-2, 3, 8), stop | {"maxiter": 30}
    ours = best_on_path(key, log_density, start, args | {"maxcor": 3, "elbo_draws": 1})
    jax.block_until_ready(ours)
    our_calls = len(calls)
    theirs, info = approximate(key, log_density, start, 1, maxcor=3, **args)
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, other, rtol=1e-7, atol=1e-12)
    iterates = np.isfinite(info.path.elbo).sum()
    assert len(calls) - 2 * our_calls == 31 - iterates > 5


@pytest.mark.parametrize(("args", "b2"), [({}, 0.99), ({"b2": 0.999}, 0.999)])
def test_advi_gives_adam_its_b2(ppl, programs, monkeypatch, args, b2):
    from numpyro import optim

    def adam(rate, b2):
        raise StopIteration(b2)  # Nothing need be compiled.

    monkeypatch.setattr(optim.optimizers, "adam", adam)
    with pytest.raises(StopIteration, match=rf"^{b2}\b"):
        ppl.compile("meanfield", programs.Gaussian, Gaussian(1).data, **args)


def test_mclmc_refuses_too_short_a_warm_up(ppl, programs):
    with pytest.raises(Unavailable, match="Raise num_warmup"):
        ppl.compile("mclmc", programs.Gaussian, Gaussian(1).data, num_warmup=2)
