from types import SimpleNamespace

import pytest

from tests.plugins.ppl_contract import Harness


@pytest.fixture(scope="module")
def ppl():
    """Pyro in this process, so that PyTorch is imported once."""
    import pyro
    import torch

    dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
    with pyro.validation_enabled(False):
        yield Harness("pyro")
    torch.set_default_dtype(dtype)
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def programs(ppl):
    import pyro
    import pyro.distributions as dist

    class Gaussian:
        """`tests.plugins.ppl_contract.Gaussian`."""

        jit = True

        def model(data):
            w = pyro.sample("w", dist.Normal(0.0, data["prior_sd"]).expand([2]).to_event())
            pyro.sample("scale", dist.LogNormal(0.5, 0.3))
            pyro.sample("y", dist.Normal(data["X"] @ w, 1.0).to_event(), obs=data["y"])

    class Started(Gaussian):
        def initial(data, rng):
            return {"scale": rng.uniform(1e3, 2e3)}

    class Mixed:
        def model(data):
            m = pyro.sample("m", dist.Normal(0.0, 1.0))
            z = pyro.sample("z", dist.Bernoulli(0.3))
            pyro.deterministic("twice", 2 * m)
            pyro.sample("y", dist.Normal(m + 2 * z, 1.0), obs=data["y"])

    return SimpleNamespace(Gaussian=Gaussian, Started=Started, Mixed=Mixed)
