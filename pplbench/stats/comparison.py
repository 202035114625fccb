"""Is a new run slower or less accurate than a base run, beyond what chance explains?"""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pplbench.records.result import Result
from pplbench.stats.flags import DISQUALIFYING
from pplbench.stats.monte_carlo import FALSE_ALARMS
from pplbench.stats.uncertainty import (
    Estimate,
    log_ess_of,
    log_time,
    lpd_noise,
    mean_of,
    over_repeats,
)

Pair = tuple[Result, Result]
Ratio = tuple[float, float, float]
"""New over base, and the ends of its interval."""

_CONDITIONS: Mapping[str, Callable[[Result], object]] = {
    "hardware": lambda fit: fit.hardware,
    "data": lambda fit: fit.data,
    "reference": lambda fit: fit.reference,
    "threads": lambda fit: fit.threads,
    "dtype": lambda fit: fit.dtype,
    "device": lambda fit: fit.device,
    "jobs": lambda fit: fit.jobs,
    "profiled": lambda fit: fit.profiled,
    "num_warmup": lambda fit: fit.num_warmup,
    "num_draws": lambda fit: fit.num_draws,
}
_TESTS_PER_ENTRY = 4  # Time, time per effective draw, convergence and accuracy
_CLEARLY_UNCONVERGED = 1.05
# Each optimisation ends elsewhere, which the floor does not cover, so a bias must grow this much.
_BIAS_GROWTH = 1.5
_NO_SIGN_OF_BIAS = 0.1


@dataclass
class Change:
    """One entry at one point of the sweep, over the repeats that both runs have."""

    pairs: Sequence[Pair]
    """Of the fits that are ok in both."""
    example: Result
    """Any of its fits, to name it by."""
    time: Ratio | None = None
    time_per_ess: Ratio | None = None
    faults: list[str] = field(default_factory=list)
    """Any of these fails the gate."""
    remark: str = ""


def compare(base: Sequence[Result], new: Sequence[Result], max_slowdown: float) -> list[Change]:
    """Intervals hold for all entries together, so more entries widen them."""
    before, after = _entries(base), _entries(new)
    tail = FALSE_ALARMS / (_TESTS_PER_ENTRY * max(1, len(keys := before | after)))
    return [_change(before.get(key, {}), after.get(key, {}), max_slowdown, tail) for key in keys]


def unlike(changes: Sequence[Change]) -> dict[str, tuple[object, object]]:
    """For each condition that differs between the runs, its two values in one pair of fits."""
    pairs = [pair for change in changes for pair in change.pairs]
    return {
        name: (condition(base), condition(new))
        for name, condition in _CONDITIONS.items()
        for base, new in pairs
        if condition(base) != condition(new)
    }


def _entries(run: Sequence[Result]) -> dict[str, dict[int, Result]]:
    """Each entry's fits at each point, by repeat."""
    entries: dict[str, dict[int, Result]] = {}
    for fit in run:
        key = json.dumps([fit.model, fit.case, fit.label], sort_keys=True)
        entries.setdefault(key, {})[fit.repeat] = fit
    return entries


def _change(base: dict[int, Result], new: dict[int, Result], limit: float, tail: float) -> Change:
    good = [repeat for repeat, fit in base.items() if fit.status == "ok"]
    outcomes = {repeat: new[repeat].status if repeat in new else "missing" for repeat in good}
    pairs = [(base[repeat], new[repeat]) for repeat in good if outcomes[repeat] == "ok"]
    change = Change(pairs, [*base.values(), *new.values()][-1])
    change.faults += [status for status in outcomes.values() if status != "ok"]
    if not good:
        change.remark = "no result in the base"
    if pairs:
        _judge_speed(change, limit, tail)
        for pair in pairs:
            change.faults += _lost_accuracy(*pair, limit, tail / len(pairs))
    change.faults = list(dict.fromkeys(change.faults))
    return change


def _judge_speed(change: Change, limit: float, tail: float) -> None:
    """A slowdown is resolved if it is over the limit and its interval excludes no change."""
    pairs = change.pairs
    times = [_time(new) - _time(base) for base, new in pairs]
    change.time = over_repeats(times).exp(tail)
    ratios = [change.time]
    if any((a.num_warmup, a.num_draws) != (b.num_warmup, b.num_draws) for a, b in pairs):
        ratios = []
    if all(_has_ess(fit) for pair in pairs for fit in pair):
        costs = [time - _ess_change(*pair) for time, pair in zip(times, pairs, strict=True)]
        change.time_per_ess = over_repeats(costs).exp(tail)
        ratios.append(change.time_per_ess)
    if not ratios:
        change.remark = "times not comparable"
    # The last ratio is the one that matters: slower iterations may pay by mixing better.
    elif ratios[-1][0] > limit:
        if any(value > limit and low > 1 for value, low, _ in ratios):
            change.faults.append("slower")
        else:
            change.remark = "unresolved: add trials"
    elif ratios[-1][2] < 1:
        change.remark = "faster"


def _time(fit: Result) -> Estimate:
    return _per_trial(log_time(fit.trial_s), fit)


def _per_trial(total: Estimate, fit: Result) -> Estimate:
    return total - Estimate(math.log(fit.trials), 0)


def _has_ess(fit: Result) -> bool:
    trusted = not set(fit.flags) & set(DISQUALIFYING)
    return fit.kind == "chains" and trusted and bool(fit.ess_bulk.min)


def _ess_change(base: Result, new: Result) -> Estimate:
    """The log ratio of ESS per trial."""
    if base.ess_bulk == new.ess_bulk and base.trials == new.trials:
        return Estimate(0, 0)  # The same seeds gave the same draws.
    return _per_trial(log_ess_of(new), new) - _per_trial(log_ess_of(base), base)


def _lost_accuracy(base: Result, new: Result, limit: float, tail: float) -> Iterator[str]:
    gained = set(new.flags) - set(base.flags)
    yield from (f for f in DISQUALIFYING if f in gained - {"biased", "not_converged"})
    if "not_converged" in gained and _clearly_unconverged(base, new, limit, tail):
        yield "not_converged"
    elif "not_converged" in base.flags and new.kind == "chains":
        yield from ["worse mixing"] * _fewer_effective_draws(base, new, limit, tail)
    if _more_biased(base, new, tail):
        yield "biased" if "biased" in gained else "more biased"
    # A reference is the better judge: a wrong posterior can predict better by luck.
    judged = None not in (base.accuracy.p_value, new.accuracy.p_value)
    if not judged and base.data == new.data and _predicts_worse(base, new, tail):
        yield "lower lpd"


def _predicts_worse(base: Result, new: Result, tail: float) -> bool:
    if min(len(base.lpd_folds), len(new.lpd_folds)) < 2:
        return False
    if None in new.lpd_folds or None in base.lpd_folds:
        return new.lpd is None and base.lpd is not None
    loss = mean_of(np.array(base.lpd_folds) - np.array(new.lpd_folds))
    loss = loss + lpd_noise(base) + lpd_noise(new)
    return loss.value > max(loss.margin(tail), 1e-9)


def _clearly_unconverged(base: Result, new: Result, limit: float, tail: float) -> bool:
    """A fit near the limits for R-hat and ESS crosses them by luck."""
    if (new.rhat_max or 1) > _CLEARLY_UNCONVERGED or not new.ess_bulk.min:
        return True
    return _fewer_effective_draws(base, new, limit, tail)


def _fewer_effective_draws(base: Result, new: Result, limit: float, tail: float) -> bool:
    if not (base.ess_bulk.min and new.ess_bulk.min):
        return False
    ratio, _, high = _ess_change(base, new).exp(tail)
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
