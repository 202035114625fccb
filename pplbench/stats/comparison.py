"""Is a new run worse than a base run, is it shown not to be, or is that still open?"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pplbench.records.result import Result
from pplbench.stats.lost_accuracy import error_within_that_of_base, lost_accuracy, most_error
from pplbench.stats.monte_carlo import FALSE_ALARMS
from pplbench.stats.pairs import Pair
from pplbench.stats.uncertainty import Estimate, over_repeats, process_noise

MISSES = 0.025
"""How often a true ratio may lie above its interval. It takes no allowance for the number of
entries, since all must pass."""

_CONDITIONS: Mapping[str, Callable[[Result], object]] = {
    "hardware": lambda fit: fit.hardware,
    "data": lambda fit: fit.data,
    "reference": lambda fit: (fit.reference.source, fit.reference.id),
    "chains": lambda fit: fit.chains,
    "threads": lambda fit: fit.threads,
    "dtype": lambda fit: fit.dtype,
    "device": lambda fit: fit.device,
    "jobs": lambda fit: fit.jobs,
    "profiled": lambda fit: fit.profiled,
    "trials": lambda fit: fit.trials,
    "num_warmup": lambda fit: fit.num_warmup,
    "num_draws": lambda fit: fit.num_draws,
}
_TESTS_PER_ENTRY = 5  # Time, time and gradients per effective draw, convergence, and accuracy


@dataclass(frozen=True)
class Limits:
    slowdown: float
    error: float | None = None
    """By default, the new run's `accuracy_threshold`."""
    strict: bool = False
    """If so, an error is not excused by the base's having it too."""


@dataclass(frozen=True)
class Ratio:
    """New over base. Each end of its interval is as sure as the decision that it serves."""

    value: float
    low: float
    high: float
    variance: float
    """Of its logarithm."""

    @classmethod
    def of(cls, logs: Sequence[Estimate], tail: float) -> "Ratio":
        mean = over_repeats(logs)
        value, low, _ = mean.exp(tail)
        return cls(value, low, mean.exp(MISSES)[2], mean.variance)

    def exceeds(self, limit: float) -> bool:
        return self.value > limit and self.low > 1


@dataclass(frozen=True)
class Doubt:
    """What keeps an entry from being shown to be within the limits."""

    figure: str
    most: float | None = None
    """How large it may be. None if it cannot be compared at all."""
    trials: int | None = None
    """About how many would settle it. None if no number would."""


@dataclass
class Change:
    """One entry at one point of the sweep, over the repeats that both runs have."""

    pairs: Sequence[Pair]
    """Of the fits that are ok in both."""
    example: Result
    """Any of its fits, to name it by."""
    time: Ratio | None = None
    time_per_ess: Ratio | None = None
    gradients: Ratio | None = None
    """Per effective draw where the time is, and otherwise per trial."""
    faults: list[str] = field(default_factory=list)
    """Any of these fails the gate."""
    doubts: list[Doubt] = field(default_factory=list)
    """Any of these fails a strict one."""
    faster: bool = False


def compare(
    base: Sequence[Result], new: Sequence[Result], limits: Limits, in_turn: bool = False
) -> list[Change]:
    """False alarms are for all entries together, so more entries widen the intervals."""
    before, after = _entries(base, in_turn), _entries(new, in_turn)
    tail = FALSE_ALARMS / (_TESTS_PER_ENTRY * max(1, len(keys := before | after)))
    return [_change(before.get(key, {}), after.get(key, {}), limits, tail, in_turn) for key in keys]


def unlike(changes: Sequence[Change]) -> dict[str, tuple[object, object]]:
    """For each condition that differs between the runs, its two values in one pair of fits."""
    pairs = [pair for change in changes for pair in change.pairs]
    return {
        name: (condition(pair.base), condition(pair.new))
        for name, condition in _CONDITIONS.items()
        for pair in pairs
        if condition(pair.base) != condition(pair.new)
    }


def _entries(run: Sequence[Result], any_label: bool) -> dict[str, dict[int, Result]]:
    """Each entry's fits at each point, by repeat."""
    entries: dict[str, dict[int, Result]] = {}
    for fit in run:
        key = json.dumps([fit.model, fit.case, any_label or fit.label], sort_keys=True)
        entries.setdefault(key, {})[fit.repeat] = fit
    return entries


