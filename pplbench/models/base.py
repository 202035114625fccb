"""What a model is: it makes data and scores draws, and knows no PPL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr

from pplbench.errors import InputError
from pplbench.records.models import Event, Findings, Moments, Problem, Variable


class Model(ABC):
    """Subclasses write `variables`. Each other method adds figures, or a way to get data.

    A Dataset of `draws` has each variable's own dims after `draw`, or after `chain` and `draw`
    where that is stated. Match arrays by dim name, never by axis order.
    """

    row_dim: ClassVar[str | None] = None
    """The data's dim of independent rows, if `log_likelihood` works on any slice of it. The core
    then scores rows in blocks too, which is faster on large data."""

    pointwise: ClassVar[bool] = True
    """False if `log_likelihood` gives only a total per draw, so that there is no `lpd`."""

    log_lik: str | Literal[False] | None = None
    """For a model that is `defined_by` a program: the variable with pointwise log likelihoods, if
    not each PPL's usual one."""

    @abstractmethod
    def variables(self, data: xr.Dataset) -> Mapping[str, Variable]:
        """The posterior's variables, given the training data."""

    def generate(self, seed: int) -> Problem:
        """Draw Z₁ from the prior, then training and test data from it. By default, no data."""
        return Problem(xr.Dataset())

    def log_likelihood(self, draws: xr.Dataset, data: xr.Dataset) -> xr.DataArray:
        """log P(unit | draw), with constants, over (draw, test unit). Predictive scores need it."""
        raise NotImplementedError("the model has no log_likelihood")

    def select(self, returned: Sequence[str], sampled: Sequence[str]) -> Sequence[str]:
        """For a model that is `defined_by` a program: the names of its variables.

        All its programs have those that are `returned`, and some program samples the `sampled`.
        """
        return sampled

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

    def known_events(self, draws: xr.Dataset, problem: Problem) -> Iterable[Event]:
        """What tests the shape of draws over (chain, draw), beyond the reference's moments."""
        return ()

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
