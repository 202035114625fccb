"""What a model is: it makes data and scores draws, and knows no PPL."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr

from pplbench.errors import InputError
from pplbench.models.figures import Figure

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
class Findings:
    """A model's own results for one fit. All are saved as data."""

    metrics: Mapping[str, float | None] = field(default_factory=dict)
    figures: Mapping[str, Figure] = field(default_factory=dict)
    arrays: xr.Dataset = field(default_factory=xr.Dataset)
    """For `Run.arrays`."""


class Model(ABC):
    """Subclasses write three methods; the others are optional.

    A Dataset of `draws` has each variable's own dims after `draw`, or after `chain` and `draw`
    where that is stated. Match arrays by dim name, never by axis order.
    """

    row_dim: ClassVar[str | None] = None
    """The data's dim of independent rows, if `log_likelihood` works on any slice of it. The core
    then scores rows in blocks too, which is faster on large data."""

    pointwise: ClassVar[bool] = True
    """False if `log_likelihood` gives only a total per draw, so that there is no `lpd`."""

    @abstractmethod
    def variables(self, data: xr.Dataset) -> Mapping[str, Variable]:
        """The posterior's variables, given the training data."""

    @abstractmethod
    def generate(self, seed: int) -> Problem:
        """Draw Z₁ from the prior, then training and test data from it."""

    @abstractmethod
    def log_likelihood(self, draws: xr.Dataset, data: xr.Dataset) -> xr.DataArray:
        """log P(unit | draw), with constants, over (draw, test unit)."""

    def likelihood_sums(
        self, draws: xr.Dataset, data: xr.Dataset
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """A faster way to each draw's Σ log P(unit | draw) and each unit's log Σ P(unit | draw).

        It gets all draws at once. None leaves both to `log_likelihood`.
        """
        return None

    def load(self, source: Mapping[str, Any], seed: int) -> Problem:
        """Read the spec's `model.data`, already checked, with defaults and absolute paths."""
        raise InputError("model.data: this model only generates its data. Remove the key.")

    def inputs(self, data: xr.Dataset) -> Mapping[str, Any]:
        """What every program receives: by default, the training data's arrays and attrs."""
        return data.attrs | {str(name): array.to_numpy() for name, array in data.data_vars.items()}

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float | None:
        """log P(values, data) up to a constant, for the same-model check. None skips it."""
        return None

    def reference(self, problem: Problem) -> Moments | None:
        """The exact or published posterior, where there is one."""
        return None

    def relabel(self, draws: xr.Dataset, problem: Problem) -> xr.Dataset:
        """Undo label switching in draws over (chain, draw). Everything else sees the result."""
        return draws

    def identified(self, draws: xr.Dataset, problem: Problem) -> xr.Dataset | None:
        """Quantities over (chain, draw) to diagnose instead of unidentified variables."""
        return None

    def evaluate(
        self, draws: xr.Dataset, problem: Problem, extras: Sequence[Mapping[str, Any]]
    ) -> Findings:
        """The model's own metrics and figures, from draws over (chain, draw) after warm-up.

        `extras` holds what the method kept with each trial, such as a learning curve.
        """
        return Findings()
