"""The verdict in plain words, from results alone: what won, by how much, and what was left out."""

from collections import Counter
from collections.abc import Sequence

from pplbench.records.result import ESS, LPD, TIME, Result, grouped
from pplbench.report.study import Point, Study, ranked_overall
from pplbench.report.text import joined, number
from pplbench.stats.flags import FLAGS
from pplbench.stats.overhead import held_back
from pplbench.stats.ranks import rival_groups, studies

REASONS = {
    "failed": "failed",
    "timeout": "ran out of time",
    "out_of_memory": "ran out of memory",
    "unavailable": "not available",
    "not_reached": "accuracy not reached",
    "no_reference": "an approximation needs a reference",
    "no_ess": "no parameter varies",
    "no_lpd": "a point estimate needs a finite test score",
    **{name: flag.unranked_as for name, flag in FLAGS.items() if flag.unranked_as},
}
"""What each `why_unranked` means."""

_CAUSES = {"too_short": "too short to judge", "chains_disagree": "chains disagree"}
_MOST_NAMES, _MOST_POINTS, _RUNNERS_UP = 6, 4, 3


def verdict(results: Sequence[Result]) -> list[str]:
    """Sentences about one case and repeat. Labels in them are not escaped."""
    contests = rival_groups(results)
    sentences = [_outcome(contest) for contest in contests]
    if ranked_apart(contests):
        sentences.append("Fits on unlike hardware or data are ranked apart.")
    sentences += _overheads(results)
    reasons = "; ".join(
        f"{_names([result.label for result in alike])} ({_reason(alike[0])})"
        for alike in grouped(results, _reason)
        if alike[0].why_unranked
    )
    if reasons:
        sentences.append(f"{'Not ranked' if contests else 'No fit is ranked'}: {reasons}.")
    return sentences


def overall_verdict(results: Sequence[Result]) -> list[str]:
    """The same about all repeats of one point of the sweep."""
    repeats = len({result.repeat for result in results})
    sentences = [
        f"{_outcome(contest, ' in every repeat')[:-1]} (over {repeats} repeats)."
        for contest in map(ranked_overall, studies(results))
        if contest
    ]
    if left_out := list(dict.fromkeys(result.label for result in results if not result.overall)):
        sentences.append(
            "Not ranked in every repeat on like hardware, data and references, so left out: "
            f"{_names(left_out)}."
        )
    return sentences


def headline(study: Study) -> list[str]:
    """The same about a whole study."""
    points, fits = study.points, study.fits
    sentences = _of_point(points[0]) if len(points) == 1 else [_tally(study)]
    if 1 < len(points) <= _MOST_POINTS:
        sentences += [f"{study.title(point)}: {' '.join(_of_point(point))}" for point in points]
    if len(study.cases) > 1 and (lost := sum(fit.status != "ok" for fit in fits)):
        sentences.append(f"{lost:,} of {len(fits):,} fits gave no result.")
    if (planned := sum(len(source.manifest["fits"]) for source in study.sources)) > len(fits):
        sentences.append(f"This is unfinished: it holds {len(fits):,} of {planned:,} fits.")
    if any(source.manifest.get("oversubscribed") for source in study.sources):
        sentences.append("There were more threads than cores, which distorts the timings.")
    return sentences


def ranked_apart(contests: Sequence[Sequence[Result]]) -> bool:
    """Whether there are more than one for posteriors, or more than one for point estimates."""
    return len(contests) > len({contest[0].kind == "point" for contest in contests})


def _reason(result: Result) -> str:
    cause = result.why_unranked == "not_converged" and result.convergence.cause
    return joined(": ", REASONS.get(result.why_unranked or "", ""), _CAUSES.get(cause or "", ""))


def _overheads(results: Sequence[Result]) -> list[str]:
    ahead: dict[tuple[str, bool], list[str]] = {}
    for fit, rival in held_back(results):
        ahead.setdefault((fit.label, fit.rank == rival.rank), []).append(rival.label)
    return [
        f"Overhead decides the order{' within the tie' * tied}: it is the interface of {label}, "
        f"and not its sampler, that puts it behind {_names(rivals)}."
        for (label, tied), rivals in ahead.items()
    ]


