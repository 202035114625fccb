"""Neal's funnel (Neal 2003, Ann. Statist. 31:705): omega is the log variance of each x."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from pplbench import Event, Problem, Variable
from pplbench_targets.events import spherical, squared_radius
from pplbench_targets.marginals import Marginal, normal
from pplbench_targets.target import Arrays, Target

_OMEGA_SD, _NECK = 3.0, -5
_LEAST_OMEGA = -200  # 67 sd out. It keeps z finite for a chain that has run away.


@dataclass(frozen=True)
class Funnel(Target):
    dim: int

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {"omega": Variable(), "x": Variable({"coordinate": self.dim})}

    def scored(self) -> dict[str, Variable]:
        return {"omega": Variable(), "z": Variable({"coordinate": self.dim})}

    def identified(self, draws: xr.Dataset, problem: Problem) -> xr.Dataset:
        """x has a kurtosis of 3e⁹, about 24,000, so no run could estimate its variance."""
        omega = draws["omega"].astype(float)
        z = draws["x"] * np.exp(-omega.clip(min=_LEAST_OMEGA) / 2)
        return xr.Dataset({"omega": omega, "z": z})

    def constants(self) -> xr.Dataset:
        return xr.Dataset(attrs={"dim": self.dim})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        omega, squares = values["omega"], squared_radius(values["x"])
        return -0.5 * float((omega / _OMEGA_SD) ** 2 + self.dim * omega + squares / np.exp(omega))

    def marginals(self) -> dict[str, Marginal]:
        return {"omega": normal(sd=_OMEGA_SD), "z": normal()}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        omega = rng.normal(0, _OMEGA_SD, n)
        return {"omega": omega, "x": rng.normal(0, np.exp(omega / 2)[:, None], (n, self.dim))}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        omega, z = values["omega"], values["z"]
        yield Event(f"omega < {_NECK}", omega < _NECK, float(ndtr(_NECK / _OMEGA_SD)), shown=True)
        small = (omega < 0)[..., None] & (np.abs(z) < ndtri(0.75))
        yield Event("omega < 0 and |z| below its median", small, 0.25)
        yield from spherical("z", z)
