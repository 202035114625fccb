"""What a model hands to the core."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import xarray as xr

from pplbench.records.figures import Figure

Support = Literal["real", "positive", "unit", "simplex", "binary", "count", "categorical"]


@dataclass(frozen=True)
class Variable:
    """One posterior variable."""

    dims: Mapping[str, Any] = field(default_factory=dict)
    """Each dim's size, or its labels, in the order of the axes that programs return."""
    support: Support = "real"
    """`unit` is (0, 1); `simplex` holds along the last dim; `categorical` values are unordered."""
    fixed: Any = None
    """An array of the variable's shape: the value of each element that is a constant of the
    model, and NaN for the others. Constants are left out of all diagnostics."""
    derived: bool = False
    """True if it is no sampled parameter, and so may be constant or infinite by design."""

    @property
    def coords(self) -> dict[str, np.ndarray]:
        return {
            dim: np.arange(labels) if np.ndim(labels) == 0 else np.asarray(labels)
            for dim, labels in self.dims.items()
        }

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.coords.values())

    @property
    def discrete(self) -> bool:
        return self.support in ("binary", "count", "categorical")

    @property
    def free(self) -> np.ndarray:
        """True for each element that is not a constant."""
        return np.ones(self.shape, bool) if self.fixed is None else np.isnan(self.fixed)


@dataclass(frozen=True)
class Problem:
    """One data set. Known structure, such as group indexes, travels in the data's `attrs`."""

    train: xr.Dataset
    test: xr.Dataset = field(default_factory=xr.Dataset)
    """Without variables, or without rows, if there is no test set."""
    truth: xr.Dataset = field(default_factory=xr.Dataset)
    """Z₁, or as much of it as is known. Programs never see it."""
    notes: Sequence[str] = ()
    """What the user should know about how the data were read."""

    @property
    def has_test(self) -> bool:
        return any(array.size for array in self.test.data_vars.values())


@dataclass(frozen=True)
class Moments:
    """A reference posterior, per element of each variable that it covers."""

    mean: xr.Dataset
    sd: xr.Dataset
    kurtosis: xr.Dataset | None = None
    """E[(x - mean)⁴] / sd⁴, if it is known."""
    ess: float = np.inf
    """How many independent draws these figures are worth; infinite if they are exact."""


@dataclass(frozen=True)
class Event:
    """Something whose posterior probability is known exactly, such as a mode or a tail."""

    name: str
    happened: np.ndarray
    """True or false, over (chain, draw). Further axes hold events of the same probability, such
    as each element's lowest 5%."""
    probability: float
    shown: bool = False
    """Whether results give its share of the draws even if that is right."""


@dataclass(frozen=True)
class Findings:
    """A model's own results for one fit. All are saved as data."""

    metrics: Mapping[str, float | None] = field(default_factory=dict)
    figures: Mapping[str, Figure] = field(default_factory=dict)
    arrays: xr.Dataset = field(default_factory=xr.Dataset)
    """For `Run.arrays`."""


def labelled(arrays: Mapping[str, np.ndarray], variables: Mapping[str, Variable]) -> xr.Dataset:
    """Arrays over (chain, draw, ...), under their variables' dims."""
    result = {}
    for name, array in arrays.items():
        own = {f"{name}_dim_{axis}": size for axis, size in enumerate(array.shape[2:])}
        dims = variables[name].dims if name in variables else own
        coords = Variable({"chain": array.shape[0], "draw": array.shape[1], **dims}).coords
        result[name] = xr.DataArray(array, coords, list(coords))
    return xr.Dataset(result)
