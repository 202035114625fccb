"""What scoring keeps beside a fit's result: the arrays behind its charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from pplbench.records.models import Findings
from pplbench.records.result import LeaveOneOut


@dataclass(frozen=True)
class ErrorCurve:
    draws: np.ndarray
    seconds: np.ndarray
    error: np.ndarray
    gradients: np.ndarray | None = None


@dataclass(frozen=True)
class Scores:
    log_likelihood: np.ndarray
    """Of the test data, over (chain, iteration). NaN where the PPL kept no warm-up."""
    times: np.ndarray
    """When each iteration was ready, over (trial, iteration)."""
    diagnostics: xr.Dataset
    findings: Findings
    """The model's figures and arrays. Its metrics are in the result."""
    accuracy: ErrorCurve | None
    reference: xr.Dataset | None
    """The moments that `accuracy` was measured against."""


@dataclass(frozen=True)
class Predictions:
    """What a fit's own program made of its draws, where the model has no likelihood but that."""

    key: str
    """Of all that decides them, beside the trials."""
    loo: LeaveOneOut
    chains: Sequence[Mapping[str, Any]]
    """The fields of each chain's `Score` on the test data. Empty without any."""
