"""Who goes on to a race's next round, and who wins its final."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from pplbench.records.race import Margin
from pplbench.records.result import ESS, TIME, Result, Standing, grouped
from pplbench.stats.diagnostics import ESS_NEEDED
from pplbench.stats.flags import shown_accurate
from pplbench.stats.stopping import INCURABLE

_HOPELESS = 5  # Times the cost of the best exact method
_FURTHER = 1.5  # A fit that missed the threshold needs at least about this much longer.


@dataclass(frozen=True)
class Screening:
    """All that the rounds before the final showed."""

    fits: Sequence[Result]
    """In the order in which they ran."""
    exact: Collection[str]
    """The labels of the methods that enough draws would make right."""

    @property
    def latest(self) -> list[Result]:
        """Each entry's last fit that gave draws, or else its last."""
        by_label = grouped(self.fits, lambda fit: fit.label)
        return [max(reversed(fits), key=lambda fit: fit.status == "ok") for fits in by_label]

    def diverged(self, label: str) -> bool:
        return any(fit.divergences for fit in self.fits if fit.label == label)


@dataclass(frozen=True)
class Decision:
    first: Sequence[tuple[str, Standing]]
    """The best of the finalists that can be trusted, and those that it does not beat."""
    default: str
    challenger: str | None
    """The best of those other than the default."""
    margin: Margin | None
    distrusted: Sequence[str]
    """Those that were ranked and looked faster, but cannot be recommended."""

    @property
    def winner(self) -> str | None:
        labels = [label for label, _ in self.first]
        return self.default if self.default in labels else next(iter(labels), None)


def is_wrong(fit: Result) -> bool:
    """Off by more than the threshold, and not for want of warm-up."""
    unsettled = fit.kind == "chains" and fit.convergence.cause == "chains_disagree"
    beyond = (math.inf if fit.error is None else fit.error) > (fit.accuracy.threshold or math.inf)
    return "biased" in fit.flags and beyond and not unsettled


def contenders(heat: Sequence[Result], screening: Screening, count: int) -> list[str]:
    """The most promising. Only half may be inexact, since those can fail at the last."""

    def doubtful(fit: Result) -> bool:
        unjudged = fit.accuracy.threshold is None
        return unjudged and (screening.diverged(fit.label) or _is_unchecked(fit))

    alive = [f for f in heat if f.status == "ok" and not (is_wrong(f) or INCURABLE & {*f.flags})]
    alive = sorted([fit for fit in alive if not doubtful(fit)] or alive, key=_likely_cost)
    exact = [fit for fit in alive if fit.label in screening.exact]
    inexact = [fit for fit in alive if fit.label not in screening.exact][: count // 2]
    limit = _HOPELESS * _likely_cost(exact[0]) if exact else math.inf
    chosen = sorted([*exact, *inexact], key=_likely_cost)[:count]
    # With nothing to judge by, a fit that looks good may yet diverge, so slower ones stay in.
    return [f.label for f in chosen if _likely_cost(f) <= limit or f.accuracy.threshold is None]


def decide(final: Sequence[Result], default: str, screening: Screening) -> Decision:
    """From the final's figures alone. The screening can only bar an entry."""
    entries = {fits[0].label: fits for fits in grouped(final, lambda fit: fit.label)}
    by = TIME if any(fit.accuracy.threshold for fit in final) else ESS
    standings = {label: _standing(fits) for label, fits in entries.items()}
    ranked = sorted(
        ((label, own) for label, own in standings.items() if own and own.by == by),
        key=lambda pair: _cost(pair[1])[0],
    )
    trusted = [pair for pair in ranked if _is_trusted(entries[pair[0]], screening)]
    first = [pair for pair in trusted if _cost(pair[1])[1] <= _cost(trusted[0][1])[2]]
    challenger = next((pair for pair in trusted if pair[0] != default), None)
    ahead = ranked[: ranked.index(trusted[0])] if trusted else ranked
    return Decision(
        first=first,
        default=default,
        challenger=challenger and challenger[0],
        margin=challenger and _margin(challenger[1], entries[default]),
        distrusted=[label for label, _ in ahead],
    )


def _likely_cost(fit: Result) -> float:
    """Of a fit that may be too short to rank."""
    seconds, ess = fit.infer_s or 0, max(fit.least_ess or 0, 1)
    if fit.accuracy.threshold is None:
        return seconds / ess
    accurate = fit.time_to_accuracy_s or _FURTHER * seconds
    return max(accurate, seconds * ESS_NEEDED / ess)


def _is_unchecked(fit: Result) -> bool:
    return fit.same_model.status == "not_checked"


def _is_trusted(fits: Sequence[Result], screening: Screening) -> bool:
    label = fits[0].label
    diverged = screening.diverged(label) or any(fit.divergences for fit in fits)
    sound = label in screening.exact and not diverged and not any(map(_is_unchecked, fits))
    return sound or all(map(shown_accurate, fits))


def _standing(fits: Sequence[Result]) -> Standing | None:
    return fits[0].overall if len(fits) > 1 else fits[0].standing


def _cost(own: Standing) -> tuple[float, float, float]:
    """With its interval."""
    if own.by == TIME:
        return own.value, own.low, own.high
    return 1 / own.value, 1 / own.high, 1 / own.low


def _margin(best: Standing, default: Sequence[Result]) -> Margin | None:
    """End over end, which agrees with the ranks, and allows for picking the best of a few."""
    value, low, high = _cost(best)
    if (own := _standing(default)) and own.by == best.by:
        usual, least, most = _cost(own)
        return Margin(usual / value, least / high, most / low)
    if best.by == TIME and all(fit.status == "ok" for fit in default):
        least = geometric_mean(fit.accuracy.low_s or fit.infer_s or 1e-9 for fit in default)
        return Margin(None, least / high, None) if least > high else None
    return None
