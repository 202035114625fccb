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


def test_mclmc_refuses_too_short_a_warm_up(ppl, programs):
    with pytest.raises(Unavailable, match="Raise num_warmup"):
        ppl.compile("mclmc", programs.Gaussian, Gaussian(1).data, num_warmup=2)