def _of_point(point: Point) -> list[str]:
    return overall_verdict(point.fits) if point.repeated else verdict(point.fits)


def _outcome(contest: Sequence[Result], when: str = "") -> str:
    standings = {fit.label: fit.standing for fit in contest if fit.standing}
    by = next(b for b in (TIME, ESS, LPD) if any(s.by == b for s in standings.values()))
    alike = [label for label, standing in standings.items() if standing.by == by]
    alike.sort(key=lambda label: standings[label].value, reverse=by != TIME)
    first = [label for label in alike if standings[label].rank == 1]
    best, threshold = standings[first[0]], contest[0].accuracy.threshold
    ends = sorted([best, standings[first[-1]]], key=lambda standing: standing.value)
    span = " to ".join(dict.fromkeys(number(end.value, 4 if by == LPD else 3) for end in ends))
    figure = {
        TIME: f"an error under {threshold or 0:g} in {span} s",
        ESS: f"{span} effective draws per second",
        LPD: f"an lpd of {span}",
    }[by]
    outcome = "tie" if len(first) > 1 else "wins" if len(standings) > 1 else "ranks first unopposed"
    if outcome == "wins" and sum(standing.rank == 1 for standing in standings.values()) > 1:
        outcome = "shares first place"
    sentence = f"{_names(first)} {outcome}, with {figure}"
    if rival := next((label for label in alike if label not in first), None):
        ours, theirs = best.value, standings[rival].value
        lead = f"{number(ours - theirs, 2)} higher than"
        if by != LPD:
            lead = f"{number(max(ours / theirs, theirs / ours), 2)} times as fast as"
        sentence += f": {f'{first[0]} is ' if len(first) > 1 else ''}{lead} {rival}"
    if late := [label for label in standings if label not in alike]:
        sentence += f"; {_names(late)} did not reach that error{when}"
        spent = {fit.label: fit.infer_s or 0 for fit in contest}
        if hasty := [label for label in late if spent[label] < best.high]:
            who = "" if hasty == late else f" {_names(hasty)}"
            key = "budget" if any(fit.iterations for fit in contest) else "iterations"
            sentence += f", but{who} stopped too soon to be ruled out: raise `{key}`"
    if by == LPD:
        return f"Among point estimates, {sentence}."
    if by == ESS and threshold:
        missed = f"No ranked fit kept its error under {threshold:g}{when}"
        return f"{missed}, so ESS decides: {sentence}."
    return f"{sentence}."


def _tally(study: Study) -> str:
    wins: Counter[str] = Counter()
    for point in study.points:
        # A point estimate that is first among its kind has not beaten a posterior.
        posteriors = any(fit.kind != "point" for fit in point.fits)
        eligible = (fit for fit in point.ranked if not posteriors or fit.kind != "point")
        wins.update({fit.label: 1 for fit in eligible if fit.rank == 1})
    if not wins:
        return f"No entry earned first place in any of the {len(study.points):,} comparisons."
    (label, count), *others = wins.most_common()
    share = f"in {count:,} of {len(study.points):,} comparisons"
    if len(study.labels) == 1:
        return f"{label} is the only entry, and earned a rank {share}."
    rest = "".join(f"; {label} in {count:,}" for label, count in others[:_RUNNERS_UP])
    if (more := len(others) - _RUNNERS_UP) > 0:
        rest += f"; {more} more in as many or fewer"
    return f"{label} is first, alone or tied, {share}{rest}."


def _names(labels: Sequence[str]) -> str:
    if len(labels) > _MOST_NAMES:
        labels = [*labels[: _MOST_NAMES - 1], f"{len(labels) - _MOST_NAMES + 1} others"]
    return joined(" and ", ", ".join(labels[:-1]), labels[-1])
