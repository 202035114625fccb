"""A Dirichlet whose first elements pile up at 0, where its density has no bound."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from pplbench import Event, Problem, Variable
from pplbench_targets.events import tails
from pplbench_targets.marginals import Marginal, beta
from pplbench_targets.target import Arrays, Target


@dataclass(frozen=True)
class Dirichlet(Target):
    dim: int

    @property
    def _alpha(self) -> np.ndarray:
        return np.linspace(0.1, 5, self.dim)

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {"x": Variable({"coordinate": self.dim}, "simplex")}

    def constants(self) -> xr.Dataset:
        return xr.Dataset({"alpha": ("coordinate", self._alpha)}, attrs={"dim": self.dim})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return float((self._alpha - 1) @ np.log(values["x"]))

    def marginals(self) -> dict[str, Marginal]:
        return {"x": self._share_of(self._alpha)}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return {"x": rng.dirichlet(self._alpha, n)}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        if self.dim > 3:  # The other totals are marginals, or 1.
            law = self._share_of(self._alpha.cumsum()[1:-2])
            totals = values["x"].cumsum(axis=-1)[..., 1:-2]
            yield from tails("a running total of x", totals, law.quantiles)

    def _share_of(self, concentration: np.ndarray) -> Marginal:
        return beta(concentration, self._alpha.sum() - concentration)
