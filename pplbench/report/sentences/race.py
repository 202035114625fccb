"""A race's answer in plain words. Labels in them are not escaped."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pplbench.records.race import Margin
from pplbench.records.result import TIME, Result
from pplbench.report.sentences.closest import closest_fit, shortfall
from pplbench.report.study import SavedFit
from pplbench.report.text import joined, listed, number
from pplbench.stats.diagnostics import ESS_NEEDED, METRICS
from pplbench.stats.race import Decision, Screening, is_wrong
from pplbench.stats.scalars import scalar_names, variable_of

_MOST_WRONG, _MOST_BLAMED = 3, 4


def answer(
    decision: Decision, final: Sequence[SavedFit], screening: Screening, why_unjudged: str
) -> list[str]:
    """A paragraph each. `why_unjudged` is for a race that has no reference."""
    everything = Screening([*screening.fits, *final], screening.exact)
    verdict = _won(decision, final) if decision.winner else _unwon(final, everything)
    paragraphs = [
        joined(" ", *verdict),
        _wrong(everything.latest, final, decision),
        joined(" ", *_distrusted(decision, everything)),
        _unjudged(final, everything, why_unjudged),
        _left_out(everything.latest),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _won(decision: Decision, final: Sequence[Result]) -> Iterator[str]:
    winner, default, margin = decision.winner, decision.default, decision.margin
    standings = dict(decision.first)
    own, others = standings[winner or ""], [label for label in standings if label != winner]
    figure = f"gives {number(own.value)} effective draws a second"
    if own.by == TIME:
        threshold = max(fit.accuracy.threshold or 0 for fit in final)
        figure = f"reaches an error under {threshold:g} in {number(own.value)} s"
    if winner == default:
        yield (
            f"A tie: no method is clearly faster than the default, {default}, so keep it."
            if others
            else f"The default, {default}, wins."
        )
        yield f"It {figure}."
        if margin:
            yield f"The best of the others, {decision.challenger}, is {_times(margin)}."
        return
    yield f"{listed([*standings])} tie for first. Use {winner}." if others else f"{winner} wins."
    if margin:
        yield f"It {figure}: {_times(margin, f' as the default, {default}')}."
    else:
        yield f"It {figure}."
    if not (margin and margin.value):
        fit = next((f for f in final if f.label == default and f.why_unranked), None)
        why = "it missed that error" if not fit else _amiss(fit)
        yield f"The default{f', {default},' * (not margin)} has no figure to compare: {why}."


def _times(margin: Margin, than: str = "") -> str:
    if margin.value is None:
        return f"at least {number(margin.low, 2)} times as fast{than}"
    interval = f"95% interval {number(margin.low, 2)} to {number(margin.high, 2)}"
    return f"{number(margin.value, 2)} times as fast{than} ({interval})"


def _amiss(fit: Result) -> str:
    if fit.status == "timeout":
        return "it was too slow to finish"
    if fit.status != "ok":
        return (fit.message or fit.status).partition("\n")[0][:200].rstrip(".")
    return shortfall(fit)


def _unwon(final: Sequence[SavedFit], everything: Screening) -> Iterator[str]:
    yield "No method can be recommended."
    fits = [fit for fit in everything.latest if fit.status == "ok"]
    if not (fits := [fit for fit in fits if fit.label in everything.exact] or fits):
        yield f"None finished. As for {final[0].label}, {_amiss(final[0])}."
        yield "Give the race more --minutes, or less data." * (final[0].status == "timeout")
        return
    fit = closest_fit(fits)
    diverged = everything.diverged(fit.label)
    why = "it diverged" if diverged else "it was not shown to be right in every run"
    yield f"The closest is {fit.label}: {shortfall(fit) if fit.why_unranked else why}."
    if isinstance(fit, SavedFit) and (blamed := _worst_mixed(fit)):
        yield f"It mixes worst in {listed(blamed)}."
    if any(fit.divergences for fit in fits):
        yield (
            "The divergences point to a funnel: reparameterise the model, as by non-centring, "
            "and race both files."
        )
    elif fit.convergence.cause == "chains_disagree":
        yield (
            "Look for several modes, or for parameters that the data do not pin down, and "
            "constrain those. If the chains are only slow, give the race more --minutes."
        )
    else:
        yield "Give the race more --minutes."


def _worst_mixed(fit: SavedFit) -> list[str]:
    sizes: dict[str, float] = {}
    for name, array in fit.scores.diagnostics.items():
        names = scalar_names(str(name), variable_of(array.expand_dims("chain")))
        least = np.fmin.reduce(array.sel(metric=list(METRICS[:2])).to_numpy().reshape(2, -1))
        sizes |= {k: ess for k, ess in zip(names, least, strict=True) if math.isfinite(ess)}
    worst = sorted(sizes, key=sizes.__getitem__)[:_MOST_BLAMED]
    return [name for name in worst if sizes[name] < max(ESS_NEEDED, 1.5 * sizes[worst[0]])]


def _wrong(latest: Sequence[Result], final: Sequence[Result], decision: Decision) -> str:
    """Those that took less time than the default or the winner."""
    slow = [
        fit.infer_s or math.inf for fit in final if fit.label in (decision.default, decision.winner)
    ]
    fast = [fit for fit in latest if is_wrong(fit) and (fit.infer_s or 0) < max(slow)]
    fast.sort(key=lambda fit: fit.infer_s or 0)
    told = [
        f"{fit.label} ({number(fit.infer_s, 2)} s) has an error of "
        f"{'infinity' if fit.error is None else number(fit.error, 2)} in the {fit.accuracy.worst}"
        for fit in fast[:_MOST_WRONG]
    ]
    if rest := [fit.label for fit in fast[_MOST_WRONG:]]:
        told.append(f"{listed(rest)} {'are' if rest[1:] else 'is'} wrong too")
    scale = "An error of 0.01 is a mean that is off by a tenth of a standard deviation."
    return f"Fast but wrong: {'; '.join(told)}. {scale}" if told else ""


def _distrusted(decision: Decision, everything: Screening) -> Iterator[str]:
    diverged = [label for label in decision.distrusted if everything.diverged(label)]
    if diverged and decision.winner:
        yield f"{listed(diverged)} looked faster, but diverged."
    if others := [label for label in decision.distrusted if label not in diverged]:
        yield f"{listed(others)} looked faster, but could not be shown to be accurate."


def _unjudged(final: Sequence[Result], everything: Screening, why: str) -> str:
    if any(fit.accuracy.threshold for fit in final) or all(f.status != "ok" for f in final):
        return ""
    caveats = (
        caveat for fit in final for caveat in (fit.reference.refusal, *fit.reference.caveats)
    )
    return joined(
        " ",
        "There is no reference, so this ranks speed, and cannot show that any answer is right.",
        next(filter(None, caveats), why),
        "Only exact methods that never diverged could win.",
    )


def _left_out(latest: Sequence[Result]) -> str:
    late = [fit.label for fit in latest if fit.status == "timeout"]
    failed = [fit.label for fit in latest if fit.status not in ("ok", "timeout")]
    return joined(
        " ",
        f"{len(latest)} entr{'ies' if latest[1:] else 'y'} raced.",
        f"Out of time: {listed(late)}." if late else "",
        f"Failed: {listed(failed)}." if failed else "",
    )
