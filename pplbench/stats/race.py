"""Who goes on to a race's next round, and who wins its final."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from pplbench.records.race import Margin
from pplbench.records.result import ESS, TIME, Basis, Result, Standing, by_label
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

    def divergences(self, label: str) -> int:
        return sum(fit.divergences or 0 for fit in self.fits if fit.label == label)


@dataclass(frozen=True)
class Decision:
    first: Sequence[tuple[str, Standing]]
    """The finalists that can be trusted and that no such one beats, with the winner first."""
    default: str
    challenger: str | None
    """The winner, or the best of the others if that is the default."""
    margin: Margin | None
    unbeaten: Sequence[str]
    """The finalists that cannot be recommended, but were not shown to be slower than the winner."""

    @property
    def winner(self) -> str | None:
        return self.first[0][0] if self.first else None


def is_wrong(fit: Result) -> bool:
    """Off by more than the threshold, and not for want of warm-up."""
    unsettled = fit.kind == "chains" and fit.convergence.cause == "chains_disagree"
    beyond = (math.inf if fit.error is None else fit.error) > (fit.accuracy.threshold or math.inf)
    return "biased" in fit.flags and beyond and not unsettled


def contenders(heat: Sequence[Result], screening: Screening, count: int) -> list[str]:
    """The most promising. Only half may be inexact, since those can fail at the last."""

    def doubtful(fit: Result) -> bool:
        unjudged = fit.accuracy.threshold is None
        return unjudged and (screening.divergences(fit.label) > 0 or _is_unchecked(fit))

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
    entries = by_label(final)
    by = TIME if any(fit.accuracy.threshold for fit in final) else ESS
    standings = {label: _standing(fits) for label, fits in entries.items()}
    trusted = {
        label: own
        for label, own in standings.items()
        if own and own.by == by and _is_trusted(entries[label], screening)
    }
    if not trusted or on_unlike_machines(final):
        return Decision([], default, None, None, list(entries))
    costs = {label: _cost(own) for label, own in trusted.items()}
    surely = min(high for _, _, high in costs.values())
    usual = costs[default][1] if default in costs else math.inf

    def merit(label: str) -> tuple[bool, bool, float]:
        """Nothing replaces the default unless it is clearly faster."""
        return label != default, costs[label][2] >= usual, costs[label][0]

    first = sorted((label for label in trusted if costs[label][1] <= surely), key=merit)
    others = sorted(trusted.keys() - {default}, key=lambda label: costs[label][0])
    challenger = first[0] if first[0] != default else next(iter(others), None)
    bounds = {k: _least_cost(fits, by) for k, fits in entries.items() if k not in trusted}
    return Decision(
        first=[(label, trusted[label]) for label in first],
        default=default,
        challenger=challenger,
        margin=_margin(trusted[challenger], entries[default]) if challenger else None,
        unbeaten=[label for label, least in bounds.items() if least <= costs[first[0]][2]],
    )


def on_unlike_machines(fits: Sequence[Result]) -> bool:
    return len({fit.hardware for fit in fits if fit.status == "ok"}) > 1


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
    diverged = screening.divergences(label) or any(fit.divergences for fit in fits)
    sound = label in screening.exact and not diverged and not any(map(_is_unchecked, fits))
    return sound or all(map(shown_accurate, fits))


def _standing(fits: Sequence[Result]) -> Standing | None:
    return fits[0].overall if len(fits) > 1 else fits[0].standing


def _cost(own: Standing) -> tuple[float, float, float]:
    """With its interval."""
    value, low, high = (min(max(x, 1e-30), 1e30) for x in (own.value, own.low, own.high))
    return (value, low, high) if own.by == TIME else (1 / value, 1 / high, 1 / low)


def _least_cost(fits: Sequence[Result], by: Basis) -> float:
    """Of an entry with no figure to rank by. One that missed the threshold needs longer."""
    if any(fit.status != "ok" for fit in fits):
        return 0.0
    if by == TIME:
        return geometric_mean(fit.accuracy.low_s or fit.infer_s or 1e-9 for fit in fits)
    return geometric_mean(_likely_cost(fit) or 1e-9 for fit in fits) / _FURTHER


def _margin(best: Standing, default: Sequence[Result]) -> Margin | None:
    """End over end, which agrees with the ranks, and allows for picking the best of a few."""
    value, low, high = _cost(best)
    if (own := _standing(default)) and own.by == best.by:
        usual, least, most = _cost(own)
        return Margin(usual / value, least / high, most / low)
    if best.by == TIME and (least := _least_cost(default, TIME)) > high:
        return Margin(None, least / high, None)
    return None
