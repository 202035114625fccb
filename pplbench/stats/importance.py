"""Pareto-smoothed importance sampling: k-hat of an approximation, and leave-one-out scores.

Vehtari et al. 2024, "Pareto Smoothed Importance Sampling", JMLR.
"""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from pplbench.records.result import LeaveOneOut
from pplbench.worker.protocol import Trial

FEWEST_DRAWS = 100
_ROUNDING, _WIDEST = 1e-6, 200


def khat_limit(draws: int) -> float:
    """The largest k-hat at which this many weights can be trusted."""
    return min(1 - 1 / math.log10(draws), 0.7)


def khat(log_ratio: np.ndarray) -> float | None:
    """The shape of the tail of one trial's ratios p/q. None if they are too few, or undefined."""
    log_ratio = np.asarray(log_ratio, float)
    if log_ratio.size < FEWEST_DRAWS or not np.isfinite(log_ratio.max()):
        return None
    if not _fittable(tail := _tail(log_ratio)):
        return float(tail.mean())
    # ArviZ 0.8's own `log_weights=True` fits the logarithms as if they were weights.
    ratios = np.exp(log_ratio - log_ratio.max())
    return float(array_stats.pareto_khat(ratios[None], r_eff=1, tail="right"))


def leave_one_out(units: np.ndarray) -> LeaveOneOut:
    """The log predictive density per unit, had each been left out. `units` is over (unit, draw)."""
    if not units.size or not np.isfinite(units).all():
        return LeaveOneOut()
    scores, shapes = np.array([_left_out(unit) for unit in units]).T
    return LeaveOneOut(
        lpd=scores.mean(),
        se=scores.std(ddof=1) / np.sqrt(scores.size) if scores.size > 1 else None,
        units=scores.size,
        khat_max=shapes.max(),
        unreliable=int((shapes > khat_limit(units.shape[1])).sum()),
    )


def resampled(draws: xr.Dataset, trials: Sequence[Trial]) -> xr.Dataset:
    """Systematic resampling by `log_weight`. Copies stay adjacent, so ESS falls as it should."""
    if not any("log_weight" in trial.stats for trial in trials):
        return draws
    count, picks = draws.sizes["draw"], []
    for trial in trials:
        rng = np.random.default_rng([trial.seed, 2])
        weights = np.asarray(trial.stats.get("log_weight", np.zeros((trial.chains, count))), float)
        for log_weight in np.atleast_2d(weights):
            if not np.isfinite(log_weight.max()):
                raise ValueError(
                    "log_weight must hold no NaN or +inf, and at least one finite value"
                )
            mass = np.cumsum(np.exp(log_weight - log_weight.max()))
            picks.append(
                np.searchsorted(mass, mass[-1] * (np.arange(count) + rng.random()) / count)
            )
    rows = np.arange(len(picks))[:, None]
    return draws.copy(data={name: array.to_numpy()[rows, picks] for name, array in draws.items()})


def _left_out(log_likelihood: np.ndarray) -> tuple[float, float]:
    if not _fittable(tail := _tail(-log_likelihood)):
        return math.log(log_likelihood.size) - logsumexp(-log_likelihood), tail.mean()
    score, shape, _ = array_stats.loo(log_likelihood[None])
    return float(score), float(shape)


def _tail(log_ratio: np.ndarray) -> np.ndarray:
    """How far the largest lie above the next. Their mean is Hill's estimate of k."""
    count = int(min(log_ratio.size / 5, 3 * math.sqrt(log_ratio.size)))
    largest = np.sort(log_ratio)[-count - 1 :].clip(min=-1e300)
    return largest[1:] - largest[0]


def _fittable(tail: np.ndarray) -> bool:
    """ArviZ returns just its prior for a tail that is tied, or wider than a float."""
    return bool(tail[tail.size // 8] > _ROUNDING and tail[-1] < _WIDEST)
