from types import SimpleNamespace

import pytest

from tests.plugins.ppl_contract import Harness, fitted  # noqa: F401


@pytest.fixture(scope="module")
def ppl():
    return Harness("pymc")


@pytest.fixture(scope="module")
def compilations(ppl):
    import pytensor
    from numba.core import event

    maker = type(pytensor.function([], [], mode="FAST_COMPILE").maker)
    create = maker.create

    def counted(*args, **kwargs):
        seen.append("function")
        return create(*args, **kwargs)

    with event.install_recorder("numba:compile") as numba, pytest.MonkeyPatch.context() as patch:
        seen = numba.buffer
        patch.setattr(maker, "create", counted)
        yield seen


@pytest.fixture(scope="module")
def programs(ppl):
    import pymc as pm

    class Gaussian:
        def model(data):
            with pm.Model() as model:
                w = pm.Normal("w", 0, data["prior_sd"], shape=2)
                pm.LogNormal("scale", 0.5, 0.3)
                pm.Deterministic("total", w.sum())
                x, y = pm.Data("X", data["X"]), pm.Data("y", data["y"])
                pm.Normal("observed", x @ w, observed=y)
            return model

    class Started(Gaussian):
        def initial(data, rng):
            return {"scale": rng.uniform(1e3, 2e3)}

    class Mixed:
        def model(data):
            with pm.Model() as model:
                m = pm.Normal("m", 2 * pm.Bernoulli("z", 0.3))
                pm.Normal("observed", m, observed=data["y"])
            return model

    return SimpleNamespace(Gaussian=Gaussian, Started=Started, Mixed=Mixed)
