"""Whether an interface's overhead, and not its sampler, decides where a fit stands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pplbench.records.result import Result, Spread
from pplbench.stats.ranks import rank_order, ranked, rival_groups

_NOTABLE_SHARE = 0.1


def notable_overhead(result: Result) -> float | None:
    """Its share of `infer_s`, if that is over a tenth."""
    share = _share(result)
    return share if share > _NOTABLE_SHARE else None


def held_back(results: Sequence[Result]) -> Iterator[tuple[Result, Result]]:
    """Each fit with notable overhead, and a rival that it trails by more for that."""
    for rivals in rival_groups(results):
        if not any(map(notable_overhead, rivals)):
            continue
        fits = list(zip(rivals, ranked(list(map(_without_overhead, rivals))), strict=True))
        for fit, bare in fits:
            for rival, bare_rival in fits if notable_overhead(fit) else ():
                if _lag(fit, rival) > _lag(bare, bare_rival):
                    yield fit, rival


def _lag(fit: Result, rival: Result) -> int:
    """2 if it has a worse rank, 1 if it ties with a worse figure, and else 0."""
    if not (fit.standing and rival.standing):
        return 0
    behind = rank_order(fit.standing) > rank_order(rival.standing)
    return behind + (fit.standing.rank > rival.standing.rank)


def _share(result: Result) -> float:
    return (result.overhead_s or 0) / (result.infer_s or 1)


def _without_overhead(result: Result) -> Result:
    own = max(1 - _share(result), 1e-3)

    def less(seconds: float | None) -> float | None:
        return seconds and seconds * own

    accuracy, rate = result.accuracy, result.ess_per_s.min
    return replace(
        result,
        infer_s=less(result.infer_s),
        trial_s=[seconds * own for seconds in result.trial_s],
        ess_per_s=Spread(rate and rate / own),
        time_to_accuracy_s=less(result.time_to_accuracy_s),
        accuracy=replace(accuracy, low_s=less(accuracy.low_s), high_s=less(accuracy.high_s)),
    )
