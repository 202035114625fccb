"""Entries across several models: how many they solved, and at what cost beside a baseline."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from pplbench.records.leaderboard import Line, Relative
from pplbench.records.result import TIME, R, Result, by_case, by_label, grouped, name_in
from pplbench.stats.ranks import speed_alone
from pplbench.stats.uncertainty import Estimate, log_count, log_ess_of

Cost = Callable[[Result], Estimate | None]
"""The log of what a fit paid to solve its target. None if it did not, or that is unknown."""

_BASELINE = "numpyro-nuts"
_RESAMPLES, _TAIL = 10_000, 0.025


def contestants(results: Sequence[R]) -> list[R]:
    """The fits of a spec's `models`. A point estimate is no attempt at a posterior."""
    return [fit for fit in results if name_in(fit.case) and fit.kind != "point"]


def solved(fit: Result) -> bool:
    """Ranked and accurate. Without a reference, ranked is all that can be asked."""
    return fit.standing is not None and (fit.standing.by == TIME or speed_alone(fit))


def seconds(fit: Result) -> Estimate | None:
    if not (solved(fit) and (own := fit.standing)):
        return None
    cost = _within(own.value, own.low, own.high)
    return cost if own.by == TIME else Estimate(0, 0) - cost


def gradients(fit: Result) -> Estimate | None:
    if not (solved(fit) and fit.gradients):
        return None
    if speed_alone(fit):
        price = log_count(fit.trial_gradients) + Estimate(math.log(fit.trials), 0)
        return price - log_ess_of(fit)
    accuracy = fit.accuracy
    return _within(fit.gradients_to_accuracy or 1, accuracy.low_gradients, accuracy.high_gradients)


def gradients_after_warmup(fit: Result) -> Estimate | None:
    total, after = fit.gradients_to_accuracy, fit.gradients_to_accuracy_after_warmup
    if not (solved(fit) and total and after):
        return None
    most = (fit.accuracy.high_gradients or total) - (total - after)
    return _within(after, after**2 / most, most)


def _within(value: float, low: float | None, high: float | None) -> Estimate:
    return Estimate(math.log(value), (math.log((high or value) / (low or value)) / 3.92) ** 2)


def leaderboard(results: Sequence[Result]) -> list[Line]:
    """Best first. Empty unless the results are of a spec's `models`."""
    if not (entries := by_label(fits := contestants(results))):
        return []
    base = baseline([own[0] for own in entries.values()])
    lines = []
    for label, own in entries.items():
        costs = gradients, gradients_after_warmup, seconds
        total, drawing, time = (_relative(fits, label, base, cost) for cost in costs)
        lines.append(Line(label, sum(map(solved, own)), len(own), total, drawing, time, base))

    def order(line: Line) -> tuple[float, float]:
        return -line.solved / line.attempted, line.relative_seconds.value or math.inf

    return sorted(lines, key=order)


def baseline(entries: Sequence[Result]) -> str:
    """NumPyro's default NUTS, or else the nearest thing to it."""

    def distance(fit: Result) -> tuple[bool, ...]:
        return fit.label != _BASELINE, fit.label != f"{fit.ppl}-nuts", fit.method != "nuts"

    return min(entries, key=distance).label


def _relative(fits: Sequence[Result], label: str, base: str, cost: Cost) -> Relative:
    ratios: list[tuple[str, Estimate]] = []
    for case in by_case(fits):
        found = {fit.label: fit for fit in case}
        if label in found and base in found and _compare(found[label], found[base], cost):
            ours, theirs = cost(found[label]), cost(found[base])
            if ours and theirs:
                ratios.append((name_in(case[0].case), ours - theirs))
    if not ratios:
        return Relative()
    if label == base:
        return Relative(1.0, 1.0, 1.0, len(ratios))
    models = [[ratio for _, ratio in alike] for alike in grouped(ratios, lambda pair: pair[0])]
    value, low, high = np.exp(mean_over_models(models)).tolist()
    return Relative(value, low, high, len(ratios))


def _compare(one: Result, other: Result, cost: Cost) -> bool:
    alike = (one.data, one.reference.id) == (other.data, other.reference.id)
    return alike and (cost is not seconds or one.hardware == other.hardware)


def mean_over_models(models: Sequence[Sequence[Estimate]]) -> tuple[float, float, float]:
    """With an interval from resampling whole models, since a model's cases are alike.

    Percentiles of a few are too narrow, so they are widened as a t is (Hesterberg 2015, Am. Stat.
    69:371). A few can also agree by luck, so it is never narrower than the fits' own noise.
    """
    sums = np.array([sum(ratio.value for ratio in model) for model in models])
    sizes, count = np.array([len(model) for model in models]), len(models)
    mean = sums.sum() / sizes.sum()
    noise = math.sqrt(sum(ratio.variance for model in models for ratio in model)) / sizes.sum()
    low, high = mean + ndtri(_TAIL) * noise, mean - ndtri(_TAIL) * noise
    if count > 1:
        picks = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
        means = sums[picks].sum(axis=1) / sizes[picks].sum(axis=1)
        tail = ndtr(math.sqrt(count / (count - 1)) * stdtrit(count - 1, _TAIL))
        least, most = np.quantile(means, [tail, 1 - tail])
        low, high = min(low, least), max(high, most)
    return mean, low, high


def profile(results: Sequence[Result], cost: Cost) -> dict[str, np.ndarray]:
    """Each entry's cost on every target, as a multiple of the cheapest. Infinite if unsolved.

    Dolan and Moré 2002, Math. Program. 91:201.
    """
    cases = by_case(fits := contestants(results))
    ratios = {label: np.full(len(cases), np.inf) for label in by_label(fits)}
    for number, case in enumerate(cases):
        paid = [(fit, found.value) for fit in case if (found := cost(fit))]
        for fit, own in paid:
            least = min(theirs for rival, theirs in paid if _compare(fit, rival, cost))
            ratios[fit.label][number] = math.exp(own - least)
    return ratios
