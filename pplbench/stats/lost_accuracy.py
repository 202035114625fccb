"""Is a new fit's answer worse than a base fit's, beyond what chance explains?"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from pplbench.records.result import Result
from pplbench.stats.flags import DISQUALIFYING
from pplbench.stats.pairs import Pair
from pplbench.stats.uncertainty import lpd_noise, mean_of

_CLEARLY_UNCONVERGED = 1.05
# Each optimisation ends elsewhere, which the floor does not cover, so a bias must grow this much.
_BIAS_GROWTH = 1.5
_NO_SIGN_OF_BIAS = 0.1


def lost_accuracy(pair: Pair, limit: float, tail: float) -> Iterator[str]:
    base, new = pair.base, pair.new
    gained = set(new.flags) - set(base.flags)
    yield from (f for f in DISQUALIFYING if f in gained - {"biased", "not_converged"})
    if "not_converged" in gained and _clearly_unconverged(pair, limit, tail):
        yield "not_converged"
    elif "not_converged" in base.flags and new.kind == "chains":
        yield from ["worse mixing"] * _fewer_effective_draws(pair, limit, tail)
    if _more_biased(base, new, tail):
        yield "biased" if "biased" in gained else "more biased"
    # A reference is the better judge: a wrong posterior can predict better by luck.
    judged = None not in (base.accuracy.p_value, new.accuracy.p_value)
    if not judged and base.data == new.data and _predicts_worse(base, new, tail):
        yield "lower lpd"


def most_error(fit: Result) -> float | None:
    """The largest that its true error may be. None without a reference."""
    accuracy = fit.accuracy
    if accuracy.threshold is None or accuracy.most_error is not None:
        return accuracy.most_error
    if fit.error is None or accuracy.floor is None:  # It overflowed.
        return math.inf
    # For rows from before that was kept. No moment's variance exceeds the floor.
    return (math.sqrt(fit.error) + ndtri(0.975) * math.sqrt(accuracy.floor)) ** 2


def error_within_that_of_base(pair: Pair) -> bool:
    """For a method that was known to be off."""
    most, was = most_error(pair.new), pair.base.accuracy.least_error
    return most is not None and most < _BIAS_GROWTH**2 * (was or 0)


def _predicts_worse(base: Result, new: Result, tail: float) -> bool:
    if min(len(base.lpd_folds), len(new.lpd_folds)) < 2:
        return False
    if None in new.lpd_folds or None in base.lpd_folds:
        return new.lpd is None and base.lpd is not None
    loss = mean_of(np.array(base.lpd_folds) - np.array(new.lpd_folds))
    loss = loss + lpd_noise(base) + lpd_noise(new)
    return loss.value > max(loss.margin(tail), 1e-9)


def _clearly_unconverged(pair: Pair, limit: float, tail: float) -> bool:
    """A fit near the limits for R-hat and ESS crosses them by luck."""
    if (pair.new.rhat_max or 1) > _CLEARLY_UNCONVERGED or not pair.new.least_ess:
        return True
    return _fewer_effective_draws(pair, limit, tail)


def _fewer_effective_draws(pair: Pair, limit: float, tail: float) -> bool:
    if not (pair.base.least_ess and pair.new.least_ess):
        return False
    ratio, _, high = pair.ess().exp(tail)
    return ratio < 1 / limit and high < 1


def _more_biased(base: Result, new: Result, tail: float) -> bool:
    before, after = base.accuracy, new.accuracy
    if before.p_value is None or after.p_value is None or after.p_value >= tail:
        return False
    if before.p_value > _NO_SIGN_OF_BIAS:
        return True
    # An error that overflowed was saved as null.
    was, now = (math.inf if fit.error is None else math.sqrt(fit.error) for fit in (base, new))
    return now > _BIAS_GROWTH * was + math.sqrt((before.floor or 0) + (after.floor or 0))
