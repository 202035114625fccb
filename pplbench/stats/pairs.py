"""A base fit and a new one, and the logarithm of each cost's ratio between them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pplbench.records.result import Result, Spread
from pplbench.stats.flags import disqualifying
from pplbench.stats.uncertainty import Estimate, log_count, log_ess_of, log_time, log_time_ratio

_EXACT = Estimate(0, 0)
_JIT_NOISE_S = 0.5


@dataclass(frozen=True)
class Pair:
    base: Result
    new: Result
    in_turn: bool = False
    """Whether each trial of one ran beside that of the other."""

    @classmethod
    def of(cls, base: Result, new: Result, in_turn: bool = False) -> "Pair":
        """With only the figures that both have, counted alike."""
        if base.jit_s is None or new.jit_s is None:
            base, new = _with_jit(base), _with_jit(new)
        if base.ess_variance.min is None or new.ess_variance.min is None:
            base, new = (replace(fit, ess_variance=Spread()) for fit in (base, new))
        return cls(base, new, in_turn)

    @property
    def equally_long(self) -> bool:
        base, new = self.base, self.new
        return (base.num_warmup, base.num_draws) == (new.num_warmup, new.num_draws)

    @property
    def has_ess(self) -> bool:
        fits = self.base, self.new
        return all(f.kind == "chains" and f.least_ess and not disqualifying(f) for f in fits)

    @property
    def same_draws(self) -> bool:
        """As equal seeds give, unless the algorithm has changed."""
        return self.base.ess_bulk == self.new.ess_bulk and self.base.trials == self.new.trials

    def jit_grew(self, limit: float) -> bool:
        """Beyond its noise, and enough to matter, as when a sampler compiles in its loop."""
        base, new = self.base, self.new
        if base.jit_s is None or new.jit_s is None:
            return False
        was, now = (sum(_with_jit(fit).trial_s) / fit.trials for fit in (base, new))
        return new.jit_s > 2 * base.jit_s + _JIT_NOISE_S and now > limit * was

    def time(self) -> Estimate:
        """Per trial, as are the others."""
        base, new = self.base, self.new
        if self.in_turn:
            return log_time_ratio(base.trial_s, new.trial_s)
        return _per_trial(log_time(new.trial_s), new) - _per_trial(log_time(base.trial_s), base)

    def ess(self) -> Estimate:
        base, new = self.base, self.new
        if self.same_draws:
            return _EXACT
        change = _per_trial(log_ess_of(new), new) - _per_trial(log_ess_of(base), base)
        stops = [fit.budget.allowance for fit in (base, new) if not self.equally_long]
        return change + Estimate(0, sum((math.log(factor) / 2) ** 2 for factor in stops))

    def gradients(self) -> Estimate | None:
        base, new = self.base, self.new
        if not (base.gradients and new.gradients):
            return None
        value = math.log(new.gradients / new.trials / (base.gradients / base.trials))
        if self.same_draws and base.ess_bulk.min:
            return Estimate(value, 0)
        # A row from before trials' counts were kept is taken to vary as the other does.
        counts = [fit.trial_gradients for fit in (base, new) if fit.trial_gradients] or [[1]]
        return replace(log_count(counts[0]) + log_count(counts[-1]), value=value)


def took_turns(one: Result, other: Result) -> bool:
    """Whether both had started each trial before either started the next."""
    if not one.trial_started or len(one.trial_started) != len(other.trial_started):
        return False
    starts = np.array([one.trial_started, other.trial_started])
    return starts.shape[1] > 1 and bool((starts.max(axis=0)[:-1] < starts.min(axis=0)[1:]).all())


def _per_trial(total: Estimate, fit: Result) -> Estimate:
    return total - Estimate(math.log(fit.trials), 0)


def _with_jit(fit: Result) -> Result:
    """As a release that did not set it apart would have timed it."""
    if not (jit_s := fit.jit_s):
        return fit
    trial_s = [seconds + jit_s / fit.trials for seconds in fit.trial_s]
    return replace(fit, trial_s=trial_s, infer_s=sum(trial_s))
