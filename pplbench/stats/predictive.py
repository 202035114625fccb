"""Predictive scores, from log likelihoods."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

# Sums of densities below this have lost precision to underflow.
_SMALLEST_SAFE_SUM = 1e-200


@dataclass(frozen=True)
class Score:
    log_likelihood: np.ndarray
    """log P(data | draw), for each draw."""
    pointwise: np.ndarray
    """log (1/n) Σᵢ P(unit | Zᵢ), for each test unit."""

    @property
    def pll(self) -> float:
        """log (1/n) Σᵢ P(data | Zᵢ)."""
        with np.errstate(invalid="ignore"):
            total = np.logaddexp.reduce(self.log_likelihood.ravel())
        return float(total - np.log(self.log_likelihood.size))

    @property
    def lpd(self) -> float:
        """The mean of `pointwise`."""
        return float(self.pointwise.mean())

    @property
    def lpd_se(self) -> float:
        """The standard error of `lpd` over test units."""
        if self.pointwise.size < 2 or not np.isfinite(self.pointwise).all():
            return np.nan
        return float(self.pointwise.std(ddof=1) / np.sqrt(self.pointwise.size))


def over_chains(scores: Iterable[Score], pooled: bool) -> tuple[Score, list[float]]:
    """The score of all their draws if `pooled`, else of an average chain; and each chain's lpd."""
    totals, lpds = [], []
    summed: Any = -np.inf if pooled else 0.0
    for score in scores:  # One at a time, since each is as long as the test data.
        totals.append(score.log_likelihood)
        lpds.append(score.lpd)
        summed = np.logaddexp(summed, score.pointwise) if pooled else summed + score.pointwise
    pointwise = summed - np.log(len(lpds)) if pooled else summed / len(lpds)
    return Score(np.array(totals), pointwise), lpds


def pll_curves(log_likelihood: np.ndarray) -> np.ndarray:
    """PLL(n) for each chain. Draws that the PPL did not keep are NaN, and do not count."""
    kept = ~np.isnan(log_likelihood)
    log_sum = np.logaddexp.accumulate(np.where(kept, log_likelihood, -np.inf), axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return log_sum - np.log(kept.cumsum(axis=-1))


def log_column_sums(block: np.ndarray) -> np.ndarray:
    """log Σ exp. `logsumexp` is far slower, so it gets only the columns that need rescaling."""
    with np.errstate(over="ignore", divide="ignore", under="ignore"):
        sums = np.exp(block).sum(axis=0)
        result = np.log(sums)
        if (unsafe := (sums < _SMALLEST_SAFE_SUM) | np.isinf(sums)).any():
            result[unsafe] = logsumexp(block[:, unsafe], axis=0)
    return result
