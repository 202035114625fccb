from types import SimpleNamespace

import pytest

from tests.plugins.ppl_contract import Harness, fitted  # noqa: F401


@pytest.fixture(scope="module")
def ppl():
    return Harness("numpyro")


@pytest.fixture(scope="module")
def compilations(ppl):
    """Compilations, also those that the cache serves."""
    import jax

    seen = []

    def listen(event, seconds, **details):
        if event == "/jax/core/compile/backend_compile_duration":
            seen.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture(scope="module")
def programs(ppl):
    import numpyro
    import numpyro.distributions as dist

    class Gaussian:
        def model(data):
            w = numpyro.sample("w", dist.Normal(0.0, data["prior_sd"]).expand([2]).to_event())
            numpyro.sample("scale", dist.LogNormal(0.5, 0.3))
            numpyro.deterministic("total", w.sum())
            numpyro.sample("y", dist.Normal(data["X"] @ w), obs=data["y"])

    class Started(Gaussian):
        def initial(data, rng):
            return {"scale": rng.uniform(1e3, 2e3)}

    class Mixed:
        def model(data):
            m = numpyro.sample("m", dist.Normal(2.0 * numpyro.sample("z", dist.Bernoulli(0.3))))
            numpyro.sample("y", dist.Normal(m), obs=data["y"])

    return SimpleNamespace(Gaussian=Gaussian, Started=Started, Mixed=Mixed)
