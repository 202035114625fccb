"""What scoring keeps beside a fit's result: the arrays behind its charts."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from pplbench.records.models import Findings


@dataclass(frozen=True)
class ErrorCurve:
    draws: np.ndarray
    seconds: np.ndarray
    error: np.ndarray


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
