"""Stochastic volatility in NumPyro, non-centred."""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data
from pplbench_long_runs.stochastic_volatility.mapping import parameters, variables

__all__ = ["model", "parameters", "variables"]


def model(data: Data) -> None:
    mu = numpyro.sample("mu", dist.Normal())
    phi = numpyro.sample("phi", dist.Beta(20.0, 1.5))
    sigma = numpyro.sample("sigma", dist.HalfNormal())
    with numpyro.plate("day", data["n"]):
        shocks = sigma * numpyro.sample("z", dist.Normal())
        shocks = shocks.at[0].divide(jnp.sqrt(1 - phi**2))
        _, path = jax.lax.scan(lambda last, shock: (phi * last + shock,) * 2, 0.0, shocks)
        numpyro.sample("Y", dist.Normal(0.0, jnp.exp((mu + path) / 2)), obs=data["Y"])
