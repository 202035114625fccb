"""The verdict in plain words, from results alone: what won, by how much, and what was left out."""

from collections import Counter
from collections.abc import Sequence

from pplbench.records.result import ESS, LPD, TIME, Result, grouped
from pplbench.report.sentences.closest import closest, closest_fit
from pplbench.report.sentences.targets import over_targets
from pplbench.report.study import Point, Study, ranked_overall
from pplbench.report.text import case_title, joined, listed, number
from pplbench.stats.flags import FLAGS
from pplbench.stats.overhead import held_back
from pplbench.stats.ranks import rival_groups, studies

REASONS = {
    "failed": "failed",
    "timeout": "ran out of time",
    "out_of_memory": "ran out of memory",
    "unavailable": "not available",
    "stale": "stale",
    "not_reached": "accuracy not reached",
    "no_reference": "an approximation needs a reference",
    "no_ess": "no parameter varies",
    "no_lpd": "a point estimate needs a finite test score",
    **{name: flag.unranked_as for name, flag in FLAGS.items() if flag.unranked_as},
}
"""What each `why_unranked` means."""

_CAUSES = {"too_short": "too short to judge", "chains_disagree": "chains disagree"}
_MOST_POINTS, _RUNNERS_UP = 4, 3


def verdict(results: Sequence[Result]) -> list[str]:
    """Sentences about one case and repeat. Labels in them are not escaped."""
    contests = rival_groups(results)
    sentences = [_outcome(contest) for contest in contests]
    if ranked_apart(contests):
        sentences.append("Fits on unlike hardware or data are ranked apart.")
    sentences += _overheads(results)
    reasons = "; ".join(
        f"{listed([result.label for result in alike])} ({_reason(alike[0])})"
        for alike in grouped(results, _reason)
        if alike[0].why_unranked
    )
    if reasons:
        sentences.append(f"{'Not ranked' if contests else 'No fit is ranked'}: {reasons}.")
    return sentences if contests else [*sentences, *closest(results)]


def overall_verdict(results: Sequence[Result]) -> list[str]:
    """The same about all repeats of one point of the sweep."""
    repeats = len({result.repeat for result in results})
    sentences = [
        f"{_outcome(contest, ' in every repeat')[:-1]} (over {repeats} repeats)."
        for contest in map(ranked_overall, studies(results))
        if contest
    ]
    unranked = [] if sentences else [result for result in results if result.why_unranked]
    if left_out := list(dict.fromkeys(result.label for result in results if not result.overall)):
        sentences.append(
            "Not ranked in every repeat on like hardware, data and references, so left out: "
            f"{listed(left_out)}."
        )
    return sentences + _closest_of(unranked)


def headline(study: Study, most_points: int = _MOST_POINTS) -> list[str]:
    """The same about a whole study, and about each of its points if there are few."""
    points, fits = study.points, study.fits
    sentences = _of_point(points[0]) if len(points) == 1 else _tally(study)
    if study.answer:
        sentences = list(study.answer.sentences)
    elif study.leaderboard:
        sentences = [*over_targets(study), *sentences * (len(points) == 1)]
    elif 1 < len(points) <= most_points:
        sentences += [f"{study.title(point)}: {' '.join(_of_point(point))}" for point in points]
    elif len(points) > 1 and not any(point.ranked for point in points):
        sentences += _closest_of([fit for fit in fits if fit.why_unranked])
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
        f"and not its sampler, that puts it behind {listed(rivals)}."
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
    sentence = f"{listed(first)} {outcome}, with {figure}"
    if rival := next((label for label in alike if label not in first), None):
        ours, theirs = best.value, standings[rival].value
        lead = f"{number(ours - theirs, 2)} higher than"
        if by != LPD:
            lead = f"{number(max(ours / theirs, theirs / ours), 2)} times as fast as"
        sentence += f": {f'{first[0]} is ' if len(first) > 1 else ''}{lead} {rival}"
    if late := [label for label in standings if label not in alike]:
        sentence += f"; {listed(late)} did not reach that error{when}"
        spent = {fit.label: fit.infer_s or 0 for fit in contest}
        if hasty := [label for label in late if spent[label] < best.high]:
            who = "" if hasty == late else f" {listed(hasty)}"
            key = "budget" if any(fit.iterations for fit in contest) else "iterations"
            sentence += f", but{who} stopped too soon to be ruled out: raise `{key}`"
    if by == LPD:
        return f"Among point estimates, {sentence}."
    if by == ESS and threshold:
        missed = f"No ranked fit kept its error under {threshold:g}{when}"
        return f"{missed}, so ESS decides: {sentence}."
    return f"{sentence}."


def first_places(study: Study) -> tuple[Counter[str], Counter[str]]:
    """How many comparisons each entry won alone, and in how many it tied for first."""
    wins, ties = Counter[str](), Counter[str]()
    for point in study.points:
        # A point estimate that is first among its kind has not beaten a posterior.
        posteriors = any(fit.kind != "point" for fit in point.fits)
        eligible = (fit for fit in point.ranked if not posteriors or fit.kind != "point")
        first = dict.fromkeys((fit.label for fit in eligible if fit.rank == 1), 1)
        (wins if len(first) == 1 else ties).update(first)
    return wins, ties


def _tally(study: Study) -> list[str]:
    (wins, ties), total = first_places(study), f"{len(study.points):,} comparisons"
    if not wins + ties:
        return [f"No entry earned first place in any of the {total}."]
    if len(study.labels) == 1:
        [(label, count)] = wins.items()
        return [f"{label} is the only entry, and earned a rank in {count:,} of {total}."]
    order = sorted(wins + ties, key=lambda label: (-wins[label], -ties[label]))
    records = []
    for alike in grouped(order, lambda label: [wins[label], ties[label]])[: 1 + _RUNNERS_UP]:
        s, won, tied = "s" * (len(alike) == 1), wins[alike[0]], ties[alike[0]]
        deeds = f"win{s} {won:,}" * bool(won), f"tie{s} for first in {tied:,}" * bool(tied)
        records.append(f"{listed(alike)} {'each ' * (not s and won > 0)}{joined(' and ', *deeds)}")
    return [f"Of {total}, {'; '.join(records)}.", *["None has a clear winner."] * (not wins)]


def _closest_of(results: Sequence[Result]) -> list[str]:
    """Among several cases."""
    if not results:
        return []
    fit = closest_fit(results)
    title = case_title(fit.case, fit.repeat if any(r.repeat for r in results) else None)
    return closest([fit], title and f" ({title})")
