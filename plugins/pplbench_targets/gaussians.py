"""Normal targets: round, stretched along the axes, and stretched along rotated ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from pplbench import Event, Problem, require_room
from pplbench_targets.events import normal_tails, spherical, squared_radius
from pplbench_targets.marginals import Marginal, normal
from pplbench_targets.target import Arrays, Vector


@dataclass(frozen=True)
class Gaussian(Vector):
    def constants(self) -> xr.Dataset:
        return xr.Dataset(attrs={"dim": self.dim})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return -0.5 * float(squared_radius(values["x"]))

    def marginals(self) -> dict[str, Marginal]:
        return {"x": normal()}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return {"x": rng.standard_normal((n, self.dim))}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        return spherical("x", values["x"])


@dataclass(frozen=True)
class IllConditionedGaussian(Vector):
    @property
    def _sd(self) -> np.ndarray:
        return np.sqrt(np.geomspace(0.1, 10, self.dim))

    def constants(self) -> xr.Dataset:
        return xr.Dataset({"sd": ("coordinate", self._sd)}, attrs={"dim": self.dim})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return -0.5 * float(squared_radius(values["x"] / self._sd))

    def marginals(self) -> dict[str, Marginal]:
        return {"x": normal(sd=self._sd)}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return {"x": rng.normal(0, self._sd, (n, self.dim))}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        return spherical("whitened x", values["x"] / self._sd)


@dataclass(frozen=True)
class CorrelatedGaussian(Vector):
    condition: float
    seed: int

    def __post_init__(self) -> None:
        require_room(40 * self.dim**2, "model.args: the rotation", "Lower `dim`.")

    @cached_property
    def _rotation(self) -> np.ndarray:
        """Each column is an axis. Their signs are set, so that no LAPACK's convention enters."""
        q, r = np.linalg.qr(np.random.default_rng(self.seed).standard_normal((self.dim, self.dim)))
        return q * np.sign(np.diag(r))

    @property
    def _axis_sd(self) -> np.ndarray:
        return np.geomspace(self.condition**-0.25, self.condition**0.25, self.dim)

    @property
    def _whitening(self) -> np.ndarray:
        return self._rotation.T / self._axis_sd[:, None]

    def constants(self) -> xr.Dataset:
        whitening = ("axis", "coordinate"), np.ascontiguousarray(self._whitening)
        return xr.Dataset({"whitening": whitening}, attrs={"dim": self.dim})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return -0.5 * float(squared_radius(self._whitening @ values["x"]))

    def marginals(self) -> dict[str, Marginal]:
        return {"x": normal(sd=np.linalg.norm(self._rotation * self._axis_sd, axis=1))}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return {"x": rng.normal(0, self._axis_sd, (n, self.dim)) @ self._rotation.T}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        z = values["x"] @ self._whitening.T
        yield from normal_tails("whitened x", z)
        yield from spherical("whitened x", z)
