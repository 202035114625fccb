"""Coaching effects in eight schools (Rubin 1981, J. Educational Statistics 6:377)."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from scipy.integrate import quad

from pplbench import Event, Problem, Variable
from pplbench_long_runs.densities import log_half_cauchy, normal
from pplbench_long_runs.posterior import FixedPosterior

_EFFECTS = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0]
_STANDARD_ERRORS = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0]
_MU_SD, _TAU_SCALE = 5.0, 5.0


class EightSchools(FixedPosterior):
    name = "eight_schools"

    def data(self) -> xr.Dataset:
        arrays = {"Y": ("school", _EFFECTS), "sigma": ("school", _STANDARD_ERRORS)}
        return xr.Dataset(arrays, attrs={"n": len(_EFFECTS)})

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        # The moments of tau itself hardly notice a sampler that stays out of the funnel's neck.
        return {
            "mu": Variable(),
            "log_tau": Variable(),
            "theta": Variable({"school": data.sizes["school"]}),
        }

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float:
        mu, log_tau, theta = values["mu"], values["log_tau"], values["theta"]
        return (
            normal(mu, _MU_SD)
            + log_half_cauchy(log_tau, _TAU_SCALE)
            + normal(theta - mu, np.exp(log_tau))
            + normal(data["Y"].to_numpy() - theta, data["sigma"].to_numpy())
        )

    def known_events(self, draws: xr.Dataset, problem: Problem) -> list[Event]:
        below, above = (
            quad(_tau_density, *limits, args=(problem.train,), epsabs=0)[0]
            for limits in ((0, 1), (1, np.inf))
        )
        happened = draws["log_tau"].transpose("chain", "draw").to_numpy() < 0
        return [Event("tau < 1", happened, below / (below + above), shown=True)]


def _tau_density(tau: float, data: xr.Dataset) -> float:
    """Its posterior up to a factor, with theta and mu integrated out."""
    y, weights = data["Y"].to_numpy(), 1 / (data["sigma"].to_numpy() ** 2 + tau**2)
    precision = weights.sum() + _MU_SD**-2
    misfit = weights @ y**2 - (weights @ y) ** 2 / precision
    likelihood = np.sqrt(weights.prod() / precision) * np.exp(-misfit / 2)
    return float(likelihood / (1 + (tau / _TAU_SCALE) ** 2))
