"""Two unit normals of unequal weight, apart along the first axis."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import chndtrix, logsumexp, ndtr

from pplbench import Event, Problem
from pplbench_targets.events import same_signs, squared_radius, tails
from pplbench_targets.marginals import Marginal, normal, normal_mixture, stacked, tabulated
from pplbench_targets.target import Arrays, Vector

_WEIGHTS = np.array([0.3, 0.7])


@dataclass(frozen=True)
class Mixture(Vector):
    separation: float

    @property
    def _modes(self) -> np.ndarray:
        return np.array([-0.5, 0.5]) * self.separation

    def constants(self) -> xr.Dataset:
        return xr.Dataset(attrs={"dim": self.dim, "separation": float(self.separation)})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        first, rest = values["x"][0], values["x"][1:]
        along = logsumexp(-0.5 * (first - self._modes) ** 2, b=_WEIGHTS)
        return float(along - 0.5 * squared_radius(rest))

    def marginals(self) -> dict[str, Marginal]:
        first = normal_mixture(_WEIGHTS, self._modes, 1.0)
        return {"x": stacked([first, *[normal()] * (self.dim - 1)])}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        x = rng.standard_normal((n, self.dim))
        x[:, 0] += rng.choice(self._modes, n, p=_WEIGHTS)
        return {"x": x}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        x = values["x"]
        yield Event("x[0] < 0", x[..., 0] < 0, float(_WEIGHTS @ ndtr(-self._modes)), shown=True)
        # Both modes are as far from 0, so the radius has one law whatever their weights.
        noncentral = tabulated(lambda level: chndtrix(level, self.dim, self._modes[1] ** 2))
        yield from tails("the squared radius of x", squared_radius(x), noncentral)
        yield from same_signs("x", x)
