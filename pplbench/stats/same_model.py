"""Does a program define the model? Its log density must differ from the model's by a constant."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import expit

from pplbench.records.models import Variable
from pplbench.records.result import SameModel
from pplbench.stats.support import in_support
from pplbench.worker.protocol import Densities

Point = dict[str, np.ndarray]

_RADII = (0.5, 1.0, 2.0)
# Absolute, and relative to the density's size: well above what rounding does to a long sum.
_TOLERANCES = {"float64": (1e-6, 1e-10), "float32": (1e-2, 2e-5)}


@dataclass(frozen=True)
class DensityCheck:
    """Dispersed points, each followed by its copies in which one variable is drawn afresh."""

    names: Sequence[str]
    points: Sequence[Point]
    log_joint: np.ndarray

    @classmethod
    def of(
        cls, density: Callable[[Point], float | None], variables: Mapping[str, Variable], seed: int
    ) -> "DensityCheck | None":
        """None if the model's `density` declines."""
        rng = np.random.default_rng([seed, 3])
        points, log_joint = [], []
        for point in _points(variables, rng):  # Lazily: a huge model may decline at the first.
            if (value := density(point)) is None:
                return None
            points.append(point)
            log_joint.append(value)
        return cls(list(variables), points, np.array(log_joint, float))

    def judge(self, answer: Densities, dtype: str) -> SameModel:
        if (density := answer.log_density) is None:
            return SameModel("not_checked", message=f"Its density failed: {answer.message}")
        if name := answer.garbled:
            message = f"Its `variables` does not undo its `parameters` for {name}. Compare the two."
            return SameModel("different", name, None, message)
        inside = np.isfinite(self.log_joint)
        if (disagree := inside != np.isfinite(density)).any():
            message = "Only one of the program and the model has a finite log density at a point."
            return SameModel("different", self._blame(disagree.astype(float)), None, message)
        if inside.sum() < 2:
            return SameModel("not_checked", message="The model's density is zero at the points.")
        with np.errstate(invalid="ignore"):
            residual = np.where(inside, density - self.log_joint, np.nan)
        absolute, relative = _TOLERANCES[dtype]
        slack = absolute / 2 + relative * np.maximum(np.abs(self.log_joint), np.abs(density))
        discrepancy = float(np.nanmax(residual) - np.nanmin(residual))
        # Each point has its own slack, so that one huge density excuses no other.
        if np.nanmax(residual - slack) <= np.nanmin(residual + slack):
            return SameModel("same", discrepancy=discrepancy)
        variable = self._blame(residual)
        message = (
            f"Its log density differs from the model's by up to {discrepancy:.3g}, most of all "
            f"through {variable}. Compare that variable's prior, Jacobian and use."
        )
        return SameModel("different", variable, discrepancy, message)

    def _blame(self, residual: np.ndarray) -> str:
        grid = residual.reshape(len(_RADII), -1)
        change = np.nan_to_num(np.abs(grid[:, 1:] - grid[:, :1])).sum(axis=0)
        return self.names[int(change.argmax())]


def beyond_support(draws: xr.Dataset, variables: Mapping[str, Variable]) -> SameModel | None:
    """The check's points lie in the model's support, so only draws show a program leaving it."""
    for name, variable in variables.items():
        values = draws[name].transpose(..., *variable.dims).to_numpy()
        if not variable.derived and not in_support(values, variable.support, rounded=True):
            message = (
                f"Some draws of {name} lie outside its support ({variable.support}). Bound it."
            )
            return SameModel("different", name, None, message)
    return None


def _points(variables: Mapping[str, Variable], rng: np.random.Generator) -> Iterator[Point]:
    for radius in _RADII:
        base = {name: _dispersed(variable, radius, rng) for name, variable in variables.items()}
        yield base
        yield from (base | {name: _dispersed(v, radius, rng)} for name, v in variables.items())


def _dispersed(variable: Variable, radius: float, rng: np.random.Generator) -> np.ndarray:
    normal = np.asarray(rng.normal(0, radius, variable.shape))
    match variable.support:
        case "positive":
            value = np.exp(normal / 2)
        case "unit":
            value = expit(normal)
        case "simplex":
            value = np.exp(normal / 2) / np.exp(normal / 2).sum(axis=-1, keepdims=True)
        case "binary" | "categorical":  # Every set of categories has a 0 and a 1.
            value = normal > 0
        case "count":
            value = np.floor(np.abs(2 * normal))
        case _:
            value = normal
    if variable.fixed is not None:
        value = np.where(variable.free, value, variable.fixed)
    return np.asarray(value, np.int64 if variable.discrete else float)
