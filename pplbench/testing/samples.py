"""A generated data set, with what the model checks need to score points near its truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from pplbench.models.base import Model
from pplbench.records.models import Problem, Variable

Point = dict[str, np.ndarray]


@dataclass
class Sample:
    model: Model
    problem: Problem
    variables: Mapping[str, Variable]

    @cached_property
    def truth(self) -> Point:
        return {
            name: self.problem.truth[name].transpose(*variable.dims).to_numpy()
            for name, variable in self.variables.items()
        }

    def moved(self, name: str, step: float, where: Any, stretch: bool = False) -> Point:
        """The truth, with the elements `where` of one flattened variable moved within its support.

        With `stretch`, real elements are multiplied by 1 + step instead.
        """
        variable, true = self.variables[name], self.truth[name]
        steps = np.zeros(true.shape)
        steps.reshape(-1)[where] = step
        match variable.support:
            case "positive":
                value = true * np.exp(steps)
            case "unit":
                value = expit(logit(true) + steps)
            case "simplex":
                value = true * np.exp(steps)
                value /= value.sum(axis=-1, keepdims=True)
            case "binary" | "categorical":  # Every set of categories has a 0 and a 1.
                value = np.where(steps == 0, true, steps > 0)
            case "count":
                value = np.maximum(0, true + np.sign(steps)).astype(true.dtype)
            case _:
                value = true + steps * (true if stretch else 1)
        return self.truth | {name: np.where(variable.free, value, true)}

    def draws(self, points: Sequence[Point]) -> xr.Dataset:
        arrays = {
            name: (("draw", *variable.dims), np.stack([point[name] for point in points]))
            for name, variable in self.variables.items()
        }
        coords = {dim: at for v in self.variables.values() for dim, at in v.coords.items()}
        return xr.Dataset(arrays, coords)

    def log_likelihood(self, points: Sequence[Point], data: xr.Dataset) -> np.ndarray:
        """Over (point, unit). NaN counts as a density of zero."""
        with np.errstate(all="ignore"):
            result = self.model.log_likelihood(self.draws(points), data)
        values = result.transpose("draw", ...).to_numpy().reshape(len(points), -1)
        return np.where(np.isnan(values), -np.inf, values)
