"""Logistic regression in NumPyro."""

import numpy as np
import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data


def prepare(data: Data) -> Data:
    # A gradient takes a fifth less time with each feature contiguous. A softplus is no faster.
    return {"columns": np.ascontiguousarray(data["X"].T)}


def model(data: Data) -> None:
    alpha = numpyro.sample("alpha", dist.Normal(0.0, data["alpha_scale"]))
    with numpyro.plate("feature", data["k"]):
        beta = numpyro.sample("beta", dist.Normal(data["beta_loc"], data["beta_scale"]))
    numpyro.sample("Y", dist.Bernoulli(logits=alpha + beta @ data["columns"]), obs=data["Y"])
