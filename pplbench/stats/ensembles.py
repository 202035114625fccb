"""Many chains in one trial. They may be coupled in any way: only trials are independent.

An ensemble's mean at each draw is one chain, though, whose error is that of the whole trial.
Arrays hold each trial's `size` chains side by side.
"""

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import fdtrc

from pplbench.stats.agreement import agreement, arrival
from pplbench.stats.monte_carlo import autocorrelation_time

_SURE = 3  # Standard errors
# Independent chains' steps differ by 1.4 times their length, and those correlated at 0.99 by 0.14.
_ALIKE = 0.03
_FEWEST_MOVES, _MOST_STEPS = 20, 100


def ensemble_time(x: np.ndarray, size: int, pooled: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """As `autocorrelation_time`, and the longer for any coupling between a trial's chains."""
    time, dof = autocorrelation_time(x, pooled)
    if size == 1:
        return time, dof
    coupled, dof = _coupled_time(x, size)
    return np.fmax(time, coupled), dof


def _coupled_time(x: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    means = x.reshape(-1, size, *x.shape[1:]).mean(axis=1)
    time, dof = autocorrelation_time(means)
    with np.errstate(divide="ignore", invalid="ignore"):
        return time * size * means.var(axis=(0, 1)) / x.var(axis=(0, 1)), dof


def coupling(x: np.ndarray, size: int, ess: np.ndarray) -> np.ndarray:
    """By how much an `ess` of (scalar, chain, draw) is too high, as a log, and the least it is."""
    time, dof = _coupled_time(x.transpose(1, 2, 0), size)
    excess = np.log(ess * np.maximum(time, 1e-9) / x[0].size) + 1 / dof  # A log is biased low.
    # ArviZ sees too few lags in very short chains, but the spread of their means tells.
    chains = x.shape[1]
    too_short = np.log(ess / chains * x.mean(axis=2).var(axis=1, ddof=1) / x.var(axis=(1, 2)))
    surely = excess - _SURE * np.sqrt(2 / dof), too_short - _SURE * np.sqrt(2 / (chains - 1))
    return np.stack([excess, np.fmax(*surely)])


def discounts(excess: np.ndarray, least: np.ndarray) -> np.ndarray:
    """What to divide each scalar's ESS by, from the `coupling` of all.

    A few trials show it only roughly, and the worst of many rough figures would be far too bad.
    So all share the average, except where one is surely worse.
    """
    known = excess[np.isfinite(excess)]
    return np.exp(np.fmax(least, max(known.mean() if known.size else 0, 0)))


def nested_rhat(scores: np.ndarray, size: int) -> np.ndarray:
    """Of (scalar, chain, draw), with trials as superchains. Margossian et al. 2024."""
    trials = np.arange(scores.shape[1]) // size
    return array_stats.rhat_nested(scores, trials, method="split")


def ensemble_agreement(scores: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The p-values of `agreement` and `arrival`, for trials in the place of chains."""
    by_trial = scores.reshape(len(scores), -1, size, scores.shape[2])
    means, trials = by_trial.mean(axis=2), by_trial.shape[1]
    # Means that move slowly look apart. They are not, if independent chains would give as much.
    between = size * means.mean(axis=2).var(axis=1, ddof=1)
    within = by_trial.mean(axis=3).var(axis=2, ddof=1).mean(axis=1)
    by_chance = fdtrc(trials - 1, trials * (size - 1), between / within)
    spread = np.maximum(means.std(axis=(1, 2), keepdims=True), size**-0.5)
    return np.fmax(agreement(means), by_chance), arrival(means / spread)


def in_lockstep(draws: np.ndarray) -> bool:
    """Whether two chains of (chain, draw, scalar) take all but the same steps, as copies do."""
    steps = np.diff(draws[:, -_MOST_STEPS:], axis=1)
    steps = steps[np.count_nonzero(steps, axis=(1, 2)) >= _FEWEST_MOVES]
    if len(steps) < 2 or not np.isfinite(steps).all():
        return False
    scale = np.abs(steps).mean(axis=(0, 1))
    steps = (steps / np.where(scale > 0, scale, 1)).reshape(len(steps), -1)
    # Copies are neighbours along any direction, which spares comparing all pairs.
    steps = steps[np.argsort(steps @ np.random.default_rng(0).normal(size=steps.shape[1]))]
    gaps = np.linalg.norm(np.diff(steps, axis=0), axis=1)
    return bool((gaps < _ALIKE * np.linalg.norm(steps[1:], axis=1)).any())
