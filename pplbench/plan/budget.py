"""The lengths that a fit takes under a budget."""

from collections.abc import Sequence
from dataclasses import replace

from pplbench.plan.cases import Fit
from pplbench.records.result import Attempt, Result


def at_length(fit: Fit, attempt: Attempt) -> Fit:
    entry = replace(fit.entry, num_warmup=attempt.num_warmup, num_draws=attempt.num_draws)
    return Fit(fit.case, entry)


def attempts_with_next(fit: Fit, result: Result, earlier: Sequence[Attempt]) -> list[Attempt]:
    """Those so far, and last the one to make next. Empty if it is settled, or out of seconds."""
    entry, seconds = fit.entry, result.infer_s or 0
    if not entry.budget or result.status != "ok" or result.budget.settled:
        return []
    disagree = result.convergence.cause == "chains_disagree" and not entry.fixed_warmup
    longer = Attempt(entry.num_warmup * (2 if disagree else 1), 2 * entry.num_draws)
    made = [*earlier, Attempt(entry.num_warmup, entry.num_draws, seconds)]
    if least_budget(made, longer.num_warmup + longer.num_draws) > entry.budget:
        return []
    return [*made, longer]


def least_budget(made: Sequence[Attempt], iterations: int) -> float:
    """Under which an attempt of this length would follow those."""
    if not made:
        return 0.0
    growth = iterations / (made[-1].num_warmup + made[-1].num_draws)
    return sum(attempt.infer_s for attempt in made) + growth * made[-1].infer_s
