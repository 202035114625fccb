"""Entries across several models: how many they solved, and at what cost beside a baseline."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from pplbench.records.leaderboard import Line, Relative
from pplbench.records.result import TIME, R, Result, by_label, grouped, name_in
from pplbench.stats.ranks import speed_alone
from pplbench.stats.uncertainty import Estimate, log_count, log_ess_of

Cost = Callable[[Result], Estimate | None]
"""The log of what a fit paid to solve its target. None if it did not, or that is unknown."""

Cases = Sequence[Sequence[Result]]
"""The fits of each data set."""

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
    if own.by != TIME:
        return Estimate(0, 0) - _within(own.value, own.low, own.high)
    if interpolated(fit):
        return _up_to(own.value, own.low, max(own.high, fit.infer_s or 0))
    return _within(own.value, own.low, own.high)


def gradients(fit: Result) -> Estimate | None:
    if not (solved(fit) and pays_in_gradients(fit)):
        return None
    if speed_alone(fit):
        price = log_count(fit.trial_gradients) + Estimate(math.log(fit.trials), 0)
        return price - log_ess_of(fit)
    low, high = fit.accuracy.low_gradients, fit.accuracy.high_gradients
    return (_within if fit.gradients_measured else _up_to)(
        fit.gradients_to_accuracy or 1, low, high
    )


def pays_in_gradients(fit: Result) -> bool:
    return fit.gradients_measured is not None


def interpolated(fit: Result) -> bool:
    """Whether its cost to accuracy rests on all iterations costing the same."""
    return solved(fit) and not (speed_alone(fit) or fit.gradients_measured or fit.times_measured)


def gradients_after_warmup(fit: Result) -> Estimate | None:
    total, after = fit.gradients_to_accuracy, fit.gradients_to_accuracy_after_warmup
    if not (solved(fit) and total and after):
        return None
    most = (fit.accuracy.high_gradients or total) - (total - after)
    return _within(after, after**2 / most, most)


def _within(value: float, low: float | None, high: float | None) -> Estimate:
    return Estimate(math.log(value), (math.log((high or value) / (low or value)) / 3.92) ** 2)


def _up_to(value: float, low: float | None, high: float | None) -> Estimate:
    """Wide enough to reach either end."""
    reach = max((high or value) / value, value / (low or value))
    return _within(value, value / reach, value * reach)


def leaderboard(cases: Cases) -> list[Line]:
    """Best first. Empty unless they are of a spec's `models`."""
    cases = list(filter(None, map(contestants, cases)))
    if not (entries := by_label(fit for case in cases for fit in case)):
        return []
    base = baseline([own[0] for own in entries.values()])
    lines = []
    for label, own in entries.items():
        costs = gradients, gradients_after_warmup, seconds
        total, drawing, time = (_relative(cases, label, base, cost) for cost in costs)
        guessed = any(interpolated(f) or f.gradients_measured is False for f in filter(solved, own))
        marks = guessed, any(fit.gradients_self_reported for fit in own)
        lines.append(
            Line(label, sum(map(solved, own)), len(own), total, drawing, time, base, *marks)
        )

    def order(line: Line) -> tuple[float, float]:
        return -line.solved / line.attempted, line.relative_seconds.value or math.inf

    return sorted(lines, key=order)


def baseline(entries: Sequence[Result]) -> str:
    """NumPyro's default NUTS, or else the nearest thing to it."""

    def distance(fit: Result) -> tuple[bool, ...]:
        return fit.label != _BASELINE, fit.label != f"{fit.ppl}-nuts", fit.method != "nuts"

    return min(entries, key=distance).label


def _relative(cases: Cases, label: str, base: str, cost: Cost) -> Relative:
    ratios: list[tuple[str, Estimate]] = []
    for case in cases:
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


def profile(cases: Cases, cost: Cost) -> dict[str, np.ndarray]:
    """Each entry's cost on every target, as a multiple of the cheapest. Infinite if unsolved.

    Dolan and Moré 2002, Math. Program. 91:201.
    """
    cases = list(filter(None, map(contestants, cases)))
    ratios = {fit.label: np.full(len(cases), np.inf) for case in cases for fit in case}
    for number, case in enumerate(cases):
        paid = [(fit, found.value) for fit in case if (found := cost(fit))]
        for fit, own in paid:
            least = min(theirs for rival, theirs in paid if _compare(fit, rival, cost))
            ratios[fit.label][number] = math.exp(own - least)
    return ratios
