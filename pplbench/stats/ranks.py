"""Ranks, from results alone. A rank is 1 plus the number of rivals that are clearly better."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Any

import numpy as np

from pplbench.records.result import ESS, LPD, TIME, Basis, R, Result, Standing, grouped
from pplbench.stats.flags import disqualifying
from pplbench.stats.uncertainty import log_ess_of, log_time, lpd_noise, mean_of


def ranked(results: Sequence[R]) -> list[R]:
    """The same results, with `standing`, `why_unranked` and `overall` worked out afresh."""
    results = [
        replace(result, standing=None, why_unranked=why_unranked(result), overall=None)
        for result in results
    ]
    own: dict[int, Standing] = {}
    for rivals in rival_groups(results):
        standings = _ranks([_Rival([fit], _figure(fit)) for fit in rivals], _beats_in_one_case)
        own |= zip(map(id, rivals), standings, strict=True)
    overall: dict[int, Standing] = {}
    for study in studies(results):
        entries = _entries_over_repeats(study)
        for entry, standing in zip(entries, _ranks(entries, _beats), strict=True):
            overall |= dict.fromkeys(map(id, entry.fits), standing)
    return [replace(r, standing=own.get(id(r)), overall=overall.get(id(r))) for r in results]


def rival_groups(results: Iterable[R]) -> list[list[R]]:
    """The sets of fits that are ranked against each other."""
    earned = (result for result in results if not result.why_unranked)
    return grouped(earned, lambda r: [_contest(r), r.repeat, r.data, r.reference.id])


def studies(results: Iterable[R]) -> list[list[R]]:
    """The sets of fits, over all repeats, whose entries get an overall rank against each other."""
    return grouped((result for result in results if result.status == "ok"), _contest)


def rank_order(standing: Standing) -> tuple[bool, int, bool, float]:
    """Sorts the best first. In a tie, the accurate come first."""
    by, value = standing.by, standing.value
    return by == LPD, standing.rank, by == ESS, value if by == TIME else -value


def speed_alone(result: Result) -> bool:
    """Whether it was ranked with nothing to show that its answer is right."""
    by_ess = result.standing is not None and result.standing.by == ESS
    return by_ess and result.accuracy.threshold is None


def why_unranked(result: Result) -> str | None:
    if result.status != "ok":
        return result.status
    if flags := disqualifying(result):
        return flags[0]
    if result.kind == "point":
        return "no_lpd" if result.lpd is None else None
    if result.time_to_accuracy_s is not None or (result.kind == "chains" and result.ess_per_s.min):
        return None
    if result.accuracy.threshold is not None:
        return "not_reached"
    return "no_ess" if result.kind == "chains" else "no_reference"


def _contest(result: Result) -> list[Any]:
    return [result.model, result.case, result.hardware, result.kind == "point"]


@dataclass(frozen=True)
class _Rival:
    """One fit, or an entry's fits in all repeats."""

    fits: Sequence[Result]
    figure: Standing
    """Its rank is not yet known."""


def _ranks(rivals: Sequence[_Rival], beats: Callable[[_Rival, _Rival], bool]) -> list[Standing]:
    standings = [
        replace(rival.figure, rank=1 + sum(beats(other, rival) for other in rivals))
        for rival in rivals
    ]
    # Chains that stopped too soon to be beaten at best tie with the last fit that got there.
    last = max((standing.rank for standing in standings if standing.by == TIME), default=1)
    return [replace(s, rank=max(s.rank, last)) if s.by == ESS else s for s in standings]


def _beats(one: _Rival, other: _Rival) -> bool:
    ours, theirs = one.figure, other.figure
    if ours.by != theirs.by:  # Chains that missed the threshold need longer than they ran.
        spent = (fit.infer_s or 0 for fit in other.fits)
        return ours.by == TIME and ours.high < geometric_mean(spent)
    return ours.high < theirs.low if ours.by == TIME else ours.low > theirs.high


def _beats_in_one_case(one: _Rival, other: _Rival) -> bool:
    ours, theirs = (np.array(rival.fits[0].lpd_folds, float) for rival in (one, other))
    if not (beats := _beats(one, other)) or one.figure.by != LPD or ours.size < 2:
        return beats
    # Both were scored on the same test units, whose luck cancels in their differences.
    lead = mean_of(ours - theirs)
    return lead.value > lead.margin()


def _basis(fit: Result) -> Basis:
    if fit.kind == "point":
        return LPD
    return ESS if fit.time_to_accuracy_s is None else TIME


def _value(fit: Result, by: Basis) -> float:
    value = {TIME: fit.time_to_accuracy_s, ESS: fit.least_ess_per_s, LPD: fit.lpd}[by]
    assert value is not None
    return value


def _figure(fit: Result) -> Standing:
    value = _value(fit, by := _basis(fit))
    if by == LPD:
        margin = lpd_noise(fit).margin()
        return Standing(0, by, value, value - margin, value + margin)
    if by == TIME:
        return Standing(0, by, value, fit.accuracy.low_s or 0, fit.accuracy.high_s or math.inf)
    _, low, high = (log_ess_of(fit) - log_time(fit.trial_s)).exp()
    return Standing(0, by, value, low / fit.budget.allowance, high * fit.budget.allowance)


def _entries_over_repeats(study: Sequence[Result]) -> list[_Rival]:
    """Those that were ranked in every repeat, provided that they share its data and reference."""
    repeats = sorted({fit.repeat for fit in study})
    entries = [
        sorted(fits, key=lambda fit: fit.repeat)
        for fits in grouped((fit for fit in study if not fit.why_unranked), lambda fit: fit.label)
    ]
    entries = [fits for fits in entries if [fit.repeat for fit in fits] == repeats]
    paired = all(
        len({(fit.data, fit.reference.id) for fit in fits}) == 1
        for fits in zip(*entries, strict=True)
    )
    if len(repeats) < 2 or not paired:
        return []
    alike = {by: [e for e in entries if _common_basis(e) == by] for by in (TIME, ESS, LPD)}
    return [rival for by, group in alike.items() if group for rival in _means(group, by)]


def _common_basis(fits: Sequence[Result]) -> Basis | None:
    """Chains that missed the threshold in some repeat fall back on ESS per second in all."""
    if len(bases := set(map(_basis, fits))) == 1:
        return bases.pop()
    return ESS if all(fit.ess_per_s.min for fit in fits) else None


def _means(entries: Sequence[Sequence[Result]], by: Basis) -> Iterator[_Rival]:
    """With intervals for comparing entries: what a data set does to all of them is taken out.

    Morey 2008, doi:10.20982/tqmp.04.2.p061
    """
    values = np.array([[_value(fit, by) for fit in fits] for fits in entries])
    residuals = values = values if by == LPD else np.log(values)
    if (count := len(entries)) > 1:
        residuals = (values - values.mean(axis=0)) * math.sqrt(count / (count - 1))
    for fits, own, residual in zip(entries, values, residuals, strict=True):
        mean, margin = float(own.mean()), mean_of(residual).margin()
        if by == LPD:
            figures = [mean, mean - margin, mean + margin]
        else:  # Two or three repeats can agree by luck.
            clock = np.mean([log_time(fit.trial_s).margin() for fit in fits])
            margin = min(100, max(margin, clock / math.sqrt(len(fits))))
            figures = [math.exp(mean + side * margin) for side in (0, -1, 1)]
        yield _Rival(fits, Standing(0, by, *figures))
