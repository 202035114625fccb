"""The verdict in plain words, from rows alone: what won, by how much, and what was left out."""

from collections.abc import Mapping, Sequence

from pplbench.output.text import number
from pplbench.store.summary import Row
from pplbench.verdicts.ranks import ESS, LPD, TIME, fields, grouped, studies

REASONS = {
    "failed": "failed",
    "timeout": "ran out of time",
    "out_of_memory": "ran out of memory",
    "unavailable": "not available",
    "different_model": "a different model",
    "non_finite": "draws not finite",
    "stuck": "stuck",
    "duplicate_chains": "duplicate chains",
    "biased": "biased",
    "not_converged": "not converged",
    "not_reached": "accuracy not reached",
    "no_reference": "an approximation needs a reference",
    "no_ess": "no parameter varies",
    "no_lpd": "a point estimate needs a finite test score",
}
"""What each `standing.reason` means."""

NO_REFERENCE = "With no reference, a rank measures speed: a wrong sampler could earn it."
_MOST_NAMES = 6


def verdict(rows: Sequence[Row]) -> list[str]:
    """Sentences about the ranked rows of one case and repeat. Labels in them are not escaped."""
    contests = fields(rows)
    sentences = [
        _outcome({row["label"]: row["standing"] | {"rank": row["rank"]} for row in field}, field)
        for field in contests
    ]
    if len(contests) > len({field[0]["kind"] == "point" for field in contests}):
        sentences.append("Fits on unlike hardware or data are ranked apart.")
    left_out = grouped((row for row in rows if not row["rank"]), lambda r: r["standing"]["reason"])
    reasons = [
        f"{_names([row['label'] for row in alike])} ({REASONS[alike[0]['standing']['reason']]})"
        for alike in left_out
    ]
    if reasons:
        sentences.append(
            f"{'Not ranked' if contests else 'No fit is ranked'}: {'; '.join(reasons)}."
        )
    return sentences


def overall_verdict(rows: Sequence[Row]) -> list[str]:
    """The same about all repeats of one point of the sweep."""
    sentences, repeats = [], len({row["repeat"] for row in rows})
    for study in studies(rows):
        if field := [row for row in study if row["overall"]["rank"]]:
            standings = {row["label"]: row["overall"] for row in field}
            outcome = _outcome(standings, field, " in every repeat")
            sentences.append(f"{outcome[:-1]} (over {repeats} repeats).")
    if left_out := list(dict.fromkeys(r["label"] for r in rows if not r["overall"]["rank"])):
        sentences.append(
            "Not ranked in every repeat on like hardware, data and references, so left out: "
            f"{_names(left_out)}."
        )
    return sentences


def _outcome(standings: Mapping[str, Row], rows: Sequence[Row], when: str = "") -> str:
    by = next(b for b in (TIME, ESS, LPD) if any(s["by"] == b for s in standings.values()))
    alike = [label for label, standing in standings.items() if standing["by"] == by]
    alike.sort(key=lambda label: standings[label]["value"], reverse=by != TIME)
    first = [label for label in alike if standings[label]["rank"] == 1]
    values = [standings[label]["value"] for label in first]
    digits = 4 if by == LPD else 3
    span = " to ".join(dict.fromkeys(number(v, digits) for v in (min(values), max(values))))
    threshold = rows[0]["accuracy"]["threshold"]
    figure = {
        TIME: f"an error under {threshold or 0:g} in {span} s",
        ESS: f"{span} effective draws per second",
        LPD: f"an lpd of {span}",
    }[by]
    outcome = "tie" if len(first) > 1 else "wins" if len(standings) > 1 else "ranks first unopposed"
    if outcome == "wins" and sum(standing["rank"] == 1 for standing in standings.values()) > 1:
        outcome = "shares first place"
    sentence = f"{_names(first)} {outcome}, with {figure}"
    if rival := next((label for label in alike if label not in first), None):
        best, other = values[0], standings[rival]["value"]
        lead = f"{number(best - other, 2)} higher than"
        if by != LPD:
            lead = f"{number(max(best / other, other / best), 2)} times as fast as"
        sentence += f": {f'{first[0]} is ' if len(first) > 1 else ''}{lead} {rival}"
    if late := [label for label in standings if label not in alike]:
        sentence += f"; {_names(late)} did not reach that error{when}"
        spent = {row["label"]: row["infer_s"] for row in rows}
        if hasty := [label for label in late if spent[label] < standings[first[0]]["high"]]:
            who = "" if hasty == late else f" {_names(hasty)}"
            sentence += f", but{who} stopped too soon to be ruled out: raise `iterations`"
    if by == LPD:
        return f"Among point estimates, {sentence}."
    if by == ESS and threshold:
        missed = f"No ranked fit kept its error under {threshold:g}{when}"
        return f"{missed}, so ESS decides: {sentence}."
    return f"{sentence}."


def _names(labels: Sequence[str]) -> str:
    if len(labels) > _MOST_NAMES:
        labels = [*labels[: _MOST_NAMES - 1], f"{len(labels) - _MOST_NAMES + 1} others"]
    return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
