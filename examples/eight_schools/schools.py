"""Eight schools in PyMC and in NumPyro. Each function takes the data's names as arguments."""

import numpyro
import numpyro.distributions as dist
import pymc as pm


def build(J, y, sigma):
    with pm.Model() as schools:
        mu = pm.Normal("mu", 0, 5)
        tau = pm.HalfNormal("tau", 5)
        offset = pm.Normal("offset", 0, 1, shape=J)
        theta = pm.Deterministic("theta", mu + tau * offset)
        pm.Normal("y", theta, sigma, observed=y)
    return schools


def model(J, sigma, y=None):
    mu = numpyro.sample("mu", dist.Normal(0, 5))
    tau = numpyro.sample("tau", dist.HalfNormal(5))
    with numpyro.plate("school", J):
        eta = numpyro.sample("eta", dist.Normal(0, 1))
        theta = numpyro.deterministic("theta", mu + tau * eta)
        numpyro.sample("y", dist.Normal(theta, sigma), obs=y)
