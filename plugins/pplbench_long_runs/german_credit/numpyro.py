"""German credit in NumPyro."""

import numpy as np
import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data


def prepare(data: Data) -> Data:
    # A gradient is quicker with each feature contiguous.
    return {"columns": np.ascontiguousarray(data["X"].T)}


def model(data: Data) -> None:
    alpha = numpyro.sample("alpha", dist.Normal())
    with numpyro.plate("feature", data["k"]):
        beta = numpyro.sample("beta", dist.Normal())
    numpyro.sample("Y", dist.Bernoulli(logits=alpha + beta @ data["columns"]), obs=data["Y"])
