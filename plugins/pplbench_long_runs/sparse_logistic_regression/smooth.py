"""The NumPyro program of the reference run, which has no funnel.

A centred coefficient is pinched where its scale is small, and a non-centred one where it is large.
Here each is sampled in units of about its sd given its scale, which suits both ends.
"""

import numpy as np
import numpyro
import numpyro.distributions as dist

from pplbench.worker import Data, Values
from pplbench_long_runs.german_credit.numpyro import prepare

__all__ = ["model", "parameters", "prepare", "variables"]

# About how well the data alone fix a coefficient. Any value gives the same posterior.
_STANDARD_ERROR = 0.15


def model(data: Data) -> None:
    alpha = numpyro.sample("alpha", dist.Normal())
    tau = numpyro.sample("tau", dist.HalfCauchy())
    with numpyro.plate("feature", data["k"]):
        scale = tau * numpyro.sample("lambda", dist.HalfCauchy())
        beta = _unit(scale) * numpyro.sample("u", dist.Normal(0.0, scale / _unit(scale)))
    numpyro.sample("Y", dist.Bernoulli(logits=alpha + beta @ data["columns"]), obs=data["Y"])


def variables(draws: Values, data: Data) -> Values:
    return {
        "beta": _unit(draws["tau"][:, None] * draws["lambda"]) * draws["u"],
        "log_tau": np.log(draws["tau"]),
        "log_lambda": np.log(draws["lambda"]),
    }


def parameters(values: Values, data: Data) -> tuple[Values, float]:
    tau, local = np.exp(values["log_tau"]), np.exp(values["log_lambda"])
    unit = _unit(tau * local)
    sampled = {"tau": tau, "lambda": local, "u": values["beta"] / unit}
    return {**values, **sampled}, np.log(tau) + np.log(local / unit).sum()


def _unit(scale: np.ndarray) -> np.ndarray:
    return scale / (1 + (scale / _STANDARD_ERROR) ** 2) ** 0.5
