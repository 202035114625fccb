"""Is a new run slower or less accurate than a base run, beyond what chance explains?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pplbench.store.summary import Row
from pplbench.verdicts.monte_carlo import FALSE_ALARMS
from pplbench.verdicts.ranks import DISQUALIFYING, grouped
from pplbench.verdicts.uncertainty import Estimate, log_ess, log_time, mean_of, over_repeats

Pair = tuple[Row, Row]
Ratio = tuple[float, float, float]
"""New over base, and the ends of its interval."""

_CONDITIONS = (
    "hardware", "data", "reference", "threads", "dtype", "device", "jobs", "profiled",
    "num_warmup", "num_draws",
)  # fmt: skip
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
    row: Row
    """Any of its rows, to name it by."""
    time: Ratio | None = None
    time_per_ess: Ratio | None = None
    faults: list[str] = field(default_factory=list)
    """Any of these fails the gate."""
    remark: str = ""


def compare(base: Sequence[Row], new: Sequence[Row], max_slowdown: float) -> list[Change]:
    """Intervals hold for all entries together, so more entries widen them."""
    sides = [{"side": side, **row} for side, rows in enumerate([base, new]) for row in rows]
    entries = grouped(sides, lambda row: [row["model"], row["case"], row["label"]])
    tail = FALSE_ALARMS / (_TESTS_PER_ENTRY * max(1, len(entries)))
    return [_change(rows, max_slowdown, tail) for rows in entries]


def unlike(changes: Sequence[Change]) -> dict[str, Pair]:
    """For each condition that differs between the runs, a pair of fits that shows it."""
    pairs = [pair for change in changes for pair in change.pairs]
    return {key: pair for key in _CONDITIONS for pair in pairs if pair[0][key] != pair[1][key]}


def _change(rows: Sequence[Row], limit: float, tail: float) -> Change:
    base, new = ({row["repeat"]: row for row in rows if row["side"] == side} for side in (0, 1))
    good = [repeat for repeat, row in base.items() if row["status"] == "ok"]
    outcomes = {repeat: new[repeat]["status"] if repeat in new else "missing" for repeat in good}
    pairs = [(base[repeat], new[repeat]) for repeat in good if outcomes[repeat] == "ok"]
    change = Change(pairs, rows[-1])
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
    if any(base[key] != new[key] for base, new in pairs for key in ("num_warmup", "num_draws")):
        ratios = []
    if all(_has_ess(row) for pair in pairs for row in pair):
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


def _time(row: Row) -> Estimate:
    return log_time(row["trial_s"]) - Estimate(math.log(row["trials"]), 0)


def _has_ess(row: Row) -> bool:
    trusted = not set(row["flags"]) & set(DISQUALIFYING)
    return row["kind"] == "chains" and trusted and bool(row["ess_bulk"]["min"])


def _ess_change(base: Row, new: Row) -> Estimate:
    """The log ratio of ESS per trial."""
    if base["ess_bulk"] == new["ess_bulk"] and base["trials"] == new["trials"]:
        return Estimate(0, 0)  # The same seeds gave the same draws.
    before, after = (
        log_ess(row["ess_bulk"]["min"], row["trials"] * row["num_draws"])
        - Estimate(math.log(row["trials"]), 0)
        for row in (base, new)
    )
    return after - before


def _lost_accuracy(base: Row, new: Row, limit: float, tail: float) -> Iterator[str]:
    gained = set(new["flags"]) - set(base["flags"])
    yield from (f for f in DISQUALIFYING if f in gained - {"biased", "not_converged"})
    if "not_converged" in gained and _clearly_unconverged(base, new, limit, tail):
        yield "not_converged"
    elif "not_converged" in base["flags"] and new["kind"] == "chains":
        yield from ["worse mixing"] * _fewer_effective_draws(base, new, limit, tail)
    if _more_biased(base, new, tail):
        yield "biased" if "biased" in gained else "more biased"
    # A reference is the better judge: a wrong posterior can predict better by luck.
    judged = None not in (base["accuracy"]["p_value"], new["accuracy"]["p_value"])
    if not judged and base["data"] == new["data"] and _predicts_worse(base, new, tail):
        yield "lower lpd"


def _predicts_worse(base: Row, new: Row, tail: float) -> bool:
    if min(len(base["lpd_folds"]), len(new["lpd_folds"])) < 2:
        return False
    if None in new["lpd_folds"] or None in base["lpd_folds"]:
        return new["lpd"] is None and base["lpd"] is not None
    loss = mean_of([b - n for b, n in zip(base["lpd_folds"], new["lpd_folds"], strict=True)])
    for row in (base, new):
        loss += Estimate(0, (row["lpd_sd"] or 0) ** 2 / row["trials"], max(1, row["trials"] - 1))
    return loss.value > max(loss.margin(tail), 1e-9)


def _clearly_unconverged(base: Row, new: Row, limit: float, tail: float) -> bool:
    """A fit near the limits for R-hat and ESS crosses them by luck."""
    if (new["rhat_max"] or 1) > _CLEARLY_UNCONVERGED or not new["ess_bulk"]["min"]:
        return True
    return _fewer_effective_draws(base, new, limit, tail)


def _fewer_effective_draws(base: Row, new: Row, limit: float, tail: float) -> bool:
    if not (base["ess_bulk"]["min"] and new["ess_bulk"]["min"]):
        return False
    ratio, _, high = _ess_change(base, new).exp(tail)
    return ratio < 1 / limit and high < 1


def _more_biased(base: Row, new: Row, tail: float) -> bool:
    before, after = base["accuracy"], new["accuracy"]
    if None in (before["p_value"], after["p_value"]) or after["p_value"] >= tail:
        return False
    if before["p_value"] > _NO_SIGN_OF_BIAS:
        return True
    # An error that overflowed was saved as null.
    was, now = (
        math.inf if row["error"] is None else math.sqrt(row["error"]) for row in (base, new)
    )
    return now > _BIAS_GROWTH * was + math.sqrt((before["floor"] or 0) + (after["floor"] or 0))
