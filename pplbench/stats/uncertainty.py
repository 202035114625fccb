"""How uncertain a cost is, from its trials and repeats. Costs are compared as logarithms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from pplbench.records.result import Result

# A few trials can agree by luck, so a small spread is pooled with that of an ordinary machine.
_USUAL_SPREAD, _USUAL_DOF = 0.15, 2
# The trials of a fit share one process, and so cannot show how processes differ. That is taken
# to be a fixed spread, and a share of the trials' own, which grows on a busy machine.
_BETWEEN_PROCESSES, _SHARE_OF_TRIALS = 0.02, 1 / 3
# ArviZ's bulk ESS has a relative variance of about this, divided by the ESS.
_ESS_VARIANCE = 10


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    dof: float = math.inf

    def __add__(self, other: "Estimate") -> "Estimate":
        """Of independent estimates, with Welch's degrees of freedom."""
        variance = self.variance + other.variance
        weight = self.variance**2 / self.dof + other.variance**2 / other.dof
        dof = variance**2 / weight if weight else math.inf
        return Estimate(self.value + other.value, variance, dof)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + Estimate(-other.value, other.variance, other.dof)

    def margin(self, tail: float = 0.025) -> float:
        """The distance beyond which the truth lies with probability `tail`, on each side."""
        return float(-stdtrit(min(self.dof, 1e9), tail)) * math.sqrt(self.variance)

    def exp(self, tail: float = 0.025) -> tuple[float, float, float]:
        """For a logarithm: the figure itself, and the ends of its interval."""
        margin = min(self.margin(tail), 100)
        return math.exp(self.value), math.exp(self.value - margin), math.exp(self.value + margin)


def log_time(trial_s: Sequence[float]) -> Estimate:
    """Of all trials together."""
    seconds = np.maximum(trial_s, 1e-9)
    variance, dof = _spread(np.log(seconds))
    share = 1 / seconds.size + _SHARE_OF_TRIALS**2
    own = Estimate(math.log(seconds.sum()), variance * share, dof)
    return own + Estimate(0, _BETWEEN_PROCESSES**2)


def log_time_ratio(base_s: Sequence[float], new_s: Sequence[float]) -> Estimate:
    """Of trials that ran in pairs, so that the machine's drift cancels within each."""
    base, new = np.maximum([base_s, new_s], 1e-9)
    # Each pair counts by its length, as it does in the total: a slow first trial is a cost too.
    residuals = new / new.mean() - base / base.mean()
    variance, dof = _spread(residuals)
    own = Estimate(math.log(new.sum() / base.sum()), variance / base.size, dof)
    return own + Estimate(0, 2 * _BETWEEN_PROCESSES**2)


def process_noise(base_s: Sequence[float], new_s: Sequence[float], in_turn: bool) -> float:
    """The part of a ratio of times' variance that no number of trials removes."""
    seen = (np.log(np.maximum(s, 1e-9)).var(ddof=len(s) > 1) for s in (base_s, new_s))
    return 2 * _BETWEEN_PROCESSES**2 + (0 if in_turn else _SHARE_OF_TRIALS**2 * float(sum(seen)))


def log_count(counts: Sequence[int]) -> Estimate:
    """Of the trials' mean. Counts that agree do so by design, and not by luck."""
    relative = np.array(counts) / (mean := float(np.mean(counts)))
    if relative.size < 2:
        return Estimate(math.log(mean), _USUAL_SPREAD**2)
    return replace(mean_of(relative), value=math.log(mean))


def _spread(values: np.ndarray) -> tuple[float, float]:
    """Their variance, and its degrees of freedom."""
    seen = float(values.var(ddof=1)) if values.size > 1 else 0.0
    borrowed = _USUAL_DOF * _USUAL_SPREAD**2 / max(seen, _USUAL_SPREAD**2)
    dof = values.size - 1 + borrowed
    return seen + borrowed / dof * max(0, _USUAL_SPREAD**2 - seen), dof


def log_ess(ess: float, draws: int) -> Estimate:
    return Estimate(math.log(ess), _ESS_VARIANCE / min(ess, draws))


def log_ess_of(fit: Result) -> Estimate:
    """Of its worst scalar."""
    assert fit.least_ess
    return log_ess(fit.least_ess, fit.trials * (fit.chains or 1) * fit.num_draws)


def lpd_noise(fit: Result) -> Estimate:
    """What the luck of its trials adds to its lpd."""
    return Estimate(0, (fit.lpd_sd or 0) ** 2 / fit.trials, max(1, fit.trials - 1))


def mean_of(values: Sequence[float] | np.ndarray) -> Estimate:
    """Of two or more independent values."""
    count = len(values)
    return Estimate(float(np.mean(values)), float(np.var(values, ddof=1)) / count, count - 1)


def over_repeats(estimates: Sequence[Estimate]) -> Estimate:
    """Their mean. Repeats that differ by more than their own errors widen its interval."""
    if len(estimates) == 1:
        return estimates[0]
    count, total = len(estimates), sum(estimates[1:], estimates[0])
    within = Estimate(total.value / count, total.variance / count**2, total.dof)
    between = mean_of([estimate.value for estimate in estimates])
    return within + Estimate(0, max(0, between.variance - within.variance), between.dof)
