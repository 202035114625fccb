"""Independent Student's t variables, of unit scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from pplbench import Event, InputError, Problem
from pplbench_targets.events import same_signs, tails
from pplbench_targets.marginals import Marginal, student_t, tabulated
from pplbench_targets.target import Arrays, Vector


@dataclass(frozen=True)
class StudentT(Vector):
    nu: float

    def __post_init__(self) -> None:
        if self.nu <= 4:
            raise InputError(
                f"model.args.nu: with {self.nu:g} degrees of freedom x has no fourth moment, which "
                "the error of a variance is measured by. Give more than 4."
            )

    def constants(self) -> xr.Dataset:
        return xr.Dataset(attrs={"dim": self.dim, "nu": float(self.nu)})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return -0.5 * (self.nu + 1) * float(np.log1p(values["x"] ** 2 / self.nu).sum())

    def marginals(self) -> dict[str, Marginal]:
        return {"x": student_t(self.nu)}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return {"x": rng.standard_t(self.nu, (n, self.dim))}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        x = values["x"]
        # A multivariate t has the same marginals and no correlation, but its tails come together.
        largest = tabulated(lambda level: stdtrit(self.nu, (1 + level ** (1 / self.dim)) / 2))
        yield from tails("the largest |x|", np.abs(x).max(axis=-1), largest)
        yield from same_signs("x", x)
