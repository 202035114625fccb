"""Daily returns whose log variance `h` is a stationary AR(1). The returns are generated."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from pplbench import Variable
from pplbench_long_runs.densities import normal
from pplbench_long_runs.posterior import FixedPosterior

_DAYS = 300
_MU, _PHI, _SIGMA = 0.0, 0.93, 0.35


class StochasticVolatility(FixedPosterior):
    name = "stochastic_volatility"

    def data(self) -> xr.Dataset:
        rng = np.random.RandomState(0)  # Unlike `Generator`, its stream is frozen.
        path = _SIGMA * rng.standard_normal(_DAYS)
        path[0] /= np.sqrt(1 - _PHI**2)
        for day in range(1, _DAYS):
            path[day] += _PHI * path[day - 1]
        returns = np.exp((_MU + path) / 2) * rng.standard_normal(_DAYS)
        return xr.Dataset({"Y": ("day", returns.round(4))}, attrs={"n": _DAYS})

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {
            "mu": Variable(),
            "phi": Variable(support="unit"),
            "sigma": Variable(support="positive"),
            "h": Variable({"day": data.sizes["day"]}),
        }

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float:
        mu, phi, sigma, h = (values[name] for name in ("mu", "phi", "sigma", "h"))
        return (
            normal(mu)
            + float(19 * np.log(phi) + 0.5 * np.log1p(-phi))  # Beta(20, 1.5)
            + normal(sigma)
            + normal(h[0] - mu, sigma / np.sqrt(1 - phi**2))
            + normal(h[1:] - mu - phi * (h[:-1] - mu), sigma)
            + normal(data["Y"].to_numpy(), np.exp(h / 2))
        )
