"""Eight schools in NumPyro, centred."""

import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data
from pplbench_long_runs.eight_schools.mapping import parameters, variables

__all__ = ["model", "parameters", "variables"]


def model(data: Data) -> None:
    mu = numpyro.sample("mu", dist.Normal(0.0, 5.0))
    tau = numpyro.sample("tau", dist.HalfCauchy(5.0))
    with numpyro.plate("school", data["n"]):
        theta = numpyro.sample("theta", dist.Normal(mu, tau))
        numpyro.sample("Y", dist.Normal(theta, data["sigma"]), obs=data["Y"])