def _change(
    base: dict[int, Result], new: dict[int, Result], limits: Limits, tail: float, in_turn: bool
) -> Change:
    good = [repeat for repeat, fit in base.items() if fit.status == "ok"]
    outcomes = {repeat: new[repeat].status if repeat in new else "missing" for repeat in good}
    pairs = [Pair.of(base[n], new[n], in_turn) for n in good if outcomes[n] == "ok"]
    change = Change(pairs, [*base.values(), *new.values()][-1])
    change.faults += [status for status in outcomes.values() if status != "ok"]
    if not good:
        change.doubts.append(Doubt("no result in the base"))
    if pairs:
        _judge_cost(change, limits.slowdown, tail)
        for pair in pairs:
            change.faults += lost_accuracy(pair, limits.slowdown, tail / len(pairs))
        doubts = filter(None, (_doubt_of_error(pair, limits) for pair in pairs))
        change.doubts += sorted(doubts, key=lambda doubt: doubt.most or math.inf)[-1:]
    change.faults = list(dict.fromkeys(change.faults))
    return change


def _judge_cost(change: Change, limit: float, tail: float) -> None:
    pairs = change.pairs
    equally_long = all(pair.equally_long for pair in pairs)
    change.time = Ratio.of([pair.time() for pair in pairs], tail)
    has_ess = all(pair.has_ess for pair in pairs)
    if not (has_ess or equally_long):
        change.doubts.append(Doubt("times not comparable"))
        return
    if any(p.new.kind == "chains" and not (p.has_ess or p.same_draws) for p in pairs):
        change.doubts.append(Doubt("its mixing cannot be compared, as one side has no rank"))
    if any(pair.jit_grew(limit) for pair in pairs):
        change.doubts.append(Doubt("it spends far longer in JIT compilation: see `jit_s`"))
    ess = [pair.ess() if has_ess else Estimate(0, 0) for pair in pairs]
    mixes_better = has_ess and Ratio.of(ess, MISSES).low > 1

    def per_ess(logs: Sequence[Estimate], fault: str) -> Ratio:
        """Costlier iterations may pay by mixing better, but luck in the ESS excuses none."""
        cost = Ratio.of([own - gain for own, gain in zip(logs, ess, strict=True)], tail)
        plain = equally_long and Ratio.of(logs, tail).exceeds(limit)
        if cost.exceeds(limit) or (plain and (cost.value > limit or not mixes_better)):
            change.faults.append(fault)
        return cost

    cost = per_ess([pair.time() for pair in pairs], "slower")
    change.time_per_ess, change.faster = cost if has_ess else None, cost.high < 1
    trials = pairs[0].new.trials
    if cost.high > limit:
        noise = sum(process_noise(p.base.trial_s, p.new.trial_s, p.in_turn) for p in pairs)
        needed = _trials_needed(cost, limit, trials, noise / len(pairs) ** 2)
        change.doubts.append(Doubt("time", cost.high, needed))
    if len(counts := [log for pair in pairs if (log := pair.gradients())]) == len(pairs):
        change.gradients = cost = per_ess(counts, "more gradients")
        if cost.high > limit:
            change.doubts.append(Doubt("gradients", cost.high, _trials_needed(cost, limit, trials)))


def _trials_needed(ratio: Ratio, limit: float, trials: int, lasting: float = 0) -> int | None:
    """To show the limit kept if the ratio is truly 1, or broken if it is truly as it seems.

    `lasting` is the part of its variance that more trials would not remove.
    """
    if ratio.value > limit:  # The lower end is further out than the upper.
        allowed = (math.log(ratio.value) / 4) ** 2
    else:
        allowed = (math.log(limit / max(ratio.value, 1)) / 3) ** 2
    if allowed <= lasting:
        return None
    return max(2 * trials, math.ceil(trials * (ratio.variance - lasting) / (allowed - lasting)))


def _doubt_of_error(pair: Pair, limits: Limits) -> Doubt | None:
    new = pair.new
    if (most := most_error(new)) is None:
        judged = new.reference.source or new.reference.refusal or pair.base.error is not None
        lost = new.kind != "point" and (judged or limits.error)
        return Doubt("no reference judged it") if lost else None
    limit = limits.error or new.accuracy.threshold or 0
    if most < limit or (error_within_that_of_base(pair) and not (limits.strict or limits.error)):
        return None
    # Without a bias the bound falls as the draws grow. With one, only its margin does.
    bias = math.sqrt(new.error or 0) * ("biased" in new.flags)
    if bias**2 >= limit or math.isinf(most):
        return Doubt("error", most)
    margin, allowed = ((math.sqrt(error) - bias) ** 2 for error in (most, limit))
    lasting = new.accuracy.provable_error or 0
    if lasting >= allowed:
        return Doubt("reference", most)
    growth = (margin - lasting) / (allowed - lasting)
    return Doubt("error", most, math.ceil(new.trials * max(2, 1.5 * growth)))
