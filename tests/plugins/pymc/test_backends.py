from pkgutil import resolve_name

import numpy as np
import pytest

from pplbench.worker import Unavailable
from tests.plugins.ppl_contract import Gaussian, trial

LINKERS = {"C": "VMLinker", "numba": "NumbaLinker", "JAX": "JAXLinker"}


def linker(function):
    return type(function.maker.linker).__name__


@pytest.fixture
def compiled(compilations):
    """Those of PyTensor, Numba and JAX."""
    import jax

    def listen(event, seconds, **details):
        if event == "/jax/core/compile/backend_compile_duration":
            compilations.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield compilations
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("mode", LINKERS)
def test_nuts_runs_on_the_backend_and_no_trial_compiles(ppl, programs, compiled, mode):
    data, other = Gaussian(1).data, Gaussian(2).data
    inference = ppl.compile("nuts", programs.Gaussian, data, 100, 300, compile_args={"mode": mode})
    assert linker(inference._gradient._pytensor_function) == LINKERS[mode]
    compiled.clear()
    assert Gaussian(1).holds(trial(inference, data, 1)["values"])
    inference.bind(other)
    assert Gaussian(2).holds(trial(inference, other, 1)["values"])
    assert compiled == []


@pytest.mark.parametrize("mode", LINKERS)
def test_the_target_runs_on_the_backend(ppl, programs, compiled, mode):
    exact, settings = Gaussian(1), ppl.settings(compile_args={"mode": mode})
    target = resolve_name(ppl.record.target)(programs.Gaussian, exact.data, settings)
    assert linker(target._value) == linker(target._both) == LINKERS[mode]
    compiled.clear()
    x = np.array([0.1, 0.2, 0.3])
    value, gradient = target.log_density_and_gradient(x)
    assert value == pytest.approx(exact.log_density(x))
    gradient -= exact.precision @ (exact.mean - x)
    assert type(gradient) is np.ndarray
    np.testing.assert_allclose(gradient, 0, atol=1e-6)
    assert compiled == []
    if mode != "numba":  # Or a native sampler would run on Numba after all.
        assert target.c_gradient() is None
    assert (target.jax_log_density() is not None) == (mode == "JAX")


def test_a_jax_sampler_traces_the_jax_backend(ppl, programs):
    import jax

    settings = ppl.settings(compile_args={"mode": "JAX"})
    target = resolve_name(ppl.record.target)(programs.Gaussian, Gaussian(1).data, settings)
    x = np.array([0.1, 0.2, 0.3])
    for exact in (Gaussian(1), Gaussian(2)):
        target.bind(exact.data)
        value, gradient = jax.jit(jax.value_and_grad(target.jax_log_density()))(x)
        assert value == pytest.approx(exact.log_density(x))
        np.testing.assert_allclose(gradient, exact.precision @ (exact.mean - x), atol=1e-6)


@pytest.mark.parametrize(
    ("method", "mode"),
    [("metropolis", "JAX"), pytest.param("meanfield", "NUMBA", marks=pytest.mark.slow)],
)
def test_a_trial_that_draws_in_the_graph_depends_on_its_seed_alone(ppl, compiled, method, mode):
    import pymc as pm

    class Noisy:
        def model(data):
            with pm.Model() as model:
                pm.Deterministic("noise", pm.Normal("x") + pm.Normal.dist())
            return model

    inference = ppl.compile(method, Noisy, {}, 5, 5, compile_args={"mode": mode})
    compiled.clear()
    first, other, again = (trial(inference, {}, seed)["values"]["noise"] for seed in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert compiled == []


@pytest.mark.parametrize(
    ("method", "mode", "error", "remedy"),
    [
        ("nuts", "fast", ValueError, "Choose from: C, NUMBA, JAX"),
        ("nutpie", "C", Unavailable, "Remove compile_args.mode"),
        ("meanfield", "JAX", Unavailable, 'Use "NUMBA"'),
    ],
)
def test_a_mode_that_cannot_be_honoured_is_refused(ppl, programs, method, mode, error, remedy):
    with pytest.raises(error, match=remedy):
        ppl.compile(method, programs.Gaussian, Gaussian(1).data, compile_args={"mode": mode})
