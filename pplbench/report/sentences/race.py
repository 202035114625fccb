"""A race's answer in plain words. Labels in them are not escaped."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pplbench.records.race import Margin
from pplbench.records.result import TIME, Result
from pplbench.report.sentences.closest import closest_fit, shortfall
from pplbench.report.sentences.remarks import refusals
from pplbench.report.study import SavedFit
from pplbench.report.text import first_line, joined, listed, number
from pplbench.stats.diagnostics import ESS_NEEDED, METRICS
from pplbench.stats.overhead import notable_overhead
from pplbench.stats.race import Decision, Screening, is_wrong, on_unlike_machines
from pplbench.stats.scalars import scalar_names, variable_of

_MOST_WRONG, _MOST_BLAMED = 3, 4
_MORE_TIME = "Give the race more --minutes."
_FUNNEL = "That points to a funnel: reparameterise the model, as by non-centring, and race both."


@dataclass(frozen=True)
class Telling:
    decision: Decision
    final: Sequence[SavedFit]
    screening: Screening
    why_unjudged: str
    """For a race that has no reference."""

    def paragraphs(self) -> list[str]:
        verdict = self._won() if self.decision.winner else self._unwon()
        parts = verdict, self._wrong(), self._caveats(), self._field()
        return [paragraph for part in parts if (paragraph := joined(" ", *part))]

    def _won(self) -> Iterator[str]:
        found, standings = self.decision, dict(self.decision.first)
        (winner, own), *tied = found.first
        figure = f"gives {number(own.value)} effective draws a second"
        if own.by == TIME:
            figure = f"reaches an error under {self._threshold:g} in {number(own.value)} s"
        if winner == found.default:
            if tied:
                yield f"A tie: no method is clearly faster than the default, {winner}, so keep it."
            else:
                beat = found.challenger and not found.unbeaten
                yield f"The default, {winner}, wins." if beat else f"Keep the default, {winner}."
            yield f"It {figure}."
            if found.margin:
                yield f"The best of the others, {found.challenger}, is {_times(found.margin)}."
        else:
            yield f"{listed([*standings])} tie for first." * bool(tied)
            yield f"Use {winner}." if tied or found.unbeaten else f"{winner} wins."
            than = f" as the default, {found.default}"
            lead = _times(found.margin, than) if found.margin else ""
            yield f"It {joined(': ', figure, lead)}."
            if not (found.margin and found.margin.value) and found.default not in found.unbeaten:
                yield f"As for {found.default}, {self._why_not(found.default)}."
        for label in found.unbeaten:
            yield f"{label} was not shown to be slower, but {self._why_not(label)}."

    def _unwon(self) -> Iterator[str]:
        yield "No method can be recommended."
        if on_unlike_machines(self.final):
            yield "The finalists ran on unlike machines. Race on one, or on workers that are alike."
            return
        if (fit := closest_fit(self.final)).status != "ok":
            yield f"No finalist finished. As for {fit.label}, {self._why_not(fit.label)}."
            yield _MORE_TIME * (fit.status == "timeout")
            return
        yield f"The closest is {fit.label}: {self._why_not(fit.label)}."
        if blamed := _worst_mixed(fit):
            yield f"It mixes worst in {listed(blamed)}."
        if diverged := self._diverged:
            yield f"{listed(diverged, 3)} diverged. {_FUNNEL}"
        elif fit.convergence.cause == "chains_disagree":
            yield (
                "Look for several modes, or for parameters that the data do not pin down, and "
                "constrain those. If the chains are only slow, give the race more --minutes."
            )
        else:
            yield _MORE_TIME

    def _why_not(self, label: str) -> str:
        fits = [fit for fit in self.final if fit.label == label]

        def when(some: Sequence[Result]) -> str:
            return f"in {len(some)} of {len(fits)} repeats " * (len(some) < len(fits))

        if lost := [fit for fit in fits if fit.status != "ok"]:
            return when(lost) + _cause(lost[0])
        if unranked := [fit for fit in fits if fit.why_unranked]:
            return when(unranked) + shortfall(closest_fit(unranked))
        if missed := [f for f in fits if self._threshold and f.time_to_accuracy_s is None]:
            error = number(missed[0].error, 2)
            return f"{when(missed)}its error ended at {error}, over {self._threshold:g}"
        count = self.screening.divergences(label) + sum(fit.divergences or 0 for fit in fits)
        doubt = f"it diverged {count:,} time{'s' * (count > 1)}" * bool(count)
        if not self._threshold:
            return doubt or "its program could not be checked against the first"
        return joined(", and ", doubt, f"its error was not shown to be under {self._threshold:g}")

    def _wrong(self) -> Iterator[str]:
        """Those that took less time than the default did in the first heat."""
        fits = [*self.screening.fits, *self.final]
        usual = next((fit.infer_s for fit in fits if fit.label == self.decision.default), None)
        latest = {fit.label: fit for fit in fits if fit.status == "ok"}.values()
        fast = [f for f in latest if is_wrong(f) and (f.infer_s or 0) < (usual or math.inf)]
        fast.sort(key=lambda fit: fit.infer_s or 0)
        told = [
            f"{fit.label} ({number(fit.infer_s, 2)} s) has an error of "
            f"{'infinity' if fit.error is None else number(fit.error, 2)} in the "
            f"{fit.accuracy.worst}"
            for fit in fast[:_MOST_WRONG]
        ]
        if rest := [fit.label for fit in fast[_MOST_WRONG:]]:
            told.append(f"{listed(rest)} {'are' if rest[1:] else 'is'} wrong too")
        if told:
            yield f"Fast but wrong: {'; '.join(told)}."
            yield "A mean that is off by a tenth of a standard deviation has an error of 0.01."

    def _caveats(self) -> Iterator[str]:
        won = [fit for fit in self.final if fit.label == self.decision.winner]
        if not self._threshold and any(fit.status == "ok" for fit in self.final):
            yield "There is no reference, so this ranks speed, and cannot show an answer is right."
            yield self.why_unjudged
        yield from refusals(self.final)
        if won and self.decision.winner != self.decision.default:
            yield from self._interfaces(won[0])
        if won and not self._threshold and (diverged := self._diverged):
            yield f"{listed(diverged, 3)} diverged, and so could not win. {_FUNNEL}"
            if won[0].divergences is None:
                yield f"{won[0].label} has no such alarm, so it may miss the same region unseen."

    def _interfaces(self, winner: Result) -> Iterator[str]:
        """Some of a margin may not be the algorithm's."""
        usual = next(fit for fit in self.final if fit.label == self.decision.default)
        if usual.backend and winner.backend and usual.backend != winner.backend:
            yield f"The default ran on {usual.backend}, and {winner.label} on {winner.backend}."
        if share := notable_overhead(usual):
            yield f"{share:.0%} of the default's time is its interface's, and not its sampler's."

    def _field(self) -> Iterator[str]:
        last = list({fit.label: fit for fit in [*self.screening.fits, *self.final]}.values())
        repeats, warmup = self.final[-1].repeat + 1, max(fit.num_warmup for fit in self.final)
        yield (
            f"{len(last)} entr{'ies' if last[1:] else 'y'} raced. The final had {warmup:,} "
            f"warm-up iterations, and ran {f'{repeats} times' if repeats > 1 else 'once'}."
        )
        if late := [fit.label for fit in last if fit.status == "timeout"]:
            yield f"Out of time: {listed(late)}."
        if failed := [fit for fit in last if fit.status not in ("ok", "timeout")]:
            yield f"Failed: {listed([fit.label for fit in failed])}."
            yield f"As for {failed[0].label}, {_cause(failed[0])}."

    @property
    def _threshold(self) -> float:
        return max(fit.accuracy.threshold or 0 for fit in self.final)

    @property
    def _diverged(self) -> list[str]:
        fits = [*self.screening.fits, *self.final]
        return list(dict.fromkeys(fit.label for fit in fits if fit.divergences))


def _times(margin: Margin, than: str = "") -> str:
    if margin.value is None:
        return f"at least {number(margin.low, 2)} times as fast{than}"
    interval = f"95% interval {number(margin.low, 2)} to {number(margin.high, 2)}"
    return f"{number(margin.value, 2)} times as fast{than} ({interval})"


def _cause(fit: Result) -> str:
    said = first_line(fit.message or fit.status, 200).rstrip(".")
    return "it ran out of time" if fit.status == "timeout" else f"it failed: {said}"


def _worst_mixed(fit: SavedFit) -> list[str]:
    sizes: dict[str, float] = {}
    for name, array in fit.scores.diagnostics.items():
        names = scalar_names(str(name), variable_of(array.expand_dims("chain")))
        least = np.fmin.reduce(array.sel(metric=list(METRICS[:2])).to_numpy().reshape(2, -1))
        sizes |= {k: ess for k, ess in zip(names, least, strict=True) if math.isfinite(ess)}
    worst = sorted(sizes, key=sizes.__getitem__)[:_MOST_BLAMED]
    return [name for name in worst if sizes[name] < max(ESS_NEEDED, 1.5 * sizes[worst[0]])]
