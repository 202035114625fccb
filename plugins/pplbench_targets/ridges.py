"""Targets whose mass lies along a parabola."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from pplbench import Event, Problem, Variable
from pplbench_targets.events import normal_tails, spherical, squared_radius
from pplbench_targets.marginals import (
    MASSES,
    NODES,
    Marginal,
    mixture_quantile,
    normal,
    stacked,
    tabulated,
)
from pplbench_targets.target import Arrays, Target


@dataclass(frozen=True)
class Ridge:
    """x is normal with `mean` and `sd`, and y is `bend`·x² + `shift` plus noise of sd `width`."""

    mean: float
    sd: float
    bend: float
    shift: float
    width: float

    def crest(self, x: np.ndarray) -> np.ndarray:
        return self.bend * x**2 + self.shift

    def draw(self, rng: np.random.Generator, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        x = rng.normal(self.mean, self.sd, shape)
        return x, rng.normal(self.crest(x), self.width)

    def straightened(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Independent standard normals, along a new last axis."""
        return np.stack([(x - self.mean) / self.sd, (y - self.crest(x)) / self.width], axis=-1)

    def marginals(self) -> tuple[Marginal, Marginal]:
        # (x / sd)² is a noncentral chi-square, whose cumulants are 2ⁿ⁻¹ (n − 1)! (1 + nλ).
        unit, offset = self.bend * self.sd**2, (self.mean / self.sd) ** 2
        variance = 2 * unit**2 * (1 + 2 * offset) + self.width**2
        kurtosis = 3 + 48 * unit**4 * (1 + 4 * offset) / variance**2
        crests = self.crest(self.mean + self.sd * NODES)
        quantiles = tabulated(lambda level: mixture_quantile(MASSES, crests, self.width, level))
        y = Marginal(unit * (1 + offset) + self.shift, variance**0.5, kurtosis, quantiles)
        return normal(self.mean, self.sd), y


_BANANA = Ridge(mean=0, sd=10, bend=0.03, shift=-3, width=1)
_ROSENBROCK = Ridge(mean=1, sd=1, bend=1, shift=0, width=0.1**0.5)


class Banana(Target):
    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {"x": Variable({"coordinate": 2})}

    def constants(self) -> xr.Dataset:
        return xr.Dataset()

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return -0.5 * float(squared_radius(_BANANA.straightened(*values["x"])))

    def marginals(self) -> dict[str, Marginal]:
        return {"x": stacked(_BANANA.marginals())}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return {"x": np.stack(_BANANA.draw(rng, n), axis=-1)}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        z = _BANANA.straightened(values["x"][..., 0], values["x"][..., 1])
        yield from normal_tails("the residual of x[1]", z[..., 1])
        yield from spherical("straightened x", z)


@dataclass(frozen=True)
class Rosenbrock(Target):
    pairs: int

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return dict.fromkeys("xy", Variable({"pair": self.pairs}))

    def constants(self) -> xr.Dataset:
        return xr.Dataset(attrs={"pairs": self.pairs})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return -0.5 * float(np.square(_ROSENBROCK.straightened(values["x"], values["y"])).sum())

    def marginals(self) -> dict[str, Marginal]:
        return dict(zip("xy", _ROSENBROCK.marginals(), strict=True))

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return dict(zip("xy", _ROSENBROCK.draw(rng, n, self.pairs), strict=True))

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        z = _ROSENBROCK.straightened(values["x"], values["y"])
        yield from normal_tails("the residual of y", z[..., 1])
        yield from spherical("the straightened pairs", z.reshape(*z.shape[:2], -1))
