"""The NumPyro program of the reference run: non-centred, and so without the funnel."""

import numpy as np
import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data, Values


def model(data: Data) -> None:
    mu = numpyro.sample("mu", dist.Normal(0.0, 5.0))
    tau = numpyro.sample("tau", dist.HalfCauchy(5.0))
    with numpyro.plate("school", data["n"]):
        theta = mu + tau * numpyro.sample("z", dist.Normal())
        numpyro.sample("Y", dist.Normal(theta, data["sigma"]), obs=data["Y"])


def variables(draws: Values, data: Data) -> Values:
    theta = draws["mu"][:, None] + draws["tau"][:, None] * draws["z"]
    return {"log_tau": np.log(draws["tau"]), "theta": theta}


def parameters(values: Values, data: Data) -> tuple[Values, float]:
    tau = np.exp(values["log_tau"])
    z = (values["theta"] - values["mu"]) / tau
    return {**values, "tau": tau, "z": z}, (1 - data["n"]) * values["log_tau"]
