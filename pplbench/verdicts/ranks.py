"""Ranks, from rows alone. A fit's rank is 1 plus the number of rivals that are clearly better."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean
from typing import Any

import numpy as np

from pplbench.store.summary import STANDING, Row
from pplbench.verdicts.uncertainty import Estimate, log_ess, log_time, mean_of

TIME, ESS, LPD = "time_to_accuracy_s", "ess_per_s", "lpd"
DISQUALIFYING = (
    "different_model", "non_finite", "stuck", "duplicate_chains", "biased", "not_converged",
)  # fmt: skip


def ranked(rows: Sequence[Row]) -> list[Row]:
    """Copies of the rows, with `rank`, `standing` and `overall` worked out afresh."""
    result = [
        row | {"rank": None, "standing": _standing(row), "overall": dict.fromkeys(row["overall"])}
        for row in rows
    ]
    for field in fields(result):
        ranks = [1 + sum(_beats(other, row) for other in field) for row in field]
        standings = [row["standing"] for row in field]
        for row, rank in zip(field, _never_ahead_of_the_accurate(ranks, standings), strict=True):
            row["rank"] = rank
    for study in studies(result):
        _rank_over_repeats(study)
    return result


def fields(rows: Iterable[Row]) -> list[list[Row]]:
    """The sets of fits that are ranked against each other."""
    earned = (row for row in rows if row["standing"]["by"])
    return grouped(earned, lambda r: [_contest(r), r["repeat"], r["data"], r["reference"]["id"]])


def studies(rows: Iterable[Row]) -> list[list[Row]]:
    """The sets of fits, over all repeats, whose entries get an overall rank against each other."""
    return grouped((row for row in rows if row["status"] == "ok"), _contest)


def grouped(rows: Iterable[Row], key: Callable[[Row], Any]) -> list[list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(json.dumps(key(row), sort_keys=True), []).append(row)
    return list(groups.values())


def place(standing: Row) -> tuple[bool, int, bool, float]:
    """Sorts standings that have a `rank`, best first. In a tie, the accurate come first."""
    by, value = standing["by"], standing["value"]
    return by == LPD, standing["rank"], by == ESS, value if by == TIME else -value


def speed_alone(row: Row) -> bool:
    """Whether it was ranked with nothing to show that its answer is right."""
    return row["standing"]["by"] == ESS and row["accuracy"]["threshold"] is None


def log_ess_per_s(row: Row) -> Estimate:
    ess = log_ess(row["ess_bulk"]["min"], row["trials"] * row["num_draws"])
    return ess - log_time(row["trial_s"])


def _contest(row: Row) -> list[Any]:
    return [row["model"], row["case"], row["hardware"], row["kind"] == "point"]


def _standing(row: Row) -> Row:
    """The figure that ranks the fit, with its interval; or else why none does."""
    if reason := _obstacle(row):
        return dict.fromkeys(STANDING) | {"reason": reason}
    if row["kind"] == "point":
        spread = Estimate(0, (row["lpd_sd"] or 0) ** 2 / row["trials"], max(1, row["trials"] - 1))
        figures = LPD, row[LPD], row[LPD] - spread.margin(), row[LPD] + spread.margin()
    elif row[TIME] is not None:
        figures = TIME, row[TIME], row["accuracy"]["low_s"], row["accuracy"]["high_s"]
    else:
        figures = ESS, row[ESS]["min"], *log_ess_per_s(row).exp()[1:]
    return dict(zip(STANDING, [*figures, None], strict=True))


def _obstacle(row: Row) -> str | None:
    if row["status"] != "ok":
        return row["status"]
    if flags := [flag for flag in DISQUALIFYING if flag in row["flags"]]:
        return flags[0]
    if row["kind"] == "point":
        return "no_lpd" if row[LPD] is None else None
    if row[TIME] is not None or (row["kind"] == "chains" and row[ESS]["min"]):
        return None
    if row["accuracy"]["threshold"] is not None:
        return "not_reached"
    return "no_ess" if row["kind"] == "chains" else "no_reference"


def _beats(row: Row, other: Row) -> bool:
    ours, theirs = row["standing"], other["standing"]
    if ours["by"] != theirs["by"]:
        return _sooner(ours, [other])
    if not _clearly_better(ours, theirs):
        return False
    if ours["by"] != LPD or len(row["lpd_folds"]) < 2:
        return True
    # Both were scored on the same test units, whose luck cancels in their differences.
    lead = mean_of(np.subtract(row["lpd_folds"], other["lpd_folds"]))
    return lead.value > lead.margin()


def _sooner(ours: Row, others: Sequence[Row]) -> bool:
    """Against chains that missed the threshold, and so only need longer than they ran."""
    return ours["by"] == TIME and ours["high"] < geometric_mean(r["infer_s"] for r in others)


def _never_ahead_of_the_accurate(ranks: Sequence[int], standings: Sequence[Row]) -> list[int]:
    """Chains that stopped too soon to be beaten at best tie with the last fit that got there."""
    pairs = [(rank, standing["by"]) for rank, standing in zip(ranks, standings, strict=True)]
    last = max((rank for rank, by in pairs if by == TIME), default=1)
    return [max(rank, last) if by == ESS else rank for rank, by in pairs]


def _clearly_better(ours: Row, theirs: Row) -> bool:
    return ours["high"] < theirs["low"] if ours["by"] == TIME else ours["low"] > theirs["high"]


def _rank_over_repeats(rows: Sequence[Row]) -> None:
    """Among the entries that were ranked in every repeat."""
    repeats = sorted({row["repeat"] for row in rows})
    entries = [
        sorted(entry, key=lambda row: row["repeat"])
        for entry in grouped((row for row in rows if row["rank"]), lambda row: row["label"])
    ]
    entries = [entry for entry in entries if [row["repeat"] for row in entry] == repeats]
    paired = all(
        len({(row["data"], row["reference"]["id"]) for row in fits}) == 1
        for fits in zip(*entries, strict=True)
    )
    if len(repeats) < 2 or not paired:
        return
    standings: list[tuple[list[Row], Row]] = []
    for by in (TIME, ESS, LPD):
        if group := [entry for entry in entries if _common_basis(entry) == by]:
            standings += zip(group, _means_over_repeats(group, by), strict=True)
    means = [ours for _, ours in standings]
    ranks = [
        1
        + sum(
            _clearly_better(theirs, ours) if theirs["by"] == ours["by"] else _sooner(theirs, entry)
            for theirs in means
        )
        for entry, ours in standings
    ]
    ranks = _never_ahead_of_the_accurate(ranks, means)
    for (entry, ours), rank in zip(standings, ranks, strict=True):
        for row in entry:
            row["overall"] = {"rank": rank, **ours}


def _common_basis(entry: Sequence[Row]) -> str | None:
    """Chains that missed the threshold in some repeat fall back on ESS per second in all."""
    bases = {row["standing"]["by"] for row in entry}
    if len(bases) == 1:
        return bases.pop()
    return ESS if all(row[ESS]["min"] for row in entry) else None


def _means_over_repeats(entries: Sequence[Sequence[Row]], by: str) -> list[Row]:
    """Intervals for comparing entries: what a data set does to all of them alike is taken out.

    Morey 2008, doi:10.20982/tqmp.04.2.p061
    """
    values = np.array([[r[ESS]["min"] if by == ESS else r[by] for r in entry] for entry in entries])
    values = values if by == LPD else np.log(values)
    count, results = len(entries), []
    residuals = (
        (values - values.mean(axis=0)) * math.sqrt(count / (count - 1)) if count > 1 else values
    )
    for entry, own, residual in zip(entries, values, residuals, strict=True):
        mean, margin = float(own.mean()), mean_of(residual).margin()
        if by == LPD:
            figures = [mean, mean - margin, mean + margin]
        else:  # Two or three repeats can agree by luck.
            clock = np.mean([log_time(row["trial_s"]).margin() for row in entry])
            margin = min(100, max(margin, clock / math.sqrt(len(entry))))
            figures = [math.exp(mean + side * margin) for side in (0, -1, 1)]
        results.append(dict(zip(STANDING, [by, *figures], strict=False)))
    return results
