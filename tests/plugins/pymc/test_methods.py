import numpy as np
import pytest

from pplbench.worker import Unavailable
from tests.plugins import ppl_contract as contract
from tests.plugins.ppl_contract import Gaussian, example, has_mean, trial


class TestChains(contract.EveryChain):
    @pytest.fixture(
        scope="class", params=["nuts", "nutpie", "hmc", "metropolis", "slice", "de_metropolis_z"]
    )
    @classmethod
    def method(cls, request):
        return request.param


class TestApproximations(contract.EveryApproximation):
    @pytest.fixture(scope="class", params=["meanfield", "fullrank"])
    @classmethod
    def method(cls, request):
        return request.param


class TestPrograms(contract.Programs):
    pass


class TestRadius(contract.Radius):
    STILL = {"step_scale": 1e-9, "max_treedepth": 1, "adapt_step_size": False}  # noqa: RUF012

    @pytest.fixture
    def authored(self, ppl):
        import pymc as pm

        with pm.Model() as model:
            pm.Potential("far", pm.math.log(pm.Normal("x") - 16))
        return model


class TestTargets(contract.Targets):
    def test_native_is_differentiable_by_pytensor(self, target):
        import pytensor

        symbol, x = pytensor.tensor.vector(), np.array([0.1, 0.2, 0.3])
        gradient = pytensor.grad(target.native(symbol), symbol)
        native = gradient.eval({symbol: x}, mode="FAST_COMPILE")
        np.testing.assert_allclose(native, target.log_density_and_gradient(x)[1])


@pytest.mark.filterwarnings("ignore:QuadPotentialFullAdapt is an experimental")
@pytest.mark.parametrize(
    "init", [None, "jitter+adapt_full", "adapt_diag", "jitter+adapt_diag_grad"]
)
def test_nuts_is_pm_sample_draw_for_draw(ppl, programs, init):
    import pymc as pm

    data, args = Gaussian(1).data, {"target_accept": 0.1} | ({"init": init} if init else {})
    inference = ppl.compile("nuts", programs.Gaussian, data, 260, 150, **args)
    ours = trial(inference, data, 7)
    theirs = pm.sample(
        150,
        tune=260,
        chains=1,
        random_seed=7,
        nuts_sampler="pymc",
        model=programs.Gaussian.model(data),
        progressbar=False,
        compute_convergence_checks=False,
        **args,
    )
    np.testing.assert_array_equal(ours["values"]["w"], theirs.posterior["w"][0])
    assert ours["divergences"] == theirs.sample_stats["diverging"].sum() > 0


def test_two_mass_matrices_are_refused(ppl, programs):
    with pytest.raises(ValueError, match="Give only one"):
        ppl.compile("nuts", programs.Gaussian, Gaussian(1).data, init="adapt_full", scaling=[1] * 3)


def test_gradients_are_the_calls_really_made(ppl, programs, monkeypatch):
    from pymc.step_methods.hmc.integration import CpuLeapfrogIntegrator

    data, calls = Gaussian(1).data, []
    inference = ppl.compile("nuts", programs.Gaussian, data, 20, 20)
    create = CpuLeapfrogIntegrator.__init__

    def counting(self, *args):
        create(self, *args)
        function = self._logp_dlogp_func
        self._logp_dlogp_func = lambda *q: calls.append(q) or function(*q)

    monkeypatch.setattr(CpuLeapfrogIntegrator, "__init__", counting)
    assert trial(inference, data, 1)["gradients"] == len(calls)


@pytest.mark.parametrize("method", ["metropolis", "binary_metropolis", "categorical_gibbs"])
def test_other_discrete_steps_agree_with_enumeration(ppl, method):
    model, problem, data = example("noisy_or_topic", num_topics=4)
    inference = ppl.compile(method, ppl.program("noisy_or_topic", method), data, 100, 2000)
    first, second, again = (trial(inference, data, s)["values"]["topics"] for s in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert has_mean([first, second], model.reference(problem).mean["active"][1:].to_numpy(), 0.005)


def test_data_outside_containers_are_not_left_behind(ppl, programs):
    from pplbench_pymc.program import rebind

    def embedding(y):
        return programs.Mixed.model({"y": np.array([y])})

    assert rebind(embedding(1.0), embedding(1.0))
    assert not rebind(embedding(1.0), embedding(2.0))


def test_integers_that_float32_would_wrap_are_refused(ppl):
    import pymc as pm
    import pytensor

    from pplbench_pymc.program import build_model

    class Counts:
        def model(data):
            with pm.Model() as model:
                pm.Poisson(
                    "seen", pm.HalfNormal("rate"), observed=pm.Data("counts", data["counts"])
                )
            return model

    with pytensor.config.change_flags(floatX="float32"):
        assert build_model(Counts, {"counts": np.array([32_767])})["counts"].get_value() == 32_767
        with pytest.raises(Unavailable, match="'counts'"):
            build_model(Counts, {"counts": np.array([32_768])})


def test_a_program_must_return_its_model(ppl):
    class Forgetful:
        def model(data):
            pass

    with pytest.raises(TypeError, match=r"Return the pm\.Model"):
        ppl.compile("nuts", Forgetful, {})
