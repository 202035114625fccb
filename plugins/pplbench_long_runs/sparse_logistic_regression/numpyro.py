"""Sparse logistic regression in NumPyro, non-centred."""

import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data
from pplbench_long_runs.german_credit.numpyro import prepare
from pplbench_long_runs.sparse_logistic_regression.mapping import parameters, variables

__all__ = ["model", "parameters", "prepare", "variables"]


def model(data: Data) -> None:
    alpha = numpyro.sample("alpha", dist.Normal())
    tau = numpyro.sample("tau", dist.HalfCauchy())
    with numpyro.plate("feature", data["k"]):
        scale = tau * numpyro.sample("lambda", dist.HalfCauchy())
        beta = scale * numpyro.sample("z", dist.Normal())
    numpyro.sample("Y", dist.Bernoulli(logits=alpha + beta @ data["columns"]), obs=data["Y"])
